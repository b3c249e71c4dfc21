#include "perfdata/reader.h"

#include <zstd.h>
#include <zstd_errors.h>

#include "archive/limits.h"

enum { WINDOW_SIZE = 2 * (RECORD_MAX_SIZE + 1), FIRST_READ_SIZE = 2048 };

/* Real records differ at least in their times, so they never shrink this much. A sample can, with
 * its copy of the stack, shrink far more than the other records, which are kept in memory. */
static const struct perf_inflation allowance = { .bytes = 64 << 20,
						 .sideband_bytes = 32 << 20,
						 .records = 1 << 20 };
static const struct perf_inflation per_stored_byte = { .bytes = RECORDING_MOST_GROWTH,
						       .sideband_bytes = 64,
						       .records = 16 };

void perf_reader_deinit(struct perf_reader *reader)
{
	free(reader->stored.bytes);
	free(reader->inflated.bytes);
	free(reader->aligned);
	ZSTD_freeDCtx(reader->zstd);
	*reader = (struct perf_reader){ 0 };
}

static const struct perf_part *part_of(const struct perf_reader *reader)
{
	return &reader->file->parts.items[reader->part];
}

static uint64_t part_left(const struct perf_reader *reader)
{
	return part_of(reader)->end - part_of(reader)->begin - reader->progress;
}

static void note_bad_bytes(const struct perf_reader *reader, uint64_t offset, const char *cause)
{
	perf_damage_note(reader->damage, DAMAGE_BAD_BYTES, part_of(reader)->name, offset, "%s",
			 cause);
}

/* Running past the records is a cut only if nothing comes after them. */
static void note_overrun(const struct perf_reader *reader, uint64_t offset, const char *what)
{
	const struct perf_part *part = part_of(reader);
	perf_damage_note(reader->damage,
			 part->end == part->size ? DAMAGE_CUT_SHORT : DAMAGE_BAD_BYTES, part->name,
			 offset, "%s runs past the end of the data", what);
}

static size_t window_left(const struct perf_window *window)
{
	return window->end - window->at;
}

/* Moves the unused bytes to the front. False when out of memory. */
static bool window_make_room(struct perf_window *window)
{
	if (!window->bytes && !(window->bytes = malloc(WINDOW_SIZE)))
		return false;
	memmove(window->bytes, window->bytes + window->at, window_left(window));
	window->end -= window->at;
	window->at = 0;
	return true;
}

/* The window holds at least the next record's header. */
static size_t next_record_size(const struct perf_reader *reader, const struct perf_window *window)
{
	uint16_t size = load_u16(window->bytes + window->at + 6);
	return reader->file->header.swapped ? __builtin_bswap16(size) : size;
}

/* Makes the next @size bytes of @window the current record. */
static ALWAYS_INLINE int take_record(struct perf_reader *reader, struct perf_window *window,
				     size_t size, uint64_t offset, struct hind_error *err)
{
	const uint8_t *bytes = window->bytes + window->at;
	if (UNLIKELY(window->at % sizeof(uint64_t))) {
		if (!reader->aligned && !(reader->aligned = malloc(RECORD_MAX_SIZE)))
			return fail_memory(err);
		bytes = memcpy(reader->aligned, bytes, size);
	}
	window->at += size;

	struct span in = span_of(bytes, RECORD_HEADER_SIZE, reader->file->header.swapped);
	/* Member by member, or it would be cleared by a string instruction, which is slow
	 * to start. */
	struct perf_record *record = &reader->record;
	record->type = span_u32(&in);
	record->misc = span_u16(&in);
	record->size = size;
	record->bytes = bytes;
	record->swapped = in.swapped;
	record->compressed = window == &reader->inflated;
	record->part = reader->part;
	record->offset = offset;
	record->sequence = 0;
	record->event = NULL;
	record->id = (struct perf_sample_id){ .pid = -1, .tid = -1, .cpu = -1 };
	reader->payload_size = 0;
	return 0;
}

/* Reads until the window holds @size bytes, which the part has. Reads start small and grow, so
 * that little of a trace payload is read with the records before it. */
static NEVER_INLINE int read_more(struct perf_reader *reader, size_t size, struct hind_error *err)
{
	struct perf_window *window = &reader->stored;
	if (!window_make_room(window))
		return fail_memory(err);

	const struct perf_part *part = part_of(reader);
	reader->read_size = min_u64(max_u64(2 * reader->read_size, FIRST_READ_SIZE), WINDOW_SIZE);
	uint64_t position = perf_reader_position(reader), ahead = reader->read_size;
	if (reader->wanted_end > position)
		ahead = min_u64(reader->wanted_end - position, WINDOW_SIZE);
	size_t end = min_u64(max_u64(size, ahead), part_left(reader));
	TRY(read_exactly(part->fd, part->name, position + window->end, window->bytes + window->end,
			 end - window->end, err));
	window->end = end;
	return 0;
}

static ALWAYS_INLINE int fill(struct perf_reader *reader, size_t size, struct hind_error *err)
{
	return LIKELY(window_left(&reader->stored) >= size) ? 0 : read_more(reader, size, err);
}

static uint64_t declared_payload_size(const struct perf_record *record)
{
	struct span in = perf_record_body(record);
	if (record->type == RECORD_AUXTRACE)
		return span_u64(&in);
	return record->type == RECORD_TRACING_DATA ? align_up(span_u32(&in), 8) : 0;
}

void perf_reader_skip(struct perf_reader *reader, uint64_t size)
{
	reader->progress += size;
	if (size > window_left(&reader->stored))
		reader->read_size = 0;
	reader->stored.at += min_u64(size, window_left(&reader->stored));
}

void perf_reader_move(struct perf_reader *reader, uint32_t part, uint64_t offset)
{
	if (part != reader->part)
		reader->stored.at = reader->stored.end;
	reader->part = part;
	/* Going back is a step so long that it wraps around, and so empties the window. */
	perf_reader_skip(reader, offset - perf_reader_position(reader));
}

static void skip_payload(struct perf_reader *reader, uint64_t size)
{
	if (size > part_left(reader)) {
		note_overrun(reader, reader->record.offset, "a block of trace");
		size = part_left(reader);
	}
	reader->payload_size = size;
	perf_reader_skip(reader, size);
}

/* Returns 1 once the window holds the next record, and 0 if no more can be found. */
static int buffer_record(struct perf_reader *reader, uint64_t offset, struct hind_error *err)
{
	size_t size = RECORD_HEADER_SIZE;
	if (size <= part_left(reader)) {
		TRY(fill(reader, size, err));
		size = next_record_size(reader, &reader->stored);
	}
	if (size < RECORD_HEADER_SIZE) {
		note_bad_bytes(
			reader, offset,
			"a record is smaller than its header, so those after it cannot be found");
		return 0;
	}
	if (size > part_left(reader)) {
		note_overrun(reader, offset, "a record");
		return 0;
	}
	TRY(fill(reader, size, err));
	return 1;
}

static bool is_long_enough(const struct perf_reader *reader)
{
	const struct perf_record *record = &reader->record;
	if (LIKELY(record->size >= perf_record_min_size(record->type)))
		return true;
	perf_damage_note(reader->damage, DAMAGE_BAD_BYTES, part_of(reader)->name, record->offset,
			 "a record of type %s has only %u bytes", perf_record_name(record->type),
			 record->size);
	return false;
}

int perf_reader_next_stored(struct perf_reader *reader, struct hind_error *err)
{
	while (part_left(reader)) {
		uint64_t offset = perf_reader_position(reader);
		int status = buffer_record(reader, offset, err);
		if (status <= 0)
			return status;
		size_t size = next_record_size(reader, &reader->stored);
		TRY(take_record(reader, &reader->stored, size, offset, err));
		reader->progress += size;
		if (!is_long_enough(reader))
			continue;
		skip_payload(reader, declared_payload_size(&reader->record));
		return 1;
	}
	return 0;
}

static bool is_compressed(uint32_t type)
{
	return type == RECORD_COMPRESSED || type == RECORD_COMPRESSED2;
}

/* All the compressed records of a part are one zstd stream, which cannot be joined midway. */
static void lose_stream(struct perf_reader *reader, const char *cause)
{
	note_bad_bytes(reader, reader->compressed_offset, cause);
	reader->stream_lost = true;
	reader->inflating = false;
	reader->inflated.at = reader->inflated.end;
}

static int start_inflating(struct perf_reader *reader, struct hind_error *err)
{
	if (!reader->zstd && !(reader->zstd = ZSTD_createDCtx()))
		return fail_memory(err);
	/* Not record.bytes: if that is the aligned copy, an inflated record may replace it. */
	size_t size = reader->record.size - RECORD_HEADER_SIZE;
	struct span in = span_of(reader->stored.bytes + reader->stored.at - size, size,
				 reader->record.swapped);
	reader->compressed =
		reader->record.type == RECORD_COMPRESSED2 ? span_take(&in, span_u64(&in)) : in;
	reader->compressed_offset = reader->record.offset;
	reader->inflating = true;
	if (in.overrun)
		lose_stream(reader, "compressed data overruns its record");
	return 0;
}

/* Adds to the inflated window, or clears `inflating` if the compressed record has no more. */
static int inflate_more(struct perf_reader *reader, struct hind_error *err)
{
	struct perf_window *window = &reader->inflated;
	if (!window_make_room(window))
		return fail_memory(err);
	ZSTD_inBuffer in = { .src = reader->compressed.at,
			     .size = reader->compressed.left,
			     .pos = 0 };
	ZSTD_outBuffer out = { .dst = window->bytes, .size = WINDOW_SIZE, .pos = window->end };
	size_t result = ZSTD_decompressStream(reader->zstd, &out, &in);
	if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation)
		return fail_memory(err);
	if (ZSTD_isError(result)) {
		lose_stream(reader, "compressed records cannot be unpacked from here on");
		return 0;
	}
	span_bytes(&reader->compressed, in.pos);
	reader->inflating = in.pos || out.pos > window->end;
	window->end = out.pos;
	return 0;
}

/* The parts share one allowance, and an archive's compression does not multiply the limits. */
static bool has_grown_too_much(const struct perf_reader *reader)
{
	const struct perf_file *file = reader->file;
	const struct perf_inflation *total = &reader->inflation;
	uint64_t parts = file->parts.count, stored = reader->progress - reader->compressed.left;

	if (file->archive)
		stored /= file->archive->growth;
	return total->bytes > allowance.bytes / parts + stored * per_stored_byte.bytes ||
	       total->sideband_bytes >
		       allowance.sideband_bytes / parts + stored * per_stored_byte.sideband_bytes ||
	       total->records > allowance.records / parts + stored * per_stored_byte.records;
}

static void count_inflated(struct perf_inflation *total, const struct perf_record *record)
{
	total->bytes += record->size;
	total->sideband_bytes += record->type == RECORD_SAMPLE ? 0 : record->size;
	total->records++;
}

static int next_inflated(struct perf_reader *reader, struct hind_error *err)
{
	struct perf_window *window = &reader->inflated;
	while (reader->inflating) {
		size_t size = window_left(window) < RECORD_HEADER_SIZE
				      ? RECORD_HEADER_SIZE
				      : next_record_size(reader, window);
		if (size < RECORD_HEADER_SIZE) {
			lose_stream(reader, "a compressed record is smaller than its header");
		} else if (size <= window_left(window)) {
			TRY(take_record(reader, window, size, reader->compressed_offset, err));
			count_inflated(&reader->inflation, &reader->record);
			if (is_compressed(reader->record.type) ||
			    declared_payload_size(&reader->record))
				lose_stream(
					reader,
					"a compressed record is of a type that perf never compresses");
			else if (is_long_enough(reader))
				return 1;
		} else if (has_grown_too_much(reader)) {
			lose_stream(
				reader,
				"compressed records unpack to more than the limit for their size");
		} else {
			TRY(inflate_more(reader, err));
		}
	}
	return 0;
}

static int next_unidentified(struct perf_reader *reader, struct hind_error *err)
{
	int status = next_inflated(reader, err);
	if (status)
		return status;
	status = perf_reader_next_stored(reader, err);
	if (status == 0 && window_left(&reader->inflated))
		note_overrun(reader, reader->compressed_offset, "a compressed record");
	if (status > 0 && is_compressed(reader->record.type) && !reader->stream_lost)
		TRY(start_inflating(reader, err));
	return status;
}

static bool parse_sample(struct perf_reader *reader)
{
	struct perf_record *record = &reader->record;
	if (record->swapped &&
	    !perf_sample_swap(record->event, (void *)record->bytes, record->size))
		return false;
	record->swapped = false;
	perf_sample_peek(record->event, record->bytes, record->size, &record->id);

	/* If opening the file found no damage, each sample has been checked. */
	return (!reader->damage && !reader->file->damage.status) ||
	       perf_sample_parse(record->event, record->bytes, record->size, &reader->sample);
}

static void parse_trailer(struct perf_record *record)
{
	const struct perf_attr *attr = &record->event->attr;
	size_t size = perf_sample_id_size(attr);
	if (size && record->size >= perf_record_min_size(record->type) + size)
		record->id = perf_sample_id_parse(
			attr, span_of(record->bytes + record->size - size, size, record->swapped));
}

/* Fills in the record's event and id. False if it is damaged. */
static bool identify(struct perf_reader *reader)
{
	struct perf_record *record = &reader->record;
	if (record->type >= RECORD_FIRST_USER_TYPE)
		return true;
	record->event = perf_event_of_record(reader->file, record);
	if (record->type != RECORD_SAMPLE) {
		parse_trailer(record);
		return true;
	}
	if (record->event && parse_sample(reader))
		return true;
	note_bad_bytes(reader, record->offset,
		       record->event ? "a sample's fields overrun its record"
				     : "a sample belongs to none of the events");
	return false;
}

/* True if the next record is a sample to cut, which is then the current one. */
static bool take_head(struct perf_reader *reader)
{
	const sample_heads *heads = &part_of(reader)->heads;
	uint64_t position = perf_reader_position(reader);
	while (reader->next_head < heads->count &&
	       heads->items[reader->next_head].offset < position)
		reader->next_head++;
	if (reader->next_head == heads->count || reader->inflating ||
	    heads->items[reader->next_head].offset != position)
		return false;

	const struct sample_head *head = &heads->items[reader->next_head];
	struct perf_record *record = &reader->record;
	*record = (struct perf_record){ .type = RECORD_SAMPLE,
					.misc = head->words[0] >> 32,
					.size = sizeof(head->words),
					.bytes = (const uint8_t *)head->words,
					.part = reader->part,
					.offset = position };
	record->event = perf_event_of_record(reader->file, record);
	if (reader->cuts != CUTS_ALL && record->event->attr.type == EVENT_TRACEPOINT)
		return false;
	perf_sample_peek(record->event, record->bytes, record->size, &record->id);
	reader->payload_size = 0;
	perf_reader_skip(reader, head->words[0] >> 48);
	return true;
}

int perf_reader_next(struct perf_reader *reader, struct hind_error *err)
{
	if (reader->cuts && take_head(reader))
		return 1;

	int status;
	do
		status = next_unidentified(reader, err);
	while (status > 0 && !identify(reader));
	return status;
}

int perf_reader_next_uncompressed(struct perf_reader *reader, struct hind_error *err)
{
	int status;
	do
		status = perf_reader_next_stored(reader, err);
	while (status > 0 && !identify(reader));
	return status > 0 && is_compressed(reader->record.type) ? 0 : status;
}

int perf_reader_again(struct perf_reader *reader, uint64_t offset, struct hind_error *err)
{
	perf_reader_move(reader, reader->part, offset);
	int status = perf_reader_next_stored(reader, err);
	TRY(status);
	if (!status || reader->record.offset != offset || !identify(reader))
		return fail(err, HIND_ERR_FORMAT, "%s: changed while it was being read; try again",
			    part_of(reader)->name);
	return 0;
}
