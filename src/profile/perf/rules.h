/* Pairs calls with returns as perf's exporters do, one branch sample at a time. docs/sqlite.md
 * lists the rules. They are often wrong, and are here so that results can be compared
 * with perf's. */
#ifndef PROFILE_PERF_RULES_H
#define PROFILE_PERF_RULES_H

#include "profile/perf/symbol_cache.h"
#include "profile/perf/thread_names.h"
#include "profile/profile.h"
#include "samples/source.h"

/* Its counts are sums over the samples, of which few have instructions and cycles. */
struct perf_call {
	struct call call;
	uint64_t row, parent_row;	    /* perf's ids, which go by first mention */
	uint64_t entry_sample, exit_sample; /* the second is 0 if no sample ended it */
	struct thread_name *program;
};

/* The caller sets all down to `context`, and leaves the rest zero. */
struct perf_rules {
	const struct system *system;
	struct name_book *names;
	struct symbol_cache *symbol_cache;
	struct call_tree *tree; /* with its root; it gets the paths and their weights */
	bool steady_time;	/* a thread's time never goes back, as perf's can */
	int (*give)(void *context, const struct perf_call *call, struct hind_error *err);
	void *context;

	VEC(struct perf_stack *) stacks;
	struct table by_thread;
	struct table returns; /* by stack and address: see innermost_returning_to() */
	uint64_t ids, rows;
};

/* What the rules need of a source. */
struct source_options perf_rules_wants(struct itrace itrace, struct progress progress);
void perf_rules_free(struct perf_rules *rules);

/* Whether the rules have a use for this event's samples. */
bool perf_rules_apply_to(const struct perf_attr *attr);
/* Each such sample goes to one of these two. @number names it in the calls. */
int perf_rules_take(struct perf_rules *rules, const struct item *item, uint64_t number,
		    struct hind_error *err);
int perf_rules_skip(struct perf_rules *rules, const struct item *item, struct hind_error *err);

int perf_rules_take_record(struct perf_rules *rules, const struct perf_record *record,
			   struct hind_error *err);
/* Ends the calls that are still open. @tally, which may be NULL, tells how many instructions each
 * thread ran after its last sample. */
int perf_rules_finish(struct perf_rules *rules, const struct tally *tally, struct hind_error *err);

#endif
