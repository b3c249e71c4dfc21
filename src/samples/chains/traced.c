/* A tracepoint fires in the kernel, so its user-mode stack is the one with which its thread last
 * left user mode. The stitcher tells of each such exit, and then each sample picks one. */
#include "base/search.h"
#include "perfdata/cursor.h"
#include "samples/chains/derived.h"
#include "stacks/frame.h"
#include "stacks/pass.h"

enum {
	NEARBY_STAYS = 8,
	/* How long a thread is taken to stay in the kernel when the trace is cut there. */
	UNSEEN_STAY_NS = 1000 * 1000,
};

/* A time that a thread spends in the kernel, or in other code that is not traced. */
struct kernel_stay {
	uint64_t start, end;
	uint64_t resume_ip;
	const struct mapping *mapping;
	uint32_t stack;
};

/* The stack up to a frame's caller, kept since most frames outlast many exits. */
struct known_frame {
	uint64_t id;
	uint32_t stack;
};

struct thread_stays {
	VEC(struct kernel_stay) stays;
	VEC(struct known_frame) frames;
};

struct stay_log {
	struct derived_stacks *stacks;
	struct profile profile;
	struct thread_stays *threads;
	size_t thread_count;
	struct table function_starts; /* by address and mapping: one more than the start */
};

static void stay_log_free(struct stay_log *log)
{
	for (size_t i = 0; log->threads && i < log->thread_count; i++) {
		vec_free(&log->threads[i].stays);
		vec_free(&log->threads[i].frames);
	}
	free(log->threads);
	table_free(&log->function_starts);
	profile_free(&log->profile);
}

/* The address of the function that has @ip, or 0 if that is unknown. */
static uint64_t function_start(struct stay_log *log, const struct mapping *mapping, uint64_t ip)
{
	if (!mapping_holds(mapping, ip))
		return 0;
	struct table_entry *known = table_insert(&log->function_starts, ip, (uintptr_t)mapping);
	log->stacks->failed |= !known;
	if (known && !known->number)
		known->number = function_range_at(log->profile.functions, mapping, ip).start + 1;
	return known ? known->number - 1 : 0;
}

/* A call that never returns may be the last instruction of its function, and must not seem to be in
 * the next. */
static uint64_t address_to_show(struct stay_log *log, const struct space *space,
				const struct frame *frame)
{
	uint64_t ip = frame_resume_ip(frame);
	if (frame->flags & FRAME_SIGNAL)
		return ip;
	const struct mapping *mapping = space_find(space, ip - 1);
	return function_start(log, mapping, ip) == function_start(log, mapping, ip - 1) ? ip
											: ip - 1;
}

/* @thread has room for all of the exit's frames. */
static uint32_t stack_at(struct stay_log *log, struct thread_stays *thread,
			 const struct user_exit *exit)
{
	struct known_frame *known = thread->frames.items;
	size_t depth = min_u64(thread->frames.count, exit->frame_count);
	while (depth && known[depth - 1].id != exit->frames[depth - 1].id)
		depth--;

	uint32_t stack = depth ? known[depth - 1].stack : EMPTY_STACK;
	for (; depth < exit->frame_count; depth++) {
		const struct frame *frame = &exit->frames[depth];
		if (frame_resume_ip(frame))
			stack = derived_push(log->stacks, stack,
					     address_to_show(log, &exit->space, frame));
		known[depth] = (struct known_frame){ .id = frame->id, .stack = stack };
	}
	thread->frames.count = depth;
	return derived_push(log->stacks, stack, exit->resume_ip);
}

static int begin_stay(void *context, const struct user_exit *exit, struct hind_error *err)
{
	struct stay_log *log = context;
	struct thread_stays *thread = &log->threads[exit->thread->index];
	if (!vec_extend_to(&thread->frames, exit->frame_count))
		return fail_memory(err);

	struct kernel_stay stay = { .start = exit->time,
				    .end = END_OF_TIME,
				    .resume_ip = exit->resume_ip,
				    .mapping = space_find(&exit->space, exit->resume_ip),
				    .stack = stack_at(log, thread, exit) };
	return vec_push(&thread->stays, stay) && !log->stacks->failed ? 0 : fail_memory(err);
}

static void end_stay(void *context, const struct thread *thread, uint64_t time, bool certain)
{
	const struct stay_log *log = context;
	struct kernel_stay *stay = vec_last(&log->threads[thread->index].stays);
	stay->end = certain ? time : min_u64(time, stay->start + UNSEEN_STAY_NS);
}

static int log_stays(struct stay_log *log, const struct recording *recording,
		     struct progress progress, struct hind_error *err)
{
	struct pass_options options = { .skips = SKIPS_ALL, .progress = progress };
	struct call_sink sink = { .exit = begin_stay, .exit_end = end_stay, .context = log };

	log->thread_count = system_thread_count(recording->system);
	if (!(log->threads = calloc(log->thread_count + 1, sizeof(*log->threads))))
		return fail_memory(err);
	TRY(profile_init(&log->profile, err));
	TRY(stack_pass_run(recording, &options, &sink, err, &log->profile));
	if (!profile_needs_second_pass(&log->profile))
		return 0;
	for (size_t i = 0; i < log->thread_count; i++)
		log->threads[i].stays.count = log->threads[i].frames.count = 0;
	return stack_pass_run(recording, &options, &sink, err, &log->profile);
}

static size_t stays_before(const struct thread_stays *thread, uint64_t time)
{
	return PARTITION_POINT(at, thread->stays.count, thread->stays.items[at].start <= time);
}

static bool agrees(struct stay_log *log, const struct kernel_stay *stay, uint64_t ip)
{
	uint64_t start = function_start(log, stay->mapping, stay->resume_ip);
	return !ip || ip == stay->resume_ip ||
	       (start && start == function_start(log, stay->mapping, ip));
}

/* Of the stays that agree with the sample's address, the nearest in time; the later of equals. */
static uint32_t choose_stack(struct stay_log *log, const struct thread_stays *thread,
			     const struct perf_sample *sample)
{
	size_t middle = stays_before(thread, sample->time);
	size_t end = min_u64(middle + NEARBY_STAYS, thread->stays.count);
	uint64_t least = CLOCK_SLACK_NS;
	uint32_t stack = EMPTY_STACK;

	for (size_t at = middle - min_u64(middle, NEARBY_STAYS); at < end; at++) {
		const struct kernel_stay *stay = &thread->stays.items[at];
		uint64_t distance = sample->time < stay->start
					    ? stay->start - sample->time
					    : sample->time - min_u64(sample->time, stay->end);
		if (distance <= least && agrees(log, stay, sample_user_ip(sample))) {
			least = distance;
			stack = stay->stack;
		}
	}
	return stack;
}

int derive_traced_stacks(const struct recording *recording, struct progress progress,
			 struct hind_error *err, struct derived_stacks *stacks)
{
	AUTO(stay_log_free) struct stay_log log = { .stacks = stacks };
	AUTO_PERF_CURSOR struct perf_cursor *cursor = NULL;
	TRY(log_stays(&log, recording, progress, err));
	TRY(perf_cursor_open(recording->file, PERF_TIME_ORDER, err, &cursor));

	const struct perf_record *record;
	int status;
	while ((status = perf_cursor_next(cursor, err, &record)) > 0) {
		if (record->type != RECORD_SAMPLE || !needs_derived_stack(&record->event->attr))
			continue;
		struct perf_sample sample;
		perf_record_sample(record, &sample);
		const struct thread *thread =
			system_context(recording->system, sample.tid, record->sequence).thread;
		derived_assign(stacks, record->sequence,
			       choose_stack(&log, &log.threads[thread->index], &sample));
	}
	TRY(status);
	return stacks->failed ? fail_memory(err) : function_set_check(log.profile.functions, err);
}
