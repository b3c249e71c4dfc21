/* Stitching gives each thread's calls in order of return, a stretch of one thread at a time. They
 * wait in a heap until no stretch can start before them. The few that this would get wrong come
 * from the recording's survey. */
#include "api/reader.h"
#include "api/survey.h"
#include "base/heap.h"

#define SAME_FLAG(name) \
	_Static_assert((int)HIND_CALL_##name == (int)CALL_##name, "flags are passed on as they are")
SAME_FLAG(NO_CALL);
SAME_FLAG(NO_RETURN);
SAME_FLAG(BY_JUMP);
SAME_FLAG(INFERRED);

struct call_names {
	const char *function, *dso;
};

struct calls {
	const struct request *request;
	const struct trace_survey *survey;
	struct call_sink sink;
	struct profile profile;
	struct stack_pass *pass; /* NULL after its end */
	uint64_t horizon;	 /* no call still to come ends before it */
	uint64_t sequence;
	size_t next_early_step, next_checkpoint; /* in the survey's lists */

	min_heap heap; /* of slots, by the time of return and the sequence in its pass */
	VEC(struct hind_call) slots;
	VEC(size_t) free_slots;

	struct table wanted;	      /* the functions that the request names */
	VEC(struct call_names) names; /* by function */
};

static MUST_USE bool hold(struct calls *calls, const struct hind_call *call, uint64_t sequence)
{
	if (!calls->free_slots.count && !(vec_push(&calls->slots, *call) &&
					  vec_reserve(&calls->free_slots, calls->slots.count) &&
					  vec_push(&calls->free_slots, calls->slots.count - 1)))
		return false;
	if (!vec_reserve(&calls->heap, 1))
		return false;

	size_t slot = calls->free_slots.items[--calls->free_slots.count];
	calls->slots.items[slot] = *call;
	heap_add(&calls->heap, (struct heap_entry){ .key = call->time + call->duration,
						    .subkey = sequence,
						    .number = slot });
	return true;
}

static struct hind_call take_earliest(struct calls *calls)
{
	size_t slot = heap_take(&calls->heap).number;
	calls->free_slots.items[calls->free_slots.count++] = slot;
	return calls->slots.items[slot];
}

/* NULL when out of memory. */
static const struct call_names *names_of(struct calls *calls, const struct function *function)
{
	if (!vec_extend_to(&calls->names, function->index + 1ULL))
		return NULL;
	struct call_names *names = &calls->names.items[function->index];
	if (!names->function || !names->dso)
		*names = (struct call_names){
			.function = handle_name(calls->request->handle, function->name),
			.dso = handle_name(calls->request->handle, function->dso)
		};
	return names->function && names->dso ? names : NULL;
}

static bool wants_call(void *context, const struct function *function)
{
	const struct calls *calls = context;
	return !calls->request->function || table_number(&calls->wanted, (uintptr_t)function, 0);
}

static int offer(struct calls *calls, const struct call *call, uint64_t sequence,
		 struct hind_error *err)
{
	const struct request *request = calls->request;
	if (call->start.time + call->spent.time < request->start ||
	    !request_accepts(request, call->start.time, call->thread->tid, call->cpu))
		return 0;
	const struct call_names *names = names_of(calls, call->function);
	if (!names)
		return fail_memory(err);

	struct hind_call item = {
		.time = call->start.time,
		.duration = call->spent.time,
		.instructions = call->spent.instructions,
		.branches = call->spent.branches,
		.cycles = call->spent.cycles,
		.id = call->id,
		.parent_id = call->parent_id,
		.function = names->function,
		.dso = names->dso,
		.pid = call->thread->pid,
		.tid = call->thread->tid,
		.cpu = call->cpu,
		.flags = call->flags,
	};
	return hold(calls, &item, sequence) ? 0 : fail_memory(err);
}

static int take_call(void *context, const struct call *call, const struct call_tree *tree,
		     struct hind_error *err)
{
	(void)tree;
	struct calls *calls = context;

	calls->sequence++;
	if (!call->is_inner && table_number(&calls->survey->late_ids, call->id, 0))
		return 0;
	return offer(calls, call, calls->sequence, err);
}

/* The late ones, or else those that the pass has not come to. */
static int offer_distant_calls(struct calls *calls, bool late, struct hind_error *err)
{
	vec_for_each(distant, &calls->survey->distant_calls)
		if (distant->is_late == late && (late || distant->sequence > calls->sequence) &&
		    wants_call(calls, distant->call.function))
			TRY(offer(calls, &distant->call, distant->sequence, err));
	return 0;
}

/* Call it between steps. True if the pass is at one of the survey's checkpoints. */
static bool note_place(struct calls *calls)
{
	const struct trace_survey *survey = calls->survey;
	uint64_t steps = stack_pass_steps(calls->pass);

	calls->sequence = max_u64(calls->sequence, steps << SEQUENCE_STEP_SHIFT);
	calls->horizon = stack_pass_time(calls->pass);
	while (calls->next_early_step < survey->early_steps.count &&
	       survey->early_steps.items[calls->next_early_step].step <= steps)
		calls->next_early_step++;
	if (calls->next_early_step < survey->early_steps.count)
		calls->horizon = min_u64(calls->horizon,
					 survey->early_steps.items[calls->next_early_step].time);

	while (calls->next_checkpoint < survey->checkpoint_steps.count &&
	       survey->checkpoint_steps.items[calls->next_checkpoint] < steps)
		calls->next_checkpoint++;
	return calls->next_checkpoint < survey->checkpoint_steps.count &&
	       survey->checkpoint_steps.items[calls->next_checkpoint] == steps;
}

static int step(struct calls *calls, struct hind_error *err)
{
	int more = stack_pass_step(calls->pass, err);

	/* Past the end, the survey has all that is still under way at a checkpoint. */
	if (more > 0 && !(note_place(calls) && calls->horizon > calls->request->end))
		return 0;
	stack_pass_close(calls->pass);
	calls->pass = NULL;
	calls->horizon = END_OF_TIME;
	return more > 0 ? offer_distant_calls(calls, false, err) : more;
}

static int open_call_reader(void *reader, const struct request *request, struct hind_error *err)
{
	struct calls *calls = reader;

	calls->request = request;
	TRY(survey_of(request->handle, err, &calls->survey));
	if (request->function)
		TRY(survey_choose_functions(calls->survey, request->recording, request->function,
					    err, &calls->wanted));
	TRY(offer_distant_calls(calls, true, err));

	profile_init_from(&calls->profile, &calls->survey->profile);
	struct pass_options options = {
		.skips = SKIPS_ALL,
		.start = profile_checkpoint_before(&calls->profile, request->start, UINT64_MAX),
		.progress = handle_progress(request->handle),
	};
	calls->sink =
		(struct call_sink){ .wants = wants_call, .call = take_call, .context = calls };
	TRY(stack_pass_open(request->recording, &options, &calls->sink, &calls->profile, err,
			    &calls->pass));
	note_place(calls);
	return 0;
}

static bool has_call_due(const struct calls *calls)
{
	/* At the horizon itself, a late call must still wait for those that came before it. */
	const struct heap_entry *first = calls->heap.items;
	return calls->heap.count &&
	       (first->key < calls->horizon ||
		(first->key == calls->horizon && first->subkey <= calls->sequence));
}

static ptrdiff_t read_calls(void *reader, void *items, size_t count, struct hind_error *err)
{
	struct calls *calls = reader;
	struct hind_call *out = items;
	size_t given = 0;

	while (calls->pass && !has_call_due(calls))
		TRY(step(calls, err));
	while (given < count && has_call_due(calls))
		out[given++] = take_earliest(calls);
	return (ptrdiff_t)given;
}

static void close_calls(void *reader)
{
	struct calls *calls = reader;

	stack_pass_close(calls->pass);
	profile_free(&calls->profile);
	vec_free(&calls->heap);
	vec_free(&calls->slots);
	vec_free(&calls->free_slots);
	table_free(&calls->wanted);
	vec_free(&calls->names);
}

const struct reader_kind call_reader = {
	.type = "hind_call",
	.item_size = sizeof(struct hind_call),
	.reader_size = sizeof(struct calls),
	.needs_flow = true,
	.open = open_call_reader,
	.read = read_calls,
	.close = close_calls,
};
