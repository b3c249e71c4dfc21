/* Moves what the kernel has written from the rings to the file. */
#ifndef RECORD_LIVE_COLLECTOR_H
#define RECORD_LIVE_COLLECTOR_H

#include "record/build_ids.h"
#include "record/live/bpf_programs.h"
#include "record/live/held_snapshots.h"
#include "record/live/trigger.h"

struct record_totals {
	uint64_t samples, trace_size, snapshots;
	uint64_t lost_records; /* and samples that the hardware dropped */
	uint64_t trace_losses; /* times that the AUX ring was full */
};

/* Set all but the last three. */
struct collector {
	struct evlist *evlist;
	struct perf_writer *writer;
	const struct perf_origin *origin; /* of what the recorder makes up */
	struct build_ids *build_ids;	  /* NULL to leave them out */
	struct trigger *trigger;
	struct record_totals *totals;
	struct bpf_programs bpf_programs;
	struct text buffer;
	struct held_snapshots held;
};

/* Writes the threads and mappings that the target has already, and the kernel's. */
int collect_existing(struct collector *collector, struct hind_error *err);
/* Empties each ring once. While @running, it restarts a trace that had run out of room. */
int collect_round(struct collector *collector, bool running, struct hind_error *err);
/* Tracing pauses meanwhile, and goes on afterwards if @running. */
int collect_snapshot(struct collector *collector, bool running, struct hind_error *err);
/* The same into `held`, where its number is `held.taken`. */
int collect_held_snapshot(struct collector *collector, bool running, struct hind_error *err);
/* Writes those that are still held. Nothing may follow them. */
int write_held_snapshots(struct collector *collector, struct hind_error *err);
void collector_free(struct collector *collector);

#endif
