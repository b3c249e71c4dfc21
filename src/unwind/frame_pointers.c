/* The step from code that has no unwind information, such as a JIT compiler's. Its frame pointer
 * points to the caller's, which lies beside the return address. But a function that was interrupted
 * may not have set it yet, or no longer, and then it would lead past the caller. */
#include "image/unwind.h"
#include "unwind/walk.h"

enum { WORD = sizeof(uint64_t) };

/* NULL if no call can return there. */
static const struct mapping *caller_mapping(const struct stack_walk *walk, uint64_t return_address)
{
	const struct mapping *mapping = layout_find(walk->layout, return_address - 1);
	return mapping && mapping->executable ? mapping : NULL;
}

static const struct symbol *symbol_at(const struct mapping *mapping, uint64_t address)
{
	return mapping_holds(mapping, address)
		       ? image_symbol_at(mapping->image, mapping_offset(mapping, address))
		       : NULL;
}

/* 0 if it has no symbol. */
static uint64_t start_of_function(const struct stack_walk *walk)
{
	uint64_t pc = walk->registers[REGISTER_PC];
	const struct symbol *symbol = symbol_at(walk->mapping, pc);
	return symbol ? pc - (mapping_offset(walk->mapping, pc) - symbol->start) : 0;
}

static bool calls_this_function(const struct stack_walk *walk, const struct mapping *caller,
				uint64_t return_address)
{
	enum { LONGEST_UNNAMED = 256 };
	uint64_t target = walk->machine->call_target(caller, return_address);
	uint64_t start = start_of_function(walk);

	return start ? target == start
		     : target && walk->registers[REGISTER_PC] - target < LONGEST_UNNAMED;
}

static void arrive(struct stack_walk *walk, uint64_t return_address, uint64_t sp,
		   bool sp_may_be_low)
{
	walk_set(walk, REGISTER_PC, return_address);
	walk_set(walk, walk->machine->sp, sp);
	walk->came_by = BY_RETURN_ADDRESS;
	walk->sp_may_be_low = sp_may_be_low;
}

/* These two give true if the function has no frame of its own yet, and take the step. */

static bool leave_by_top_of_stack(struct stack_walk *walk, enum frame_stage place)
{
	uint64_t slot = walk->registers[walk->machine->sp], top;
	if (!walk_read(walk, slot, &top))
		return false;

	/* Without the code, the saved frame pointer shows by being the present one. */
	bool has_saved_fp =
		place == CODE_AFTER_FP_SAVED ||
		(place == CODE_IN_BODY && top == walk->registers[walk->machine->fp] && top > slot);
	if (has_saved_fp && !walk_read(walk, slot += WORD, &top))
		return false;
	const struct mapping *caller = caller_mapping(walk, top);
	if (!caller ||
	    (place == CODE_IN_BODY && !has_saved_fp && !calls_this_function(walk, caller, top)))
		return false;
	arrive(walk, top, slot + WORD, false);
	return true;
}

/* After a call of its own, a function's link register points into itself. */
static bool leave_by_link_register(struct stack_walk *walk, enum frame_stage place)
{
	const struct unwind_machine *machine = walk->machine;
	uint64_t link = walk->registers[machine->link] & machine->address_mask, saved = 0;
	const struct mapping *caller = caller_mapping(walk, link);
	if (!walk_knows(walk, machine->link) || !caller)
		return false;

	if (place != CODE_WITHOUT_FRAME) {
		const struct symbol *own = symbol_at(walk->mapping, walk->registers[REGISTER_PC]);
		bool may_be_own =
			own ? own == symbol_at(walk->mapping, link - 1)
			    : caller == walk->mapping && !calls_this_function(walk, caller, link);
		walk_read(walk, walk->registers[machine->fp] + WORD, &saved);
		if (may_be_own || (saved & machine->address_mask) == link)
			return false;
	}
	arrive(walk, link, walk->registers[machine->sp], place != CODE_WITHOUT_FRAME);
	return true;
}

/* A file's code may leave the frame pointer alone, which is then that of a caller. That shows if
 * the call before @return_address went to a function that has unwind information. */
static bool is_anothers_frame(const struct stack_walk *walk, uint64_t return_address)
{
	const struct mapping *caller = caller_mapping(walk, return_address);
	if (!caller || mapping_is_generated(walk->mapping) || mapping_is_generated(caller))
		return false;

	uint64_t target = walk->machine->call_target(caller, return_address);
	struct unwind_entry entry;
	if (target < caller->start || target >= caller->end ||
	    !unwind_entry_at(caller->image, mapping_offset(caller, target), &entry))
		return false;
	const struct symbol *symbol = symbol_at(caller, target);
	return !symbol || !image_symbol_is_stub(caller->image, symbol);
}

static enum step_result leave_by_frame_pointer(struct stack_walk *walk)
{
	const struct unwind_machine *machine = walk->machine;
	uint64_t fp = walk->registers[machine->fp], callers_fp, return_address;

	if (!walk_knows(walk, machine->fp))
		return STEP_FAILED;
	if (!fp && walk->came_by == BY_FRAME_POINTER)
		return STEP_AT_OUTERMOST;
	if (fp < walk->registers[machine->sp] || fp % WORD || !walk_read(walk, fp, &callers_fp) ||
	    !walk_read(walk, fp + WORD, &return_address) ||
	    is_anothers_frame(walk, return_address & machine->address_mask))
		return STEP_FAILED;

	walk->known = 0;
	walk_set(walk, machine->fp, callers_fp);
	/* On aarch64 the pair can be anywhere in the frame. */
	arrive(walk, return_address, fp + WORD + WORD, machine->link != NO_REGISTER);
	walk->came_by = BY_FRAME_POINTER;
	return STEP_TAKEN;
}

enum step_result step_by_frame_pointer(struct stack_walk *walk)
{
	if (walk->came_by == BY_INTERRUPT) {
		uint64_t pc = walk->registers[REGISTER_PC];
		enum frame_stage place = pc == start_of_function(walk)
						 ? CODE_WITHOUT_FRAME
						 : walk->machine->place_of(walk->mapping, pc);
		if (walk->machine->link == NO_REGISTER ? leave_by_top_of_stack(walk, place)
						       : leave_by_link_register(walk, place))
			return STEP_TAKEN;
	}
	walk->unread = 0;
	return leave_by_frame_pointer(walk);
}
