/* Code in memory that has no real file behind it. It is a JIT compiler's, which a perf map may
 * name, or else a file's own text that the program has moved, as to huge pages. */
#ifndef SYSTEM_FILELESS_H
#define SYSTEM_FILELESS_H

#include "system/model.h"

/* Makes @mapping anonymous memory of process @pid, if it is of a file that was only a way to get
 * memory, such as a memfd, and the process's perf map has code in it. */
void fileless_use_perf_map(struct system *system, struct image_set *images, int32_t pid,
			   struct mapping *mapping);

/* As model_map(), but where @mapping only holds a copy of a file's text, the file stays. */
void fileless_map(struct system *system, struct memory *memory, const struct mapping *mapping);

#endif
