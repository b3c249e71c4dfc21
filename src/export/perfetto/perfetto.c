/* A timeline for Perfetto. Nothing is written before the end of the pass, which shows how short the
 * calls can be that still fit. */
#include <inttypes.h>

#include "export/exporter.h"
#include "export/perfetto/longest_slices.h"
#include "export/perfetto/packets.h"
#include "export/perfetto/waits.h"
#include "profile/bins.h"
#include "profile/tracks.h"
#include "report/health.h"
#include "report/units.h"

enum { LEAST_MAX_SIZE = 1024, FIRST_FUNCTION_NAME = GAP_CAUSE_COUNT + 1 };

/* Beyond the numbers of all other tracks and names. */
#define PAUSE_NUMBERS (1ULL << 32)
#define WAIT_NUMBERS (2 * PAUSE_NUMBERS)
#define RECORDER_NAME PAUSE_NUMBERS
#define OFF_CPU_NAME (PAUSE_NUMBERS + 1)

/* A name or a track, which is described once if any of its calls is kept. */
struct descriptor_cost {
	uint64_t bytes;
	uint64_t bin; /* of its longest call, which pays for it */
	bool written;
};

struct slice_name {
	const struct function *function;
	struct descriptor_cost description;
};

struct thread_track {
	const struct thread *thread;
	int32_t cpu; /* as from track_cpu() */
	struct descriptor_cost description;
	struct slice_order order;
	bool has_gaps, has_pauses, has_waits;
};

struct perfetto_export {
	struct export_job *job;
	bool timeless;
	uint64_t max_size;
	struct text out; /* during the pass: the gaps and the pauses, and what they need */

	struct table track_ids;
	VEC(uint32_t) name_ids; /* by function, from 1 */
	VEC(struct thread_track) tracks;
	VEC(struct slice_name) names;
	bool gap_named[GAP_CAUSE_COUNT];
	bool pauses_named;

	struct longest_slices slices;
	uint64_t min_length; /* of the calls that are kept */
	uint64_t spare; /* the bytes for calls of exactly `min_length`; UINT64_MAX if all fit */
	uint64_t calls, kept_calls, dropped_gaps, dropped_pauses, dropped_waits;
};

static void perfetto_export_free(struct perfetto_export *timeline)
{
	vec_for_each(track, &timeline->tracks)
		slice_order_free(&track->order);
	text_free(&timeline->out);
	table_free(&timeline->track_ids);
	vec_free(&timeline->name_ids);
	vec_free(&timeline->tracks);
	vec_free(&timeline->names);
	longest_slices_free(&timeline->slices);
}

static void start_timeline(struct perfetto_export *timeline, struct export_job *job)
{
	const struct export_options *options = &job->options;
	uint64_t max_size = options->max_size == NO_SIZE_GIVEN ? USUAL_MAX_SIZE : options->max_size;

	*timeline = (struct perfetto_export){
		.job = job,
		.timeless = job->recording->has_flow && job->recording->trace.timeless,
		.max_size = max_size,
		.slices = { .room = max_size, .shortest = options->min_duration },
		.min_length = options->min_duration,
	};
	perfetto_add_start(&timeline->out);
}

static void restart(void *context)
{
	struct perfetto_export *timeline = context;

	perfetto_export_free(timeline);
	start_timeline(timeline, timeline->job);
}

/* NULL when out of memory. A thread's gaps have the number after that of its calls. */
static struct thread_track *track_of(struct perfetto_export *timeline, const struct thread *thread,
				     int32_t cpu)
{
	uint64_t id = table_intern(&timeline->track_ids, thread->index, track_cpu(thread, cpu));
	if (!id || !vec_extend_to(&timeline->tracks, id))
		return NULL;

	struct thread_track *track = &timeline->tracks.items[id - 1];
	track->thread = thread;
	track->cpu = track_cpu(thread, cpu);
	track->order.track_id = 2 * id - 1;
	return track;
}

/* NULL when out of memory. */
static struct slice_name *name_of(struct perfetto_export *timeline, const struct function *function)
{
	if (!vec_extend_to(&timeline->name_ids, function->index + 1ULL))
		return NULL;
	uint32_t *id = &timeline->name_ids.items[function->index];
	if (!*id && vec_push(&timeline->names, (struct slice_name){ .function = function }))
		*id = timeline->names.count;
	return *id ? &timeline->names.items[*id - 1] : NULL;
}

static void add_track(struct perfetto_export *timeline, const struct thread_track *track)
{
	const struct recording *recording = timeline->job->recording;
	perfetto_add_thread(&timeline->out, track->order.track_id, recording->system, track->thread,
			    track->cpu,
			    recording_has_unreal_order(recording) ? UNREAL_ORDER_NOTE : NULL);
}

static uint64_t name_id_of(const struct perfetto_export *timeline, const struct slice_name *name)
{
	return FIRST_FUNCTION_NAME + (name - timeline->names.items);
}

static void add_name(struct perfetto_export *timeline, const struct slice_name *name)
{
	perfetto_add_name(&timeline->out, name_id_of(timeline, name),
			  function_label(name->function));
}

/* Takes back what was added since @start, and gives its size. */
static uint64_t take_back(struct perfetto_export *timeline, size_t start)
{
	uint64_t bytes = timeline->out.size - start;
	timeline->out.size = start;
	return bytes;
}

static uint64_t slice_bytes(const struct thread_track *track, const struct slice *slice)
{
	return perfetto_edge_size(track->order.track_id, slice->start, slice->name_id) +
	       perfetto_edge_size(track->order.track_id, slice->end, 0);
}

static int take_call(void *context, const struct call *call, const struct call_tree *tree,
		     struct hind_error *err)
{
	(void)tree;
	struct perfetto_export *timeline = context;
	uint64_t start = clock_of(&call->start, timeline->timeless);
	uint64_t length = clock_of(&call->spent, timeline->timeless);

	timeline->calls += length >= timeline->min_length;
	if (length < timeline->slices.shortest)
		return 0;
	struct slice_name *name = name_of(timeline, call->function);
	struct thread_track *track = track_of(timeline, call->thread, call->cpu);
	if (!track || !name)
		return fail_memory(err);

	uint64_t bin = bin_of(length, SLICE_PRECISION);
	struct slice slice = { .id = call->id,
			       .parent_id = call->parent_id,
			       .start = start,
			       .end = start + length,
			       .name_id = name_id_of(timeline, name) };
	track->description.bin = max_u64(track->description.bin, bin);
	name->description.bin = max_u64(name->description.bin, bin);
	return longest_slices_offer(&timeline->slices, track - timeline->tracks.items, &slice,
				    slice_bytes(track, &slice))
		       ? 0
		       : fail_memory(err);
}

/* Calls of the shortest length are kept for as long as there is room. */
static bool has_room_for(struct perfetto_export *timeline, const struct thread_track *track,
			 const struct slice_name *name, const struct slice *slice)
{
	const struct descriptor_cost *needs[] = { &track->description, &name->description };
	uint64_t length = slice->end - slice->start;
	if (length != timeline->min_length || timeline->spare == UINT64_MAX)
		return length >= timeline->min_length;

	uint64_t bytes = slice_bytes(track, slice);
	for (size_t i = 0; i < COUNT_OF(needs); i++)
		if (!needs[i]->written && needs[i]->bin == bin_of(length, SLICE_PRECISION))
			bytes += needs[i]->bytes;
	bool fits = bytes <= timeline->spare;
	timeline->spare = fits ? timeline->spare - bytes : 0;
	return fits;
}

static int write_calls(struct perfetto_export *timeline, struct hind_error *err)
{
	for (struct slice_reader reader = { 0 }; longest_slices_next(&timeline->slices, &reader);) {
		struct thread_track *track = &timeline->tracks.items[reader.track];
		struct slice_name *name =
			&timeline->names.items[reader.slice.name_id - FIRST_FUNCTION_NAME];
		if (!has_room_for(timeline, track, name, &reader.slice))
			continue;
		if (!track->description.written)
			add_track(timeline, track);
		if (!name->description.written)
			add_name(timeline, name);
		track->description.written = name->description.written = true;
		slice_order_add(&track->order, &reader.slice, &timeline->out);
		timeline->kept_calls++;
		TRY(output_drain(timeline->job->output, &timeline->out, err));
	}
	vec_for_each(track, &timeline->tracks)
		slice_order_finish(&track->order, &timeline->out);
	return output_flush(timeline->job->output, &timeline->out, err);
}

static void add_gap(struct perfetto_export *timeline, const struct thread_track *track,
		    const struct call_gap *gap)
{
	struct text *out = &timeline->out;
	uint64_t track_id = track->order.track_id + 1;
	uint64_t start = clock_of(&gap->start, timeline->timeless);

	if (!track->description.written)
		add_track(timeline, track);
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

/* Gaps may take half of the file. */
static int take_gap(void *context, const struct call_gap *gap, struct hind_error *err)
{
	struct perfetto_export *timeline = context;
	struct thread_track *track = track_of(timeline, gap->thread, gap->cpu);
	if (!track)
		return fail_memory(err);

	size_t start = timeline->out.size;
	add_gap(timeline, track, gap);
	if (timeline->out.size > timeline->max_size / 2) {
		take_back(timeline, start);
		timeline->dropped_gaps++;
		return 0;
	}
	track->description.written = track->has_gaps = timeline->gap_named[gap->cause] = true;
	return 0;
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
		add_track(timeline, track);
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

	size_t start = timeline->out.size;
	add_pause(timeline, track, pause);
	if (timeline->out.size > timeline->max_size / 4) {
		take_back(timeline, start);
		timeline->dropped_pauses++;
		return 0;
	}
	track->description.written = track->has_pauses = timeline->pauses_named = true;
	return 0;
}

/* Describes the track of a thread's waits, unless that has been done, and gives its number. */
static uint64_t add_wait_track(struct perfetto_export *timeline, const struct thread_track *track)
{
	uint64_t track_id = WAIT_NUMBERS + track->order.track_id;

	if (!track->description.written)
		add_track(timeline, track);
	if (!track->has_waits)
		perfetto_add_child_track(&timeline->out, track_id, track->order.track_id, "waits");
	return track_id;
}

/* The longest take up to a quarter of the file. */
static int add_waits(struct perfetto_export *timeline, const struct longest_waits *longest,
		     struct hind_error *err)
{
	const struct export_job *job = timeline->job;
	uint64_t limit = timeline->out.size + timeline->max_size / 4;

	timeline->dropped_waits = longest->offered - longest->waits.count;
	vec_for_each(wait, &longest->waits) {
		struct wait of_waker = *wait;
		of_waker.thread = wait->waker.thread;
		bool has_arrow =
			of_waker.thread &&
			wait_passes(job->recording, job->options.profile.filter, &of_waker);
		/* The first look-up may move the tracks. */
		if (has_arrow && !track_of(timeline, of_waker.thread, -1))
			return fail_memory(err);
		struct thread_track *track = track_of(timeline, wait->thread, -1);
		struct thread_track *waker =
			has_arrow ? track_of(timeline, of_waker.thread, -1) : track;
		if (!track || !waker)
			return fail_memory(err);

		size_t start = timeline->out.size;
		uint64_t track_id = add_wait_track(timeline, track);
		perfetto_add_wait(&timeline->out, wait, track_id,
				  has_arrow ? add_wait_track(timeline, waker) : 0,
				  wait - longest->waits.items + 1);
		if (timeline->out.size > limit) {
			take_back(timeline, start);
			timeline->dropped_waits++;
			continue;
		}
		track->description.written = track->has_waits = waker->description.written =
			waker->has_waits = true;
	}
	return 0;
}

static void choose_min_length(struct perfetto_export *timeline)
{
	struct bin_cost *costs = timeline->slices.costs;
	size_t start = timeline->out.size;
	uint64_t room = timeline->max_size - start;

	timeline->spare = UINT64_MAX;
	if (!costs)
		return;
	vec_for_each(track, &timeline->tracks) {
		if (!track->description.written)
			add_track(timeline, track);
		costs[track->description.bin].bytes += track->description.bytes =
			take_back(timeline, start);
	}
	vec_for_each(name, &timeline->names) {
		add_name(timeline, name);
		costs[name->description.bin].bytes += name->description.bytes =
			take_back(timeline, start);
	}

	for (size_t bin = SLICE_BINS; bin--; room -= costs[bin].bytes) {
		const struct bin_cost *cost = &costs[bin];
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
	if (timeline->dropped_waits)
		text_printf(notes, "to fit --max-size, left %" PRIu64 " waits unmarked\n",
			    timeline->dropped_waits);
}

static int check_job(const struct export_job *job, const struct wait_sources *waits,
		     struct hind_error *err)
{
	if (job->options.max_size < LEAST_MAX_SIZE)
		return fail(err, HIND_ERR_ARGUMENT, "--max-size must be at least 1K");
	if (!job->recording->has_flow && !wait_sources_tell(waits))
		return fail(err, HIND_ERR_UNSUPPORTED,
			    "%s has no Intel PT trace, which a timeline of calls needs; "
			    "for samples, use --format html, pprof or folded",
			    job->recording->name);
	return 0;
}

static int write_perfetto(struct export_job *job, struct hind_error *err)
{
	if (job->recording->sum)
		return fail(
			err, HIND_ERR_ARGUMENT,
			"a timeline cannot merge recordings; give -i only one, or use html, pprof "
			"or folded");

	AUTO(perfetto_export_free) struct perfetto_export timeline;
	start_timeline(&timeline, job);
	struct call_sink sink = { .shortest = timeline.timeless ? NULL : &timeline.slices.shortest,
				  .counts_from = timeline.min_length,
				  .call = take_call,
				  .gap = take_gap,
				  .pause = take_pause,
				  .restart = restart,
				  .context = &timeline };
	AUTO(longest_waits_free)
	struct longest_waits waits = { .most = timeline.max_size / 4 / MOST_WAIT_BYTES,
				       .shortest = job->options.min_duration };

	if (!timeline.timeless)
		TRY(longest_waits_find(job->recording, job->options.profile.filter,
				       job->options.profile.progress, err, &waits));
	TRY(check_job(job, &waits.sources, err));
	job->options.profile.skips = SKIPS_ALL;
	if (job->recording->has_flow)
		TRY(profile_build(job->recording, &job->options.profile, &sink, err,
				  &job->profile));
	TRY(add_waits(&timeline, &waits, err));
	if (!timeline.timeless)
		timeline.calls = job->profile.long_calls;
	choose_min_length(&timeline);
	TRY(write_calls(&timeline, err));
	add_notes(&timeline, &job->notes);
	return 0;
}

const struct exporter perfetto_exporter = { .name = "perfetto",
					    .extensions = ".pftrace .perfetto-trace .perfetto",
					    .binary = true,
					    .write = write_perfetto,
					    .takes = TAKES_STACK_RULES | TAKES_MIN_DURATION |
						     TAKES_MAX_SIZE,
					    .has_times = true };
