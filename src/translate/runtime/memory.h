/* The runtime's own memory: arenas that grow, threads' blocks, and windows on the channel. */
#ifndef TRANSLATE_RUNTIME_MEMORY_H
#define TRANSLATE_RUNTIME_MEMORY_H

#include "translate/runtime/system.h"

void arenas_init(struct runtime_process *process);
bool arena_map_more(struct runtime_arena *arena, size_t size);
/* Gives its memory back. */
void arena_empty(struct runtime_arena *arena);

/* Makes sure that @size more bytes can be taken. They are zero. */
static inline MUST_USE bool arena_make_room(struct runtime_arena *arena, size_t size)
{
	return arena->mapped - arena->used >= size || arena_map_more(arena, size);
}

static inline void *arena_take(struct runtime_arena *arena, size_t size)
{
	arena->used += size;
	return arena->start + arena->used - size;
}

static inline struct runtime_thread *thread_at(const struct runtime_process *process,
					       uint32_t index)
{
	return pointer_to(thread_state_address(address_of(process->base), index));
}

/* The next thread in use from *@index on, or NULL. Start at 0. */
struct runtime_thread *next_thread(const struct runtime_process *process, uint32_t *index);
/* A block with a zeroed state but for `self`, `process` and `index`, or NULL. Needs the lock. */
struct runtime_thread *take_thread_block(struct runtime_process *process);
/* For the child of a fork, in which the other threads are gone. */
void unmap_other_threads(struct runtime_thread *thread);

/* Claims a slot and maps it as the thread's log. Gives the reason why it cannot. */
enum leave_reason open_thread_slot(struct runtime_thread *thread);
void unmap_thread_slot(struct runtime_thread *thread);

/* A process has two windows for its slot, so that it can prepare one for the child of a fork.
 * These give 0 and NULL on failure. */
uint32_t claim_slot(struct channel_header *channel);
struct process_slot *map_process_slot(struct runtime_process *process, uint32_t slot,
				      uint32_t window);
void unmap_process_slot(struct process_slot *slot);

/* Whether any of the addresses is the runtime's. */
bool overlaps_runtime(const struct runtime_process *process, uint64_t start, uint64_t size);

#endif
