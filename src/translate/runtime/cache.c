#include "translate/runtime/cache.h"

#include "translate/runtime/emit.h"
#include "translate/runtime/gates.h"
#include "translate/runtime/generated.h"
#include "translate/runtime/lock.h"
#include "translate/runtime/log.h"
#include "translate/runtime/messages.h"
#include "translate/runtime/regions.h"

enum { FIRST_BUCKET_COUNT = 1 << 12, TOLERATED_DEAD_SIZE = 4 << 20 };

struct cache_link {
	uint32_t site, next;
};

static struct cache_link *link_at(const struct runtime_process *process, uint32_t number)
{
	return number ? (struct cache_link *)process->arenas[ARENA_LINKS].start + number - 1 : NULL;
}

/* Neighbours in the program are neighbours in the table, which spares cache misses. */
static uint32_t *bucket_of(const struct runtime_process *process, uint64_t ip)
{
	uint64_t hash = ((ip >> 9) * 0x9e3779b97f4a7c15 >> 32) + (ip >> 4 & 31);
	return (uint32_t *)process->arenas[ARENA_BUCKETS].start +
	       (hash & (process->bucket_count - 1));
}

static void put_in_bucket(struct runtime_process *process, struct fragment *fragment)
{
	uint32_t *bucket = bucket_of(process, fragment->ip);
	fragment->next_in_bucket = *bucket;
	*bucket = fragment_number(process, fragment);
}

static bool resize_buckets(struct runtime_process *process, uint32_t count)
{
	struct runtime_arena *arena = &process->arenas[ARENA_BUCKETS];
	if (!arena_make_room(arena, count * sizeof(uint32_t)))
		return false;
	memset(arena->start, 0, process->bucket_count * sizeof(uint32_t));
	process->bucket_count = count;
	for (uint32_t number = 1; number <= process->fragment_count; number++)
		if (fragment_at(process, number)->is_live)
			put_in_bucket(process, fragment_at(process, number));
	return true;
}

/* A second table follows that of the targets; see look_up_rax(). */
static void fill_table(struct runtime_process *process, size_t table, const uint8_t *gate)
{
	uint64_t *buckets =
		(uint64_t *)process->arenas[ARENA_TARGETS].start + table * TARGET_BUCKETS;
	size_t count = TARGET_BUCKETS;
	__asm__ volatile("rep stosq" : "+D"(buckets), "+c"(count) : "a"(gate) : "memory");
}

bool cache_open(struct runtime_process *process)
{
	arenas_init(process);
	if (!arena_make_room(&process->arenas[ARENA_TARGETS],
			     2 * TARGET_BUCKETS * sizeof(uint64_t)))
		return false;
	fill_table(process, 0, missing_target_gate);
	fill_table(process, 1, stamp_gate_at_target);
	return resize_buckets(process, FIRST_BUCKET_COUNT);
}

void cache_close(struct runtime_process *process)
{
	for (size_t i = 0; i < ARENA_COUNT; i++)
		arena_empty(&process->arenas[i]);
	process->fragment_count = process->region_count = 0;
	process->generation++;
}

void cache_clear_of_threads(struct runtime_thread *thread)
{
	enum { SPINS = 1000, NAP_US = 100 };
	struct runtime_process *process = thread->process;
	struct runtime_thread *other;

	process->keeps_threads_out = true;
	for (uint32_t i = 0; (other = next_thread(process, &i));) {
		for (int round = 0; other != thread && other->is_in_cache; round++) {
			call_thread_in(other);
			if (round < SPINS) {
				__builtin_ia32_pause();
				continue;
			}
			if (has_died(thread, other))
				other->is_in_cache = false;
			_Atomic uint32_t nothing = 0;
			futex_wait(&nothing, 0, NAP_US);
		}
	}
}

/* The count wraps, and must not carry into the version. */
static void count_drop(struct runtime_process *process)
{
	uint64_t changes = process->changes;
	process->changes = code_version(changes) * NEXT_VERSION + (uint32_t)(changes + 1);
}

void cache_empty(struct runtime_thread *thread)
{
	struct runtime_process *process = thread->process;
	cache_clear_of_threads(thread);
	for (size_t i = 0; i < ARENA_COUNT; i++)
		if (i != ARENA_TARGETS && i != ARENA_BUCKETS)
			arena_empty(&process->arenas[i]);
	process->fragment_count = process->region_count = 0;
	process->dead_size = 0;
	process->generation++;
	count_drop(process);
	fill_table(process, 0, missing_target_gate);
	memset(process->arenas[ARENA_BUCKETS].start, 0, process->bucket_count * sizeof(uint32_t));
	memset(process->page_buckets, 0, sizeof(process->page_buckets));
}

static bool make_room_for_exits(struct runtime_process *process, size_t count)
{
	return arena_make_room(&process->arenas[ARENA_EXITS], count * sizeof(struct cache_exit)) &&
	       arena_make_room(&process->arenas[ARENA_STUBS], count * STUB_SIZE);
}

static bool make_room(struct runtime_process *process)
{
	struct runtime_arena *arenas = process->arenas;
	return has_room_for_regions(process) &&
	       arena_make_room(&arenas[ARENA_CODE], FRAGMENT_MOST_CODE) &&
	       make_room_for_exits(process, FRAGMENT_MOST_EXITS) &&
	       arena_make_room(&arenas[ARENA_LITERALS], sizeof(uint64_t)) &&
	       arena_make_room(&arenas[ARENA_FRAGMENTS], 2 * sizeof(struct fragment)) &&
	       arena_make_room(&arenas[ARENA_POINTS],
			       FRAGMENT_MOST_POINTS * sizeof(struct point)) &&
	       arena_make_room(&arenas[ARENA_LINKS],
			       FRAGMENT_MOST_EXITS * sizeof(struct cache_link)) &&
	       (!arenas[ARENA_PAGES].used || make_room_for_page(process)) &&
	       (process->fragment_count < process->bucket_count / 2 ||
		resize_buckets(process, 4 * process->bucket_count));
}

bool cache_make_room(struct runtime_thread *thread)
{
	struct runtime_process *process = thread->process;
	bool is_mostly_dead = process->dead_size > TOLERATED_DEAD_SIZE &&
			      process->dead_size > process->arenas[ARENA_CODE].used / 2;
	if (!is_mostly_dead && make_room(process))
		return true;
	cache_empty(thread);
	return make_room(process);
}

void cache_prefetch(const struct runtime_process *process, uint64_t ip)
{
	__builtin_prefetch(bucket_of(process, ip));
}

struct fragment *cache_find(const struct runtime_process *process, uint64_t ip)
{
	struct fragment *fragment = fragment_at(process, *bucket_of(process, ip));
	while (fragment && fragment->ip != ip)
		fragment = fragment_at(process, fragment->next_in_bucket);
	return fragment;
}

struct fragment *cache_add(struct runtime_process *process, uint64_t ip, uint16_t size)
{
	enum { ALIGNMENT = 16 };
	struct runtime_arena *arenas = process->arenas;
	struct fragment *fragment = arena_take(&arenas[ARENA_FRAGMENTS], sizeof(*fragment));
	arenas[ARENA_CODE].used = align_up(arenas[ARENA_CODE].used, ALIGNMENT);
	fragment->ip = ip;
	fragment->code = arenas[ARENA_CODE].used;
	fragment->first_point = arenas[ARENA_POINTS].used / sizeof(struct point);
	fragment->size = size;
	fragment->is_live = size;
	if (size)
		put_in_bucket(process, fragment);
	/* Other threads' signal handlers search the fragments, with no lock. */
	atomic_store_explicit(&process->fragment_count, fragment_number(process, fragment),
			      memory_order_release);
	return fragment;
}

void cache_link(struct runtime_process *process, uint32_t site, struct fragment *target)
{
	struct runtime_arena *links = &process->arenas[ARENA_LINKS];
	struct cache_link *link = arena_take(links, sizeof(*link));
	*link = (struct cache_link){ .site = site, .next = target->first_link };
	target->first_link = links->used / sizeof(*link);
	set_displacement(cache_code(process, site), fragment_entry(process, target));
}

/* The other targets in the bucket are found again one by one. */
void cache_forget_target(struct runtime_process *process, uint64_t ip)
{
	*target_bucket(process, ip) = address_of(missing_target_gate);
}

void cache_drop(struct runtime_thread *thread, struct fragment *fragment)
{
	struct runtime_process *process = thread->process;
	uint32_t number = fragment_number(process, fragment);
	uint32_t *at = bucket_of(process, fragment->ip);
	while (*at != number)
		at = &fragment_at(process, *at)->next_in_bucket;
	*at = fragment->next_in_bucket;
	fragment->is_live = false;
	cache_forget_target(process, fragment->ip);

	for (struct cache_link *link = link_at(process, fragment->first_link); link;
	     link = link_at(process, link->next)) {
		if (!make_room_for_exits(process, FRAGMENT_MOST_EXITS)) {
			/* The caller stops the world and leaves, before the old code matters. */
			thread->reason = LEAVE_NO_MEMORY;
			break;
		}
		struct cache_exit exit = { .ip = fragment->ip,
					   .site = link->site,
					   .kind = EXIT_BRANCH,
					   .detail = fragment->checks_first };
		set_displacement(cache_code(process, link->site),
				 emit_stub(process, exit, exit_gate));
	}
	process->dead_size +=
		(number < process->fragment_count ? fragment[1].code
						  : process->arenas[ARENA_CODE].used) -
		fragment->code;
	count_drop(process);
}

bool cache_drop_range(struct runtime_thread *thread, uint64_t start, uint64_t end)
{
	bool found = false;
	for (uint32_t number = 1; number <= thread->process->fragment_count; number++) {
		struct fragment *fragment = fragment_at(thread->process, number);
		if (fragment->is_live && fragment->ip < end &&
		    fragment->ip + fragment->size > start) {
			cache_drop(thread, fragment);
			found = true;
		}
	}
	return found;
}

void cache_start_version(struct runtime_thread *thread)
{
	struct runtime_process *process = thread->process;
	struct process_message message;
	struct runtime_thread *other;

	message.type = TELL_VERSION;
	message.time = read_tsc();
	tell_recorder(thread, &message, message.time);
	process->changes += NEXT_VERSION;
	/* Until a thread has logged the new version, the recorder holds its clock back. */
	for (uint32_t i = 0; (other = next_thread(process, &i));)
		if (other->is_in_cache)
			call_thread_in(other);
}
