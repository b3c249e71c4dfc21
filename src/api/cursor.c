#include "api/reader.h"
#include "api/sized.h"

struct hind_cursor {
	const struct reader_kind *kind;
	struct request request;
	void *reader;	       /* NULL until the first read */
	pid_t reading_process; /* that made the reader, and has its workers */
	bool ended;
	struct text whole_items;   /* for a caller that was built with smaller ones */
	struct hind_error failure; /* its status is 0 if there was none */
};

static const struct reader_kind *const kinds[] = {
	[HIND_BRANCHES] = &branch_reader, [HIND_INSTRUCTIONS] = &instruction_reader,
	[HIND_CALLS] = &call_reader,	  [HIND_SAMPLES] = &sample_reader,
	[HIND_GAPS] = &gap_reader,	  [HIND_PAUSES] = &pause_reader,
	[HIND_THREADS] = &thread_reader,  [HIND_FUNCTIONS] = &function_reader,
	[HIND_PATHS] = &path_reader,	  [HIND_TIMELINE] = &timeline_reader,
	[HIND_WAITS] = &wait_reader,
};

int hind_cursor_open(struct hind_recording *recording, enum hind_kind kind,
		     const struct hind_cursor_options *options, struct hind_error *err,
		     struct hind_cursor **out)
{
	if (!recording || !out)
		return fail(err, HIND_ERR_ARGUMENT,
			    "hind_cursor_open() needs a recording, and a place for the cursor");
	if ((size_t)kind >= COUNT_OF(kinds) || !kinds[kind])
		return fail(err, HIND_ERR_ARGUMENT, "%d is no enum hind_kind of libhindtrace %s",
			    (int)kind, hind_version());
	const struct recording *opened = recording->recording;
	if (kinds[kind]->needs_flow && !opened->has_flow)
		return fail(
			err, HIND_ERR_UNSUPPORTED,
			"%s has no Intel PT trace; read its samples, or record with -e intel_pt//",
			opened->name);
	if (kinds[kind]->needs_flow && opened->trace.omits_outcomes)
		return fail(
			err, HIND_ERR_UNSUPPORTED,
			"%s lacks the outcomes of branches; read its samples, or record without notnt",
			opened->name);

	struct hind_cursor *cursor = calloc(1, sizeof(*cursor));
	if (!cursor)
		return fail_memory(err);
	cursor->kind = kinds[kind];
	int status = request_init(&cursor->request, recording, kind, options, err);
	if (status < 0)
		hind_cursor_close(cursor);
	else
		*out = cursor;
	return status;
}

static void stop_reader(struct hind_cursor *cursor)
{
	if (!cursor->reader)
		return;
	/* A forked child has none of the workers, which may have been amid any change. */
	if (cursor->reading_process == getpid()) {
		cursor->kind->close(cursor->reader);
		free(cursor->reader);
	}
	cursor->reader = NULL;
}

void hind_cursor_close(struct hind_cursor *cursor)
{
	if (!cursor)
		return;
	stop_reader(cursor);
	filter_free(&cursor->request.filter);
	text_free(&cursor->whole_items);
	free(cursor);
}

/* Gives how many are left. */
static size_t drop_filtered(const struct hind_cursor *cursor, char *items, size_t count)
{
	const struct reader_kind *kind = cursor->kind;
	const struct request *request = &cursor->request;
	size_t kept = 0;

	if (!kind->passes || (request->end == END_OF_TIME && !request->filter.cpus.ranges.count &&
			      !request->filter.tids.ranges.count))
		return count;
	for (size_t i = 0; i < count; i++)
		if (kind->passes(request, items + i * kind->item_size))
			memmove(items + kept++ * kind->item_size, items + i * kind->item_size,
				kind->item_size);
	return kept;
}

static ptrdiff_t read_some(struct hind_cursor *cursor, void *items, size_t count,
			   struct hind_error *err)
{
	if (!cursor->reader) {
		cursor->reader = calloc(1, cursor->kind->reader_size);
		if (!cursor->reader)
			return fail_memory(err);
		cursor->reading_process = getpid();
		TRY(cursor->kind->open(cursor->reader, &cursor->request, err));
	}

	ptrdiff_t given = cursor->kind->read(cursor->reader, items, count, err);
	/* Code that could not be loaded for want of memory has passed for a gap. */
	return given ? given : image_set_check(cursor->request.recording->images, err);
}

static ptrdiff_t read_items(struct hind_cursor *cursor, void *items, size_t count, size_t size,
			    struct hind_error *err)
{
	const struct reader_kind *kind = cursor->kind;
	size_t filled = 0;

	/* The last few places are slow to fill, and a second read would void the pointers. */
	size_t enough = kind->has_pointers ? 1 : count - count / 16;
	while (!cursor->ended && filled < enough) {
		char *room = (char *)items + filled * kind->item_size;
		ptrdiff_t given = read_some(cursor, room, count - filled, &cursor->failure);
		cursor->failure.status = given < 0 ? (int)given : 0;
		cursor->ended = given <= 0;
		filled += given > 0 ? drop_filtered(cursor, room, given) : 0;
	}
	if (cursor->ended)
		stop_reader(cursor);
	sized_results_spread(items, filled, kind->item_size, size);

	/* What came before a failure is given first. */
	if (filled || !cursor->failure.status)
		return (ptrdiff_t)filled;
	if (err)
		*err = cursor->failure;
	return cursor->failure.status;
}

static ptrdiff_t read_first_members(struct hind_cursor *cursor, char *items, size_t count,
				    size_t size, struct hind_error *err)
{
	enum { MOST_ITEMS = 1024 };
	const struct reader_kind *kind = cursor->kind;
	char *whole = text_reserve(&cursor->whole_items, MOST_ITEMS * kind->item_size);
	if (!whole)
		return fail_memory(err);

	ptrdiff_t given =
		read_items(cursor, whole, min_u64(count, MOST_ITEMS), kind->item_size, err);
	for (ptrdiff_t i = 0; i < given; i++)
		memcpy(memset(items + i * size, 0, size), whole + i * kind->item_size,
		       kind->first_item_size);
	return given;
}

ptrdiff_t hind_cursor_read(struct hind_cursor *cursor, void *items, size_t count, size_t size,
			   struct hind_error *err)
{
	const struct reader_kind *kind = cursor->kind;
	TRY(sized_room_check(items, count, size, kind->type,
			     kind->first_item_size ? kind->first_item_size : kind->item_size, err));

	return size < kind->item_size ? read_first_members(cursor, items, count, size, err)
				      : read_items(cursor, items, count, size, err);
}

int hind_cursor_seek(struct hind_cursor *cursor, uint64_t time, struct hind_error *err)
{
	if (time && cursor->kind == &thread_reader)
		return fail(err, HIND_ERR_ARGUMENT, "a cursor of threads can only seek to 0");
	TRY(request_start_at(&cursor->request, time, err));
	stop_reader(cursor);
	cursor->ended = time > cursor->request.end;
	cursor->failure.status = 0;
	return 0;
}
