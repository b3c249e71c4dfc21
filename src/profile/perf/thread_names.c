#include "profile/perf/thread_names.h"

#include <stdio.h>

static struct thread_names *names_of(struct name_book *book, const struct thread *thread)
{
	return &book->threads[thread->index];
}

static int start_thread(struct name_book *book, const struct thread *thread, bool is_raw,
			struct hind_error *err)
{
	struct thread_names *names = names_of(book, thread);
	uint64_t until;
	char number[16];

	snprintf(number, sizeof(number), ":%d", thread->tid);
	names->named = !thread->tid;
	names->first.text = is_raw	   ? system_comm(book->system, thread, END_OF_TIME, &until)
			    : names->named ? "swapper"
					   : arena_string(&book->arena, number);
	names->current = names->program = &names->first;
	return names->first.text ? 0 : fail_memory(err);
}

int name_book_init(struct name_book *book, const struct recording *recording,
		   struct hind_error *err)
{
	size_t count = system_thread_count(recording->system);

	*book = (struct name_book){ .system = recording->system,
				    .threads = calloc(count, sizeof(*book->threads)) };
	if (!book->threads)
		return fail_memory(err);
	for (size_t i = 0; i < count; i++)
		TRY(start_thread(book, system_thread_at(book->system, i), !recording->file, err));
	if (recording->file)
		vec_for_each(event, &perf_file_header(recording->file)->events)
			book->tells_execs |= (*event)->attr.comm_exec;
	return 0;
}

void name_book_free(struct name_book *book)
{
	free(book->threads);
	arena_free(&book->arena);
}

static const struct thread *thread_now(const struct name_book *book, int32_t tid)
{
	return system_context(book->system, tid, book->sequence).thread;
}

static int rename_thread(struct name_book *book, int32_t tid, struct thread_name name,
			 struct hind_error *err)
{
	struct thread_names *names = names_of(book, thread_now(book, tid));
	struct thread_name *kept =
		names->named ? arena_alloc(&book->arena, sizeof(*kept)) : &names->first;
	if (!kept || !name.text)
		return fail_memory(err);

	name.row = kept->row;
	*kept = name;
	names->named = true;
	names->current = kept;
	/* A name with no time is the parent's, from a fork that perf made up for a process that was
	 * running already. The next one is the program's. */
	if (name.by_exec || !names->settled) {
		names->program = kept;
		names->settled = name.by_exec || name.since || kept != &names->first;
	}
	return 0;
}

int name_book_read(struct name_book *book, const struct perf_record *record, struct hind_error *err)
{
	struct thread_name name = { .since = record->id.time };

	book->sequence = record->sequence;
	if (record->type == RECORD_COMM) {
		struct perf_comm comm = perf_record_comm(record);
		name.text = arena_string(&book->arena, comm.name);
		name.by_exec = comm.exec;
		book->tells_execs |= comm.exec;
		return rename_thread(book, comm.tid, name, err);
	}
	if (record->type != RECORD_FORK)
		return 0;

	struct perf_task fork = perf_record_task(record);
	const struct thread_names *parent = names_of(book, thread_now(book, fork.parent_tid));
	name.text = parent->current->text;
	return parent->named ? rename_thread(book, fork.tid, name, err) : 0;
}

const struct thread_names *name_book_find(struct name_book *book, const struct thread *thread)
{
	struct thread_names *names = names_of(book, thread);

	if (!names->leader && thread->pid == thread->tid)
		names->leader = thread;
	else if (!names->leader && thread->pid != -1)
		names->leader = thread_now(book, thread->pid);
	return names;
}

struct thread_name *name_book_program(struct name_book *book, const struct thread *thread)
{
	const struct thread *leader = name_book_find(book, thread)->leader;
	if (!leader)
		return NULL;
	return book->tells_execs ? names_of(book, leader)->program
				 : names_of(book, leader)->current;
}
