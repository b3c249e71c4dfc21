#include "system/model.h"

#include <stdio.h>

/* Far above the kernel's own limit. A higher number is damage, and is ignored. */
enum { CPU_LIMIT = 1 << 16 };

static void record_change(struct system *system, struct timeline *timeline, const void *value)
{
	if (!timeline_add(timeline, system->now, value))
		system->failed = true;
}

static void record_comm(struct system *system, struct system_task *task, const char *comm)
{
	const char *copy = arena_string(&system->arena, comm);
	if (copy)
		record_change(system, &task->comms, copy);
	else
		system->failed = true;
}

static void start_memory(struct system *system, struct memory *memory)
{
	record_change(system, &memory->exact, NULL);
	record_change(system, &memory->code, NULL);
}

static void start_task(struct system *system, struct system_task *task, struct thread thread)
{
	char comm[16];
	snprintf(comm, sizeof(comm), ":%d", thread.tid);

	task->thread = thread;
	task->memory = &task->own_memory;
	start_memory(system, task->memory);
	record_comm(system, task, comm);
}

static void free_memory(struct memory *memory)
{
	timeline_free(&memory->exact);
	timeline_free(&memory->code);
}

void system_destroy(struct system *system)
{
	if (!system)
		return;
	vec_for_each(entry, &system->tasks) {
		timeline_free(&(*entry)->comms);
		timeline_free(&(*entry)->lives);
		free_memory(&(*entry)->own_memory);
	}
	vec_for_each(processor, &system->processors) {
		timeline_free(&processor->tasks);
		vec_free(&processor->confirmations);
	}
	free_memory(&system->kernel);
	vec_free(&system->tasks);
	vec_free(&system->processors);
	vec_free(&system->common_mappings);
	table_free(&system->first_by_tid);
	layout_store_free(&system->layouts);
	layout_store_free(&system->patches);
	arena_free(&system->arena);
	free(system);
}

struct system *model_create(void)
{
	struct system *system = calloc(1, sizeof(*system));
	if (!system || !vec_push(&system->tasks, &system->unknown)) {
		free(system);
		return NULL;
	}
	system->kernel_start = (uint64_t)1 << 63;
	start_task(system, &system->unknown, (struct thread){ .pid = -1, .tid = -1 });
	start_memory(system, &system->kernel);
	return system;
}

int model_check(const struct system *system, struct hind_error *err)
{
	return system->failed || system->layouts.failed || system->patches.failed ? fail_memory(err)
										  : 0;
}

struct system_task *model_current(struct system *system, int32_t tid)
{
	struct system_task *first = table_pointer(&system->first_by_tid, tid, 0);
	return first ? first->latest_life : NULL;
}

/* A task with memory of its own. */
static struct system_task *new_task(struct system *system, int32_t pid, int32_t tid)
{
	if (tid == -1)
		return &system->unknown;
	struct system_task *task = arena_alloc(&system->arena, sizeof(*task));
	struct table_entry *entry = NULL;
	if (task && vec_push(&system->tasks, task))
		entry = table_insert(&system->first_by_tid, tid, 0);
	if (!entry) {
		system->failed = true;
		return &system->unknown;
	}
	if (!entry->pointer)
		entry->pointer = task;

	struct system_task *first = entry->pointer;
	first->latest_life = task;
	record_change(system, &first->lives, task);
	start_task(system, task,
		   (struct thread){ .pid = pid, .tid = tid, .index = system->tasks.count - 1 });
	return task;
}

static void join_process(struct system *system, struct system_task *task, int32_t pid)
{
	if (task == &system->unknown)
		return;
	task->thread.pid = pid;
	if (pid == -1 || pid == task->thread.tid)
		return;

	struct system_task *leader = model_current(system, pid);
	if (!leader)
		leader = new_task(system, pid, pid);
	else if (leader->thread.pid == -1)
		leader->thread.pid = pid;
	task->memory = leader->memory;
}

struct system_task *model_task(struct system *system, int32_t pid, int32_t tid)
{
	if (tid == -1)
		return &system->unknown;
	struct system_task *task = model_current(system, tid);
	if (!task)
		task = new_task(system, -1, tid);
	if (task->thread.pid == -1)
		join_process(system, task, pid);
	return task;
}

struct system_task *model_fork(struct system *system, const struct system_task *parent, int32_t pid,
			       int32_t tid)
{
	struct system_task *task = new_task(system, -1, tid);
	join_process(system, task, pid);
	if (!system->failed && parent != &system->unknown) {
		task->thread.parent = &parent->thread;
		task->thread.fork_time = system->now.time;
	}
	if (parent->named && !system->failed) {
		record_change(system, &task->comms, timeline_latest(&parent->comms));
		task->named = true;
	}
	return task;
}

void model_forget(struct system *system, int32_t pid, int32_t tid)
{
	struct moment now = system->now;

	system->now = (struct moment){ .time = now.time + 1, .sequence = now.sequence + 1 };
	join_process(system, new_task(system, -1, tid), pid);
	system->now = now;
}

void model_name(struct system *system, struct system_task *task, const char *comm)
{
	record_comm(system, task, comm);
	task->named = true;
}

/* Makes @layout the current one. Unless @new_epoch, traces see it in the past too. */
static void set_layout(struct system *system, struct memory *memory, const struct layout *layout,
		       bool new_epoch)
{
	if (layout != timeline_latest(&memory->exact))
		record_change(system, &memory->exact, layout);
	if (new_epoch || !memory->code.changes.count)
		record_change(system, &memory->code, layout);
	else
		vec_last(&memory->code.changes)->value = layout;
}

void model_inherit(struct system *system, struct memory *memory, const struct memory *parent)
{
	memory->era = parent->era;
	set_layout(system, memory, timeline_latest(&parent->exact), false);
}

/* The old mappings stay, as in perf: samples taken inside execve still refer to them. They belong
 * to the old era, so the new program can replace them without ending an epoch. */
void model_exec(struct system *system, struct memory *memory)
{
	const struct layout *layout = timeline_latest(&memory->exact);
	memory->era++;
	memory->has_jit_code = false;
	set_layout(system, memory, layout, layout != NULL);
}

static void place(struct system *system, struct memory *memory, const struct mapping *mapping,
		  bool may_replace_code)
{
	if (mapping->start >= mapping->end)
		return;
	bool replaced_code;
	const struct layout *layout = layout_map(&system->layouts, timeline_latest(&memory->exact),
						 mapping, memory->era, &replaced_code);
	set_layout(system, memory, layout, replaced_code && may_replace_code);
}

void model_map(struct system *system, struct memory *memory, const struct mapping *mapping)
{
	place(system, memory, mapping, true);
}

void model_fill(struct system *system, struct memory *memory, const struct mapping *mapping)
{
	const struct mapping *old = layout_find(timeline_latest(&memory->exact), mapping->start);
	bool was_blank = old && old->end >= mapping->end && !old->patches &&
			 image_describe(old->image)->kind == IMAGE_ANONYMOUS;
	place(system, memory, mapping, !was_blank);
}

void model_unmap(struct system *system, struct memory *memory, const struct mapping *mapping)
{
	set_layout(system, memory,
		   layout_unmap(&system->layouts, timeline_latest(&memory->exact), mapping),
		   mapping->executable);
}

static struct processor *processor_of(struct system *system, int32_t cpu)
{
	if (cpu < 0 || cpu >= CPU_LIMIT)
		return NULL;
	if (!vec_extend_to(&system->processors, (size_t)cpu + 1)) {
		system->failed = true;
		return NULL;
	}
	return &system->processors.items[cpu];
}

void model_schedule(struct system *system, int32_t cpu, const struct system_task *task)
{
	struct processor *processor = processor_of(system, cpu);
	if (!processor)
		return;
	struct moment since = processor->vacant ? processor->vacant_since : system->now;
	processor->vacant = false;
	if (task != timeline_latest(&processor->tasks) &&
	    !(vec_push(&processor->confirmations, END_OF_TIME) &&
	      timeline_add(&processor->tasks, since, task)))
		system->failed = true;
}

void model_run(struct system *system, int32_t cpu, const struct system_task *task)
{
	model_schedule(system, cpu, task);
	struct processor *processor = processor_of(system, cpu);
	if (processor && !system->failed && *vec_last(&processor->confirmations) == END_OF_TIME)
		*vec_last(&processor->confirmations) = system->now.time;
}

void model_vacate(struct system *system, int32_t cpu)
{
	struct processor *processor = processor_of(system, cpu);
	if (processor) {
		processor->vacant = true;
		processor->vacant_since = system->now;
	}
}
