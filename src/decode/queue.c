#include "decode/queue.h"

/* A time that is this far ahead of the next chunk's is damage, which must not spread to it. */
#define IMPLAUSIBLE_LEAD (1ULL << 32)

bool queue_start(struct queue *queue)
{
	while (queue->chunk < queue->end && !feed_includes(queue->feed, queue->chunk))
		queue->chunk++;
	if (queue->chunk == queue->end)
		return false;
	queue->wake_time = max_u64(queue->chunk->time, queue->time);
	return true;
}

uint64_t samples_per_visit(const struct trail_event *next, bool every_instruction)
{
	const struct trail_event *before = next - 1;
	uint64_t samples = every_instruction ? next->instructions - before->instructions
					     : next->branches - before->branches;
	return samples / max_u64(next->visits - before->visits, 1) + 1;
}

static const struct run_visit *row_end(const struct queue *queue)
{
	return queue->decoded->trail.visits.items + queue->event->visits;
}

static uint64_t time_before(const struct queue *queue, const struct run_visit *visit)
{
	const struct trail_event *before = queue->event - 1;
	return visit - queue->decoded->trail.visits.items > before->visits ? visit[-1].time
									   : before->time;
}

static uint64_t shown_time(const struct queue *queue, const struct trail_event *event)
{
	return event->estimate ? event->estimate : max_u64(queue->time, event->time);
}

/* A gap is no sample: perf prints it as soon as it gets there, whatever its time. */
static bool is_sample(const struct trail_event *event)
{
	return event->kind == TRAIL_BRANCH || event->kind == TRAIL_NOTE;
}

static bool has_sample_before_timing(const struct queue *queue, const struct run *run)
{
	if (queue->options.every_instruction)
		return run->timed_block || run_first_block(run)->instructions > 1;
	return run_branches_before_timing(run);
}

static bool has_sample_after_timing(const struct queue *queue, const struct run_visit *visit)
{
	const struct run *run = visit->run;
	bool belongs_to_event = visit + 1 == row_end(queue) && queue->event->kind == TRAIL_BRANCH &&
				queue->event->branch.by_instruction;

	if (queue->options.every_instruction)
		return run->timed_block < run->count && !belongs_to_event;
	return run_branches_in(run, run->timed_block, run->count);
}

/* Finds the next sample among the visits before the next event. False if there is none. */
static bool next_sample_time(const struct queue *queue, uint64_t *time)
{
	for (const struct run_visit *visit = queue->visit; visit < row_end(queue); visit++) {
		bool before_timing = (visit != queue->visit || !queue->past_timing) &&
				     has_sample_before_timing(queue, visit->run);
		if (before_timing || has_sample_after_timing(queue, visit)) {
			*time = max_u64(queue->time,
					before_timing ? time_before(queue, visit) : visit->time);
			return true;
		}
	}
	return false;
}

/* The first visit from @first on whose time is @limit or later, or @end. Most are near. */
static const struct run_visit *first_at(const struct run_visit *first, const struct run_visit *end,
					uint64_t limit)
{
	size_t reach = 1;
	for (; reach < (size_t)(end - first) && first[reach].time < limit; reach *= 2)
		first += reach;

	for (end = first + min_u64(reach, end - first); first < end;) {
		const struct run_visit *middle = first + (end - first) / 2;
		if (middle->time < limit)
			first = middle + 1;
		else
			end = middle;
	}
	return first;
}

static void give_slice(struct queue *queue, uint64_t limit, struct merged *out)
{
	uint64_t density = samples_per_visit(queue->event, queue->options.every_instruction);
	size_t most = queue->options.most_samples / density + 1;
	const struct run_visit *far = queue->visit + min_u64(most, row_end(queue) - queue->visit);
	const struct run_visit *end = first_at(queue->visit, far, limit);

	out->kind = MERGED_SLICE;
	out->decoded = queue->decoded;
	out->slice = (struct trail_slice){
		.trail = &queue->decoded->trail,
		.next = queue->event,
		.first = queue->visit,
		.end = end,
		.starts_at_timing = queue->past_timing,
		.ends_at_timing = end < far,
		.time = max_u64(queue->time, time_before(queue, queue->visit)),
	};
	queue->visit = end;
	queue->past_timing = end < far;
	queue->time = max_u64(queue->time, time_before(queue, end));
}

/* To choose a vdso for a process, perf tries its files from the lowest up until one opens. */
static bool perf_tried_early(const struct queue *queue, const struct trail_event *gap)
{
	const struct layout *layout = system_layout_before_vdso(queue->system, gap->context.thread);
	const struct mapping *mapping = layout_from(layout, 0);
	size_t size;

	for (; mapping && mapping->image != gap->gap.mapping->image;
	     mapping = layout_from(layout, mapping->end))
		if (image_describe(mapping->image)->kind == IMAGE_FILE &&
		    image_code(mapping->image, 0, &size))
			return false;
	return mapping && image_describe(mapping->image)->kind == IMAGE_FILE;
}

/* perf tells of a missing file twice, or once if it has tried to open it before. */
static bool repeats_a_gap(const struct queue *queue, const struct trail_event *event)
{
	if (event->kind != TRAIL_GAP || event->gap.cause != GAP_NO_CODE || !event->gap.mapping ||
	    image_state(event->gap.mapping->image) == IMAGE_FOUND)
		return false;

	const struct image_description *image = image_describe(event->gap.mapping->image);
	uint8_t *told = &queue->gaps_told[image->index];
	if (*told >= 2)
		return true;
	*told += image->kind == IMAGE_KERNEL || (!*told && perf_tried_early(queue, event)) ? 2 : 1;
	return false;
}

static int next_in_trail(struct queue *queue, uint64_t limit, struct merged *out)
{
	const struct trail_event *event = queue->event;
	uint64_t time;

	if (queue->visit < row_end(queue)) {
		bool has_sample = next_sample_time(queue, &time);
		if (has_sample && time >= limit) {
			queue->wake_time = time;
			return QUEUE_WAITS;
		}
		give_slice(queue, has_sample ? limit : END_OF_TIME, out);
		return QUEUE_GAVE;
	}

	time = shown_time(queue, event);
	bool keeps_order =
		is_sample(event) || (queue->options.orders_gaps &&
				     (event->kind == TRAIL_GAP || event->kind == TRAIL_BREAK));
	if (keeps_order && time >= limit) {
		queue->wake_time = time;
		return QUEUE_WAITS;
	}
	bool repeats = repeats_a_gap(queue, event);
	if (is_sample(event) || ((event->kind == TRAIL_GAP || event->estimate) && !repeats))
		queue->time = time;
	queue->event++;
	*out = (struct merged){ .kind = MERGED_EVENT,
				.decoded = queue->decoded,
				.event = event,
				.time = time,
				.repeats = repeats };
	return QUEUE_GAVE;
}

static int take_decoded(struct queue *queue, struct hind_error *err)
{
	const struct chunk *chunk = queue->chunk;

	TRY(feed_take(queue->feed, chunk, err, &queue->decoded));
	queue->chunk += queue->decoded->ends_chunk;
	queue->event = queue->decoded->trail.events.items;
	queue->visit = queue->decoded->trail.visits.items;
	queue->past_timing = false;
	return 0;
}

int queue_next(struct queue *queue, uint64_t limit, struct hind_error *err, struct merged *out)
{
	if (queue->decoded && queue->event <= vec_last(&queue->decoded->trail.events))
		return next_in_trail(queue, limit, out);

	bool between_chunks = !queue->decoded || queue->decoded->ends_chunk;
	decoded_release(queue->decoded);
	queue->decoded = NULL;
	if (between_chunks) {
		const struct chunk *following = queue->chunk;
		if (!queue_start(queue))
			return QUEUE_ENDED;
		if (queue->time - min_u64(queue->time, queue->chunk->time) > IMPLAUSIBLE_LEAD)
			queue->wake_time = queue->time = queue->chunk->time;
		/* After a break, the next sample is the PSB, whose time is known
		 * without decoding. */
		bool after_break = queue->chunk != following || !queue->chunk->part.follows_on;
		if (after_break && queue->wake_time >= limit)
			return QUEUE_WAITS;
	}
	TRY(take_decoded(queue, err));
	return next_in_trail(queue, limit, out);
}
