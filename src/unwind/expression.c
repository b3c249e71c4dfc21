/* The DWARF expressions that unwind information uses: in PLT stubs, in signal frames, and where a
 * function aligns its stack. libdw parses them, but evaluates them only within its own unwinder. */
#include <dwarf.h>

#include "unwind/walk.h"

enum { DEEPEST = 16 };

/* A fault is remembered, so that it is checked once. */
struct value_stack {
	uint64_t values[DEEPEST];
	size_t depth;
	bool failed;
};

static void push(struct value_stack *stack, uint64_t value)
{
	if (stack->depth < DEEPEST)
		stack->values[stack->depth++] = value;
	else
		stack->failed = true;
}

static uint64_t peek(struct value_stack *stack, uint64_t below_top)
{
	if (below_top < stack->depth)
		return stack->values[stack->depth - 1 - below_top];
	stack->failed = true;
	return 0;
}

static uint64_t pop(struct value_stack *stack)
{
	uint64_t value = peek(stack, 0);
	stack->depth -= stack->depth > 0;
	return value;
}

static void push_register(struct value_stack *stack, const struct stack_walk *walk, uint64_t number,
			  uint64_t offset)
{
	/* x86-64 has the program counter under the number of the return address. */
	enum { X86_64_PC = 16 };
	if (number == X86_64_PC && walk->machine->link == NO_REGISTER)
		number = REGISTER_PC;

	if (walk_knows(walk, number))
		push(stack, walk->registers[number] + offset);
	else
		stack->failed = true;
}

static void combine(struct value_stack *stack, uint64_t code)
{
	uint64_t right = pop(stack), left = pop(stack);

	switch (code) {
	case DW_OP_plus:
		push(stack, left + right);
		break;
	case DW_OP_minus:
		push(stack, left - right);
		break;
	case DW_OP_mul:
		push(stack, left * right);
		break;
	case DW_OP_and:
		push(stack, left & right);
		break;
	case DW_OP_or:
		push(stack, left | right);
		break;
	case DW_OP_xor:
		push(stack, left ^ right);
		break;
	case DW_OP_shl:
		push(stack, right < 64 ? left << right : 0);
		break;
	case DW_OP_shr:
		push(stack, right < 64 ? left >> right : 0);
		break;
	case DW_OP_eq:
		push(stack, left == right);
		break;
	case DW_OP_ne:
		push(stack, left != right);
		break;
	case DW_OP_lt:
		push(stack, (int64_t)left < (int64_t)right);
		break;
	case DW_OP_le:
		push(stack, (int64_t)left <= (int64_t)right);
		break;
	case DW_OP_gt:
		push(stack, (int64_t)left > (int64_t)right);
		break;
	case DW_OP_ge:
		push(stack, (int64_t)left >= (int64_t)right);
		break;
	case DW_OP_swap:
		push(stack, right);
		push(stack, left);
		break;
	default:
		stack->failed = true;
	}
}

static void operate(struct value_stack *stack, struct stack_walk *walk,
		    const struct rule_operation *operation, const uint64_t *cfa)
{
	uint64_t code = operation->code, word = 0;

	if (code >= DW_OP_lit0 && code <= DW_OP_lit31) {
		push(stack, code - DW_OP_lit0);
	} else if (code >= DW_OP_const1u && code <= DW_OP_consts) {
		push(stack, operation->first);
	} else if (code >= DW_OP_breg0 && code <= DW_OP_breg31) {
		push_register(stack, walk, code - DW_OP_breg0, operation->first);
	} else if (code == DW_OP_bregx) {
		push_register(stack, walk, operation->first, operation->second);
	} else if (code == DW_OP_call_frame_cfa && cfa) {
		push(stack, *cfa);
	} else if (code == DW_OP_deref) {
		stack->failed |= !walk_read(walk, pop(stack), &word);
		push(stack, word);
	} else if (code == DW_OP_plus_uconst) {
		push(stack, pop(stack) + operation->first);
	} else if (code == DW_OP_neg || code == DW_OP_not) {
		push(stack, ~pop(stack) + (code == DW_OP_neg));
	} else if (code == DW_OP_dup || code == DW_OP_over) {
		push(stack, peek(stack, code == DW_OP_over));
	} else if (code == DW_OP_pick) {
		push(stack, peek(stack, operation->first));
	} else if (code == DW_OP_drop) {
		pop(stack);
	} else if (code != DW_OP_nop) {
		combine(stack, code);
	}
}

bool walk_evaluate(struct stack_walk *walk, const struct frame_rule *rule,
		   const struct value_rule *value, const uint64_t *cfa, uint64_t *out)
{
	struct value_stack stack;

	stack.depth = 0;
	stack.failed = false;
	for (size_t i = 0; i < value->operation_count && !stack.failed; i++)
		operate(&stack, walk, &rule->operations[value->first_operation + i], cfa);
	*out = pop(&stack);
	return !stack.failed;
}
