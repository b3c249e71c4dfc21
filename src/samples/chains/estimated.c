/* A call that was open both before and after a sample was probably open in between. */
#include "perfdata/cursor.h"
#include "samples/chains/derived.h"

struct waiting_sample {
	uint64_t sequence, time, ip;
};

/* A thread's latest LBR stack, and the samples since. */
struct lbr_thread {
	VEC(struct lbr_call) calls;
	uint64_t time;
	VEC(struct waiting_sample) waiting;
};

struct estimator {
	uint64_t age_limit;
	struct derived_stacks *stacks;
	struct lbr_stacks lbr;
	VEC(struct lbr_thread) threads; /* by thread */
};

static void estimator_free(struct estimator *estimator)
{
	vec_for_each(latest, &estimator->threads) {
		vec_free(&latest->calls);
		vec_free(&latest->waiting);
	}
	vec_free(&estimator->threads);
	lbr_stacks_free(&estimator->lbr);
}

static uint32_t shared_stack(struct derived_stacks *stacks, const struct lbr_thread *before,
			     const struct lbr_stack *after)
{
	uint32_t stack = EMPTY_STACK;
	uint64_t callee = 0;

	for (size_t depth = 1; depth <= min_u64(before->calls.count, after->calls.count); depth++) {
		struct lbr_call early = before->calls.items[before->calls.count - depth];
		struct lbr_call late = after->calls.items[after->calls.count - depth];
		if (early.from != late.from || early.to != late.to)
			break;
		stack = derived_push(stacks, stack, early.from);
		callee = early.to;
	}
	return stack == EMPTY_STACK ? stack : derived_push(stacks, stack, callee);
}

static void settle(struct estimator *estimator, const struct lbr_thread *latest,
		   const struct lbr_stack *after, uint64_t time)
{
	struct derived_stacks *stacks = estimator->stacks;
	uint32_t shared = latest->waiting.count ? shared_stack(stacks, latest, after) : EMPTY_STACK;

	vec_for_each(sample, &latest->waiting) {
		uint64_t age = max_u64(sample->time - latest->time, time - sample->time);
		if (shared == EMPTY_STACK || age > estimator->age_limit ||
		    derived_stack_of(stacks, sample->sequence) != EMPTY_STACK)
			continue;
		uint64_t mark = ESTIMATE_MARK | min_u64((age + 999) / 1000, UINT32_MAX);
		uint32_t stack = derived_push(stacks, shared, mark);
		derived_assign(stacks, sample->sequence,
			       sample->ip ? derived_push(stacks, stack, sample->ip) : stack);
	}
}

static bool add_lbr_sample(struct estimator *estimator, struct lbr_thread *latest,
			   const struct thread *thread, const struct perf_sample *sample)
{
	const struct lbr_stack *stack = lbr_stacks_add(&estimator->lbr, thread, sample);
	if (!stack)
		return false;
	settle(estimator, latest, stack, sample->time);

	latest->time = sample->time;
	latest->waiting.count = latest->calls.count = 0;
	vec_for_each(call, &stack->calls)
		if (!vec_push(&latest->calls, *call))
			return false;
	return true;
}

static bool add_record(struct estimator *estimator, const struct system *system,
		       const struct perf_record *record)
{
	bool is_exec = record->type == RECORD_COMM && perf_record_comm(record).exec;
	if (record->type != RECORD_SAMPLE && !is_exec)
		return true;
	int32_t tid = is_exec ? perf_record_comm(record).tid : record->id.tid;
	const struct thread *thread = system_context(system, tid, record->sequence).thread;
	if (!vec_extend_to(&estimator->threads, thread->index + 1) || !estimator->threads.items)
		return false;

	struct lbr_thread *latest = &estimator->threads.items[thread->index];
	if (is_exec) {
		latest->waiting.count = latest->calls.count = 0;
		return true;
	}
	struct perf_sample sample;
	perf_record_sample(record, &sample);
	if (has_lbr_call_stack(&sample.event->attr))
		return add_lbr_sample(estimator, latest, thread, &sample);
	if (!needs_derived_stack(&sample.event->attr) || !latest->calls.count ||
	    sample.time - latest->time > estimator->age_limit)
		return true;
	return vec_push(&latest->waiting, (struct waiting_sample){ .sequence = record->sequence,
								   .time = sample.time,
								   .ip = sample_user_ip(&sample) });
}

int derive_estimated_stacks(const struct recording *recording, uint64_t age_limit,
			    struct hind_error *err, struct derived_stacks *stacks)
{
	AUTO_PERF_CURSOR struct perf_cursor *cursor = NULL;
	TRY(perf_cursor_open(recording->file, PERF_TIME_ORDER, err, &cursor));

	/* Stitching lines up two stacks that have lost different numbers of outer calls. */
	uint32_t registers = lbr_register_count(recording_header(recording));
	AUTO(estimator_free)
	struct estimator estimator = { .age_limit = age_limit,
				       .stacks = stacks,
				       .lbr = { .registers = registers } };
	const struct perf_record *record;
	int status;
	while ((status = perf_cursor_next(cursor, err, &record)) > 0)
		if (!add_record(&estimator, recording->system, record) || stacks->failed)
			return fail_memory(err);
	return status;
}
