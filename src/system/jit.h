/* JIT code from jitdump files. A compiler announces its dump by mapping it. The code in it is then
 * mapped at the times that the dump gives, as in the output of perf inject --jit. That is
 * not done for a software recorder, which saves the code that ran: see jit_names.h. */
#ifndef SYSTEM_JIT_H
#define SYSTEM_JIT_H

#include "perfdata/header.h"
#include "system/model.h"

struct jit_dumps {
	struct system *system;
	struct image_set *images;
	struct perf_time_conv conversion;
	struct table by_memory;
	struct table loads; /* images, by dump and code index */
};

void jit_dumps_free(struct jit_dumps *dumps);

/* Starts on @file, which @memory has just mapped, if it is a jitdump. */
void jit_notice(struct jit_dumps *dumps, struct memory *memory, struct image *file);
/* Maps the code that was made in @memory up to the system's `now`. */
void jit_catch_up(struct jit_dumps *dumps, struct memory *memory);
/* Maps all the rest. */
void jit_finish(struct jit_dumps *dumps);

/* Whether @anonymous only changes the protection of memory that holds JIT code. */
bool jit_is_under(const struct memory *memory, const struct mapping *anonymous);
/* Whether @image is one function of JIT code, from a dump or from perf inject --jit. */
bool jit_is_function(const struct image *image);
/* Whether a program wrote the code of @image as it ran. Unlike image_is_generated(), that also
 * holds for the files to which perf inject --jit and the software recorders save such code. */
bool image_has_jit_code(const struct image *image);

#endif
