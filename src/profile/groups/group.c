#include "profile/groups/group.h"

_Static_assert(sizeof(struct group) == 6 * sizeof(void *) + 4 * sizeof(int32_t), "no padding");

struct group group_reduce(const struct group *group, unsigned keys)
{
	bool has_function = (keys & GROUP_BY_SYMBOL) || ((keys & GROUP_BY_LINE) && !group->file);

	return (struct group){
		.comm = keys & GROUP_BY_COMM ? group->comm : NULL,
		.process_name = keys & GROUP_BY_PROCESS ? group->process_name : NULL,
		.thread_name = keys & GROUP_BY_THREAD ? group->thread_name : NULL,
		.dso = keys & (GROUP_BY_DSO | GROUP_BY_SYMBOL | GROUP_BY_LINE) ? group->dso : NULL,
		.function = has_function ? group->function : NULL,
		.file = keys & GROUP_SOURCE_KEYS ? group->file : NULL,
		.line = keys & GROUP_BY_LINE ? group->line : 0,
		.pid = keys & (GROUP_BY_PROCESS | GROUP_BY_THREAD) ? group->pid : 0,
		.tid = keys & GROUP_BY_THREAD ? group->tid : 0,
		.cpu = keys & GROUP_BY_CPU ? group->cpu : 0,
	};
}

uint32_t group_set_number(struct group_set *set, const struct group *group)
{
	uint64_t hash = hash_bytes(group, sizeof(*group));

	for (uint64_t attempt = 0; vec_reserve(&set->list, 1); attempt++) {
		uint64_t number = table_intern(&set->numbers, hash, attempt);
		if (number > set->list.count)
			set->list.items[set->list.count++] = *group;
		if (!number || !memcmp(&set->list.items[number - 1], group, sizeof(*group)))
			return number;
	}
	return 0;
}

void group_set_free(struct group_set *set)
{
	vec_free(&set->list);
	table_free(&set->numbers);
}

struct owners {
	const struct system *system;
	unsigned keys;
	pthread_mutex_t lock; /* for the rest */
	struct table known;   /* by comm, and by thread and CPU */
	struct group_set groups;
	VEC(struct owner *) list; /* as those */
	struct name_pool names;
	struct arena arena;
};

struct owners *owners_create(const struct system *system, unsigned keys)
{
	struct owners *owners = calloc(1, sizeof(*owners));
	if (owners) {
		owners->system = system;
		owners->keys = keys & GROUP_OWNER_KEYS;
		pthread_mutex_init(&owners->lock, NULL);
	}
	return owners;
}

void owners_destroy(struct owners *owners)
{
	if (!owners)
		return;
	pthread_mutex_destroy(&owners->lock);
	table_free(&owners->known);
	group_set_free(&owners->groups);
	vec_free(&owners->list);
	name_pool_free(&owners->names);
	arena_free(&owners->arena);
	free(owners);
}

static const char *last_name(struct owners *owners, const struct thread *thread)
{
	uint64_t until;
	return name_pool_intern(&owners->names,
				system_comm(owners->system, thread, END_OF_TIME, &until));
}

static const struct thread *main_thread(const struct system *system, const struct thread *thread)
{
	if (thread->tid == thread->pid)
		return thread;
	return system_thread(system, thread->pid, thread->parent ? thread->fork_time : 0);
}

/* The texts of @group are in the pool. */
static struct owner *owner_of_group(struct owners *owners, const struct group *group)
{
	uint32_t number = group_set_number(&owners->groups, group);
	if (!number || !vec_extend_to(&owners->list, number))
		return NULL;
	struct owner **owner = &owners->list.items[number - 1];
	if (!*owner && (*owner = arena_alloc(&owners->arena, sizeof(**owner))))
		**owner = (struct owner){ .mark = { .name = "", .dso = "", .index = number },
					  .group = *group };
	return *owner;
}

static struct owner *learn_owner(struct owners *owners, const struct thread *thread,
				 const char *comm, int32_t cpu)
{
	struct group group = {
		.comm = name_pool_intern(&owners->names, comm),
		.process_name = last_name(owners, main_thread(owners->system, thread)),
		.thread_name = last_name(owners, thread),
		.pid = thread->pid,
		.tid = thread->tid,
		.cpu = cpu,
	};
	if (!group.comm || !group.process_name || !group.thread_name)
		return NULL;

	group = group_reduce(&group, owners->keys);
	return owner_of_group(owners, &group);
}

const struct owner *owners_find(struct owners *owners, const struct thread *thread,
				const char *comm, int32_t cpu)
{
	uint64_t place =
		(uint64_t)thread->index << 32 | (owners->keys & GROUP_BY_CPU ? (uint32_t)cpu : 0);

	pthread_mutex_lock(&owners->lock);
	struct owner *owner = table_pointer(&owners->known, (uintptr_t)comm, place);
	if (!owner && (owner = learn_owner(owners, thread, comm, cpu))) {
		struct table_entry *entry = table_insert(&owners->known, (uintptr_t)comm, place);
		if (entry)
			entry->pointer = owner;
	}
	pthread_mutex_unlock(&owners->lock);
	return owner;
}

const struct owner *owners_find_at(struct owners *owners, const struct thread *thread,
				   uint64_t time, int32_t cpu)
{
	uint64_t until;
	return owners_find(owners, thread,
			   system_comm(owners->system, thread, time ? time : END_OF_TIME, &until),
			   cpu);
}

const struct owner *owners_find_like(struct owners *owners, const struct owner *other)
{
	struct group group = other->group;
	const char **texts[] = { &group.comm, &group.process_name, &group.thread_name };
	bool fits = true;

	pthread_mutex_lock(&owners->lock);
	for (size_t i = 0; fits && i < COUNT_OF(texts); i++)
		fits = !*texts[i] || (*texts[i] = name_pool_intern(&owners->names, *texts[i]));
	const struct owner *owner = fits ? owner_of_group(owners, &group) : NULL;
	pthread_mutex_unlock(&owners->lock);
	return owner;
}
