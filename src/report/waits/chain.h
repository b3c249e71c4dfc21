/* One wait with its causes, as text and as JSON, and the parts that those are made of. */
#ifndef REPORT_WAITS_CHAIN_H
#define REPORT_WAITS_CHAIN_H

#include "base/json.h"
#include "profile/waits/causes.h"

struct wait_names {
	const struct recording *recording;
	const struct call_tree *stacks;
};

/* As in "worker 1234", by the name that it had at @time. */
void text_thread(struct text *text, const struct wait_names *names, const struct thread *thread,
		 uint64_t time);
/* As in "futex", "pipe (read)" and "other (mmap)". */
void text_wait_reason(struct text *text, const struct wait *wait);
/* As in "woken by worker 1234" and "timed out", with no end of line. */
void text_wait_ending(struct text *text, const struct wait_names *names,
		      const struct wake_up *waker, unsigned flags, bool has_other_threads);
/* Whole lines, with the innermost function first. Nothing for NO_STACK. */
void text_stack(struct text *text, const struct wait_names *names, uint32_t stack, int indent);
/* Whole lines, which go on from one that has said where the first wait was. */
void text_wait_chain(struct text *text, const struct wait_names *names, const wait_chain *chain,
		     int indent);

/* Members of an object. */
void json_wait_ending(struct json *json, const struct wait_names *names,
		      const struct wake_up *waker, unsigned flags);
void json_stack(struct json *json, const struct wait_names *names, uint32_t stack);
/* An array. @key may be NULL. */
void json_wait_chain(struct json *json, const char *key, const struct wait_names *names,
		     const wait_chain *chain);

#endif
