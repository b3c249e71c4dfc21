/* Stitching gives each thread's calls in order of return, a stretch of one thread at a time. They
 * wait in a heap until no stretch can start before them. A few are found to have ended only much
 * later, such as those of a thread that is never seen again. A first pass collects these, so that
 * they can be waiting from the start. */
#include "api/reader.h"
#include "base/heap.h"
#include "profile/profile.h"
#include "stacks/function_choice.h"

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
	struct profile_options options;
	struct call_sink sink;
	struct profile profile;
	struct stack_pass *pass; /* NULL after its end */
	bool collects_late;
	uint64_t horizon; /* calls that end before it are late */
	uint64_t sequence;

	min_heap heap; /* of slots, by the time of return and the sequence in its pass */
	VEC(struct hind_call) slots;
	VEC(size_t) free_slots;

	struct table wanted;  /* the functions that the request names */
	struct table numbers; /* by function, from 1 */
	VEC(struct call_names) names;
};

static MUST_USE bool hold(struct calls *calls, const struct hind_call *call)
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
						    .subkey = calls->sequence,
						    .number = slot });
	return true;
}

static struct hind_call take_earliest(struct calls *calls)
{
	size_t slot = heap_take(&calls->heap).number;
	calls->free_slots.items[calls->free_slots.count++] = slot;
	return calls->slots.items[slot];
}

/* The profile's own names go when the cursor seeks. NULL when out of memory. */
static const struct call_names *names_of(struct calls *calls, const struct function *function)
{
	uint64_t number = table_intern(&calls->numbers, (uintptr_t)function, 0);

	if (number > calls->names.count) {
		struct hind_recording *handle = calls->request->handle;
		struct call_names names = { .function = handle_name(handle, function->name),
					    .dso = handle_name(handle, function->dso) };
		if (!names.function || !names.dso || !vec_push(&calls->names, names))
			return NULL;
	}
	return number ? &calls->names.items[number - 1] : NULL;
}

static bool wants_call(void *context, const struct function *function, uint64_t nanoseconds)
{
	(void)nanoseconds;
	const struct calls *calls = context;
	return table_number(&calls->wanted, (uintptr_t)function, 0);
}

/* Code with no symbol has a name only once it has run. */
static bool is_defined(struct function_choice *choice, const struct request *request)
{
	const struct system *system = request->recording->system;
	if (strstr(request->function, "+0x") || strstr(request->function, "[unknown]"))
		return true;

	for (size_t i = 0; i < system_mapping_count(system); i++) {
		const struct mapping *mapping = system_mapping_at(system, i);
		if (mapping->executable && function_choice_is_in(choice, mapping->image))
			return true;
	}
	return false;
}

/* A function that was never called has no calls, but a name that means no function is a mistake. */
static int choose_functions(struct calls *calls, struct hind_error *err)
{
	const struct request *request = calls->request;
	AUTO_FUNCTION_CHOICE struct function_choice *choice = NULL;
	AUTO(table_free) struct table seen = { 0 };

	TRY(function_choice_create(request->function, 0, err, &choice));
	vec_for_each(node, &calls->profile.tree.nodes) {
		uintptr_t key = (uintptr_t)node->function;
		if (!key || table_number(&seen, key, 0))
			continue;
		if (!table_intern(&seen, key, 0) || (function_choice_has(choice, node->function) &&
						     !table_intern(&calls->wanted, key, 0)))
			return fail_memory(err);
	}
	bool is_known = calls->wanted.count || is_defined(choice, request);
	TRY(function_choice_check(choice, err));
	if (is_known)
		return 0;
	return fail(
		err, HIND_ERR_ARGUMENT,
		"%s: no function '%s' is known in its code; hindtrace report lists those that ran",
		request->recording->name, request->function);
}

static int take_call(void *context, const struct call *call, const struct call_tree *tree,
		     struct hind_error *err)
{
	struct calls *calls = context;
	uint64_t end = call->start.time + call->spent.time;
	bool is_late = end < calls->horizon;

	calls->sequence++;
	if (is_late != calls->collects_late || end < calls->request->start)
		return 0;
	const struct call_names *names = names_of(calls, tree->nodes.items[call->path].function);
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
	return hold(calls, &item) ? 0 : fail_memory(err);
}

static int start_pass(struct calls *calls, bool collects_late, struct hind_error *err)
{
	calls->collects_late = collects_late;
	calls->horizon = calls->sequence = 0;
	struct pass_options options = pass_options_of(&calls->options);
	return stack_pass_open(calls->request->recording, &options, &calls->sink, &calls->profile,
			       err, &calls->pass);
}

static int step(struct calls *calls, struct hind_error *err)
{
	int more = stack_pass_step(calls->pass, err);

	if (more > 0) {
		calls->horizon = max_u64(calls->horizon, stack_pass_time(calls->pass));
		return 0;
	}
	stack_pass_close(calls->pass);
	calls->pass = NULL;
	calls->horizon = END_OF_TIME;
	return more;
}

static int open_call_reader(void *reader, const struct request *request, struct hind_error *err)
{
	struct calls *calls = reader;

	calls->request = request;
	calls->options = (struct profile_options){ .progress = handle_progress(request->handle),
						   .start = request->start };
	calls->sink = (struct call_sink){ .wants = request->function ? wants_call : NULL,
					  .call = take_call,
					  .context = calls };
	TRY(profile_build(request->recording, &calls->options, err, &calls->profile));
	if (request->function)
		TRY(choose_functions(calls, err));
	TRY(start_pass(calls, true, err));
	while (calls->pass)
		TRY(step(calls, err));
	return start_pass(calls, false, err);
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
	table_free(&calls->numbers);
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
