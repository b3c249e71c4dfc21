/* The kernel's memory: its mappings, the code that it makes, and the code that it rewrites. */
#ifndef SYSTEM_KERNEL_H
#define SYSTEM_KERNEL_H

#include "system/model.h"
#include "system/origin.h"

void kernel_on_mmap(struct system *system, const struct origins *origins,
		    const struct perf_mmap *mmap);
void kernel_on_ksymbol(struct system *system, struct image_set *images,
		       const struct perf_ksymbol *symbol);
void kernel_on_text_poke(struct system *system, const struct perf_text_poke *poke);

#endif
