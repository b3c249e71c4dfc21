#include "translate/runtime/memory.h"

#include <sys/mman.h>

#include "base/pages.h"

enum { SMALLEST_GROWTH = 32 << 10, PROCESS_WINDOWS = 2 };

static bool map_private(uint64_t address, size_t size, int protection)
{
	int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE;
	return SYSCALL(mmap, address, size, protection, flags, -1) == (int64_t)address;
}

void arenas_init(struct runtime_process *process)
{
	static const struct {
		uint32_t offset, end;
	} above_base[] = {
		[ARENA_CODE] = { CODE_OFFSET, SIZE_ABOVE_BASE },
		[ARENA_STUBS] = { STUBS_OFFSET, CODE_OFFSET },
		[ARENA_EXITS] = { EXITS_OFFSET, STUBS_OFFSET },
		[ARENA_LITERALS] = { LITERALS_OFFSET, EXITS_OFFSET },
		[ARENA_TARGETS] = { TARGETS_OFFSET, LITERALS_OFFSET },
	};
	for (size_t i = 0; i < ARENA_COUNT; i++) {
		struct runtime_arena *arena = &process->arenas[i];
		arena->protection = PROT_READ | PROT_WRITE | (i <= ARENA_STUBS ? PROT_EXEC : 0);
		if (i < COUNT_OF(above_base)) {
			arena->start = process->base + above_base[i].offset;
			arena->limit = above_base[i].end - above_base[i].offset;
		} else {
			arena->start = process->base - TABLES_BELOW_BASE +
				       (i - COUNT_OF(above_base)) * TABLE_SPACING;
			arena->limit = TABLE_SPACING;
		}
	}
}

/* Small steps suit a short program. A large one gets huge pages, which spare it faults and misses
 * in the TLB. */
bool arena_map_more(struct runtime_arena *arena, size_t size)
{
	size_t step = min_u64(max_u64(arena->mapped / 4, SMALLEST_GROWTH), HUGE_PAGE_SIZE);
	size_t end = align_up(max_u64(arena->used + size, arena->mapped + step), SMALLEST_GROWTH);
	bool is_huge = end > HUGE_PAGE_SIZE;
	if (is_huge)
		end = align_up(end, HUGE_PAGE_SIZE);
	uint64_t from = address_of(arena->start) + arena->mapped;
	if (end > arena->limit || !map_private(from, end - arena->mapped, arena->protection))
		return false;
	if (is_huge)
		SYSCALL(madvise, from, end - arena->mapped, MADV_HUGEPAGE);
	SYSCALL(madvise, from, end - arena->mapped, MADV_POPULATE_WRITE);
	arena->mapped = end;
	return true;
}

void arena_empty(struct runtime_arena *arena)
{
	/* A process that was killed in arena_map_more() has mapped more than it noted. */
	SYSCALL(munmap, address_of(arena->start), arena->limit);
	arena->used = arena->mapped = 0;
}

struct runtime_thread *next_thread(const struct runtime_process *process, uint32_t *index)
{
	for (; *index < process->block_count; ++*index)
		if (process->blocks[*index] == BLOCK_IN_USE)
			return thread_at(process, (*index)++);
	return NULL;
}

struct runtime_thread *take_thread_block(struct runtime_process *process)
{
	uint32_t index = 0;
	while (index < MOST_SLOTS - PROCESS_WINDOWS && process->blocks[index] == BLOCK_IN_USE)
		index++;
	if (index == MOST_SLOTS - PROCESS_WINDOWS ||
	    (process->blocks[index] == BLOCK_UNMAPPED &&
	     !map_private(thread_block_address(address_of(process->base), index), THREAD_BLOCK_SIZE,
			  PROT_READ | PROT_WRITE)))
		return NULL;
	struct runtime_thread *thread = thread_at(process, index);
	memset(thread, 0, sizeof(*thread));
	thread->self = thread;
	thread->process = process;
	thread->index = index;
	process->blocks[index] = BLOCK_IN_USE;
	process->block_count = max_u64(process->block_count, index + 1);
	return thread;
}

static uint64_t window_address(const struct runtime_process *process, uint32_t window)
{
	return address_of(process->base) - SIZE_BELOW_BASE + (uint64_t)window * SLOT_SIZE;
}

static uint64_t log_address(const struct runtime_process *process, uint32_t index)
{
	return window_address(process, PROCESS_WINDOWS + index);
}

void unmap_other_threads(struct runtime_thread *thread)
{
	struct runtime_process *process = thread->process;
	for (uint32_t i = 0; i < process->block_count; i++) {
		if (i == thread->index || process->blocks[i] == BLOCK_UNMAPPED)
			continue;
		if (process->blocks[i] == BLOCK_IN_USE)
			unmap_thread_slot(thread_at(process, i));
		SYSCALL(munmap, thread_block_address(address_of(process->base), i),
			THREAD_BLOCK_SIZE);
		process->blocks[i] = BLOCK_UNMAPPED;
	}
	process->block_count = thread->index + 1;
}

uint32_t claim_slot(struct channel_header *channel)
{
	for (uint32_t i = FIRST_PROCESS_SLOT; i < channel->slot_count; i++)
		if (!channel->slot_in_use[i] && !atomic_exchange(&channel->slot_in_use[i], true))
			return i;
	return 0;
}

/* There is no descriptor to map it by. But mremap() with an old size of 0 maps a shared file again,
 * at any length, and the slot can be cut from the end of that. */
static bool map_slot(const struct runtime_process *process, uint32_t slot, uint64_t address,
		     size_t size)
{
	uint64_t offset = (uint64_t)slot * SLOT_SIZE;
	if (!map_private(address, size, PROT_NONE))
		return false;
	int64_t whole =
		SYSCALL(mremap, address_of(process->channel), 0, offset + size, MREMAP_MAYMOVE);
	bool moved = !is_error(whole) && !is_error(SYSCALL(mremap, whole + offset, size, size,
							   MREMAP_MAYMOVE | MREMAP_FIXED, address));
	if (!is_error(whole))
		SYSCALL(munmap, whole, offset + (moved ? 0 : size));
	if (!moved)
		SYSCALL(munmap, address, size);
	return moved;
}

enum leave_reason open_thread_slot(struct runtime_thread *thread)
{
	struct runtime_process *process = thread->process;
	uint64_t address = log_address(process, thread->index);
	thread->slot_number = claim_slot(process->channel);
	if (!thread->slot_number)
		return LEAVE_TOO_MANY_THREADS;
	if (!map_slot(process, thread->slot_number, address, SLOT_SIZE)) {
		process->channel->slot_in_use[thread->slot_number] = false;
		return LEAVE_NO_MEMORY;
	}
	thread->slot = pointer_to(address);
	thread->log = thread->slot->log;
	thread->position_bias = -address_of(thread->log);
	return LEAVE_NEVER;
}

void unmap_thread_slot(struct runtime_thread *thread)
{
	if (thread->slot)
		SYSCALL(munmap, address_of(thread->slot), SLOT_SIZE);
	thread->slot = NULL;
}

struct process_slot *map_process_slot(struct runtime_process *process, uint32_t slot,
				      uint32_t window)
{
	uint64_t address = window_address(process, window);
	size_t size = align_up(sizeof(struct process_slot), CODE_PAGE_SIZE);
	return map_slot(process, slot, address, size) ? pointer_to(address) : NULL;
}

void unmap_process_slot(struct process_slot *slot)
{
	SYSCALL(munmap, address_of(slot), sizeof(*slot));
}

bool overlaps_runtime(const struct runtime_process *process, uint64_t start, uint64_t size)
{
	uint64_t base = address_of(process->base);
	return start < base + SIZE_ABOVE_BASE && start + size > base - SIZE_BELOW_BASE;
}
