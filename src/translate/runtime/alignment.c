#include "translate/runtime/alignment.h"

#include "translate/runtime/gates.h"
#include "translate/runtime/system.h"

/* A fault that is blocked or ignored would kill the program. */
bool can_pop_flags(const struct runtime_thread *thread)
{
	uint64_t mask = 0;
	SYSCALL(rt_sigprocmask, SIG_BLOCK, 0, address_of(&mask), sizeof(mask));
	if (thread->signal_frame)
		return true; /* the instruction does not run yet */
	return !(load_u32(pointer_to(thread->registers[RSP])) & TRAP_FLAG) &&
	       thread->actions->wrapped & ~mask & signal_bit(SIGBUS);
}

/* cmpl $expected, offset(%rcx) */
static void emulate_comparison(struct machine_state *state)
{
	enum { SHORT_OFFSET = 0x79, ZERO_FLAG = 0x40 };
	const uint8_t *code = pointer_to(state->ip);
	bool is_short = code[1] == SHORT_OFFSET;
	const uint8_t *expected = code + (is_short ? 3 : 6);
	uint64_t address = state->registers[RCX] + (is_short ? code[2] : load_u32(code + 2));
	uint32_t found;
	bool is_same = read_program(&found, address, sizeof(found)) && found == load_u32(expected);
	state->flags = (state->flags & ~(uint64_t)ZERO_FLAG) | (is_same ? ZERO_FLAG : 0);
	state->ip = address_of(expected + sizeof(found));
}

bool step_past_misalignment(const struct runtime_thread *thread, struct machine_state *state)
{
	if (!is_fragment_address(thread->process, state->ip))
		state->ip = address_of(stamp_to_runtime);
	else if (point_kind_at(thread->process, state->ip) == POINT_READING_CODE)
		emulate_comparison(state);
	else
		return false;
	return true;
}
