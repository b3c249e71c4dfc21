/* Names the generated code in saved pages, from each process's jitdump or perf map. */
#ifndef SYSTEM_JIT_NAMES_H
#define SYSTEM_JIT_NAMES_H

#include "system/saved_pages.h"

/* Call it once, after the last record. A process and those that it forks share one IMAGE_JIT,
 * which becomes the image of each page that has a name. */
void jit_names_assign(const struct saved_pages *pages, struct image_set *images);

#endif
