/* The steps that need no guess: by unwind information, and by what the kernel saves at a signal. */
#include "unwind/walk.h"

static const struct value_rule *rule_of(const struct frame_rule *rule, unsigned number)
{
	for (size_t i = 0; i < rule->count; i++)
		if (rule->registers[i].target == number)
			return &rule->registers[i];
	return NULL;
}

/* On aarch64 most rules count from the stack pointer, though the function has a frame pointer too.
 * That points to where the caller's is saved, beside the return address. */
static bool find_cfa_by_frame_pointer(const struct stack_walk *walk, const struct frame_rule *rule,
				      uint64_t *cfa)
{
	unsigned fp = walk->machine->fp;
	const struct value_rule *saved = rule_of(rule, fp),
				*back = rule_of(rule, rule->return_register);

	if (!saved || !back || saved->kind != RULE_SAVED_NEAR_CFA ||
	    back->kind != RULE_SAVED_NEAR_CFA || back->offset != saved->offset + sizeof(uint64_t) ||
	    !walk_knows(walk, fp) || walk->registers[fp] - saved->offset < *cfa)
		return false;
	*cfa = walk->registers[fp] - saved->offset;
	return true;
}

static bool find_cfa(struct stack_walk *walk, const struct frame_rule *rule, uint64_t *cfa)
{
	if (UNLIKELY(rule->cfa.kind != RULE_REGISTER))
		return !walk->sp_may_be_low && walk_evaluate(walk, rule, &rule->cfa, NULL, cfa);
	if (UNLIKELY(!walk_knows(walk, rule->cfa.base)))
		return false;

	*cfa = walk->registers[rule->cfa.base] + rule->cfa.offset;
	return LIKELY(!walk->sp_may_be_low) || rule->cfa.base != walk->machine->sp ||
	       find_cfa_by_frame_pointer(walk, rule, cfa);
}

static bool find_value(struct stack_walk *walk, const struct frame_rule *rule,
		       const struct value_rule *value, uint64_t cfa, uint64_t *out)
{
	uint64_t address = cfa + value->offset;

	if (UNLIKELY(value->kind != RULE_SAVED_NEAR_CFA)) {
		if (value->kind == RULE_REGISTER) {
			*out = walk->registers[value->base];
			return walk_knows(walk, value->base);
		}
		if (!walk_evaluate(walk, rule, value, &cfa, out))
			return false;
		if (value->kind == RULE_EXPRESSION)
			return true;
		address = *out;
	}

	/* In an epilogue, the rules still name the places that registers have been popped from. */
	if (UNLIKELY(address < walk->copy_start) && value->target != rule->return_register) {
		*out = walk->registers[value->target];
		return walk_knows(walk, value->target);
	}
	return walk_read(walk, address, out);
}

enum step_result step_by_rule(struct stack_walk *walk, const struct frame_rule *rule)
{
	uint64_t cfa, values[RULED_REGISTERS], changed = 0, found = 0;
	unsigned sp = walk->machine->sp;
	bool is_in_call = walk->came_by != BY_INTERRUPT && !rule->is_signal_frame;

	if (rule->is_outermost)
		return STEP_AT_OUTERMOST;
	if (!find_cfa(walk, rule, &cfa))
		return STEP_FAILED;
	for (size_t i = 0; i < rule->count; i++) {
		const struct value_rule *value = &rule->registers[i];
		values[i] = 0;
		changed |= UINT64_C(1) << value->target;
		found |= (uint64_t)find_value(walk, rule, value, cfa, &values[i]) << value->target;
	}

	/* A function that has made a call has a frame, and has saved its own return address. */
	if (is_in_call && (cfa <= walk->registers[sp] || !(changed >> rule->return_register & 1)))
		return STEP_FAILED;
	walk_set(walk, sp, cfa);
	for (size_t i = 0; i < rule->count; i++)
		walk->registers[rule->registers[i].target] = values[i];
	walk->known = (walk->known & ~changed) | found;
	if (!walk_knows(walk, rule->return_register) || !walk_knows(walk, sp))
		return STEP_FAILED;

	/* Some runtimes end the stack of a coroutine so. */
	if (!walk->registers[rule->return_register] && is_in_call)
		return STEP_AT_OUTERMOST;
	walk_set(walk, REGISTER_PC, walk->registers[rule->return_register]);
	walk->came_by = rule->is_signal_frame ? BY_INTERRUPT : BY_RETURN_ADDRESS;
	walk->sp_may_be_low = false;
	return STEP_TAKEN;
}

enum step_result step_over_signal(struct stack_walk *walk)
{
	const struct unwind_machine *machine = walk->machine;
	uint64_t address = walk->registers[machine->sp] + machine->signal_context_offset, value;

	if (walk->sp_may_be_low)
		return STEP_FAILED;
	for (size_t i = 0; i < machine->signal_context_count; i++, address += sizeof(value)) {
		if (!walk_read(walk, address, &value))
			return STEP_FAILED;
		walk_set(walk, machine->in_signal_context[i], value);
	}
	walk->came_by = BY_INTERRUPT;
	return STEP_TAKEN;
}
