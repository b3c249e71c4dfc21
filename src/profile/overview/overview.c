#include "profile/overview/state.h"
#include "recording/thread_filter.h"
#include "stacks/summary.h"

enum {
	MOST_GAPS = 1 << 20, /* further ones are joined to the last of their track */
	/* Where windows can be decoded, nothing under a microsecond is worth keeping. */
	FIRST_SCALE_WITH_WINDOWS = 11,
};

uint32_t path_depth(struct path_depths *depths, const struct call_tree *tree, uint32_t path)
{
	for (size_t node = depths->lengths.count; node <= path && !depths->failed; node++) {
		uint32_t length =
			node ? depths->lengths.items[tree->nodes.items[node].parent] + 1 : 0;
		depths->failed |= !vec_push(&depths->lengths, length);
	}
	return depths->failed || !path ? 0 : depths->lengths.items[path] - 1;
}

struct kept_call kept_call_of(const struct call *call, uint32_t depth, bool timeless)
{
	return (struct kept_call){ .start = clock_of(&call->start, timeless),
				   .length = clock_of(&call->spent, timeless),
				   .recorder = timeless ? 0 : call->spent.paused.recorder,
				   .id = call->id,
				   .first_instruction = call->start.instructions,
				   .instructions = call->spent.instructions,
				   .function = call->function,
				   .depth = depth,
				   .flags = call->flags };
}

struct kept_stop kept_pause_of(const struct call_pause *pause)
{
	uint64_t length = min_u64(pause_times_sum(pause->times), pause->end_time);
	return (struct kept_stop){ .start = pause->end_time - length,
				   .length = length,
				   .detail = pause->times.recorder };
}

const struct overview_track *overview_track_of(const struct overview *overview,
					       const struct thread *thread, int32_t cpu)
{
	return table_pointer(&overview->tracks_by_thread, thread->index, track_cpu(thread, cpu));
}

/* NULL when out of memory. */
static struct overview_track *need_track(struct overview *overview, const struct thread *thread,
					 int32_t cpu)
{
	struct overview_track *track = overview->last_track;
	cpu = track_cpu(thread, cpu);
	if (track && track->summary.thread == thread && track->summary.cpu == cpu)
		return track;

	struct table_entry *entry = table_insert(&overview->tracks_by_thread, thread->index, cpu);
	if (entry && !entry->pointer && vec_reserve(&overview->tracks, 1) &&
	    (track = entry->pointer = calloc(1, sizeof(*track)))) {
		track->summary = (struct track_summary){ .thread = thread,
							 .cpu = cpu,
							 .first = END_OF_TIME };
		overview->tracks.items[overview->tracks.count++] = track;
	}
	return overview->last_track = entry ? entry->pointer : NULL;
}

/* NULL when out of memory. */
static struct scale *need_scale(struct overview_track *track, unsigned scale)
{
	return vec_extend_to(&track->scales, scale + 1ULL) ? &track->scales.items[scale] : NULL;
}

static void widen(uint64_t *first, uint64_t *last, uint64_t start, uint64_t length)
{
	*first = min_u64(*first, start);
	*last = max_u64(*last, start + length);
}

static bool note_activity(struct overview *overview, struct overview_track *track, uint64_t start,
			  uint64_t length)
{
	if (!overview->options.settled)
		return true;
	struct trace_part *part = vec_last(&overview->parts);
	struct activity fresh = { .part = overview->parts.count - 1, .first = END_OF_TIME };
	if ((!track->activities.count || vec_last(&track->activities)->part != fresh.part) &&
	    !vec_push(&track->activities, fresh))
		return false;

	struct activity *activity = vec_last(&track->activities);
	widen(&activity->first, &activity->last, start, length);
	widen(&part->first, &part->last, start, length);
	return true;
}

static bool note_function(struct trace_part *part, uint32_t index)
{
	uint32_t bit = index % FUNCTION_BITS;
	if (!vec_extend_to(&part->functions, bit / 8 + 1))
		return false;
	part->functions.items[bit / 8] |= 1U << bit % 8;
	return true;
}

static bool is_slower(const struct kept_call *a, const struct kept_call *b)
{
	return a->length - a->recorder > b->length - b->recorder;
}

static bool note_slow_call(struct overview *overview, const struct overview_track *track,
			   const struct kept_call *call)
{
	if (!vec_extend_to(&overview->slowest, call->function->index + 1ULL))
		return false;
	slow_calls *slowest = &overview->slowest.items[call->function->index];
	if (slowest->count == SLOWEST_CALLS && !is_slower(call, &vec_last(slowest)->call))
		return true;
	if (slowest->count < SLOWEST_CALLS && !vec_extend_to(slowest, slowest->count + 1))
		return false;

	size_t at = slowest->count - 1;
	for (; at && is_slower(call, &slowest->items[at - 1].call); at--)
		slowest->items[at] = slowest->items[at - 1];
	slowest->items[at] = (struct call_on_track){ .call = *call, .track = track };
	return true;
}

/* For windows and searches. Spans tell of the inner calls' activity and functions. */
static bool note_place(struct overview *overview, struct overview_track *track,
		       const struct kept_call *call, bool is_inner)
{
	struct trace_part *part = vec_last(&overview->parts);

	if (!note_slow_call(overview, track, call))
		return false;
	if (is_inner)
		return true;
	if (part > overview->parts.items && call->id <= part[-1].last_id)
		return vec_push(&track->crossing, *call);
	return note_activity(overview, track, call->start, call->length) &&
	       note_function(part, call->function->index);
}

static void publish_shortest(struct overview *overview)
{
	/* Without times, what workers join would depend on when they learn of it. */
	if (!overview->call_filter.timeless || overview->options.settled)
		overview->call_filter.shortest = scale_length(overview->finest);
}

static int keep_to_budget(struct overview *overview, struct hind_error *err)
{
	while (overview->box_count > overview->options.most_boxes + overview->tracks.count &&
	       overview->finest < COARSEST_SCALE) {
		vec_for_each(track, &overview->tracks)
			if (!track_drop_scale(*track, overview->finest, &overview->box_count))
				return fail_memory(err);
		overview->finest++;
		publish_shortest(overview);
	}
	return overview->depths.failed ? fail_memory(err) : 0;
}

/* Moves the two lists of short calls to @track. */
static bool flush_short_calls(struct overview *overview, struct overview_track *track)
{
	if (!overview->given_short.count && !overview->span_short.count)
		return true;
	struct scale *scale = need_scale(track, overview->finest);
	if (!scale)
		return false;

	overview->box_count -= scale->shorter.count;
	bool fits = density_append_both(&scale->shorter, &overview->given_short,
					&overview->span_short, scale_length(overview->finest));
	overview->box_count += scale->shorter.count;
	overview->given_short.count = overview->span_short.count = 0;
	return fits;
}

static void count_calls(struct overview_track *track, const struct short_calls *calls)
{
	track->summary.calls += calls->count;
	track->summary.depth = max_u64(track->summary.depth, calls->depth + 1);
	widen(&track->summary.first, &track->summary.last, calls->start, calls->length);
}

static bool keep_call(struct overview *overview, struct overview_track *track,
		      const struct kept_call *call)
{
	struct short_calls one = short_calls_of(call);

	count_calls(track, &one);
	if (scale_of(call->length) < overview->finest)
		return density_append(&overview->given_short, one, scale_length(overview->finest));
	struct scale *scale = need_scale(track, scale_of(call->length));
	overview->box_count++;
	return scale && vec_push(&scale->calls, *call);
}

static int take_call(void *context, const struct call *call, const struct call_tree *tree,
		     struct hind_error *err)
{
	struct overview *overview = context;
	struct overview_track *track = need_track(overview, call->thread, call->cpu);
	struct kept_call kept = kept_call_of(call, path_depth(&overview->depths, tree, call->path),
					     overview->call_filter.timeless);

	if (!track || !keep_call(overview, track, &kept) ||
	    (overview->options.settled && !note_place(overview, track, &kept, call->is_inner)))
		return fail_memory(err);
	if (call->is_inner)
		return 0;
	if (overview->outer.call)
		TRY(overview->outer.call(overview->outer.context, call, tree, err));
	return flush_short_calls(overview, track) ? keep_to_budget(overview, err)
						  : fail_memory(err);
}

static bool note_span(struct overview *overview, struct overview_track *track,
		      const struct stitched_span *span)
{
	bool timeless = overview->call_filter.timeless;
	uint64_t start = clock_of(&span->start, timeless);
	uint64_t end = stitched_clock(span, clock_of(&span->own->end, timeless), timeless);

	overview->greatest_lag =
		max_u64(overview->greatest_lag, span->start.time - span->own->start.time);
	for (size_t i = span->before->nodes_end + 1; i < span->own->nodes_end; i++)
		if (!note_function(vec_last(&overview->parts),
				   span->summary->nodes.items[i].function_index))
			return false;
	return note_activity(overview, track, start, end - start);
}

static int take_span(void *context, const struct stitched_span *span, struct hind_error *err)
{
	struct overview *overview = context;
	if (!span->own->counted)
		return 0;
	struct overview_track *track = need_track(overview, span->thread, span->cpu);
	if (!track || (overview->options.settled && !note_span(overview, track, span)))
		return fail_memory(err);

	for (size_t i = 0, count = stitched_short_count(span); i < count; i++) {
		struct short_calls calls =
			stitched_short_calls(span, i, overview->call_filter.timeless);
		calls.depth = path_depth(&overview->depths, span->tree, calls.path);
		count_calls(track, &calls);
		if (!vec_push(&overview->span_short, calls))
			return fail_memory(err);
	}
	return flush_short_calls(overview, track) ? keep_to_budget(overview, err)
						  : fail_memory(err);
}

static int take_pause(void *context, const struct call_pause *pause, struct hind_error *err)
{
	struct overview *overview = context;
	struct overview_track *track = need_track(overview, pause->thread, pause->cpu);
	struct kept_stop kept = kept_pause_of(pause);

	if (!track || !note_activity(overview, track, kept.start, kept.length))
		return fail_memory(err);
	if (scale_of(kept.length) < overview->finest)
		return 0;
	struct scale *scale = need_scale(track, scale_of(kept.length));
	overview->box_count++;
	return scale && vec_push(&scale->pauses, kept) ? 0 : fail_memory(err);
}

/* A gap passes if any part of it does, and is then cut to the filter's times. */
static bool filter_gap(const struct overview *overview, struct call_gap *gap)
{
	const struct filter *filter = overview->options.filter;
	uint64_t time = gap->start.time;
	if (!filter)
		return true;

	if (!filter_accepts_cpu(filter, gap->cpu) ||
	    !filter_accepts_thread_at(overview->recording, filter, gap->thread, time))
		return false;
	vec_for_each(range, &filter->times.ranges) {
		if (time && time <= range->last && gap->end_time >= range->first) {
			gap->start.time = max_u64(time, range->first);
			gap->end_time = min_u64(gap->end_time, range->last);
			return true;
		}
	}
	return !time || !filter->times.ranges.count;
}

static int take_gap(void *context, const struct call_gap *given, struct hind_error *err)
{
	struct overview *overview = context;
	struct call_gap gap = *given;
	if (!filter_gap(overview, &gap))
		return 0;
	struct overview_track *track = need_track(overview, gap.thread, gap.cpu);
	if (!track)
		return fail_memory(err);

	struct kept_stop kept = { .start = clock_of(&gap.start, overview->call_filter.timeless),
				  .length = gap.end_time - gap.start.time,
				  .detail = gap.cause };
	track->summary.gaps += gap.cause != 0;
	track->summary.gap_time += gap.cause ? kept.length : 0;
	widen(&track->summary.first, &track->summary.last, kept.start, kept.length);
	if (++overview->gap_count <= MOST_GAPS || !track->gaps.count)
		return vec_push(&track->gaps, kept) ? 0 : fail_memory(err);
	vec_last(&track->gaps)->length = kept.start + kept.length - vec_last(&track->gaps)->start;
	return 0;
}

static int take_fold(void *context, const struct call_outline *outline, const uint32_t *kept,
		     struct hind_error *err)
{
	(void)outline;
	(void)kept;
	(void)err;
	((struct overview *)context)->depths.lengths.count = 0;
	return 0;
}

static void forget(struct overview *overview)
{
	vec_for_each(track, &overview->tracks)
		track_destroy(*track);
	vec_for_each(part, &overview->parts)
		vec_free(&part->functions);
	vec_for_each(slowest, &overview->slowest)
		vec_free(slowest);
	vec_free(&overview->tracks);
	vec_free(&overview->parts);
	vec_free(&overview->slowest);
	vec_free(&overview->depths.lengths);
	vec_free(&overview->given_short);
	vec_free(&overview->span_short);
	table_free(&overview->tracks_by_thread);
	slowest_lengths_destroy(overview->call_filter.slowest);
}

static bool begin_part(struct overview *overview)
{
	return vec_push(&overview->parts,
			(struct trace_part){ .last_step = UINT64_MAX, .first = END_OF_TIME });
}

/* Also for the first pass. A lack of memory fails the next call that comes. */
static void restart(void *context)
{
	struct overview *overview = context;

	forget(overview);
	*overview = (struct overview){
		.recording = overview->recording,
		.options = overview->options,
		.outer = overview->outer,
		.call_filter = { .timeless = overview->recording->trace.timeless,
				 .to = END_OF_TIME },
	};
	if (!overview->options.settled)
		return;
	overview->finest = FIRST_SCALE_WITH_WINDOWS;
	publish_shortest(overview);
	overview->call_filter.slowest = slowest_lengths_create();
	if (!overview->call_filter.slowest || !begin_part(overview)) {
		overview->depths.failed = true;
		overview->options.settled = NULL;
	}
}

int overview_create(const struct recording *recording, struct overview_options options,
		    struct hind_error *err, struct overview **out)
{
	struct overview *overview = calloc(1, sizeof(*overview));
	if (!overview)
		return fail_memory(err);
	overview->recording = recording;
	overview->options = options;
	restart(overview);
	*out = overview;
	return 0;
}

void overview_destroy(struct overview *overview)
{
	if (overview)
		forget(overview);
	free(overview);
}

struct call_sink overview_sink(struct overview *overview, const struct call_sink *outer)
{
	overview->outer = outer ? *outer : (struct call_sink){ 0 };
	return (struct call_sink){ .call = take_call,
				   .gap = take_gap,
				   .pause = take_pause,
				   .fold = take_fold,
				   .call_filter = &overview->call_filter,
				   .span = take_span,
				   .restart = restart,
				   .context = overview };
}

int overview_note_checkpoint(struct overview *overview, const struct stack_pass *pass,
			     struct hind_error *err)
{
	if (overview->depths.failed)
		return fail_memory(err);
	struct trace_part *part = vec_last(&overview->parts);

	part->last_step = stack_pass_steps(pass);
	part->last_id = stack_pass_last_id(pass);
	part->last_chunk_time = stack_pass_time(pass);
	return begin_part(overview) ? 0 : fail_memory(err);
}

int overview_finish(struct overview *overview, struct hind_error *err)
{
	vec_free(&overview->depths.lengths);
	slowest_lengths_destroy(overview->call_filter.slowest);
	overview->call_filter.slowest = NULL;
	vec_for_each(track, &overview->tracks)
		if (overview->options.settled &&
		    !track_add_coarse_densities(*track, overview->finest))
			return fail_memory(err);
	return overview->depths.failed ? fail_memory(err) : 0;
}

size_t overview_track_count(const struct overview *overview)
{
	return overview->tracks.count;
}

const struct track_summary *overview_track(const struct overview *overview, size_t index)
{
	return &overview->tracks.items[index]->summary;
}

uint64_t overview_shortest(const struct overview *overview)
{
	return scale_length(overview->finest);
}

size_t overview_box_count(const struct overview *overview)
{
	return overview->box_count;
}
