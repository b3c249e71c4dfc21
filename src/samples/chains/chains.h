/* Completes the call chains of recorded samples, so that readers need not know where the user-mode
 * part came from: a copied stack, an LBR call stack, a PT trace beside a tracepoint, or an
 * estimate. */
#ifndef SAMPLES_CHAINS_CHAINS_H
#define SAMPLES_CHAINS_CHAINS_H

#include "callchain/counts.h"
#include "perfdata/sample.h"
#include "recording/recording.h"

/* All zero unwinds copied stacks, joins LBR call stacks to their chains, and takes stacks from a PT
 * trace. */
struct chain_options {
	bool keeps_lbr;		  /* leaves them apart, as a file has them */
	bool keeps_copied_stacks; /* and does not unwind them */
	bool stitches_lbr;
	bool ignores_trace;
	bool only_joins; /* an event without chains gets none, since --itrace=G gives it them */
	uint64_t estimate_age; /* the limit in nanoseconds; 0 makes no estimates */
};

struct chains;

/* Whether it has samples of a tracepoint or a software event that was recorded for its own sake. */
bool chains_are_wanted(const struct recording *recording);
/* What the user should know about these options on this recording, in a line; or NULL. */
const char *chains_advice(const struct recording *recording, const struct chain_options *options);

/* False if no options would make a difference to any sample. */
bool chains_may_change(const struct recording *recording);
/* Whether it has copied stacks or deferred chains, of which a source makes ordinary chains. */
bool chains_are_stored_apart(const struct recording *recording);
/* Whether samples have to come from a source. If not, any number of `chains` can each be given any
 * samples. */
bool chains_need_source(const struct recording *recording, const struct chain_options *options);

/* *@out is NULL if there is nothing to complete, which the functions below accept. */
int chains_open(const struct recording *recording, const struct chain_options *options,
		struct progress progress, struct hind_error *err, struct chains **out);
void chains_close(struct chains *chains);

/* Whether the samples of this recorded event get a chain even if they have none. */
bool chains_cover(const struct chains *chains, const struct perf_event *event);

/* Points @sample to its whole chain, which is valid until the next call. @sequence is its record's
 * in PERF_TIME_ORDER. Give it every sample, in that order. */
int chains_complete(struct chains *chains, uint64_t sequence, const struct thread *thread,
		    struct perf_sample *sample, struct hind_error *err);
/* Adds to @out. */
void chains_count(const struct chains *chains, struct chain_counts *out);

#endif
