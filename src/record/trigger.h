/* --trigger: hardware breakpoints on a function, which change no code and send the recorder a
 * signal. */
#ifndef RECORD_TRIGGER_H
#define RECORD_TRIGGER_H

#include "base/table.h"
#include "image/image.h"
#include "record/existing.h"
#include "record/kernel.h"
#include "record/workload.h"

enum { TRIGGER_SIGNAL = SIGIO };

struct breakpoint {
	int fd;
	int32_t tid;
};

/* Set the first three members. With no function, it does nothing. */
struct trigger {
	const struct kernel *kernel;
	const struct host *host;
	const char *function;

	struct image_set *images;
	struct table offsets; /* of the function, by image */
	struct table armed;   /* by process and address */
	VEC(struct breakpoint) breakpoints;
	size_t tidy_at; /* so many breakpoints */
	bool found;
};

/* Sets breakpoints in all threads of its process if @map holds the function. */
int trigger_see_map(struct trigger *trigger, const struct perf_mmap *map, struct hind_error *err);

/* Releases the program, and holds it at each system call of its dynamic linker until its
 * libraries are mapped, so that no call of the function is missed. */
int trigger_release(struct trigger *trigger, struct workload *workload, struct hind_error *err);

/* Removes the breakpoints for good. */
void trigger_close(struct trigger *trigger);

#endif
