/* Writes machine code into the cache, and keeps the points that describe it. */
#ifndef TRANSLATE_RUNTIME_EMIT_H
#define TRANSLATE_RUNTIME_EMIT_H

#include "translate/runtime/cache.h"
#include "translate/runtime/instruction.h"
#include "translate/runtime/point.h"

struct emitter {
	struct runtime_process *process;
	struct fragment *fragment;
	uint8_t *start, *at;
	struct point *points, *next_point;
	bool has_changed_r11; /* since it became the program's */
	struct point state;   /* change it, and mark() it from where it holds */
};

/* A stub may start with a copy of one instruction. */
enum { STUB_SIZE = LONGEST_FLAG_REPLACER + 17 };
enum { GS_PREFIX = 0x65, JUMP = 0xe9, JUMP_SIZE = 5 };
enum condition { IF_BELOW = 2, IF_NOT_BELOW = 3, IF_NOT_EQUAL = 5, ALWAYS = 16 };

void emitter_open(struct emitter *emitter, struct runtime_process *process,
		  struct fragment *fragment);
void emitter_close(struct emitter *emitter);

#define EMIT(emitter, ...) \
	emit_bytes(emitter, (const uint8_t[]){ __VA_ARGS__ }, sizeof((uint8_t[]){ __VA_ARGS__ }))

static ALWAYS_INLINE void emit_bytes(struct emitter *emitter, const void *bytes, size_t size)
{
	uint8_t *at = emitter->at;
	emitter->at = at + size;
	memcpy(at, bytes, size);
}

/* The compiler would make a loop of plain stores into a call of memcpy(), which is slow
 * to start. */
static inline void store_u64_alone(uint8_t *at, uint64_t value)
{
	__asm__("" : "+r"(value));
	memcpy(at, &value, sizeof(value));
}

/* For a few bytes of the program's, whose number is not a constant. */
static inline void emit_copy(struct emitter *emitter, const uint8_t *bytes, size_t size)
{
	uint8_t *at = emitter->at;
	emitter->at = at + size;
	if (size >= 8) {
		for (size_t done = 0; done + 8 < size; done += 8)
			store_u64_alone(at + done, load_u64(bytes + done));
		memcpy(at + size - 8, bytes + size - 8, 8);
	} else if (size >= 4) {
		memcpy(at, bytes, 4);
		memcpy(at + size - 4, bytes + size - 4, 4);
	} else if (size) {
		at[0] = bytes[0];
		at[size / 2] = bytes[size / 2];
		at[size - 1] = bytes[size - 1];
	}
}

static inline void emit_u32(struct emitter *emitter, uint32_t value)
{
	emit_bytes(emitter, &value, sizeof(value));
}

static inline uint32_t emitted_offset(const struct emitter *emitter)
{
	return emitter->at - cache_code(emitter->process, 0);
}

static inline void mark(struct emitter *emitter)
{
	emitter->state.code = emitter->at - emitter->start;
	if (emitter->next_point != emitter->points &&
	    emitter->next_point[-1].code == emitter->state.code)
		emitter->next_point--;
	*emitter->next_point++ = emitter->state;
}

/* From here on, the instruction at @ip is next, and no register but r11 is borrowed. */
static inline void mark_start(struct emitter *emitter, uint64_t ip, enum point_kind kind)
{
	emitter->state = (struct point){
		.ip = (int64_t)(ip - emitter->fragment->ip),
		.kind = kind,
		.r11_is_programs = emitter->state.r11_is_programs,
	};
	mark(emitter);
}

/* An instruction with @opcode on a register and the 64-bit @field of the thread's state. */
static inline void emit_on_state(struct emitter *emitter, uint8_t opcode, enum x86_register number,
				 uint32_t field)
{
	EMIT(emitter, GS_PREFIX, REX | REX_W | (number >> 3) * REX_R, opcode, (number & 7) << 3 | 4,
	     0x25);
	emit_u32(emitter, field);
}

static inline void emit_store(struct emitter *emitter, enum x86_register number, uint32_t field)
{
	emit_on_state(emitter, 0x89, number, field);
}

static inline void emit_load(struct emitter *emitter, enum x86_register number, uint32_t field)
{
	emit_on_state(emitter, 0x8b, number, field);
}

static inline void emit_save(struct emitter *emitter, enum x86_register number)
{
	emit_store(emitter, number, THREAD_REGISTER(number));
}

static inline void emit_restore(struct emitter *emitter, enum x86_register number)
{
	emit_load(emitter, number, THREAD_REGISTER(number));
}

void emit_constant(struct emitter *emitter, enum x86_register number, uint64_t value);

/* Makes the branch whose last four bytes are at @site lead to @target, in one store. */
void set_displacement(uint8_t *site, const uint8_t *target);
/* A branch whose displacement can be set while other threads run it. Gives where that is. */
uint8_t *emit_branch(struct emitter *emitter, enum condition condition);

/* Gives the address of a new stub, which names @exit and goes to @gate. */
uint8_t *emit_stub(struct runtime_process *process, struct cache_exit exit, const uint8_t *gate);

#endif
