/* Takes records in, and works out until when each is in force. */
#include "record/software/backlog.h"

/* The record counts as in force until something ends it. NULL when out of memory. */
static struct held_record *hold(struct backlog *backlog, held_list *list,
				const struct sideband *record)
{
	if (!vec_push(list, (struct held_record){ .sideband = *record,
						  .until = FOR_EVER,
						  .serial = ++backlog->serials })) {
		backlog->file->out_of_memory = true;
		return NULL;
	}
	backlog->size += sizeof(struct held_record);
	return vec_last(list);
}

static void end_record(struct held_record *record, uint64_t tsc)
{
	if (record->until == FOR_EVER)
		record->until = max_u64(tsc, record->sideband.tsc);
}

static void note_time(struct backlog *backlog, struct held_process *process, uint64_t tsc)
{
	process->newest = max_u64(process->newest, tsc);
	backlog->newest = max_u64(backlog->newest, tsc);
}

static bool enter(struct table *table, int32_t id, void *pointer)
{
	struct table_entry *entry = table_insert(table, (uint32_t)id, 0);
	if (entry)
		entry->pointer = pointer;
	return entry;
}

static struct held_process *find_process(const struct backlog *backlog, int32_t pid)
{
	return table_pointer(&backlog->process_by_pid, (uint32_t)pid, 0);
}

static struct held_thread *find_thread(const struct backlog *backlog, int32_t pid, int32_t tid)
{
	struct held_thread *thread = table_pointer(&backlog->thread_by_tid, (uint32_t)tid, 0);
	return thread && thread->process->pid == pid ? thread : NULL;
}

/* These give NULL when out of memory. */

static struct held_thread *add_thread(struct backlog *backlog, struct held_process *process,
				      int32_t tid)
{
	struct held_thread *thread = process ? calloc(1, sizeof(*thread)) : NULL;
	if (!thread || !vec_reserve(&backlog->threads, 1) ||
	    !enter(&backlog->thread_by_tid, tid, thread)) {
		free(thread);
		backlog->file->out_of_memory = true;
		return NULL;
	}
	*thread = (struct held_thread){
		.tid = tid, .serial = ++backlog->serials, .process = process, .index = -1
	};
	backlog->threads.items[backlog->threads.count++] = thread;
	backlog->size += sizeof(*thread);
	return thread;
}

static struct held_process *add_process(struct backlog *backlog, int32_t pid)
{
	struct held_process *process = calloc(1, sizeof(*process));
	if (!process || !vec_push(&backlog->processes, process)) {
		free(process);
		backlog->file->out_of_memory = true;
		return NULL;
	}
	process->pid = pid;
	process->leader = add_thread(backlog, process, pid);
	if (process->leader && enter(&backlog->process_by_pid, pid, process))
		return process;
	backlog->file->out_of_memory = true;
	return NULL;
}

static struct held_process *process_of(struct backlog *backlog, int32_t pid)
{
	struct held_process *process = find_process(backlog, pid);
	return process ? process : add_process(backlog, pid);
}

static struct held_thread *thread_of(struct backlog *backlog, int32_t pid, int32_t tid)
{
	struct held_process *process = process_of(backlog, pid);
	struct held_thread *thread = find_thread(backlog, pid, tid);
	return thread && thread->process == process ? thread : add_thread(backlog, process, tid);
}

static int by_serial(const void *serial, const void *record)
{
	return compare_u64(*(const uint64_t *)serial, ((const struct held_record *)record)->serial);
}

static void cover(struct backlog *backlog, struct held_process *process, mapping_list *layer,
		  uint64_t start, uint64_t end, uint64_t tsc)
{
	for (const struct guest_mapping *piece = mappings_find(layer, start, end); piece;
	     piece = mappings_find(layer, piece->end, end)) {
		struct held_record *record =
			bsearch(&piece->origin, process->records.items, process->records.count,
				sizeof(*record), by_serial);
		if (!record)
			continue;
		record->uncovered -= min_u64(end, piece->end) - max_u64(start, piece->start);
		if (!record->uncovered)
			end_record(record, tsc);
	}
	backlog->file->out_of_memory |= !mappings_remove(layer, start, end);
}

static void add_mapping(struct backlog *backlog, struct held_process *process,
			const struct sideband *record)
{
	struct page_copy *copy = record->mmap.copy;
	char *path = copy ? NULL : strdup(record->mmap.map.path);
	struct held_record *held = copy || path ? hold(backlog, &process->records, record) : NULL;
	if (!held) {
		free(path);
		backlog->file->out_of_memory = true;
		return;
	}
	held->sideband.mmap.map.path = path;
	held->uncovered = record->mmap.map.length;
	note_time(backlog, process, record->tsc);
	if (copy) {
		backlog->size += sizeof(*copy) / copy->references;
		copy->references++;
	}
	/* A jitdump names code long after its mapping has gone. */
	if (record->mmap.is_marker)
		return;

	uint64_t start = record->mmap.map.start, end = start + record->mmap.map.length;
	cover(backlog, process, &process->pages, start, end, record->tsc);
	if (!copy)
		cover(backlog, process, &process->files, start, end, record->tsc);
	backlog->file->out_of_memory |= !mappings_put(
		copy ? &process->pages : &process->files,
		(struct guest_mapping){ .start = start, .end = end, .origin = held->serial });
}

void backlog_unmap(struct backlog *backlog, int32_t pid, uint64_t start, uint64_t end, uint64_t tsc)
{
	struct held_process *process = find_process(backlog, pid);
	if (!process)
		return;
	cover(backlog, process, &process->pages, start, end, tsc);
	cover(backlog, process, &process->files, start, end, tsc);
}

/* The one that was in force at @tsc, or else the oldest that is known, or NULL. */
static struct held_record *find_name(const struct held_thread *thread, uint64_t tsc)
{
	struct held_record *found = NULL;
	for (size_t i = thread->identity.count; i-- && (!found || found->sideband.tsc > tsc);)
		if (thread->identity.items[i].sideband.type == RECORD_COMM)
			found = &thread->identity.items[i];
	return found;
}

static void add_name(struct backlog *backlog, struct held_thread *thread,
		     const struct sideband *record)
{
	struct held_process *process = thread->process;
	struct held_record *previous = find_name(thread, FOR_EVER);
	if (previous)
		end_record(previous, record->tsc);
	struct held_record *name = hold(backlog, &thread->identity, record);
	if (!name || !record->comm.exec)
		return;

	/* An exec outlasts the name that it gave, so the process's record is the one to write. */
	name->is_written = true;
	vec_for_each(held, &process->records)
		end_record(held, record->tsc);
	process->files.count = process->pages.count = 0;
	hold(backlog, &process->records, record);
}

void backlog_expect_fork(struct backlog *backlog, int32_t parent_pid, uint64_t tsc)
{
	backlog->forks[backlog->next_fork++ % MOST_EXPECTED_FORKS] =
		(struct expected_fork){ .parent = find_process(backlog, parent_pid),
					.tsc = tsc,
					.last_serial = backlog->serials };
}

static void inherit_mappings(struct backlog *backlog, const struct held_process *parent,
			     struct held_process *child, uint64_t tsc)
{
	vec_for_each(held, &parent->records) {
		struct sideband record = held->sideband;
		if (record.type != RECORD_MMAP2 || tsc < record.tsc || held->until <= tsc)
			continue;
		record.pid = record.tid = child->pid;
		record.tsc = tsc;
		add_mapping(backlog, child, &record);
	}
	for (size_t i = 0; i < MOST_EXPECTED_FORKS; i++) {
		if (backlog->forks[i].parent == parent && backlog->forks[i].tsc == tsc) {
			backlog->forks[i].parent = NULL;
			break;
		}
	}
}

static void add_fork(struct backlog *backlog, const struct sideband *record)
{
	const struct held_process *parent = find_process(backlog, record->parent.pid);
	const struct held_thread *creator =
		find_thread(backlog, record->parent.pid, record->parent.tid);
	bool is_process = record->pid == record->tid;
	struct held_process *process =
		is_process ? add_process(backlog, record->pid) : process_of(backlog, record->pid);
	if (!process)
		return;
	struct held_thread *thread =
		is_process ? process->leader : add_thread(backlog, process, record->tid);
	if (!thread)
		return;
	hold(backlog, &thread->identity, record);

	const struct held_record *name = creator ? find_name(creator, record->tsc) : NULL;
	if (name) {
		struct sideband comm = { .type = RECORD_COMM,
					 .pid = record->pid,
					 .tid = record->tid,
					 .tsc = record->tsc,
					 .comm = name->sideband.comm };
		comm.comm.exec = false;
		add_name(backlog, thread, &comm);
	}
	if (is_process && parent)
		inherit_mappings(backlog, parent, process, record->tsc);
}

static void add_exit(struct backlog *backlog, struct held_thread *thread,
		     const struct sideband *record)
{
	thread->has_exited = true;
	if (thread->is_in_file)
		sideband_write(backlog->file, record);
	else
		hold(backlog, &thread->identity, record);
}

void backlog_note_activity(struct backlog *backlog, struct held_thread *thread,
			   struct period period)
{
	note_time(backlog, thread->process, period.until);
	period.last_serial = thread->batch_serial;
	backlog->file->out_of_memory |= !periods_extend(&thread->active, period);
}

static void add_event(struct backlog *backlog, struct held_thread *thread,
		      const struct sideband *record)
{
	struct held_record *held = hold(backlog, &thread->events, record);
	if (held)
		end_record(held, record->tsc);
	if (thread->is_tracing)
		backlog_note_activity(backlog, thread,
				      (struct period){ .from = record->tsc, .until = record->tsc });
}

void backlog_add(struct backlog *backlog, const struct sideband *record)
{
	if (record->type == RECORD_FORK) {
		add_fork(backlog, record);
		return;
	}
	if (record->type == RECORD_MMAP2) {
		struct held_process *process = process_of(backlog, record->pid);
		if (process)
			add_mapping(backlog, process, record);
		return;
	}
	/* Any other record may be a late one, about a thread that has been dropped. */
	struct held_thread *thread = record->type == RECORD_COMM
					     ? thread_of(backlog, record->pid, record->tid)
					     : find_thread(backlog, record->pid, record->tid);
	if (!thread)
		return;
	if (record->type == RECORD_COMM)
		add_name(backlog, thread, record);
	else if (record->type == RECORD_EXIT)
		add_exit(backlog, thread, record);
	else
		add_event(backlog, thread, record);
}

struct held_thread *backlog_begin_trace(struct backlog *backlog, const struct sideband *record)
{
	struct held_thread *thread = thread_of(backlog, record->pid, record->tid);
	/* A thread that calls exec takes over its leader's id. */
	if (thread && thread->has_begun)
		thread = add_thread(backlog, thread->process, record->tid);
	if (!thread)
		return NULL;
	hold(backlog, &thread->identity, record);
	thread->has_begun = thread->is_tracing = true;
	thread->next_from = record->tsc;
	return thread;
}
