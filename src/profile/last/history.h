/* The last calls and source lines that led a thread to a stop, read backwards from there. */
#ifndef PROFILE_LAST_HISTORY_H
#define PROFILE_LAST_HISTORY_H

#include "profile/code/named_places.h"
#include "stacks/function_choice.h"
#include "stacks/stop.h"

struct history_options {
	size_t call_count, line_count;
	const struct filter *filter; /* its times and CPUs count */
	/* Either of these chooses the code. Without, all is chosen but the C runtime, and the
	 * kernel if the stop is in user mode. */
	struct function_choice *functions;
	const char *dsos;
	bool has_all_code;
	bool adds_stop; /* the instruction at the stop has faulted, and so its line is the last */
	uint64_t most_bytes; /* of trace */
};

struct past_step {
	const struct named_place *place; /* of a line, or from which a call was made */
	uint64_t instructions_ago;
	bool gap_follows; /* trace is missing between it and the next, or the stop */

	/* Of a call. */
	const struct function *callee;
	int64_t depth; /* from 0, for the outermost that is listed */
	bool has_returned, is_tail_call;
};

typedef VEC(struct past_step) past_steps;

/* All zero is an empty one. */
struct history {
	past_steps calls, lines; /* oldest first */
	uint64_t instructions;	 /* that were looked at */
	bool has_chosen_code;	 /* among those */
	bool is_cut_short;	 /* more trace might have given the steps that are missing */

	/* The latest return to where no call was made, shortly before a fault; it has no `place` if
	 * there was none. */
	struct past_step stray_return;

	struct space space;	   /* at the stop */
	uint64_t last_ip, next_ip; /* of the last instruction, and where that led */
	uint8_t last_class;	   /* enum insn_class */
};

/* @stop has frames. Frees what @out had. */
int history_read(const struct recording *recording, const struct thread_stop *stop,
		 const struct history_options *options, struct named_places *places,
		 struct hind_error *err, struct history *out);
void history_free(struct history *history);

#endif
