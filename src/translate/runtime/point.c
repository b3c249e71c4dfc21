#include "translate/runtime/point.h"

#include "translate/runtime/cache.h"
#include "translate/runtime/log.h"

bool is_fragment_address(const struct runtime_process *process, uint64_t address)
{
	return address - address_of(cache_code(process, 0)) < SIZE_ABOVE_BASE - CODE_OFFSET;
}

static const struct fragment *fragment_holding(const struct runtime_process *process,
					       uint32_t offset)
{
	uint32_t low = 1, high = process->fragment_count;
	while (low < high) {
		uint32_t middle = high - (high - low) / 2;
		if (fragment_at(process, middle)->code <= offset)
			low = middle;
		else
			high = middle - 1;
	}
	return fragment_at(process, low);
}

static struct point point_holding(const struct runtime_process *process,
				  const struct fragment *fragment, uint32_t offset)
{
	const struct point *points =
		(const struct point *)process->arenas[ARENA_POINTS].start + fragment->first_point;
	size_t index = 0;
	while (index + 1 < fragment->point_count && points[index + 1].code <= offset)
		index++;
	return points[index];
}

enum point_kind point_kind_at(const struct runtime_process *process, uint64_t address)
{
	uint32_t offset = address - address_of(cache_code(process, 0));
	const struct fragment *fragment = fragment_holding(process, offset);
	return point_holding(process, fragment, offset - fragment->code).kind;
}

/* al is 0 or 1, or 127 more than that once the flags are on their way back. */
static uint64_t with_flags_from_ax(uint64_t flags, uint16_t ax)
{
	enum { IN_AH = 0xd5, OVERFLOW = 0x800 };
	bool overflow = (uint8_t)ax == 1 || (uint8_t)ax == 128;
	return (flags & ~(uint64_t)(IN_AH | OVERFLOW)) | (ax >> 8 & IN_AH) |
	       (overflow ? OVERFLOW : 0);
}

enum point_kind recover_state(struct runtime_thread *thread, struct machine_state *state)
{
	const struct runtime_process *process = thread->process;
	uint32_t offset = state->ip - address_of(cache_code(process, 0));
	const struct fragment *fragment = fragment_holding(process, offset);
	struct point point = point_holding(process, fragment, offset - fragment->code);
	if (point.kind == POINT_FLAGS_LOST) {
		state->ip = address_of(process->base) + STUBS_OFFSET + point.ip;
		return point.kind;
	}

	for (unsigned number = 0; number < REGISTER_COUNT; number++) {
		bool is_saved = number == RAX	? point.rax_is_saved
				: number == RCX ? point.rcx_is_saved
				: number == R11 ? !point.r11_is_programs
						: number == point.scratch;
		if (!is_saved)
			thread->registers[number] = state->registers[number];
	}
	if (!point.r11_is_programs)
		thread->log = pointer_to(state->registers[R11]);
	rewind_log(thread, thread->log - point.logged);

	thread->ip = fragment->ip + point.ip;
	thread->flags = state->flags;
	if (point.kind == POINT_COPIED)
		thread->ip += offset - fragment->code - point.code;
	else if (point.kind == POINT_POPPED)
		thread->registers[RSP] -= sizeof(uint64_t);
	else if (point.kind == POINT_BRANCHED)
		thread->ip = state->registers[RAX];
	else if (point.kind == POINT_FLAGS_IN_AX || point.kind == POINT_READING_CODE)
		thread->flags = with_flags_from_ax(state->flags, state->registers[RAX]);
	return point.kind;
}
