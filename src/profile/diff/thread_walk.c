#include "profile/diff/thread_walk.h"

enum { BRANCHES_IN_SLICE = 1 << 20 };

int walked_trace_open(struct walked_trace *trace, struct progress progress, struct hind_error *err)
{
	const struct recording *recording = trace->recording;

	if (!recording->has_flow || !recording->trace.has_branches ||
	    recording->trace.omits_outcomes)
		return fail(err, HIND_ERR_UNSUPPORTED,
			    "%s has no trace of every branch, which --first needs; "
			    "record with -e intel_pt//u or --translate",
			    recording->name);
	decode_session_init(&trace->code);
	trace->is_open = true;
	return tally_recording(recording, progress, err, &trace->tally);
}

void walked_trace_close(struct walked_trace *trace)
{
	if (trace->is_open)
		decode_session_deinit(&trace->code);
	tally_free(&trace->tally);
}

static bool may_hold(const struct stream *stream, const struct thread *thread)
{
	return stream->cpu != -1 || stream->tid == -1 || stream->tid == thread->tid;
}

int thread_walk_open(struct thread_walk *walk, struct walked_trace *trace,
		     const struct thread *thread, struct progress progress, struct hind_error *err)
{
	const struct recording *recording = trace->recording;
	const chunk_list *chunks = &recording->chunks;
	AUTO_FREE const struct chunk **first_chunks =
		calloc(recording->streams.queue_count + 1, sizeof(*first_chunks));
	if (!first_chunks)
		return fail_memory(err);
	vec_for_each(stream, &recording->streams.list)
		first_chunks[stream->queue] =
			chunks->items + (may_hold(stream, thread) ? 0 : chunks->count);

	uint64_t birth = thread->parent && recording->trace.per_cpu ? thread->fork_time : 0;
	struct range life = { .first = birth - min_u64(birth, CLOCK_SLACK_NS),
			      .last = END_OF_TIME };
	struct feed_options feeding = {
		.wants = { .visits = true },
		.filter = &(struct filter){ .times = { .ranges = { .items = &life, .count = 1 } } },
		.first_chunks = first_chunks,
		.session = &trace->code,
		.progress = progress,
	};
	struct merge_options merging = { .most_samples = BRANCHES_IN_SLICE,
					 .orders_gaps = true,
					 .skips_records = true };

	*walk = (struct thread_walk){ .recording = recording,
				      .thread = thread,
				      .all_instructions =
					      walked_trace_instructions(trace, thread) };
	TRY(feed_open(recording, &feeding, err, &walk->feed));
	return merge_open(recording, walk->feed, merging, err, &walk->merge);
}

void thread_walk_close(struct thread_walk *walk)
{
	merge_close(walk->merge);
	feed_close(walk->feed);
	*walk = (struct thread_walk){ 0 };
}

/* Whether trace is missing just after the event in @item, or just before. */
static bool is_at_gap(const struct recording *recording, const struct merged *item)
{
	const struct chunk *chunk = item->decoded->chunk;
	const struct stream *stream = chunk->stream;

	if (item->event->kind == TRAIL_GAP)
		return true;
	if (item->event->kind == TRAIL_BREAK)
		return stream->lost_before || (stream > recording->streams.list.items &&
					       stream[-1].queue == stream->queue);
	return item->decoded->ends_chunk && item->event == vec_last(&item->decoded->trail.events) &&
	       chunk < vec_last(&recording->chunks) && chunk[1].stream != stream &&
	       chunk[1].stream->queue == stream->queue;
}

static void take_block(struct thread_walk *walk)
{
	const struct trail_slice *slice = &walk->item.slice;
	const struct run_visit *visit = walk->visit;
	unsigned index = walk->blocks.from++;
	const struct block *block = walk->block = visit->run->blocks[index];

	walk->instructions += block->instructions;
	walk->ticks = index < visit->run->timed_block ? walk->ticks : visit->time;
	walk->leaves_trace = false;
	if (index + 1 == visit->run->count && slice_ends_in_event(slice, visit)) {
		bool comes_back = block->class == INSN_SYSCALL || block->class == INSN_INTERRUPT;
		walk->next_ip = comes_back ? block_end(block) : slice->next->branch.to;
		walk->leaves_trace = !comes_back && (slice->next->branch.flags & BRANCH_TRACE_END);
	} else {
		walk->next_ip = run_branch_at(visit->run, index) ? slice_target(slice, visit, index)
								 : block_end(block);
	}
}

static bool has_block(struct thread_walk *walk)
{
	while (walk->visit != walk->stop && walk->blocks.from >= walk->blocks.to)
		if (++walk->visit != walk->stop)
			walk->blocks = slice_step_at(&walk->item.slice, walk->visit);
	return walk->visit != walk->stop;
}

static void begin_slice(struct thread_walk *walk)
{
	const struct trail_slice *slice = &walk->item.slice;

	walk->event = slice->next - 1;
	walk->ticks = slice->time;
	walk->visit = slice->first;
	walk->stop = slice_stop(slice);
	if (walk->visit != walk->stop)
		walk->blocks = slice_step_at(slice, walk->visit);
}

int thread_walk_next(struct thread_walk *walk, struct hind_error *err)
{
	const struct merged *item = &walk->item;

	if (walk->instructions >= walk->all_instructions)
		return WALKED_END;
	while (!has_block(walk)) {
		int more = merge_next(walk->merge, err, &walk->item);
		TRY(more);
		if (!more)
			return fail(err, HIND_ERR_FORMAT,
				    "%s: part of thread %d's trace is not where the records say; "
				    "leave that thread out with --tid",
				    walk->recording->name, walk->thread->tid);
		if (item->kind == MERGED_SLICE &&
		    item->slice.next[-1].context.thread == walk->thread)
			begin_slice(walk);
		if (item->kind != MERGED_EVENT)
			continue;

		bool is_own = item->event->context.thread == walk->thread;
		walk->event = item->event;
		/* Any thread may have run in what a CPU's trace lacks. */
		if ((is_own || item->decoded->chunk->part.cpu != -1) &&
		    is_at_gap(walk->recording, item))
			return WALKED_GAP;
		if (is_own && item->event->kind == TRAIL_BRANCH)
			return WALKED_BRANCH;
	}
	take_block(walk);
	return WALKED_BLOCK;
}
