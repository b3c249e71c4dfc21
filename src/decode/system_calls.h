/* The system calls that a software recorder has noted, of all threads, in the order in which they
 * really began. No code is followed. */
#ifndef DECODE_SYSTEM_CALLS_H
#define DECODE_SYSTEM_CALLS_H

#include "flow/system_call.h"
#include "recording/recording.h"

struct syscall_reader;

/* Any other recording has none. */
int system_calls_open(const struct recording *recording, struct progress progress,
		      struct hind_error *err, struct syscall_reader **out);
/* Accepts NULL. */
void system_calls_close(struct syscall_reader *reader);

/* The next call and its *@thread, or NULL at the end. Valid until the reader moves. */
const struct system_call *system_calls_peek(const struct syscall_reader *reader,
					    const struct thread **thread);
int system_calls_advance(struct syscall_reader *reader, struct hind_error *err);

/* What the clock of an emulated @thread showed at @real_time, which was before it showed @later. It
 * is interpolated between notes that lie some 30,000 blocks apart. */
int emulated_time_at(const struct recording *recording, const struct thread *thread,
		     uint64_t real_time, uint64_t later, struct hind_error *err, uint64_t *out);

#endif
