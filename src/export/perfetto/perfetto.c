/* A timeline for Perfetto. One replay adds up what the calls of each length would take in the file,
 * which gives the shortest that fit; a second writes them. */
#include <inttypes.h>

#include "export/exporter.h"
#include "export/perfetto/order.h"
#include "export/perfetto/packets.h"
#include "profile/bins.h"
#include "profile/tracks.h"
#include "report/health.h"
#include "report/units.h"

/* A bin is under 0.1% wide, and has a single length up to 2 microseconds. */
enum { PRECISION = 10, BIN_COUNT = (65 - PRECISION) << PRECISION };
enum { LEAST_MAX_SIZE = 1024, FIRST_FUNCTION_NAME = GAP_CAUSE_COUNT + 1 };

/* Beyond the numbers of all other tracks and names. */
#define PAUSE_NUMBERS (1ULL << 32)
#define RECORDER_NAME PAUSE_NUMBERS
#define OFF_CPU_NAME (PAUSE_NUMBERS + 1)

struct bin_cost {
	uint64_t bytes, calls;
	uint64_t shortest, longest;
};

/* A name or a track, which is described once if any of its calls is kept. */
struct descriptor_cost {
	uint64_t bytes;
	uint64_t bin; /* of its longest call, which pays for it */
	bool written;
};

struct thread_track {
	struct descriptor_cost description;
	struct slice_order order;
	bool has_gaps, has_pauses;
};

struct perfetto_export {
	struct export_job *job;
	bool timeless;
	bool writing; /* or else measuring */
	struct text out;

	struct table track_ids, name_ids;
	VEC(struct thread_track) tracks;
	VEC(struct descriptor_cost) names;
	bool gap_named[GAP_CAUSE_COUNT];
	bool pauses_named;

	struct bin_cost *costs; /* by bin */
	uint64_t gap_bytes;	/* of those that are kept, and of pauses */
	uint64_t min_length;	/* of the calls that are kept */
	uint64_t spare; /* the bytes for calls of exactly `min_length`; UINT64_MAX if all fit */
	uint64_t calls, kept_calls, dropped_gaps, dropped_pauses;
};

static void perfetto_export_free(struct perfetto_export *timeline)
{
	vec_for_each(track, &timeline->tracks)
		slice_order_free(&track->order);
	text_free(&timeline->out);
	table_free(&timeline->track_ids);
	table_free(&timeline->name_ids);
	vec_free(&timeline->tracks);
	vec_free(&timeline->names);
	free(timeline->costs);
}

/* NULL when out of memory. A thread's gaps have the number after that of its calls. */
static struct thread_track *track_of(struct perfetto_export *timeline, const struct thread *thread,
				     int32_t cpu)
{
	uint64_t id = table_intern(&timeline->track_ids, thread->index, track_cpu(thread, cpu));
	if (!id || !vec_extend_to(&timeline->tracks, id))
		return NULL;
	timeline->tracks.items[id - 1].order.track_id = 2 * id - 1;
	return &timeline->tracks.items[id - 1];
}

static void add_track(struct perfetto_export *timeline, const struct thread_track *track,
		      const struct thread *thread, int32_t cpu)
{
	const struct recording *recording = timeline->job->recording;
	perfetto_add_thread(&timeline->out, track->order.track_id, recording->system, thread,
			    track_cpu(thread, cpu),
			    recording_has_unreal_order(recording) ? UNREAL_ORDER_NOTE : NULL);
}

/* Takes back what was added since @start, and gives its size. */
static uint64_t take_back(struct perfetto_export *timeline, size_t start)
{
	uint64_t bytes = timeline->out.size - start;
	timeline->out.size = start;
	return bytes;
}

static uint64_t slice_bytes(struct perfetto_export *timeline, uint64_t track_id,
			    const struct slice *slice)
{
	size_t start = timeline->out.size;

	perfetto_add_edge(&timeline->out, track_id, slice->start, slice->name_id);
	perfetto_add_edge(&timeline->out, track_id, slice->end, 0);
	return take_back(timeline, start);
}

/* A call, with what it needs in the file. */
struct track_call {
	const struct call *call;
	const char *name;
	struct thread_track *track;
	struct descriptor_cost *name_description;
	struct slice slice;
};

static void measure_call(struct perfetto_export *timeline, const struct track_call *entry)
{
	uint64_t length = entry->slice.end - entry->slice.start, bin = bin_of(length, PRECISION);
	struct descriptor_cost *thread = &entry->track->description,
			       *name = entry->name_description;
	struct bin_cost *cost = &timeline->costs[bin];

	if (!thread->bytes) {
		add_track(timeline, entry->track, entry->call->thread, entry->call->cpu);
		thread->bytes = take_back(timeline, 0);
	}
	if (!name->bytes) {
		perfetto_add_name(&timeline->out, entry->slice.name_id, entry->name);
		name->bytes = take_back(timeline, 0);
	}
	thread->bin = max_u64(thread->bin, bin);
	name->bin = max_u64(name->bin, bin);

	cost->bytes += slice_bytes(timeline, entry->track->order.track_id, &entry->slice);
	cost->shortest = cost->calls++ ? min_u64(cost->shortest, length) : length;
	cost->longest = max_u64(cost->longest, length);
	timeline->calls++;
}

/* Calls of the shortest length are kept for as long as there is room. */
static bool has_room_for(struct perfetto_export *timeline, const struct track_call *entry)
{
	const struct descriptor_cost *needs[] = { &entry->track->description,
						  entry->name_description };
	uint64_t length = entry->slice.end - entry->slice.start;
	if (length > timeline->min_length || timeline->spare == UINT64_MAX)
		return true;

	uint64_t bytes = slice_bytes(timeline, entry->track->order.track_id, &entry->slice);
	for (size_t i = 0; i < COUNT_OF(needs); i++)
		if (!needs[i]->written && needs[i]->bin == bin_of(length, PRECISION))
			bytes += needs[i]->bytes;
	bool fits = bytes <= timeline->spare;
	timeline->spare = fits ? timeline->spare - bytes : 0;
	return fits;
}

static void write_call(struct perfetto_export *timeline, const struct track_call *entry)
{
	if (!has_room_for(timeline, entry))
		return;
	if (!entry->track->description.written)
		add_track(timeline, entry->track, entry->call->thread, entry->call->cpu);
	if (!entry->name_description->written)
		perfetto_add_name(&timeline->out, entry->slice.name_id, entry->name);
	entry->track->description.written = entry->name_description->written = true;
	slice_order_add(&entry->track->order, &entry->slice, &timeline->out);
	timeline->kept_calls++;
}

static bool is_long_enough(void *context, const struct function *function, uint64_t nanoseconds)
{
	(void)function;
	const struct perfetto_export *timeline = context;
	return timeline->timeless || nanoseconds >= timeline->min_length;
}

static int take_call(void *context, const struct call *call, const struct call_tree *tree,
		     struct hind_error *err)
{
	struct perfetto_export *timeline = context;
	const struct function *function = tree->nodes.items[call->path].function;
	uint64_t start = clock_of(&call->start, timeline->timeless);
	uint64_t length = clock_of(&call->spent, timeline->timeless);
	if (length < timeline->min_length)
		return 0;

	uint64_t name = table_intern(&timeline->name_ids, (uintptr_t)function, 0);
	struct thread_track *track = track_of(timeline, call->thread, call->cpu);
	if (!track || !name || !vec_extend_to(&timeline->names, name))
		return fail_memory(err);

	struct track_call entry = {
		.call = call,
		.name = function_label(function),
		.track = track,
		.name_description = &timeline->names.items[name - 1],
		.slice = { .id = call->id,
			   .parent_id = call->parent_id,
			   .start = start,
			   .end = start + length,
			   .name_id = FIRST_FUNCTION_NAME + name - 1 },
	};
	(timeline->writing ? write_call : measure_call)(timeline, &entry);
	return output_drain(timeline->job->output, &timeline->out, err);
}

static void add_gap(struct perfetto_export *timeline, const struct thread_track *track,
		    const struct call_gap *gap)
{
	struct text *out = &timeline->out;
	uint64_t track_id = track->order.track_id + 1;
	uint64_t start = clock_of(&gap->start, timeline->timeless);

	if (!track->description.written)
		add_track(timeline, track, gap->thread, gap->cpu);
	if (!track->has_gaps)
		perfetto_add_child_track(out, track_id, track->order.track_id, "gaps");
	if (!timeline->gap_named[gap->cause]) {
		AUTO_TEXT struct text name = { 0 };
		text_printf(&name, "gap: %s", health_gap_name(gap->cause));
		perfetto_add_name(out, gap->cause + 1, text_terminated(&name));
		out->failed |= name.failed;
	}
	perfetto_add_edge(out, track_id, start, gap->cause + 1);
	perfetto_add_edge(out, track_id, timeline->timeless ? start : gap->end_time, 0);
}

/* Gaps are written as the calls are measured. They may take half of the file. */
static int take_gap(void *context, const struct call_gap *gap, struct hind_error *err)
{
	struct perfetto_export *timeline = context;
	struct thread_track *track = track_of(timeline, gap->thread, gap->cpu);
	if (!track)
		return fail_memory(err);

	add_gap(timeline, track, gap);
	if (timeline->gap_bytes + timeline->out.size > timeline->job->options.max_size / 2) {
		take_back(timeline, 0);
		timeline->dropped_gaps++;
		return 0;
	}
	timeline->gap_bytes += timeline->out.size;
	track->description.written = track->has_gaps = timeline->gap_named[gap->cause] = true;
	return output_flush(timeline->job->output, &timeline->out, err);
}

static void add_pause_part(struct perfetto_export *timeline, uint64_t track_id, uint64_t name_id,
			   uint64_t end, uint64_t length)
{
	if (!length || length < timeline->min_length)
		return;
	perfetto_add_edge(&timeline->out, track_id, end - length, name_id);
	perfetto_add_edge(&timeline->out, track_id, end, 0);
}

static void add_pause(struct perfetto_export *timeline, const struct thread_track *track,
		      const struct call_pause *pause)
{
	struct text *out = &timeline->out;
	uint64_t track_id = PAUSE_NUMBERS + track->order.track_id;
	struct pause_times times = pause->times;

	if (!track->description.written)
		add_track(timeline, track, pause->thread, pause->cpu);
	if (!track->has_pauses)
		perfetto_add_child_track(out, track_id, track->order.track_id, "pauses");
	if (!timeline->pauses_named) {
		perfetto_add_name(out, RECORDER_NAME, "recorder");
		perfetto_add_name(out, OFF_CPU_NAME, "off CPU");
	}
	add_pause_part(timeline, track_id, RECORDER_NAME, pause->end_time - times.off_cpu,
		       times.recorder);
	add_pause_part(timeline, track_id, OFF_CPU_NAME, pause->end_time, times.off_cpu);
}

/* As for gaps, but these stop at a quarter of the file, to leave room for those. */
static int take_pause(void *context, const struct call_pause *pause, struct hind_error *err)
{
	struct perfetto_export *timeline = context;
	if (max_u64(pause->times.recorder, pause->times.off_cpu) < timeline->min_length)
		return 0;
	struct thread_track *track = track_of(timeline, pause->thread, pause->cpu);
	if (!track)
		return fail_memory(err);

	add_pause(timeline, track, pause);
	if (timeline->gap_bytes + timeline->out.size > timeline->job->options.max_size / 4) {
		take_back(timeline, 0);
		timeline->dropped_pauses++;
		return 0;
	}
	timeline->gap_bytes += timeline->out.size;
	track->description.written = track->has_pauses = timeline->pauses_named = true;
	return output_flush(timeline->job->output, &timeline->out, err);
}

static void choose_min_length(struct perfetto_export *timeline, uint64_t room)
{
	vec_for_each(track, &timeline->tracks)
		if (!track->description.written)
			timeline->costs[track->description.bin].bytes += track->description.bytes;
	vec_for_each(name, &timeline->names)
		timeline->costs[name->bin].bytes += name->bytes;

	timeline->spare = UINT64_MAX;
	for (size_t bin = BIN_COUNT; bin--; room -= timeline->costs[bin].bytes) {
		const struct bin_cost *cost = &timeline->costs[bin];
		if (cost->bytes <= room)
			continue;
		/* Part of a bin with several lengths could keep a call and drop a longer one. */
		timeline->min_length = cost->longest;
		timeline->spare = cost->shortest == cost->longest ? room : 0;
		return;
	}
}

static void add_notes(const struct perfetto_export *timeline, struct text *notes)
{
	if (timeline->timeless)
		text_string(notes,
			    "the trace has no times, so each instruction is shown as 1 ns\n");
	if (timeline->kept_calls < timeline->calls) {
		text_string(notes, "to fit --max-size, dropped ");
		text_grouped(notes, timeline->calls - timeline->kept_calls, 0);
		text_string(notes, " calls of up to ");
		text_duration(notes, timeline->min_length, 0);
		text_string(notes, " and kept the longest ");
		text_grouped(notes, timeline->kept_calls, 0);
		text_string(notes, "; for more detail, choose less with --time or --tid\n");
	}
	if (timeline->dropped_gaps)
		text_printf(notes, "to fit --max-size, left %" PRIu64 " gaps unmarked\n",
			    timeline->dropped_gaps);
	if (timeline->dropped_pauses)
		text_printf(notes, "to fit --max-size, left %" PRIu64 " pauses unmarked\n",
			    timeline->dropped_pauses);
}

static int check_job(const struct export_job *job, struct hind_error *err)
{
	if (job->options.max_size < LEAST_MAX_SIZE)
		return fail(err, HIND_ERR_ARGUMENT, "--max-size must be at least 1K");
	if (!job->recording->has_flow)
		return fail(err, HIND_ERR_UNSUPPORTED,
			    "%s has no Intel PT trace, which a timeline of calls needs; "
			    "for samples, use --format html, pprof or folded",
			    job->recording->name);
	return 0;
}

static int write_perfetto(struct export_job *job, struct hind_error *err)
{
	const struct profile_options *options = &job->options.profile;
	AUTO(perfetto_export_free)
	struct perfetto_export timeline = { .job = job,
					    .timeless = job->recording->trace.timeless,
					    .min_length = job->options.min_duration };
	struct call_sink sink = { .wants = is_long_enough,
				  .call = take_call,
				  .gap = take_gap,
				  .context = &timeline,
				  .pause = take_pause };

	TRY(check_job(job, err));
	if (!(timeline.costs = calloc(BIN_COUNT, sizeof(*timeline.costs))))
		return fail_memory(err);
	TRY(profile_build(job->recording, options, err, &job->profile));

	perfetto_add_start(&timeline.out);
	uint64_t room = job->options.max_size - timeline.out.size;
	TRY(output_flush(job->output, &timeline.out, err));
	TRY(profile_replay(job->recording, options, &sink, err, &job->profile));
	choose_min_length(&timeline, room - timeline.gap_bytes);

	timeline.writing = true;
	sink.gap = NULL;
	sink.pause = NULL;
	TRY(profile_replay(job->recording, options, &sink, err, &job->profile));
	vec_for_each(track, &timeline.tracks)
		slice_order_finish(&track->order, &timeline.out);
	add_notes(&timeline, &job->notes);
	return output_flush(job->output, &timeline.out, err);
}

const struct exporter perfetto_exporter = { .name = "perfetto",
					    .extensions = ".pftrace .perfetto-trace .perfetto",
					    .binary = true,
					    .write = write_perfetto,
					    .has_times = true };
