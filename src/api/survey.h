/* What one pass over a whole recording shows. It never changes afterwards, and all cursors share
 * it. */
#ifndef API_SURVEY_H
#define API_SURVEY_H

#include "api/handle.h"
#include "profile/overview/overview.h"
#include "profile/totals.h"
#include "stacks/pass.h"

/* Calls of one time are given in the order of their sequence, which starts with the step of the
 * pass that ended them. */
enum { SEQUENCE_STEP_SHIFT = 24 };

/* A call that a pass over a window would not give in time, or not at all. */
struct distant_call {
	struct call call;
	uint64_t sequence;
	/* It was found to have ended only much later, as in a thread that is never seen again. If
	 * not, it was under way at a checkpoint. */
	bool is_late;
};

/* A step whose stretch started before the pass's time, because the trace's clock went back. */
struct early_step {
	uint64_t step, time;
};

struct trace_survey {
	struct sample_counts samples;
	struct profile profile;	   /* but for its tally, it is only of Intel PT */
	struct overview *overview; /* with HIND_OPEN_TIMELINE, and the profile then has paths */
	function_totals functions;
	bool needed_hints; /* and so two passes */
	uint64_t last_call_id;

	VEC(struct distant_call) distant_calls; /* by sequence */
	struct table late_ids;
	VEC(struct early_step) early_steps; /* their times rise too */
	VEC(uint64_t) checkpoint_steps;
};

/* Makes it on the first call. */
int survey_of(struct hind_recording *handle, struct hind_error *err,
	      const struct trace_survey **out);
/* Adds the functions that ran and that @name means to @out, by their addresses. */
int survey_choose_functions(const struct trace_survey *survey, const struct recording *recording,
			    const char *name, struct hind_error *err, struct table *out);
/* Accepts NULL. */
void survey_destroy(struct trace_survey *survey);

#endif
