#include "profile/diff/steps.h"

#include "flow/idioms.h"
#include "image/unwind.h"
#include "recording/thread_filter.h"

enum { SYSTEM_CALL_SIZE = 2 }; /* the kernel steps back over one to restart it */

/* What a function below gives besides a failure. */
enum { NO_STEP, HAS_STEP };

void step_reader_close(struct step_reader *reader)
{
	thread_walk_close(&reader->walk);
	vec_free(&reader->handlers);
}

static int give(const struct step_reader *reader, enum step_kind kind, const struct block *block,
		uint64_t to_place, struct flow_step *out)
{
	*out = (struct flow_step){ .kind = kind,
				   .to_place = to_place,
				   .from = reader->last.from,
				   .instructions = reader->last.instructions,
				   .ticks = reader->walk.ticks };
	if (block)
		out->to = (struct code_place){ .mapping = block->mapping, .ip = block->ip };
	return HAS_STEP;
}

/* Between two builds, only what leads out of the code that differs can be compared. */
static int give_branch(struct step_reader *reader, const struct mapping *mapping,
		       struct numbered_place target, struct flow_step *out)
{
	struct flow_step *branch = &reader->last;
	bool is_jump = branch->class == INSN_CONDITIONAL || branch->class == INSN_JUMP ||
		       branch->class == INSN_INDIRECT_JUMP;

	reader->awaits_target = false;
	if (branch->is_in_changed_code && is_jump && target.is_changed && !target.is_stub)
		return NO_STEP;
	branch->to.mapping = mapping;
	branch->to_place = target.number;
	*out = *branch;
	return HAS_STEP;
}

/* For a branch whose target is not the next thing that runs. Two calls return to other callers. */
static int give_last_branch(struct step_reader *reader, bool ends_call, struct flow_step *out)
{
	uint64_t ip = reader->last.to.ip;
	const struct mapping *mapping = space_find(&reader->space, ip);
	struct numbered_place target = { .number = PLACE_UNKNOWN };

	if (!ends_call || reader->last.class != INSN_RETURN)
		target = place_number_at(reader->places, reader->side, mapping, ip);
	return give_branch(reader, mapping, target, out);
}

static bool is_kernel(const struct step_reader *reader, uint64_t ip)
{
	return ip >= system_kernel_start(reader->walk.recording->system);
}

static void take_event(struct step_reader *reader, const struct trail_event *event)
{
	uint16_t flags = event->branch.flags;
	bool interrupts_kernel = (flags & BRANCH_ASYNC) && !(flags & BRANCH_TRACE_END) &&
				 event->branch.to && is_kernel(reader, event->branch.from);

	if (flags & BRANCH_TX_ABORT)
		reader->next.ip = 0;
	else if (interrupts_kernel && !reader->interrupted_kernel)
		reader->interrupted_kernel = event->branch.from;
	else if ((flags & BRANCH_INTERRUPT) && (flags & BRANCH_RETURN) &&
		 event->branch.to == reader->interrupted_kernel)
		reader->interrupted_kernel = 0;
}

/* The kernel's code counts only in a system call that is itself compared, or in a call of
 * its own. */
static bool is_interruption(struct step_reader *reader, const struct block *block)
{
	if (!is_kernel(reader, block->ip)) {
		reader->interrupted_kernel = 0;
		return false;
	}
	return reader->interrupted_kernel || (reader->next.ip && !reader->next.after_system_call);
}

/* Passes over what comes before the call, and stops after it. Gives an enum walked_kind. */
static int find_block(struct step_reader *reader, struct hind_error *err)
{
	struct thread_walk *walk = &reader->walk;

	while (!reader->holds_block) {
		if (reader->end && walk->instructions >= reader->end)
			return WALKED_END;
		bool is_early = walk->instructions < reader->first;
		int kind = thread_walk_next(walk, err);
		if (kind <= WALKED_END || (kind == WALKED_GAP && !is_early))
			return kind;
		if (kind == WALKED_BRANCH && !is_early)
			take_event(reader, walk->event);
		reader->holds_block = kind == WALKED_BLOCK && walk->instructions > reader->first &&
				      !is_interruption(reader, walk->block);
	}
	return WALKED_BLOCK;
}

static bool is_expected(const struct step_reader *reader, const struct block *block)
{
	const struct continuation *next = &reader->next;

	if (LIKELY(block->ip == next->ip) || !next->ip || is_kernel(reader, block->ip))
		return true;
	/* A 32-bit vdso's system call returns past an `int $0x80`, which is there for restarts. */
	return next->after_system_call &&
	       (block->ip == next->ip - SYSTEM_CALL_SIZE ||
		image_describe(block->mapping->image)->kind == IMAGE_VDSO);
}

/* The thread is not where it left off: in a new program, in a signal handler, or past a gap. */
static int take_surprise(struct step_reader *reader, const struct block *block, uint64_t place,
			 struct hind_error *err, struct flow_step *out)
{
	const struct mapping *mapping = block->mapping;
	struct continuation put_off = reader->next;

	reader->next = (struct continuation){ 0 };
	if (image_is_entry_point(mapping->image, mapping_offset(mapping, block->ip))) {
		reader->has_left_handler |= reader->handlers.count > 0;
		reader->handlers.count = 0;
		return NO_STEP;
	}
	uint64_t start = function_range_at(reader->functions, mapping, block->ip).start;
	if (start && start != block->ip)
		return give(reader, STEP_GAP, NULL, 0, out);
	if (!vec_push(&reader->handlers, put_off))
		return fail_memory(err);
	return give(reader, STEP_SIGNAL, block, place, out);
}

/* A handler returns to code that makes one system call, or else it loads another stack pointer. */
static void watch_handler(struct step_reader *reader, const struct block *block)
{
	reader->next.ends_handler |= code_ends_signal(block->mapping, block->ip);
	if (reader->next.ends_handler && insn_is_far(block->class)) {
		reader->next = reader->handlers.items[--reader->handlers.count];
	} else if (block_stack_loads(block, false) & STACK_SWITCHED) {
		reader->handlers.count = 0;
		reader->has_left_handler = true;
	}
}

static bool has_chosen_name(const struct step_reader *reader)
{
	const struct thread_walk *walk = &reader->walk;

	return filter_accepts_thread_at(walk->recording, reader->filter, walk->thread,
					trace_sample_time(&walk->recording->trace, walk->ticks));
}

static void note_branch(struct step_reader *reader, const struct block *block,
			const struct numbered_place *place)
{
	const struct thread_walk *walk = &reader->walk;

	reader->last = (struct flow_step){
		.kind = STEP_BRANCH,
		.from_place = place->number,
		.from = { .mapping = block->mapping, .ip = block_last_ip(block) },
		.to = { .ip = walk->next_ip },
		.class = block->class,
		.is_taken = block->class != INSN_CONDITIONAL || walk->next_ip != block_end(block),
		.is_in_changed_code = place->is_changed,
		.instructions = walk->instructions,
		.ticks = walk->ticks,
	};
	reader->awaits_target = block->class != INSN_PLAIN && !insn_is_far(block->class);
	reader->space = walk->event->context.space;
	if (place->is_changed && !reader->first_changed.ip)
		reader->first_changed = reader->last.from;
}

static int take_block(struct step_reader *reader, const struct block *block,
		      const struct block_places *places, struct flow_step *out)
{
	const struct thread_walk *walk = &reader->walk;
	bool is_compared = places->last.is_compared && !reader->next.follows_stub &&
			   (!reader->filter->comms || has_chosen_name(reader));

	if (is_compared && !reader->next.is_in_compared_code) {
		reader->next.is_in_compared_code = true;
		return give(reader, STEP_ENTRY, block, places->first.number, out);
	}
	reader->holds_block = false;
	if (is_compared)
		note_branch(reader, block, &places->last);
	if (block->class != INSN_PLAIN)
		reader->next.follows_stub =
			places->last.is_stub && !is_compared && block->class == INSN_JUMP;

	reader->next.is_in_compared_code = is_compared && !walk->leaves_trace;
	if (is_kernel(reader, block->ip))
		return NO_STEP;
	reader->next.ip = walk->leaves_trace ? 0 : walk->next_ip;
	reader->next.after_system_call = insn_is_far(block->class);
	if (UNLIKELY(reader->handlers.count))
		watch_handler(reader, block);
	return NO_STEP;
}

static int advance(struct step_reader *reader, struct hind_error *err, struct flow_step *out)
{
	int kind = find_block(reader, err);
	TRY(kind);
	if (kind == WALKED_GAP)
		return give(reader, STEP_GAP, NULL, 0, out);
	if (kind == WALKED_END)
		return reader->awaits_target ? give_last_branch(reader, reader->end, out)
					     : give(reader, STEP_END, NULL, 0, out);

	const struct block *block = reader->walk.block;
	const struct block_places *places =
		place_numbers_of_block(reader->places, reader->side, block);
	if (!places)
		return fail_memory(err);
	if (reader->awaits_target)
		return block->ip == reader->last.to.ip
			       ? give_branch(reader, block->mapping, places->first, out)
			       : give_last_branch(reader, false, out);
	if (!is_expected(reader, block))
		return take_surprise(reader, block, places->first.number, err, out);
	return take_block(reader, block, places, out);
}

int step_reader_next(struct step_reader *reader, struct hind_error *err, struct flow_step *out)
{
	int status;

	do
		status = advance(reader, err, out);
	while (status == NO_STEP);
	return status < 0 ? status : 0;
}

int step_reader_skip_handler(struct step_reader *reader, struct hind_error *err,
			     struct flow_step *step)
{
	struct flow_step inner, last = reader->last;
	size_t depth = reader->handlers.count;

	reader->has_left_handler = false;
	while (reader->handlers.count >= depth) {
		int status = advance(reader, err, &inner);
		TRY(status);
		if (status == HAS_STEP && inner.kind == STEP_GAP) {
			step->kind = STEP_GAP;
			return 0;
		}
		if (status == HAS_STEP && inner.kind == STEP_END)
			return 1;
	}
	if (reader->has_left_handler)
		return 1;
	reader->last = last;
	return step_reader_next(reader, err, step);
}
