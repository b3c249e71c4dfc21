#include "translate/runtime/fragment.h"

#include "arch/x86/decode.h"
#include "translate/runtime/generated.h"
#include "translate/runtime/regions.h"
#include "translate/runtime/sequences.h"
#include "translate/runtime/trigger.h"

/* These keep a fragment within what cache_make_room() provides. Generated code grows more. */
enum {
	MOST_INSTRUCTIONS = 64,
	MOST_GENERATED_INSTRUCTIONS = 32,
	MOST_CONDITIONALS = 4,
	MOST_BYTES = 256,
};

/* Code that only goes forward within one such window needs no check. At worst it is all calls of
 * five bytes, each of which logs a time and a call. */
enum { UNCHECKED_WINDOW = 16 << 10 };
_Static_assert(UNCHECKED_WINDOW / 5 * 2 * LOG_ENTRY_SIZE + (8 << 10) < LOG_SLACK &&
		       LOG_SLACK <= TARGET_BUCKETS,
	       "it fits the log, and the second table of look_up_rax()");

struct fragment_plan {
	uint64_t ip, end;
	bool is_generated, is_straight;
	size_t count;
	size_t checked;	      /* the instruction that the check stands before, if any */
	size_t logged_switch; /* the instruction that switches stacks, if any */
	enum check_kind check;
	bool checks_first;
	bool leaves_check[MOST_INSTRUCTIONS]; /* to the target of that branch */
	struct instruction instructions[MOST_INSTRUCTIONS];
	/* Generated code is read once, since another thread may be changing it. */
	uint64_t copy[MOST_BYTES / sizeof(uint64_t) + 2];
};

/* In aligned words, as a compiler that patches running code writes them. */
static const uint8_t *copy_code(struct fragment_plan *plan, size_t size)
{
	size_t skipped = plan->ip % sizeof(uint64_t);
	const volatile uint64_t *words = pointer_to(plan->ip - skipped);
	for (size_t i = 0; i * sizeof(uint64_t) < skipped + size; i++)
		plan->copy[i] = words[i];
	return (const uint8_t *)plan->copy + skipped;
}

/* All instructions start in one page. Only the first may reach into another, so that nothing is
 * read from a page that the program itself would not touch. */
static void decode_fragment(const struct runtime_process *process, struct fragment_plan *plan,
			    size_t size, size_t most)
{
	const uint8_t *bytes = plan->is_generated ? copy_code(plan, size) : pointer_to(plan->ip);
	size_t conditionals = 0;

	plan->end = plan->ip;
	for (plan->count = 0; plan->count < most && conditionals < MOST_CONDITIONALS;) {
		struct instruction *next = &plan->instructions[plan->count];
		size_t at = plan->end - plan->ip;
		if ((at && trigger_at(process, plan->end)) ||
		    !decode_instruction(bytes + at, size - at, plan->end, next))
			break;
		/* One that is never reached should cost no question. */
		if (at && next->kind == KIND_TRAP)
			break;
		plan->leaves_check[plan->count++] = false;
		plan->end += next->length;
		if (next->kind < KIND_CONDITIONAL)
			continue;
		cache_prefetch(process, target_of(next));
		if (next->kind >= KIND_JUMP)
			break;
		conditionals++;
		if (cache_find(process, plan->end))
			break;
	}
	plan->is_straight = !conditionals;
}

static bool read_fragment(struct runtime_thread *thread, struct fragment_plan *plan)
{
	const struct code_region *region = find_region(thread, plan->ip);
	if (!region)
		return false;
	plan->is_generated = region->is_generated;
	uint64_t page_end = page_of(plan->ip) + CODE_PAGE_SIZE;
	decode_fragment(thread->process, plan, min_u64(page_end - plan->ip, MOST_BYTES),
			plan->is_generated ? MOST_GENERATED_INSTRUCTIONS : MOST_INSTRUCTIONS);
	if (plan->count && plan->instructions[0].kind == KIND_TRAP &&
	    (!region->is_generated || region->is_patched) &&
	    is_foreign_breakpoint(thread, plan->ip)) {
		thread->reason = LEAVE_BREAKPOINT;
		return false;
	}
	if (plan->count)
		return true;
	if (!find_region(thread, page_end))
		return false;
	decode_fragment(thread->process, plan, X86_LONGEST_INSTRUCTION, 1);
	return true;
}

/* A trace cannot show which of several coroutines goes on, so a switch logs the stack pointer. One
 * that only runs a call on another stack needs none, and generated code makes too many such loads.
 * A fragment logs at most one, and has a check, so that they cannot overflow the log. */
static void find_switch(struct fragment_plan *plan)
{
	plan->logged_switch = SIZE_MAX;
	for (size_t i = 0; i < plan->count && !plan->is_generated; i++) {
		const struct instruction *at = &plan->instructions[i];
		if (!may_switch_stack(at))
			continue;
		if (plan->logged_switch != SIZE_MAX) {
			plan->count = i;
			plan->end = at->ip;
			return;
		}
		const struct instruction *branch = at;
		while (branch < &plan->instructions[plan->count - 1] &&
		       branch->kind < KIND_CONDITIONAL)
			branch++;
		if (branch->kind != KIND_CALL && branch->kind != KIND_INDIRECT_CALL)
			plan->logged_switch = i;
	}
}

static bool leaves_window(uint64_t from, uint64_t to)
{
	return to <= from || from / UNCHECKED_WINDOW != to / UNCHECKED_WINDOW;
}

static bool is_checked_at(const struct runtime_process *process, uint64_t ip)
{
	const struct fragment *target = cache_find(process, ip);
	return target && target->checks_first;
}

/* Every cycle of the program has a check, so that the log cannot overflow and a thread can be
 * called in. An indirect branch has one built in. A direct one that goes back, or far, needs one
 * earlier in its fragment, or else a target that checks first. A quick check needs an instruction
 * to stand before; a call leaves it to its target, since nearly every function starts with one
 * such. */
static void place_check(const struct runtime_process *process, struct fragment_plan *plan,
			bool must_be_first)
{
	size_t replacer = SIZE_MAX;
	bool is_first = true;
	plan->checked = SIZE_MAX;
	for (size_t i = 0; i < plan->count; i++) {
		const struct instruction *at = &plan->instructions[i];
		bool goes_on = i + 1 == plan->count && at->kind < KIND_JUMP;
		replacer = at->replaces_flags ? i : replacer;
		if (!is_direct_branch(at) && !goes_on)
			continue;

		bool needs_one = must_be_first || (goes_on && leaves_window(at->ip, next_ip(at)));
		if (!needs_one && is_direct_branch(at) && leaves_window(at->ip, target_of(at))) {
			plan->leaves_check[i] =
				at->kind == KIND_CALL ||
				(replacer == SIZE_MAX && is_checked_at(process, target_of(at)));
			needs_one = !plan->leaves_check[i];
		}
		if (needs_one) {
			plan->check = replacer == SIZE_MAX ? CHECK_KEEPING_FLAGS : CHECK_QUICK;
			plan->checked = min_u64(replacer, i);
			break;
		}
		is_first = false;
	}
	plan->checks_first = is_first;
}

/* A recursion with no conditional or indirect branch leaves no packet, so a decoder could not tell
 * how deep it went before the stack ran out. The fragment that closes such a cycle pauses the trace
 * at two places on each lap. A cycle of jumps alone may run for ever, and is left uncounted. */
static bool closes_recursion(const struct runtime_process *process, const struct fragment *start)
{
	enum { LONGEST_CYCLE = 32 };
	const struct fragment *at = start;
	bool has_call = false;
	for (int i = 0; i < LONGEST_CYCLE && at && at->is_straight; i++) {
		has_call |= at->ends_in_call;
		at = cache_find(process, at->ip + at->successor);
		if (at == start)
			return has_call;
	}
	return false;
}

static void note_successor(struct fragment *fragment, const struct fragment_plan *plan)
{
	const struct instruction *last = &plan->instructions[plan->count - 1];
	fragment->is_straight = plan->is_straight && last->kind <= KIND_CALL;
	fragment->ends_in_call = last->kind == KIND_CALL;
	fragment->successor = (is_direct_branch(last) ? target_of(last) : plan->end) - plan->ip;
}

/* Generated code is compared with the program's memory just before it runs, in pieces that end
 * wherever the code itself could change what follows. Gives the index after the piece. */
static size_t compare_piece(struct emitter *emitter, const struct fragment_plan *plan, size_t first)
{
	const struct instruction *start = &plan->instructions[first], *last = start;
	while (last < &plan->instructions[plan->count - 1] && last->kind < KIND_CONDITIONAL &&
	       !may_change_code(last))
		last++;
	emit_comparison(emitter, start, next_ip(last) - start->ip,
			first ? 0 : code_version(emitter->process->changes));
	return last + 1 - plan->instructions;
}

/* Most instructions are copied as they are, several at a time. Gives the index after them. */
static size_t end_of_plain_run(const struct fragment_plan *plan, size_t first, size_t limit)
{
	size_t end = first;
	while (end < limit && plan->instructions[end].kind == KIND_PLAIN &&
	       !(plan->instructions[end].is_rip_relative | plan->instructions[end].uses_r11))
		end++;
	return end;
}

static void emit_fragment(struct emitter *emitter, const struct fragment_plan *plan)
{
	bool counts_laps = closes_recursion(emitter->process, emitter->fragment);
	size_t compared = plan->is_generated ? 0 : plan->count;

	for (size_t i = 0; i < plan->count;) {
		const struct instruction *instruction = &plan->instructions[i];
		if (i == compared)
			compared = compare_piece(emitter, plan, i);
		size_t limit = min_u64(min_u64(compared, plan->count - counts_laps),
				       i <= plan->checked ? plan->checked : SIZE_MAX);
		limit = min_u64(limit, i <= plan->logged_switch ? plan->logged_switch : SIZE_MAX);
		size_t end = end_of_plain_run(plan, i, limit);
		if (end > i) {
			emit_unchanged(emitter, instruction,
				       next_ip(&plan->instructions[end - 1]) - instruction->ip);
			i = end;
			continue;
		}
		if (counts_laps && i + 1 == plan->count)
			emit_lap(emitter, instruction->ip);
		emit_instruction(
			emitter, instruction,
			(struct treatment){ .check = i == plan->checked ? plan->check : CHECK_NONE,
					    .target_must_check = plan->leaves_check[i],
					    .logs_switch = i == plan->logged_switch,
					    .counts_laps = counts_laps });
		i++;
	}
	if (plan->instructions[plan->count - 1].kind >= KIND_JUMP)
		return;
	if (counts_laps)
		emit_lap(emitter, plan->end);
	emit_continuation(emitter, plan->end);
}

static void offer_as_target(const struct emitter *emitter)
{
	atomic_store_explicit(target_bucket(emitter->process, emitter->fragment->ip),
			      address_of(emitter->start), memory_order_release);
}

struct fragment *translate_fragment(struct runtime_thread *thread, bool is_target,
				    bool checks_first)
{
	struct runtime_process *process = thread->process;
	struct fragment_plan plan;
	struct code_page *page = NULL;

	plan.ip = thread->ip;
	if (!read_fragment(thread, &plan))
		return NULL;
	find_switch(&plan);
	if (plan.is_generated) {
		page = report_generated_code(thread, plan.ip, plan.instructions[0].bytes,
					     plan.end - plan.ip);
		if (!page)
			return NULL;
	}
	struct fragment *fragment = cache_add(process, plan.ip, plan.end - plan.ip);
	if (page)
		add_fragment_to_page(process, page, fragment);
	note_successor(fragment, &plan);
	place_check(process, &plan, checks_first || plan.logged_switch != SIZE_MAX);
	fragment->checks_first = plan.checks_first;

	struct emitter emitter;
	emitter_open(&emitter, process, fragment);
	if (is_target)
		emit_target_entry(&emitter);
	emit_fragment(&emitter, &plan);
	emitter_close(&emitter);
	if (is_target)
		offer_as_target(&emitter);
	return fragment;
}

/* The jump is no link: when the fragment is dropped, its bucket is emptied. */
void make_fragment_a_target(struct runtime_process *process, struct fragment *fragment)
{
	struct emitter emitter;
	emitter_open(&emitter, process, cache_add(process, fragment->ip, 0));
	emit_target_entry(&emitter);
	set_displacement(emit_branch(&emitter, ALWAYS), fragment_entry(process, fragment));
	emitter_close(&emitter);
	offer_as_target(&emitter);
}
