/* What a row of a report stands for, by perf's sort keys: who ran, and which code. */
#ifndef PROFILE_GROUPS_GROUP_H
#define PROFILE_GROUPS_GROUP_H

#include <pthread.h>

#include "base/name_pool.h"
#include "base/vec.h"
#include "stacks/functions.h"

enum group_key {
	GROUP_BY_COMM = 1 << 0,
	GROUP_BY_PROCESS = 1 << 1,
	GROUP_BY_THREAD = 1 << 2,
	GROUP_BY_CPU = 1 << 3,
	GROUP_BY_DSO = 1 << 4,
	GROUP_BY_SYMBOL = 1 << 5,
	GROUP_BY_FILE = 1 << 6,
	GROUP_BY_LINE = 1 << 7,
};

enum {
	GROUP_KEY_COUNT = 8,
	GROUP_OWNER_KEYS = GROUP_BY_COMM | GROUP_BY_PROCESS | GROUP_BY_THREAD | GROUP_BY_CPU,
	GROUP_SOURCE_KEYS = GROUP_BY_FILE | GROUP_BY_LINE,
};

/* What its keys do not ask for is zero. Equal texts have one address, and there is no padding, so
 * equal groups have equal bytes. */
struct group {
	const char *comm;			/* at the time */
	const char *process_name, *thread_name; /* their last */
	const char *dso;
	const struct function *function;
	const char *file; /* NULL for code that has no line */
	uint32_t line;
	int32_t pid, tid, cpu;
};

/* The larger group of which @group is a part. As a function lies in one dso, so does a line; and
 * the code that has no line stays apart by function. */
struct group group_reduce(const struct group *group, unsigned keys);

/* All zero is an empty one. */
struct group_set {
	VEC(struct group) list;
	struct table numbers;
};

/* One more than its place in the list, to which a new one is added. 0 when out of memory. */
uint32_t group_set_number(struct group_set *set, const struct group *group);
void group_set_free(struct group_set *set);

/* Who ran, as far as the keys ask. */
struct owner {
	struct function mark; /* stands for it in a call tree. Its `index` counts from 1 */
	struct group group;
};

static inline const struct owner *owner_of_mark(const struct function *mark)
{
	return (const struct owner *)mark;
}

/* For a table whose other key is an address. Either may be NULL. */
static inline uint64_t owned_mapping_key(const struct mapping *mapping, const struct owner *owner)
{
	return (uint64_t)(mapping ? mapping->index + 1 : 0) << 32 | (owner ? owner->mark.index : 0);
}

/* Any thread may use a set of owners. */
struct owners;

/* NULL when out of memory. */
struct owners *owners_create(const struct system *system, unsigned keys);
/* Accepts NULL. */
void owners_destroy(struct owners *owners);

/* These are NULL when out of memory. @comm is the system's own text. A @time of 0 is unknown. */
const struct owner *owners_find(struct owners *owners, const struct thread *thread,
				const char *comm, int32_t cpu);
const struct owner *owners_find_at(struct owners *owners, const struct thread *thread,
				   uint64_t time, int32_t cpu);
/* The one with the same names and numbers as @other, of another set with the same keys. */
const struct owner *owners_find_like(struct owners *owners, const struct owner *other);

#endif
