/* Reads the records of one part in the order stored. For this folder only. */
#ifndef PERFDATA_READER_H
#define PERFDATA_READER_H

#include "perfdata/internal.h"

/* Bytes that have been read or inflated; those from `at` to `end` are not yet used. */
struct perf_window {
	uint8_t *bytes;
	size_t at, end;
};

/* What compressed records unpack to. Sideband is every record but a sample. */
struct perf_inflation {
	uint64_t bytes, sideband_bytes, records;
};

/* Which samples are cut to their heads, if the file has kept those, and so are not read. */
enum sample_cuts { CUTS_NONE, CUTS_BUT_TRACEPOINTS, CUTS_ALL };

/* Set the first four members and leave the rest zero. */
struct perf_reader {
	const struct perf_file *file;
	uint32_t part;
	struct hind_error *damage; /* where to note it, or NULL */
	enum sample_cuts cuts;

	struct perf_record record;
	uint64_t payload_size; /* what is there of the data that follows AUXTRACE or TRACING_DATA */
	struct perf_sample sample; /* if `record` is one, and `damage` is set */

	uint64_t progress;   /* bytes of the part that have been used */
	uint64_t wanted_end; /* the offset up to which records will be asked for, or 0 */
	size_t read_size;
	size_t next_head; /* among the part's */
	struct perf_window stored;
	uint8_t *aligned; /* for a record that is not */

	struct ZSTD_DCtx_s *zstd;
	struct span compressed; /* what is left of the last compressed record */
	uint64_t compressed_offset;
	struct perf_window inflated;
	struct perf_inflation inflation; /* so far */
	bool inflating;			 /* that record may give more */
	bool stream_lost;		 /* nothing compressed can be read any more */
};

void perf_reader_deinit(struct perf_reader *reader);

/* These fill in `record`, and return as perf_cursor_next() does. */
int perf_reader_next(struct perf_reader *reader, struct hind_error *err);
/* Does not look inside compressed records, and leaves out `event`, `id` and `sample`. */
int perf_reader_next_stored(struct perf_reader *reader, struct hind_error *err);
/* As perf_reader_next(), but a compressed record is the end. */
int perf_reader_next_uncompressed(struct perf_reader *reader, struct hind_error *err);
/* Reads the stored record at @offset, which another reader has given. Gives 0 or a failure. */
int perf_reader_again(struct perf_reader *reader, uint64_t offset, struct hind_error *err);
/* Steps over @size stored bytes, which the part has. */
void perf_reader_skip(struct perf_reader *reader, uint64_t size);
/* Goes to @offset in @part. Not for a reader that has looked inside compressed records. */
void perf_reader_move(struct perf_reader *reader, uint32_t part, uint64_t offset);

/* The offset of the next stored record. */
static inline uint64_t perf_reader_position(const struct perf_reader *reader)
{
	return reader->file->parts.items[reader->part].begin + reader->progress;
}

#endif
