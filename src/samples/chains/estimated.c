/* A call that was open both before and after a sample was probably open in between. */
#include "perfdata/cursor.h"
#include "samples/chains/derived.h"

struct borrower {
	uint64_t sequence, time, ip;
};

/* A thread's latest LBR stack, and the samples since. */
struct lender {
	VEC(struct lbr_call) calls;
	uint64_t time;
	VEC(struct borrower) waiting;
};

struct estimator {
	uint64_t age_limit;
	struct lent_stacks *stacks;
	struct lbr_stacks lbr;
	VEC(struct lender) lenders; /* by thread */
};

static void estimator_free(struct estimator *estimator)
{
	vec_for_each(lender, &estimator->lenders) {
		vec_free(&lender->calls);
		vec_free(&lender->waiting);
	}
	vec_free(&estimator->lenders);
	lbr_stacks_free(&estimator->lbr);
}

static uint32_t shared_stack(struct lent_stacks *stacks, const struct lender *before,
			     const struct lbr_stack *after)
{
	uint32_t stack = EMPTY_STACK;
	uint64_t callee = 0;

	for (size_t depth = 1; depth <= min_u64(before->calls.count, after->calls.count); depth++) {
		struct lbr_call early = before->calls.items[before->calls.count - depth];
		struct lbr_call late = after->calls.items[after->calls.count - depth];
		if (early.from != late.from || early.to != late.to)
			break;
		stack = lent_stacks_push(stacks, stack, early.from);
		callee = early.to;
	}
	return stack == EMPTY_STACK ? stack : lent_stacks_push(stacks, stack, callee);
}

static void settle(struct estimator *estimator, const struct lender *lender,
		   const struct lbr_stack *after, uint64_t time)
{
	struct lent_stacks *stacks = estimator->stacks;
	uint32_t shared = lender->waiting.count ? shared_stack(stacks, lender, after) : EMPTY_STACK;

	vec_for_each(borrower, &lender->waiting) {
		uint64_t age = max_u64(borrower->time - lender->time, time - borrower->time);
		if (shared == EMPTY_STACK || age > estimator->age_limit ||
		    lent_stack_of(stacks, borrower->sequence) != EMPTY_STACK)
			continue;
		uint64_t mark = ESTIMATE_MARK | min_u64((age + 999) / 1000, UINT32_MAX);
		uint32_t stack = lent_stacks_push(stacks, shared, mark);
		lent_stacks_lend(stacks, borrower->sequence,
				 borrower->ip ? lent_stacks_push(stacks, stack, borrower->ip)
					      : stack);
	}
}

static bool add_lbr_sample(struct estimator *estimator, struct lender *lender,
			   const struct thread *thread, const struct perf_sample *sample)
{
	const struct lbr_stack *stack = lbr_stacks_add(&estimator->lbr, thread, sample);
	if (!stack)
		return false;
	settle(estimator, lender, stack, sample->time);

	lender->time = sample->time;
	lender->waiting.count = lender->calls.count = 0;
	vec_for_each(call, &stack->calls)
		if (!vec_push(&lender->calls, *call))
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
	if (!vec_extend_to(&estimator->lenders, thread->index + 1) || !estimator->lenders.items)
		return false;

	struct lender *lender = &estimator->lenders.items[thread->index];
	if (is_exec) {
		lender->waiting.count = lender->calls.count = 0;
		return true;
	}
	struct perf_sample sample;
	perf_record_sample(record, &sample);
	if (has_lbr_call_stack(&sample.event->attr))
		return add_lbr_sample(estimator, lender, thread, &sample);
	if (!borrows_stack(&sample.event->attr) || !lender->calls.count ||
	    sample.time - lender->time > estimator->age_limit)
		return true;
	return vec_push(&lender->waiting, (struct borrower){ .sequence = record->sequence,
							     .time = sample.time,
							     .ip = sample_user_ip(&sample) });
}

int lend_estimated_stacks(const struct recording *recording, uint64_t age_limit,
			  struct hind_error *err, struct lent_stacks *stacks)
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
