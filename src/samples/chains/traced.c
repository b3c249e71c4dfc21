/* A tracepoint fires in the kernel, so its user-mode stack is the one with which its thread last
 * left user mode. One pass notes that stack at each such exit, and then each sample picks one. */
#include "decode/merge.h"
#include "samples/chains/derived.h"
#include "samples/chains/open_calls.h"

enum {
	/* A trace's times are late by up to the distance between its timing packets. */
	CLOCK_SLACK_NS = 20 * 1000,
	NEARBY_EXITS = 8,
	/* How long a thread is taken to stay in the kernel when the trace is cut there. */
	UNSEEN_STAY_NS = 1000 * 1000,
};

/* A stay outside the traced code. */
struct absence {
	uint64_t start, end;
	uint64_t resume_ip;
	const struct mapping *mapping;
	uint32_t stack;
};

struct walker {
	open_calls calls; /* a `stack` is up to and with that call, once it is needed */
	VEC(struct absence) absences;
	uint64_t era;
	bool is_absent, has_execed;
};

struct waiting_sample {
	uint64_t sequence, time, ip;
	uint32_t thread;
};

struct follower {
	const struct recording *recording;
	struct lent_stacks *stacks;
	uint64_t kernel_start;
	uint64_t era; /* goes up when any thread may have run unseen */
	VEC(struct walker) walkers;
	VEC(struct waiting_sample) samples;
	struct call_tracker tracker;
	struct feed *feed;
	struct merge *merge;
};

static void follower_free(struct follower *follower)
{
	merge_close(follower->merge);
	feed_close(follower->feed);
	vec_for_each(walker, &follower->walkers) {
		vec_free(&walker->calls);
		vec_free(&walker->absences);
	}
	vec_free(&follower->walkers);
	vec_free(&follower->samples);
	table_free(&follower->tracker.starts);
}

static void follow_slice(struct follower *follower, const struct trail_slice *slice)
{
	struct walker *walker = &follower->walkers.items[slice->next[-1].context.thread->index];

	for (const struct run_visit *visit = slice->first; visit < slice_stop(slice); visit++)
		if (visit->run->blocks[0]->ip < follower->kernel_start)
			for (unsigned taken = step_taken(slice_step_at(slice, visit)); taken;
			     taken &= taken - 1)
				tracker_follow(&follower->tracker, &walker->calls, slice, visit,
					       __builtin_ctz(taken));
}

/* A call that never returns may be the last instruction of its function, and must not seem to be in
 * the next. */
static uint64_t address_to_show(struct follower *follower, const struct open_call *call)
{
	uint64_t ip = call->resume_ip;
	return call->is_exit || tracker_function_start(&follower->tracker, call->mapping, ip) ==
					tracker_function_start(&follower->tracker, call->mapping,
							       ip - 1)
		       ? ip
		       : ip - 1;
}

static uint32_t current_stack(struct follower *follower, struct walker *walker)
{
	struct open_call *calls = walker->calls.items;
	size_t depth = walker->calls.count;
	while (depth && calls[depth - 1].stack == EMPTY_STACK)
		depth--;

	uint32_t stack = depth ? calls[depth - 1].stack : EMPTY_STACK;
	for (; depth < walker->calls.count; depth++)
		stack = calls[depth].stack = lent_stacks_push(
			follower->stacks, stack, address_to_show(follower, &calls[depth]));
	return stack;
}

static void end_absence(struct walker *walker, uint64_t time, bool is_certain)
{
	if (walker->is_absent) {
		struct absence *absence = vec_last(&walker->absences);
		absence->end = is_certain ? time : min_u64(time, absence->start + UNSEEN_STAY_NS);
	}
	walker->is_absent = false;
}

static void lose_track(struct walker *walker, uint64_t time)
{
	end_absence(walker, time, false);
	walker->calls.count = 0;
}

static void leave(struct follower *follower, struct walker *walker, const struct trail *trail,
		  const struct trail_event *event, uint64_t time)
{
	uint64_t ip = event->branch.from;
	if (event->branch.by_instruction && event->visits) {
		const struct block *block = trail->visits.items[event->visits - 1].run->blocks[0];
		ip = block_end(block);
		/* An address filter ends the trace at any kind of branch. */
		if (block->class == X86_RETURN)
			calls_resume_at(&walker->calls, event->branch.to);
		if (!block_pushes_return(block) && block->class < X86_FAR_JUMP)
			return;
	}
	const struct mapping *mapping = space_find(&event[-1].context.space, event->branch.from);
	tracker_push(&follower->tracker, &walker->calls,
		     (struct open_call){ .resume_ip = ip, .mapping = mapping, .is_exit = true });

	struct absence absence = { .start = time,
				   .end = END_OF_TIME,
				   .resume_ip = ip,
				   .mapping = mapping,
				   .stack = current_stack(follower, walker) };
	walker->is_absent = vec_push(&walker->absences, absence);
	follower->stacks->failed |= !walker->is_absent;
}

/* A thread comes back where it left, or in a signal handler or a callback. Anywhere else, it has
 * run unseen. */
static void come_back(struct follower *follower, struct walker *walker,
		      const struct trail_event *event, uint64_t time)
{
	uint64_t ip = event->branch.to;
	uint64_t start = tracker_function_start(&follower->tracker,
						space_find(&event->context.space, ip), ip);
	bool is_joined = walker->era == follower->era &&
			 (calls_resume_at(&walker->calls, ip) || !start || start == ip);

	end_absence(walker, time, is_joined || walker->has_execed);
	if (!is_joined || walker->has_execed)
		walker->calls.count = 0;
	walker->era = follower->era;
	walker->has_execed = false;
}

static bool is_user(const struct follower *follower, uint64_t ip)
{
	return ip && ip < follower->kernel_start;
}

static void follow_event(struct follower *follower, const struct decoded_trail *decoded,
			 const struct trail_event *event)
{
	const struct stream *stream = decoded->chunk->stream;
	struct walker *walkers = follower->walkers.items;
	uint64_t time = pt_setup_time(&follower->recording->pt, event->time);

	if (event->kind == TRAIL_BREAK && stream->cpu != -1) {
		follower->era += stream > follower->recording->streams.list.items &&
				 stream[-1].queue == stream->queue;
	} else if (event->kind == TRAIL_BREAK || event->kind == TRAIL_GAP) {
		struct walker *walker = &walkers[event->context.thread->index];
		/* Missing kernel code hides nothing of user mode. */
		if (!walker->is_absent || event->kind == TRAIL_BREAK ||
		    event->gap.cause != GAP_NO_CODE)
			lose_track(walker, time);
	} else if (event->kind == TRAIL_BRANCH) {
		bool from_user = is_user(follower, event->branch.from);
		bool to_user = is_user(follower, event->branch.to) &&
			       !(event->branch.flags & BRANCH_TRACE_END);
		if (from_user && !to_user)
			leave(follower, &walkers[event[-1].context.thread->index], &decoded->trail,
			      event, time);
		else if (to_user && !from_user)
			come_back(follower, &walkers[event->context.thread->index], event, time);
	}
}

static uint32_t thread_index(const struct follower *follower, const struct perf_record *record,
			     int32_t tid)
{
	return system_context(follower->recording->system, tid, record->sequence).thread->index;
}

/* A new process has a copy of its parent's stack. */
static void follow_fork(struct follower *follower, const struct perf_record *record)
{
	struct perf_task task = perf_record_task(record);
	struct walker *walkers = follower->walkers.items;
	const struct walker *parent = &walkers[thread_index(follower, record, task.parent_tid)];
	struct walker *child = &walkers[thread_index(follower, record, task.tid)];

	if (task.pid == task.parent_pid || !parent->is_absent || child->calls.count)
		return;
	child->era = follower->era;
	vec_for_each(call, &parent->calls)
		tracker_push(&follower->tracker, &child->calls, *call);
}

static void follow_record(struct follower *follower, const struct perf_record *record)
{
	if (record->type == RECORD_FORK) {
		follow_fork(follower, record);
	} else if (record->type == RECORD_COMM && perf_record_comm(record).exec) {
		uint32_t thread = thread_index(follower, record, perf_record_comm(record).tid);
		follower->walkers.items[thread].has_execed = true;
	} else if (record->type == RECORD_SAMPLE && borrows_stack(&record->event->attr)) {
		struct perf_sample sample;
		perf_record_sample(record, &sample);
		struct waiting_sample waiting = { .sequence = record->sequence,
						  .time = sample.time,
						  .ip = sample_user_ip(&sample),
						  .thread = thread_index(follower, record,
									 sample.tid) };
		follower->stacks->failed |= !vec_push(&follower->samples, waiting);
	}
}

static size_t absences_before(const struct walker *walker, uint64_t time)
{
	size_t low = 0, high = walker->absences.count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (walker->absences.items[middle].start <= time)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static bool agrees(struct follower *follower, const struct absence *absence, uint64_t ip)
{
	uint64_t start =
		tracker_function_start(&follower->tracker, absence->mapping, absence->resume_ip);
	return !ip || ip == absence->resume_ip ||
	       (start && start == tracker_function_start(&follower->tracker, absence->mapping, ip));
}

/* Of the exits that agree with the sample's own address, the nearest in time; the later of equals.
 */
static uint32_t choose_stack(struct follower *follower, const struct waiting_sample *sample)
{
	const struct walker *walker = &follower->walkers.items[sample->thread];
	size_t middle = absences_before(walker, sample->time);
	size_t end = min_u64(middle + NEARBY_EXITS, walker->absences.count);
	uint64_t least = CLOCK_SLACK_NS;
	uint32_t stack = EMPTY_STACK;

	for (size_t at = middle - min_u64(middle, NEARBY_EXITS); at < end; at++) {
		const struct absence *absence = &walker->absences.items[at];
		uint64_t distance = sample->time < absence->start
					    ? absence->start - sample->time
					    : sample->time - min_u64(sample->time, absence->end);
		if (distance <= least && agrees(follower, absence, sample->ip)) {
			least = distance;
			stack = absence->stack;
		}
	}
	return stack;
}

static int follow_trace(struct follower *follower, struct progress progress, struct hind_error *err)
{
	const struct recording *recording = follower->recording;
	const struct filter everything = { 0 };
	struct feed_options feeding = { .wants = { .visits = true, .precise_time = true },
					.filter = &everything,
					.progress = progress };
	TRY(feed_open(recording, &feeding, err, &follower->feed));
	TRY(merge_open(recording, follower->feed,
		       (struct merge_options){ .most_samples = INT32_MAX }, err, &follower->merge));

	struct merged merged;
	int status;
	while ((status = merge_next(follower->merge, err, &merged)) > 0) {
		if (merged.kind == MERGED_SLICE)
			follow_slice(follower, &merged.slice);
		else if (merged.kind == MERGED_EVENT)
			follow_event(follower, merged.decoded, merged.event);
		else
			follow_record(follower, merged.record);
		if (follower->stacks->failed || follower->tracker.failed)
			return fail_memory(err);
	}
	return status;
}

int lend_traced_stacks(const struct recording *recording, struct progress progress,
		       struct hind_error *err, struct lent_stacks *stacks)
{
	AUTO(follower_free)
	struct follower follower = { .recording = recording,
				     .stacks = stacks,
				     .kernel_start = system_kernel_start(recording->system) };
	size_t threads = system_thread_count(recording->system);
	if (!vec_extend_to(&follower.walkers, threads))
		return fail_memory(err);
	TRY(follow_trace(&follower, progress, err));

	vec_for_each(walker, &follower.walkers)
		end_absence(walker, END_OF_TIME,
			    !recording->pt.is_snapshot && walker->era == follower.era);
	vec_for_each(sample, &follower.samples)
		lent_stacks_lend(stacks, sample->sequence, choose_stack(&follower, sample));
	return stacks->failed || follower.tracker.failed ? fail_memory(err) : 0;
}
