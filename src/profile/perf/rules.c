#include "profile/perf/rules.h"

#include "base/prefix.h"
#include "stacks/summary.h"

/* perf ends the last calls in the order of its table of threads, which has this many lists. */
enum { PERF_THREAD_LISTS = 256 };

struct perf_frame {
	const struct symbol_range *symbol; /* NULL for none */
	uint32_t path;
	uint16_t flags; /* enum call_flag */
	bool in_kernel;
	bool untraced;	    /* it lasts until tracing goes on */
	uint64_t return_ip; /* 0 if no return can match it */
	size_t shadowed;    /* the depth of the next frame down with that address, or 0 */
	uint64_t id, row, entry_sample;
	struct counters start;
};

/* One thread's, or one CPU's for the idle task. */
struct perf_stack {
	const struct thread *thread;
	int32_t cpu;
	struct thread_name *program;
	const struct stream *stream;
	VEC(struct perf_frame) frames;
	struct counters now;
	uint64_t executed;     /* instructions, exactly */
	uint64_t weighed_time; /* up to which the tree has it; 0 after a skipped sample */
	bool called_inward;    /* the last sample was a call to the middle of its own symbol */
};

/* One sample being applied. Without a sample, all but the first three are zero. */
struct perf_step {
	struct perf_rules *rules;
	struct perf_stack *stack;
	struct hind_error *err;
	uint64_t sample;
	uint32_t flags;
	struct symbol_offset from, to;
	uint64_t next_ip;
};

struct source_options perf_rules_wants(struct itrace itrace, struct progress progress)
{
	return (struct source_options){
		.itrace = itrace, .wants_code = true, .wants_ipc = true, .progress = progress
	};
}

void perf_rules_free(struct perf_rules *rules)
{
	vec_for_each(stack, &rules->stacks) {
		vec_free(&(*stack)->frames);
		free(*stack);
	}
	vec_free(&rules->stacks);
	table_free(&rules->by_thread);
	table_free(&rules->returns);
}

bool perf_rules_apply_to(const struct perf_attr *attr)
{
	return (attr->sample_type & SAMPLE_ADDR) &&
	       (perf_attr_traces_branches(attr) || perf_attr_counts_page_faults(attr));
}

static size_t depth_of(const struct perf_step *step)
{
	return step->stack->frames.count;
}

static struct perf_frame *top_of(const struct perf_step *step)
{
	return vec_last(&step->stack->frames);
}

static const struct symbol_range *symbol_at(struct symbol_offset location)
{
	return location.range->is_symbol ? location.range : NULL;
}

static bool is_kernel(const struct perf_step *step, uint64_t ip)
{
	return ip >= system_kernel_start(step->rules->system);
}

/* Its depth, or 0. These stacks get very deep, so a search would take quadratic time. */
static size_t innermost_returning_to(const struct perf_step *step, uint64_t ip)
{
	uint64_t number = table_number(&step->rules->returns, (uintptr_t)step->stack, ip);
	return number ? number - 1 : 0;
}

/* Makes the top frame one for the code at @location. */
static int assign_top(const struct perf_step *step, struct symbol_offset location)
{
	struct perf_frame *top = top_of(step);

	top->symbol = symbol_at(location);
	top->in_kernel = is_kernel(step, location.ip);
	top->path = call_tree_child(step->rules->tree,
				    depth_of(step) > 1 ? top[-1].path : CALL_TREE_ROOT,
				    location.range->function);
	return step->rules->tree->failed ? fail_memory(step->err) : 0;
}

static int enter(const struct perf_step *step, struct symbol_offset location, uint64_t return_ip,
		 uint16_t flags)
{
	struct table_entry *entry =
		table_insert(&step->rules->returns, (uintptr_t)step->stack, return_ip);
	if (!entry)
		return fail_memory(step->err);
	struct perf_frame frame = {
		.flags = flags,
		.return_ip = return_ip,
		.shadowed = entry->number ? entry->number - 1 : 0,
		.id = ++step->rules->ids,
		.entry_sample = step->sample,
		.start = step->stack->now,
	};
	entry->number = depth_of(step) + 2;
	return vec_push(&step->stack->frames, frame) ? assign_top(step, location)
						     : fail_memory(step->err);
}

static void drop_top(const struct perf_step *step)
{
	const struct perf_frame *top = top_of(step);

	table_probe(&step->rules->returns, (uintptr_t)step->stack, top->return_ip)->number =
		top->shadowed + 1;
	step->stack->frames.count--;
}

static uint64_t row_of(struct perf_rules *rules, struct perf_frame *frame)
{
	if (!frame->row)
		frame->row = ++rules->rows;
	return frame->row;
}

static int leave(const struct perf_step *step, uint16_t flags)
{
	const struct perf_stack *stack = step->stack;
	struct perf_frame *top = top_of(step);
	struct perf_call ended = {
		.call = { .id = top->id,
			  .parent_id = 0,
			  .thread = stack->thread,
			  .function = step->rules->tree->nodes.items[top->path].function,
			  .cpu = stack->cpu,
			  .path = top->path,
			  .flags = top->flags | flags,
			  .start = top->start,
			  .spent = counters_since(top->start, stack->now) },
		.row = row_of(step->rules, top),
		.entry_sample = top->entry_sample,
		.exit_sample = step->sample,
		.program = stack->program,
	};

	if (depth_of(step) > 1) {
		ended.call.parent_id = top[-1].id;
		ended.parent_row = row_of(step->rules, top - 1);
	}
	drop_top(step);
	return step->rules->give(step->rules->context, &ended, step->err);
}

static int unwind_to(const struct perf_step *step, size_t depth)
{
	while (depth_of(step) > depth)
		TRY(leave(step, CALL_NO_RETURN));
	return 0;
}

static int abandon(struct perf_rules *rules, struct perf_stack *stack, struct hind_error *err)
{
	return unwind_to(&(struct perf_step){ .rules = rules, .stack = stack, .err = err }, 0);
}

static int unwind_kernel(const struct perf_step *step)
{
	while (depth_of(step) && top_of(step)->in_kernel)
		TRY(leave(step, CALL_NO_RETURN));
	return 0;
}

static int on_call(const struct perf_step *step)
{
	const struct symbol_range *callee = symbol_at(step->to);
	if (!step->from.ip || !step->to.ip || step->to.ip == step->next_ip)
		return 0;

	TRY(enter(step, step->to, step->next_ip, 0));
	top_of(step)->untraced = step->flags & BRANCH_TRACE_END;
	step->stack->called_inward = callee && callee == symbol_at(step->from) && step->to.offset;
	return 0;
}

static bool is_indirect_thunk(const struct symbol_range *symbol)
{
	return has_prefix(symbol->own.name, "__x86_indirect_thunk_") ||
	       strcmp(symbol->own.name, "__indirect_thunk_start") == 0;
}

/* The top frame is that of the call with which the retpoline began. */
static int on_retpoline(const struct perf_step *step)
{
	const struct symbol_range *host = top_of(step)->symbol, *target = symbol_at(step->to);
	bool was_local_jump = host == target;

	if (is_indirect_thunk(host)) {
		drop_top(step);
		was_local_jump = target && target == top_of(step)[-1].symbol && step->to.offset;
	}
	if (!was_local_jump)
		return assign_top(step, step->to);
	drop_top(step);
	return 0;
}

static int on_unmatched_return(const struct perf_step *step)
{
	bool from_kernel = is_kernel(step, step->from.ip);

	if (!from_kernel || !is_kernel(step, step->to.ip))
		TRY(unwind_kernel(step));
	if (from_kernel && !depth_of(step))
		return enter(step, step->to, 0, CALL_NO_CALL);

	if ((depth_of(step) ? top_of(step)->symbol : NULL) != symbol_at(step->from)) {
		TRY(enter(step, step->to, step->to.ip, CALL_NO_CALL));
		TRY(enter(step, step->from, 0, CALL_NO_CALL));
		return leave(step, 0);
	}
	if (depth_of(step) > 1)
		return enter(step, step->to, 0, CALL_NO_CALL | CALL_BY_JUMP);
	if (depth_of(step))
		TRY(leave(step, 0));
	return enter(step, step->to, step->to.ip, CALL_NO_CALL);
}

static int on_return(const struct perf_step *step, bool after_inward_call)
{
	if (!step->to.ip)
		return step->flags & (BRANCH_SYSCALL | BRANCH_INTERRUPT) ? unwind_kernel(step) : 0;
	if (!step->from.ip)
		return 0;

	size_t match = innermost_returning_to(step, step->to.ip);
	if (after_inward_call && depth_of(step) > 2 && match != depth_of(step))
		return on_retpoline(step);
	if (depth_of(step) == 1 && top_of(step)->symbol == symbol_at(step->from))
		match = 1;
	if (!match)
		return on_unmatched_return(step);
	TRY(unwind_to(step, match));
	return leave(step, 0);
}

static int on_trace_end(const struct perf_step *step)
{
	struct symbol_offset nowhere;
	if (!depth_of(step) || (depth_of(step) == 1 && top_of(step)->entry_sample == step->sample))
		return 0;

	TRY(symbol_cache_locate(step->rules->symbol_cache, &(struct space){ 0 }, 0, step->err,
				&nowhere));
	TRY(enter(step, nowhere, step->next_ip, 0));
	top_of(step)->untraced = true;
	return 0;
}

static int apply(const struct perf_step *step)
{
	bool after_inward_call = step->stack->called_inward;
	const struct symbol_range *target = symbol_at(step->to);

	step->stack->called_inward = false;
	if (step->flags & BRANCH_CALL)
		return on_call(step);
	if (step->flags & BRANCH_RETURN)
		return on_return(step, after_inward_call);
	if (step->flags & BRANCH_TRACE_BEGIN)
		return depth_of(step) && top_of(step)->untraced ? leave(step, 0) : 0;
	if (step->flags & BRANCH_TRACE_END)
		return on_trace_end(step);
	if ((step->flags & BRANCH_TAKEN) && target && target != symbol_at(step->from) &&
	    !step->to.offset)
		return enter(step, step->to, 0, CALL_BY_JUMP);
	return 0;
}

static uint64_t cpu_key(const struct thread *thread, int32_t cpu)
{
	return !thread->pid && !thread->tid && cpu > 0 ? cpu : 0;
}

static struct perf_stack *find_stack(const struct perf_rules *rules, const struct thread *thread,
				     int32_t cpu)
{
	return table_pointer(&rules->by_thread, thread->index, cpu_key(thread, cpu));
}

static struct perf_stack *add_stack(struct perf_rules *rules, const struct thread *thread,
				    int32_t cpu)
{
	struct table_entry *entry =
		vec_reserve(&rules->stacks, 1)
			? table_insert(&rules->by_thread, thread->index, cpu_key(thread, cpu))
			: NULL;
	struct perf_stack *stack = entry ? calloc(1, sizeof(*stack)) : NULL;
	if (!stack)
		return NULL;
	*stack = (struct perf_stack){ .thread = thread,
				      .cpu = cpu,
				      .program = name_book_program(rules->names, thread) };
	rules->stacks.items[rules->stacks.count++] = stack;
	return entry->pointer = stack;
}

/* Each CPU's trace is another stream, so a thread that moves loses its stack. */
static int follow_stream(struct perf_rules *rules, struct perf_stack *stack,
			 const struct item *item, struct hind_error *err)
{
	const struct stream *before = stack->stream;

	if (!item->detail.stream)
		return 0;
	stack->stream = item->detail.stream;
	return before && before != stack->stream ? abandon(rules, stack, err) : 0;
}

static struct weight *weight_of_top(const struct perf_rules *rules, const struct perf_stack *stack)
{
	return &rules->tree->nodes.items[vec_last(&stack->frames)->path].self;
}

/* Brings the stack up to the sample, with a frame for the code that it is in. */
static int arrive(const struct perf_step *step, const struct item *item)
{
	struct perf_stack *stack = step->stack;
	uint64_t time = max_u64(item->sample.time, step->rules->steady_time ? stack->now.time : 0);
	uint64_t waited = depth_of(step) && stack->weighed_time ? time - stack->weighed_time : 0;
	struct symbol_offset here = step->from.ip ? step->from : step->to;

	stack->cpu = item->sample.cpu;
	stack->now.time = stack->weighed_time = time;
	if (!depth_of(step) && here.ip)
		TRY(enter(step, here, here.ip, CALL_NO_CALL));
	if (depth_of(step))
		weight_add(weight_of_top(step->rules, stack),
			   (struct weight){ .count = item->detail.executed, .amount = waited });

	stack->executed += item->detail.executed;
	stack->now.branches++;
	stack->now.instructions += item->detail.instructions;
	stack->now.cycles += item->detail.cycles;
	return 0;
}

int perf_rules_take(struct perf_rules *rules, const struct item *item, uint64_t number,
		    struct hind_error *err)
{
	const struct perf_sample *sample = &item->sample;
	const struct thread *thread = item->context.thread;
	struct perf_stack *stack = find_stack(rules, thread, sample->cpu);

	if (stack)
		TRY(follow_stream(rules, stack, item, err));
	else if (!(stack = add_stack(rules, thread, sample->cpu)))
		return fail_memory(err);

	struct thread_name *program = name_book_program(rules->names, thread);
	if (thread->pid == thread->tid && program != stack->program) {
		TRY(abandon(rules, stack, err));
		stack->program = program;
	}

	struct perf_step step = { .rules = rules,
				  .stack = stack,
				  .err = err,
				  .sample = number,
				  .flags = item->detail.flags,
				  .next_ip = sample->ip + item->detail.code_size };
	TRY(symbol_cache_locate(rules->symbol_cache, &item->context.space, sample->ip, err,
				&step.from));
	TRY(symbol_cache_locate(rules->symbol_cache, &item->context.space, sample->addr, err,
				&step.to));
	TRY(arrive(&step, item));
	return apply(&step);
}

int perf_rules_skip(struct perf_rules *rules, const struct item *item, struct hind_error *err)
{
	struct perf_stack *stack = find_stack(rules, item->context.thread, item->sample.cpu);
	if (!stack)
		return 0;
	stack->weighed_time = 0;
	return follow_stream(rules, stack, item, err);
}

/* A thread whose id is used again is over. */
int perf_rules_take_record(struct perf_rules *rules, const struct perf_record *record,
			   struct hind_error *err)
{
	if (record->type != RECORD_FORK || !record->sequence)
		return 0;

	int32_t tid = perf_record_task(record).tid;
	const struct thread *old = system_context(rules->system, tid, record->sequence - 1).thread;
	struct perf_stack *stack = find_stack(rules, old, 0);
	bool replaced = old != system_context(rules->system, tid, record->sequence).thread;
	return stack && replaced ? abandon(rules, stack, err) : 0;
}

static int in_perfs_order(const void *left, const void *right)
{
	const struct perf_stack *a = *(struct perf_stack *const *)left,
				*b = *(struct perf_stack *const *)right;
	uint32_t a_tid = a->thread->tid, b_tid = b->thread->tid;

	if (a_tid % PERF_THREAD_LISTS != b_tid % PERF_THREAD_LISTS)
		return compare_u64(a_tid % PERF_THREAD_LISTS, b_tid % PERF_THREAD_LISTS);
	return a_tid != b_tid ? compare_u64(a_tid, b_tid) : compare_u64(a->cpu, b->cpu);
}

int perf_rules_finish(struct perf_rules *rules, const struct tally *tally, struct hind_error *err)
{
	vec_sort(&rules->stacks, in_perfs_order);
	vec_for_each(each, &rules->stacks) {
		struct perf_stack *stack = *each;
		size_t index = stack->thread->index;
		if (tally && index < tally->threads.count && stack->thread->tid &&
		    stack->frames.count)
			weight_of_top(rules, stack)->count +=
				max_u64(tally->threads.items[index].instructions, stack->executed) -
				stack->executed;
		TRY(abandon(rules, stack, err));
	}
	return 0;
}
