#include "translate/runtime/emit.h"

_Static_assert(sizeof(struct point) == sizeof(uint64_t), "each fragment has many");

void emitter_open(struct emitter *emitter, struct runtime_process *process,
		  struct fragment *fragment)
{
	uint8_t *code = cache_code(process, fragment->code);
	struct point *points = arena_take(&process->arenas[ARENA_POINTS], 0);
	*emitter = (struct emitter){ .process = process,
				     .fragment = fragment,
				     .start = code,
				     .at = code,
				     .points = points,
				     .next_point = points };
}

void emitter_close(struct emitter *emitter)
{
	struct runtime_arena *arenas = emitter->process->arenas;
	emitter->fragment->point_count = emitter->next_point - emitter->points;
	arena_take(&arenas[ARENA_POINTS], emitter->fragment->point_count * sizeof(struct point));
	arena_take(&arenas[ARENA_CODE], emitter->at - emitter->start);
}

void emit_constant(struct emitter *emitter, enum x86_register number, uint64_t value)
{
	EMIT(emitter, REX | REX_W | number >> 3, 0xb8 | (number & 7)); /* movabs */
	emit_bytes(emitter, &value, sizeof(value));
}

void set_displacement(uint8_t *site, const uint8_t *target)
{
	int32_t displacement = target - (site + sizeof(displacement));
	__asm__ volatile("movl %1, (%0)" : : "r"(site), "r"(displacement) : "memory");
}

/* A store is atomic, also for the fetching of instructions, if it stays within a cache line. */
uint8_t *emit_branch(struct emitter *emitter, enum condition condition)
{
	static const uint8_t no_operations[4][3] = {
		{ 0 }, { 0x90 }, { 0x66, 0x90 }, { 0x0f, 0x1f }
	};
	size_t room = -address_of(emitter->at + (condition == ALWAYS ? 1 : 2)) % SHARED_LINE;
	if (room < sizeof(int32_t))
		emit_copy(emitter, no_operations[room], room);
	if (condition == ALWAYS)
		EMIT(emitter, JUMP);
	else
		EMIT(emitter, 0x0f, 0x80 | condition);
	emit_u32(emitter, 0);
	return emitter->at - sizeof(int32_t);
}

uint8_t *emit_stub(struct runtime_process *process, struct cache_exit exit, const uint8_t *gate)
{
	struct cache_exit *kept = arena_take(&process->arenas[ARENA_EXITS], sizeof(exit));
	uint8_t *stub = (uint8_t *)arena_take(&process->arenas[ARENA_STUBS], STUB_SIZE) +
			LONGEST_FLAG_REPLACER;
	struct emitter emitter = { .at = stub };
	*kept = exit;
	EMIT(&emitter, GS_PREFIX, 0xc7, 0x04, 0x25); /* movl $number, %gs:exit */
	emit_u32(&emitter, THREAD_EXIT);
	emit_u32(&emitter, kept - exit_at(process, 0));
	EMIT(&emitter, JUMP);
	set_displacement(emitter.at, gate);
	return stub;
}
