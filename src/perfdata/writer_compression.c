/* COMPRESSED records, which together hold one zstd stream. perf 6.1 does not know COMPRESSED2. */
#include <zstd.h>

#include "perfdata/writer_state.h"

enum {
	/* This much fits in a record even if it does not shrink. */
	PIECE_SIZE = 60 << 10,
	/* perf unpacks each record into a buffer of the size that the header names. */
	UNPACKED_ROOM = 128 << 10,
	TYPE_ZSTD = 1,
};

void writer_describe_compression(struct perf_writer *writer)
{
	uint64_t packed = max_u64(writer->packed_size, 1);
	const uint32_t words[] = { 0, TYPE_ZSTD, writer->level,
				   (writer->plain_size + packed / 2) / packed, UNPACKED_ROOM };

	perf_write_feature(writer, FEATURE_COMPRESSED, words, sizeof(words));
}

void perf_writer_compress(struct perf_writer *writer, unsigned level)
{
	if (!level)
		return;
	writer->level = level;
	writer_describe_compression(writer);
	writer->settled = writer->buffer.size;
	writer->zstd = ZSTD_createCCtx();
	if (writer->zstd)
		ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_compressionLevel, (int)level);
	else
		writer_fail(writer, HIND_ERR_MEMORY, "out of memory");
}

void writer_end_compression(struct perf_writer *writer)
{
	ZSTD_freeCCtx(writer->zstd);
	text_free(&writer->unsettled);
}

static void put_piece(struct perf_writer *writer, const char *bytes, size_t size)
{
	char *record = text_reserve(&writer->buffer, RECORD_MAX_SIZE);
	if (!record)
		return;

	ZSTD_inBuffer in = { .src = bytes, .size = size };
	ZSTD_outBuffer out = { .dst = record,
			       .size = RECORD_MAX_SIZE - 1,
			       .pos = RECORD_HEADER_SIZE };
	if (ZSTD_compressStream2(writer->zstd, &out, &in, ZSTD_e_flush) != 0) {
		writer->buffer.failed = true;
		return;
	}
	put_record_header(&writer->buffer, RECORD_COMPRESSED, 0, out.pos);
	writer->buffer.size += out.pos - RECORD_HEADER_SIZE;
	writer->plain_size += size;
	writer->packed_size += out.pos;
}

/* perf looks for its own records, and for the trace in samples, without unpacking anything. */
static bool is_compressible(const struct perf_writer *writer, const char *record)
{
	uint32_t type = load_u32(record);
	return type < RECORD_FIRST_USER_TYPE && !(type == RECORD_SAMPLE && writer->has_aux_samples);
}

void writer_compress_records(struct perf_writer *writer)
{
	struct text *buffer = &writer->buffer, *records = &writer->unsettled;
	if (!writer->zstd || buffer->size == writer->settled)
		return;

	records->size = 0;
	text_bytes(records, buffer->bytes + writer->settled, buffer->size - writer->settled);
	buffer->size = writer->settled;
	buffer->failed |= records->failed;
	for (size_t at = 0, end = 0; at < records->size && !buffer->failed && !writer->status;
	     at = end) {
		bool compresses = is_compressible(writer, records->bytes + at);
		while (end + RECORD_HEADER_SIZE <= records->size &&
		       is_compressible(writer, records->bytes + end) == compresses)
			end += max_u64(load_u16(records->bytes + end + 6), RECORD_HEADER_SIZE);
		end = end + RECORD_HEADER_SIZE > records->size ? records->size : end;

		if (!compresses)
			text_bytes(buffer, records->bytes + at, end - at);
		for (; compresses && at < end; at += PIECE_SIZE)
			put_piece(writer, records->bytes + at, min_u64(end - at, PIECE_SIZE));
	}
	writer->settled = buffer->size;
}

void writer_put_payload(struct perf_writer *writer, const void *bytes, size_t size,
			size_t padded_size)
{
	writer_compress_records(writer);
	text_bytes(&writer->buffer, bytes, size);
	text_repeat(&writer->buffer, 0, padded_size - size);
	writer->settled = writer->buffer.size;
}
