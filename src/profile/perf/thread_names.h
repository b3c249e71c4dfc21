/* The names that threads take, each as a thing of its own, and the program that a thread is part
 * of. Two execs of one file are two programs. It follows the records, as perf does. */
#ifndef PROFILE_PERF_THREAD_NAMES_H
#define PROFILE_PERF_THREAD_NAMES_H

#include "base/arena.h"
#include "perfdata/record.h"
#include "recording/recording.h"

struct thread_name {
	const char *text;
	uint64_t since;
	bool by_exec;
	uint64_t row; /* the caller's own; starts as 0 */
};

/* What is known of a thread after the records so far. */
struct thread_names {
	const struct thread *leader; /* of its process; NULL if that is unknown */
	struct thread_name *current;
	struct thread_name *program; /* among its own names; see name_book_program() */
	bool named;		     /* by a record; else its name is ":TID" */

	/* The rest is the book's own. */
	struct thread_name first;
	bool settled; /* only an exec changes `program` now */
};

struct name_book {
	const struct system *system;
	struct thread_names *threads; /* by index */
	struct arena arena;
	bool tells_execs;
	uint64_t sequence; /* of the last record */
};

/* Needs name_book_free() after a failure too. */
int name_book_init(struct name_book *book, const struct recording *recording,
		   struct hind_error *err);
void name_book_free(struct name_book *book);

/* Give it every record but the samples, in PERF_TIME_ORDER. */
int name_book_read(struct name_book *book, const struct perf_record *record,
		   struct hind_error *err);

const struct thread_names *name_book_find(struct name_book *book, const struct thread *thread);
/* The name under which the leader of @thread began what it runs now. NULL without a leader. */
struct thread_name *name_book_program(struct name_book *book, const struct thread *thread);

#endif
