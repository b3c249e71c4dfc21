/* What the writer's own files share. */
#ifndef PERFDATA_WRITER_STATE_H
#define PERFDATA_WRITER_STATE_H

#include "perfdata/writer.h"

enum { AUXTRACE_RECORD_SIZE = 48 };

/* A place in the file where a record starts, or the data ends. */
struct record_boundary {
	uint64_t offset;
	bool auxtrace;
};

struct perf_writer {
	struct output *output;
	enum perf_form form;
	struct hind_error error;
	int status;

	struct text buffer;
	size_t record_start; /* in `buffer`, of the record being built */
	uint64_t written;    /* the file offset of `buffer` */

	struct ZSTD_CCtx_s *zstd; /* NULL unless it compresses */
	uint32_t level;
	bool has_aux_samples;
	size_t settled;			  /* how much of `buffer` is as it will be written */
	struct text unsettled;		  /* room for the rest, while it is being compressed */
	uint64_t plain_size, packed_size; /* of the compressed records */

	uint32_t attr_size;
	uint64_t attrs_offset, data_offset;
	VEC(struct record_boundary) boundaries; /* every AUXTRACE, and every flush */
	struct text features[FEATURE_BITS];
	uint64_t feature_bits[FEATURE_BITS / 64];
};

static inline void put_u32(struct text *bytes, uint32_t value)
{
	text_bytes(bytes, &value, sizeof(value));
}

static inline void put_u64(struct text *bytes, uint64_t value)
{
	text_bytes(bytes, &value, sizeof(value));
}

static inline void put_record_header(struct text *bytes, uint32_t type, uint16_t misc,
				     uint16_t size)
{
	put_u32(bytes, type);
	put_u32(bytes, misc | (uint32_t)size << 16);
}

/* @bytes, then zeros up to a multiple of @alignment. */
static inline void put_padded(struct text *out, const void *bytes, size_t size, size_t alignment)
{
	text_bytes(out, bytes, size);
	text_repeat(out, 0, align_up(size, alignment) - size);
}

/* Remembers the failure, unless there is one already. */
#define writer_fail(writer, ...) \
	((void)((writer)->status || ((writer)->status = fail(&(writer)->error, __VA_ARGS__))))

/* The caller appends the record's body to the result, then ends the record. */
struct text *writer_begin_record(struct perf_writer *writer, uint32_t type, uint16_t misc);
void writer_end_record(struct perf_writer *writer);

/* If it compresses, does so with the records in the buffer, none of which may be unfinished. */
void writer_compress_records(struct perf_writer *writer);
/* Appends what follows a record and is not one, with zeros up to @padded_size. */
void writer_put_payload(struct perf_writer *writer, const void *bytes, size_t size,
			size_t padded_size);
void writer_describe_compression(struct perf_writer *writer);
void writer_end_compression(struct perf_writer *writer);

void writer_put_attr(const struct perf_writer *writer, struct text *bytes,
		     const struct perf_attr *attr);
void writer_describe_events(struct perf_writer *writer, const struct perf_event *events,
			    size_t count);
/* Appends the table of features and their contents, for a file whose data ends at @data_end. */
void writer_lay_out_features(struct perf_writer *writer, uint64_t data_end, struct text *out);

#endif
