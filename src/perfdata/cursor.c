/* The order of records.
 *
 * perf record empties each CPU's ring in turn and then writes FINISHED_ROUND. A record of a later
 * round can still be older than one of this round, but not older than one of the round before.
 * So the end of a round releases all up to the latest time that the previous round had seen. */
#include "perfdata/cursor.h"

#include <inttypes.h>

#include "perfdata/waiting.h"

/* How much perf reads of one file of a directory before it turns to the next. */
enum { FILE_QUANTUM = 2 << 20 };

struct perf_cursor {
	bool by_time, skips_samples;
	uint64_t sequence;
	size_t next_plain; /* in the file's `plain_samples` */

	VEC(struct perf_reader) readers; /* one that has finished is all zero */
	size_t current, unfinished;
	uint64_t quantum_start;

	struct waiting_room room;
	VEC(struct keyed) queue; /* of its tickets */
	uint32_t held_part;	 /* of the last one added */
	uint64_t held_offset;
	size_t given, released; /* the queue is sorted up to `released` */
	uint64_t release_limit; /* for the end of this round */
	bool ending_round;	/* the FINISHED_ROUND is given after the records that it releases */
};

static void cut_samples(struct perf_cursor *cursor, enum sample_cuts cuts)
{
	vec_for_each(reader, &cursor->readers)
		if (reader->file->parts.items[reader->part].heads.count)
			reader->cuts = cuts;
}

void perf_cursor_cut_large_samples(struct perf_cursor *cursor)
{
	cut_samples(cursor, CUTS_ALL);
}

int perf_cursor_open(const struct perf_file *file, enum perf_order order, struct hind_error *err,
		     struct perf_cursor **out)
{
	struct perf_cursor *cursor = calloc(1, sizeof(*cursor));
	if (!cursor || !vec_extend_to(&cursor->readers, file->parts.count)) {
		free(cursor);
		return fail_memory(err);
	}
	for (uint32_t part = 0; part < file->parts.count; part++)
		cursor->readers.items[part] = (struct perf_reader){ .file = file, .part = part };
	cursor->unfinished = file->parts.count;

	/* Without times on the other records, sorting would move samples away from
	 * their mappings. */
	cursor->by_time = order != PERF_FILE_ORDER && file->needs_sorting &&
			  (file->header.pipe || file->header.events.items[0]->attr.sample_id_all);
	cursor->room =
		(struct waiting_room){ .file = file, .cuts_samples = order == PERF_SIDEBAND_ORDER };
	cursor->skips_samples = order == PERF_SIDEBAND_ORDER;
	if (order == PERF_SIDEBAND_ORDER)
		cut_samples(cursor, CUTS_BUT_TRACEPOINTS);
	*out = cursor;
	return 0;
}

void perf_cursor_close(struct perf_cursor *cursor)
{
	if (!cursor)
		return;
	vec_for_each(reader, &cursor->readers)
		perf_reader_deinit(reader);
	vec_free(&cursor->readers);
	vec_free(&cursor->queue);
	waiting_room_free(&cursor->room);
	free(cursor);
}

static struct perf_reader *current_reader(const struct perf_cursor *cursor)
{
	return &cursor->readers.items[cursor->current];
}

static int next_in_file_order(struct perf_cursor *cursor, struct hind_error *err,
			      struct perf_record **out)
{
	while (cursor->unfinished) {
		struct perf_reader *reader = current_reader(cursor);
		if (reader->file && (reader->progress - cursor->quantum_start < FILE_QUANTUM ||
				     reader->inflating)) {
			*out = &reader->record;
			int status = perf_reader_next(reader, err);
			if (status)
				return status;
			perf_reader_deinit(reader);
			cursor->unfinished--;
		}
		cursor->current = (cursor->current + 1) % cursor->readers.count;
		cursor->quantum_start = current_reader(cursor)->progress;
	}
	return 0;
}

static int fail_to_sort(const struct perf_cursor *cursor, struct hind_error *err)
{
	const struct perf_part *part = &cursor->room.file->parts.items[cursor->held_part];

	return fail_at(err, HIND_ERR_MEMORY, cursor->held_offset,
		       "%s has more records to sort at once than fit in memory, at byte %" PRIu64
		       ". Allow more memory, or record less",
		       part->name, cursor->held_offset);
}

static int hold(struct perf_cursor *cursor, const struct perf_record *record,
		struct hind_error *err)
{
	struct keyed ticket;

	cursor->held_part = record->part;
	cursor->held_offset = record->offset;
	return waiting_room_add(&cursor->room, record, &ticket) && vec_push(&cursor->queue, ticket)
		       ? 0
		       : fail_to_sort(cursor, err);
}

static int release_until(struct perf_cursor *cursor, uint64_t limit, struct hind_error *err)
{
	struct keyed *queue = cursor->queue.items;

	if (!sort_keyed(queue, cursor->queue.count))
		return fail_to_sort(cursor, err);
	while (cursor->released < cursor->queue.count && queue[cursor->released].key <= limit)
		cursor->released++;
	return 0;
}

static int end_round(struct perf_cursor *cursor, struct hind_error *err)
{
	TRY(release_until(cursor, cursor->release_limit, err));
	cursor->release_limit = vec_last(&cursor->queue)->key;
	cursor->ending_round = true;
	return 0;
}

static void start_round(struct perf_cursor *cursor)
{
	cursor->queue.count -= cursor->released;
	memmove(cursor->queue.items, cursor->queue.items + cursor->released,
		cursor->queue.count * sizeof(struct keyed));
	cursor->given = cursor->released = 0;
	waiting_room_next_round(&cursor->room);
	cursor->ending_round = false;
}

static int next_in_time_order(struct perf_cursor *cursor, struct hind_error *err,
			      struct perf_record **out)
{
	while (cursor->given == cursor->released) {
		if (cursor->ending_round) {
			start_round(cursor);
			*out = &current_reader(cursor)->record;
			return 1;
		}
		int status = next_in_file_order(cursor, err, out);
		if (status < 0 || (status == 0 && cursor->released == cursor->queue.count))
			return status;
		if (status == 0)
			TRY(release_until(cursor, UINT64_MAX, err));
		else if ((*out)->type == RECORD_FINISHED_ROUND && cursor->queue.count)
			TRY(end_round(cursor, err));
		else if ((*out)->id.time == 0 || (*out)->id.time == UINT64_MAX)
			return 1;
		else
			TRY(hold(cursor, *out, err));
	}
	TRY(waiting_room_take(&cursor->room, cursor->queue.items[cursor->given++], err, out));
	return 1;
}

bool perf_cursor_take_stretch(struct perf_cursor *cursor, uint64_t most_bytes,
			      struct perf_stretch *out)
{
	struct perf_reader *reader = cursor->readers.items;
	const struct perf_file *file = reader->file;
	if (!file || file->needs_sorting || reader->inflating)
		return false;

	for (; cursor->next_plain < file->plain_samples.count; cursor->next_plain++) {
		const struct plain_samples *plain = &file->plain_samples.items[cursor->next_plain];
		if (plain->offset < perf_reader_position(reader))
			continue;
		if (plain->offset > perf_reader_position(reader) || plain->size > most_bytes)
			return false;
		*out = (struct perf_stretch){ .offset = plain->offset,
					      .size = plain->size,
					      .sequence = cursor->sequence,
					      .records = plain->records };
		perf_reader_skip(reader, plain->size);
		cursor->sequence += plain->records;
		return true;
	}
	return false;
}

void perf_cursor_skip_no_more(struct perf_cursor *cursor)
{
	cursor->skips_samples = false;
}

int perf_cursor_next(struct perf_cursor *cursor, struct hind_error *err,
		     const struct perf_record **out)
{
	struct perf_stretch skipped;
	while (cursor->skips_samples && perf_cursor_take_stretch(cursor, UINT64_MAX, &skipped))
		continue;

	struct perf_record *record = NULL;
	int status = cursor->by_time ? next_in_time_order(cursor, err, &record)
				     : next_in_file_order(cursor, err, &record);
	if (status > 0) {
		record->sequence = cursor->sequence++;
		*out = record;
	}
	return status;
}
