/* A stretch of one thread's packets that no encoder adds to any more. */
#ifndef RECORD_SOFTWARE_WINDOW_H
#define RECORD_SOFTWARE_WINDOW_H

#include "record/software/backlog.h"

struct window {
	uint32_t references;
	struct held_thread *thread;
	struct text packets;
	uint64_t offset; /* of `packets`, in all the thread's */
	uint64_t end_tsc;
	period_list active; /* never empty */
};

typedef VEC(struct window *) window_list;

/* Drops from the start of a thread's @packets, so that they start with the first PSB that is dated
 * @tsc or later and is in the last @size bytes, or else not long before those. Gives its time, or
 * FOR_EVER if there is none and so nothing is left. @end_tsc is the encoder's clock. */
uint64_t packets_cut(struct text *packets, uint64_t *offset, uint64_t size, uint64_t tsc,
		     uint64_t end_tsc);

/* What @trace holds now, which with @take it then holds no more. Its thread has been active. NULL
 * when out of memory. */
struct window *window_create(struct thread_trace *trace, bool take);
void window_release(struct window *window);
void windows_release(window_list *windows);

/* Writes @windows and the sideband that they need. Those of a thread that overlap or touch become
 * one buffer, since perf would start afresh at each. */
void windows_write(struct trace_file *file, window_list *windows);

#endif
