/* Finds the held records that are needed, and writes them or drops the others. */
#include "record/software/backlog.h"

static void add_need(struct backlog *backlog, period_list *needed, struct period period)
{
	backlog->file->out_of_memory |= !vec_push(needed, period);
}

void backlog_need(struct backlog *backlog, struct held_thread *thread, const period_list *periods,
		  uint64_t from)
{
	if (!periods->count || vec_last(periods)->until < from)
		return;
	vec_for_each(period, periods)
		if (period->until >= from)
			add_need(backlog, &thread->process->needed,
				 (struct period){ .from = max_u64(period->from, from),
						  .until = period->until,
						  .last_serial = period->last_serial });
	add_need(backlog, &thread->needed,
		 (struct period){ .from = max_u64(periods->items[0].from, from),
				  .until = vec_last(periods)->until });
}

static bool is_alive(const struct held_thread *thread)
{
	return thread->is_tracing || (!thread->has_begun && !thread->has_exited);
}

/* A thread may be announced a little after it has started to run, so what is newer than the last
 * drop stays too. */
static void need_the_present(struct backlog *backlog)
{
	vec_for_each(entry, &backlog->threads) {
		struct held_thread *thread = *entry;
		if (!is_alive(thread))
			continue;
		struct period present = { .from = thread->process->newest_before,
					  .until = FOR_EVER,
					  .last_serial = UINT64_MAX };
		add_need(backlog, &thread->needed, present);
		add_need(backlog, &thread->process->needed, present);
	}
	for (size_t i = 0; i < MOST_EXPECTED_FORKS; i++) {
		const struct expected_fork *fork = &backlog->forks[i];
		if (fork->parent)
			add_need(backlog, &fork->parent->needed,
				 (struct period){ .from = fork->tsc,
						  .until = fork->tsc,
						  .last_serial = fork->last_serial });
	}
}

static void join_needs(struct backlog *backlog)
{
	vec_for_each(process, &backlog->processes)
		periods_join(&(*process)->needed);
	vec_for_each(thread, &backlog->threads)
		periods_join(&(*thread)->needed);
}

static void forget_needs(struct backlog *backlog)
{
	vec_for_each(process, &backlog->processes)
		vec_free(&(*process)->needed);
	vec_for_each(thread, &backlog->threads)
		vec_free(&(*thread)->needed);
}

/* The leader's fork starts the process, and its name is the process's. */
static const period_list *identity_needs(const struct held_thread *thread)
{
	return thread == thread->process->leader ? &thread->process->needed : &thread->needed;
}

static bool is_needed(const struct held_record *record, const period_list *needed)
{
	const struct sideband *sideband = &record->sideband;
	if (sideband->type == RECORD_FORK || sideband->type == RECORD_EXIT ||
	    sideband->type == RECORD_ITRACE_START)
		return needed->count;
	/* Code at a new address is dated to the start of the program, but no trace that was
	 * complete before it came can have run it. */
	if (sideband->type == RECORD_MMAP2 && !sideband->mmap.is_marker &&
	    record->serial > periods_last_serial(needed, record->until))
		return false;
	return periods_meet(needed,
			    (struct period){ .from = sideband->tsc, .until = record->until });
}

static void write_list(struct backlog *backlog, held_list *list, const period_list *needed)
{
	vec_for_each(record, list) {
		if (!record->is_written && is_needed(record, needed)) {
			sideband_write(backlog->file, &record->sideband);
			record->is_written = true;
		}
	}
}

/* A fork and what it inherits have the same time, so their order in the file counts. */
void backlog_write_needed(struct backlog *backlog)
{
	join_needs(backlog);
	vec_for_each(entry, &backlog->threads) {
		struct held_thread *thread = *entry;
		thread->is_in_file |= identity_needs(thread)->count > 0;
		write_list(backlog, &thread->identity, identity_needs(thread));
		write_list(backlog, &thread->events, &thread->needed);
	}
	vec_for_each(process, &backlog->processes)
		write_list(backlog, &(*process)->records, &(*process)->needed);
	forget_needs(backlog);
}

/* Processes that share a page share its cost. */
static uint64_t measure_list(const held_list *list, const period_list *needed)
{
	uint64_t size = 0;
	vec_for_each(record, list) {
		if (!is_needed(record, needed))
			continue;
		size += sizeof(*record);
		if (record->sideband.type == RECORD_MMAP2 && record->sideband.mmap.copy)
			size += sizeof(struct page_copy) / record->sideband.mmap.copy->references;
	}
	return size;
}

static uint64_t measure(const struct backlog *backlog)
{
	uint64_t size = 0;
	vec_for_each(process, &backlog->processes)
		size += measure_list(&(*process)->records, &(*process)->needed);
	vec_for_each(entry, &backlog->threads) {
		const struct held_thread *thread = *entry;
		if (identity_needs(thread)->count)
			size += sizeof(*thread) +
				measure_list(&thread->identity, identity_needs(thread)) +
				measure_list(&thread->events, &thread->needed);
	}
	return size;
}

uint64_t backlog_measure_needed(struct backlog *backlog)
{
	need_the_present(backlog);
	join_needs(backlog);
	uint64_t size = measure(backlog);
	forget_needs(backlog);
	return size;
}

static void drop_from_list(held_list *list, const period_list *needed)
{
	size_t count = 0;
	vec_for_each(record, list) {
		if (is_needed(record, needed)) {
			list->items[count++] = *record;
		} else if (record->sideband.type == RECORD_MMAP2) {
			free((char *)record->sideband.mmap.map.path);
			page_copy_release(record->sideband.mmap.copy);
		}
	}
	list->count = count;
	/* A thread that was once busy should not keep its room for ever. */
	if (!count) {
		vec_free(list);
	} else if (count < list->room / 4) {
		struct held_record *items = realloc(list->items, count * sizeof(*items));
		if (items)
			*list = (held_list){ .items = items, .count = count, .room = count };
	}
}

static void leave(struct table *table, int32_t id, const void *pointer)
{
	if (table_pointer(table, (uint32_t)id, 0) == pointer)
		table_remove(table, (uint32_t)id, 0);
}

static void drop_threads(struct backlog *backlog)
{
	size_t count = 0;
	vec_for_each(entry, &backlog->threads) {
		struct held_thread *thread = *entry;
		drop_from_list(&thread->identity, identity_needs(thread));
		drop_from_list(&thread->events, &thread->needed);
		if (identity_needs(thread)->count) {
			backlog->threads.items[count++] = thread;
			continue;
		}
		leave(&backlog->thread_by_tid, thread->tid, thread);
		vec_free(&thread->active);
		vec_free(&thread->needed);
		free(thread);
	}
	backlog->threads.count = count;
}

static void drop_processes(struct backlog *backlog)
{
	size_t count = 0;
	vec_for_each(entry, &backlog->processes) {
		struct held_process *process = *entry;
		drop_from_list(&process->records, &process->needed);
		process->newest_before = process->newest;
		if (process->needed.count) {
			backlog->processes.items[count++] = process;
			continue;
		}
		leave(&backlog->process_by_pid, process->pid, process);
		vec_free(&process->files);
		vec_free(&process->pages);
		vec_free(&process->needed);
		free(process);
	}
	backlog->processes.count = count;
}

void backlog_drop_unneeded(struct backlog *backlog)
{
	need_the_present(backlog);
	join_needs(backlog);
	/* A need that could not be noted must not cost a thread that is still in use. */
	if (!backlog->file->out_of_memory) {
		drop_threads(backlog);
		drop_processes(backlog);
	}
	backlog->size = measure(backlog);
	backlog->drops++;
	forget_needs(backlog);
}

void backlog_free(struct backlog *backlog)
{
	forget_needs(backlog);
	drop_threads(backlog);
	drop_processes(backlog);
	vec_free(&backlog->threads);
	vec_free(&backlog->processes);
	table_free(&backlog->thread_by_tid);
	table_free(&backlog->process_by_pid);
}
