/* Makes perf's samples of a merged PT trace. Periods, call chains and IPC run on from one item to
 * the next, so it must see every item, in order. */
#ifndef SAMPLES_SYNTH_SYNTH_H
#define SAMPLES_SYNTH_SYNTH_H

#include "decode/merge.h"
#include "samples/source.h"

/* In the order in which perf gives the samples of one point. */
enum synth_kind {
	SYNTH_PEBS,
	SYNTH_EVENT_TRACE,
	SYNTH_IFLAG,
	SYNTH_PSB,
	SYNTH_CBR,
	SYNTH_MWAIT,
	SYNTH_PWRE,
	SYNTH_EXSTOP,
	SYNTH_PWRX,
	SYNTH_INSTRUCTION,
	SYNTH_CYCLES,
	SYNTH_TRANSACTION,
	SYNTH_PTWRITE,
	SYNTH_BRANCH,
	SYNTH_KINDS,
};

struct synth;

/* Adds its events to @events, which must outlive it. */
int synth_create(const struct recording *recording, const struct source_options *options,
		 struct sample_events *events, struct hind_error *err, struct synth **out);
/* Accepts NULL. */
void synth_destroy(struct synth *synth);

/* NULL if that kind was not asked for. */
const struct perf_event *synth_event(const struct synth *synth, enum synth_kind kind);

/* Whether branch and instruction samples depend on nothing but their place in a trail. */
bool synth_can_delegate(const struct recording *recording, const struct source_options *options);
/* Leaves those to the caller, who can then make them on any thread. Call it before the start. */
void synth_delegate_flow(struct synth *synth);

/* Opens the feed and the merge that it needs. It closes them too. */
int synth_start(struct synth *synth, uint64_t slice_samples, struct hind_error *err);
struct feed *synth_feed(const struct synth *synth);

/* Goes on to the next merged item: as merge_next(). */
int synth_advance(struct synth *synth, struct hind_error *err, const struct merged **out);
/* 1 and the next of what that item gives, 0 if that was all, or a failure. */
int synth_next(struct synth *synth, struct hind_error *err, const struct item **out);

/* All of that as a source. Sets *@out as soon as there is something to close. */
int synth_source_open(const struct recording *recording, const struct source_options *options,
		      struct hind_error *err, struct sample_source **out);

#endif
