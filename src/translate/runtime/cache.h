/* The cache of translated code, which all threads of a process share.
 *
 * A fragment is the translation of some consecutive instructions. It is entered only at its start,
 * and may be left at each of its branches. A branch whose target has no fragment yet goes to a
 * stub, and the stub to the runtime; once there is one, the branch is linked to it. Indirect
 * branches find their fragment through a table.
 *
 * Code in the cache is never changed but for those links, nor reused until every thread is out.
 * So a fragment that has been dropped is still safe to finish. All changes need the lock. */
#ifndef TRANSLATE_RUNTIME_CACHE_H
#define TRANSLATE_RUNTIME_CACHE_H

#include "translate/runtime/memory.h"

/* Fragments and links are numbered from 1, so that 0 ends a list. */
struct fragment {
	uint64_t ip;
	uint32_t code; /* its offset in the cache */
	uint32_t first_point;
	uint32_t next_in_bucket, next_in_page;
	uint32_t first_link; /* of the branches that lead to it */
	int32_t successor;   /* from `ip`, if it is straight */
	uint16_t size;	     /* of the program's code; 0 if it only leads to another fragment */
	uint16_t point_count;
	uint8_t entry; /* what comes before is for indirect branches */
	bool is_live : 1;
	bool checks_first : 1; /* no direct branch leaves it before it has checked the log */
	bool is_straight : 1;  /* it has no branch but a direct jump or call at its end */
	bool ends_in_call : 1;
};

enum exit_kind {
	EXIT_BRANCH, /* `site` is its displacement; with `detail`, the target must check first */
	EXIT_INNER_BRANCH, /* the same, for a jump within the trigger to its start */
	EXIT_CHECK,	   /* the code goes on at `site` */
	EXIT_LAP,	   /* the same; see fragment.c */
	EXIT_POP_FLAGS,	   /* the same; it would set the trap flag or the alignment check */
	EXIT_SYSCALL,	   /* `detail` is its length */
	EXIT_CHANGED_CODE,
	EXIT_LEAVE, /* `detail` is an enum leave_reason */
};

/* Each has a stub. */
struct cache_exit {
	uint64_t ip;
	uint32_t site;
	uint8_t kind, detail;
};

_Static_assert(sizeof(struct cache_exit) == 1 << EXIT_SIZE_BITS &&
		       offsetof(struct cache_exit, site) == EXIT_SITE,
	       "layout.h agrees");

/* What cache_make_room() provides. */
enum { FRAGMENT_MOST_CODE = 16 << 10, FRAGMENT_MOST_EXITS = 96, FRAGMENT_MOST_POINTS = 512 };

static inline uint8_t *cache_code(const struct runtime_process *process, uint32_t offset)
{
	return process->base + CODE_OFFSET + offset;
}

static inline uint8_t *fragment_entry(const struct runtime_process *process,
				      const struct fragment *fragment)
{
	return cache_code(process, fragment->code + fragment->entry);
}

static inline struct fragment *fragment_at(const struct runtime_process *process, uint32_t number)
{
	return number ? (struct fragment *)process->arenas[ARENA_FRAGMENTS].start + number - 1
		      : NULL;
}

static inline uint32_t fragment_number(const struct runtime_process *process,
				       const struct fragment *fragment)
{
	return fragment - fragment_at(process, 1) + 1;
}

static inline struct cache_exit *exit_at(const struct runtime_process *process, uint32_t number)
{
	return (struct cache_exit *)(process->base + EXITS_OFFSET) + number;
}

/* The code that compares @ip with the first target that has the same low 16 bits. */
static inline _Atomic uint64_t *target_bucket(const struct runtime_process *process, uint64_t ip)
{
	return (_Atomic uint64_t *)(process->base + TARGETS_OFFSET) + ip % TARGET_BUCKETS;
}

#define NEXT_VERSION (1ULL << 32)

static inline uint32_t code_version(uint64_t changes)
{
	return changes / NEXT_VERSION;
}

MUST_USE bool cache_open(struct runtime_process *process);
/* Makes room for one more fragment. It may empty the cache to do so. */
MUST_USE bool cache_make_room(struct runtime_thread *thread);
/* Drops every fragment, and all that is known of the program's code. */
void cache_empty(struct runtime_thread *thread);
/* Frees it for good. No thread is in it. */
void cache_close(struct runtime_process *process);

/* Starts to load what cache_find() will need. */
void cache_prefetch(const struct runtime_process *process, uint64_t ip);
/* The latest, if there are two. */
struct fragment *cache_find(const struct runtime_process *process, uint64_t ip);
/* A new fragment, whose code is to come next. cache_find() finds it if it has a @size. */
struct fragment *cache_add(struct runtime_process *process, uint64_t ip, uint16_t size);
/* Points the branch whose displacement is at @site to @target. */
void cache_link(struct runtime_process *process, uint32_t site, struct fragment *target);
/* Has indirect branches to @ip come to the runtime again. */
void cache_forget_target(struct runtime_process *process, uint64_t ip);

/* Sees that no thread enters the fragment any more. */
void cache_drop(struct runtime_thread *thread, struct fragment *fragment);
/* The same for all that have code from @start to before @end. Returns whether there were any. */
bool cache_drop_range(struct runtime_thread *thread, uint64_t start, uint64_t end);

/* Returns when no other thread is in the cache. None enters again until the lock is released. */
void cache_clear_of_threads(struct runtime_thread *thread);
/* Starts a new version of the code. What the old one had and the new one lacks is dropped. */
void cache_start_version(struct runtime_thread *thread);

#endif
