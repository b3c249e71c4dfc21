#include "api/reader.h"
#include "api/sized.h"

struct hind_cursor {
	const struct reader_kind *kind;
	struct request request;
	struct range wanted;   /* of times; what the request's filter holds */
	void *reader;	       /* NULL until the first read */
	pid_t reading_process; /* that made the reader, and has its workers */
	bool ended;
	struct hind_error failure; /* its status is 0 if there was none */
};

static const struct reader_kind *const kinds[] = {
	[HIND_BRANCHES] = &branch_reader, [HIND_INSTRUCTIONS] = &instruction_reader,
	[HIND_CALLS] = &call_reader,	  [HIND_SAMPLES] = &sample_reader,
	[HIND_GAPS] = &gap_reader,	  [HIND_PAUSES] = &pause_reader,
};

static int read_options(enum hind_kind kind, const struct hind_cursor_options *given,
			struct hind_error *err, struct request *request)
{
	struct hind_cursor_options options = { 0 };
	TRY(sized_options_read(given, "hind_cursor_options", err, &options, sizeof(options)));
	if (options.itrace && kind != HIND_SAMPLES)
		return fail(err, HIND_ERR_ARGUMENT, "the option itrace is only for samples");
	if (options.function && kind != HIND_CALLS)
		return fail(err, HIND_ERR_ARGUMENT, "the option function is only for calls");

	if (options.function &&
	    !(request->function = handle_name(request->handle, options.function)))
		return fail_memory(err);
	if (options.itrace || request->recording->has_spe)
		TRY(itrace_parse(options.itrace ? options.itrace : "i1i", err, &request->itrace));
	if (request->itrace.timeless)
		return fail(err, HIND_ERR_ARGUMENT,
			    "itrace %s: a cursor cannot ignore times; leave out Z", options.itrace);
	return 0;
}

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
	struct request request = { .handle = recording, .recording = recording->recording };
	if (kinds[kind]->needs_flow && !request.recording->has_flow)
		return fail(
			err, HIND_ERR_UNSUPPORTED,
			"%s has no Intel PT trace; read its samples, or record with -e intel_pt//",
			request.recording->name);
	if (kinds[kind]->needs_flow && request.recording->trace.omits_outcomes)
		return fail(
			err, HIND_ERR_UNSUPPORTED,
			"%s lacks the outcomes of branches; read its samples, or record without notnt",
			request.recording->name);
	TRY(read_options(kind, options, err, &request));

	struct hind_cursor *cursor = calloc(1, sizeof(*cursor));
	if (!cursor)
		return fail_memory(err);
	cursor->kind = kinds[kind];
	cursor->request = request;
	*out = cursor;
	return 0;
}

static void stop_reader(struct hind_cursor *cursor)
{
	if (!cursor->reader)
		return;
	/* A forked child has none of the workers, which may have been amid any change. */
	if (cursor->reading_process != getpid()) {
		cursor->request.handle->has_lost_workers = true;
	} else {
		cursor->kind->close(cursor->reader);
		free(cursor->reader);
	}
	cursor->reader = NULL;
}

void hind_cursor_close(struct hind_cursor *cursor)
{
	if (cursor)
		stop_reader(cursor);
	free(cursor);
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

ptrdiff_t hind_cursor_read(struct hind_cursor *cursor, void *items, size_t count, size_t size,
			   struct hind_error *err)
{
	const struct reader_kind *kind = cursor->kind;
	size_t filled = 0;
	TRY(sized_room_check(items, count, size, kind->type, kind->item_size, err));

	/* The last few places are slow to fill, and a second read would undo the first's pointers.
	 */
	size_t enough = kind->has_pointers ? 1 : count - count / 16;
	while (!cursor->ended && filled < enough) {
		ptrdiff_t given = read_some(cursor, (char *)items + filled * kind->item_size,
					    count - filled, &cursor->failure);
		cursor->failure.status = given < 0 ? (int)given : 0;
		cursor->ended = given <= 0;
		filled += given > 0 ? given : 0;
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

int hind_cursor_seek(struct hind_cursor *cursor, uint64_t time, struct hind_error *err)
{
	const struct recording *recording = cursor->request.recording;
	bool timeless = (recording->has_flow && recording->trace.timeless) ||
			(recording->has_spe && recording->spe.timeless);
	if (time && timeless)
		return fail(err, HIND_ERR_UNSUPPORTED,
			    "%s has no times to seek by; read it from the start, or record with "
			    "timestamps",
			    recording->name);

	stop_reader(cursor);
	cursor->ended = false;
	cursor->failure.status = 0;
	cursor->wanted = (struct range){ .first = time, .last = END_OF_TIME };
	cursor->request.start = time;
	cursor->request.filter = (struct filter){ .times = { .ranges = { .items = &cursor->wanted,
									 .count = time > 0 } } };
	return 0;
}
