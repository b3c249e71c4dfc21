/* A chunk is one data page, after a dictionary page if its values repeat. The numbers of
 * Thrift fields are those of parquet.thrift. */
#include "export/tables/parquet_chunk.h"

#include <zstd.h>

#include "base/escape.h"
#include "base/table.h"
#include "export/tables/thrift.h"

enum { ENCODING_PLAIN = 0, ENCODING_RLE = 3, ENCODING_DICTIONARY = 8 };
enum { DATA_PAGE = 0, DICTIONARY_PAGE = 2 };
enum { CODEC_ZSTD = 6, ZSTD_LEVEL = 1, SLOTS = 1 << 18, LONGEST_STATISTIC = 1024 };

_Static_assert(SLOTS >= 2 * PARQUET_GROUP_ROWS, "the slots are at most half full");

struct parquet_encoder {
	ZSTD_CCtx *zstd;
	struct text page, compressed;

	/* The distinct values of the chunk, in order of appearance. */
	uint32_t slots[SLOTS]; /* one more than an index, by hash */
	size_t distinct_count;
	uint64_t distinct[PARQUET_GROUP_ROWS];
	struct text dictionary; /* in the plain encoding */
	size_t starts[PARQUET_GROUP_ROWS + 1];

	uint32_t indexes[PARQUET_GROUP_ROWS]; /* of each value */
};

struct parquet_encoder *parquet_encoder_create(void)
{
	struct parquet_encoder *encoder = calloc(1, sizeof(*encoder));
	if (encoder && !(encoder->zstd = ZSTD_createCCtx())) {
		free(encoder);
		return NULL;
	}
	return encoder;
}

void parquet_encoder_destroy(struct parquet_encoder *encoder)
{
	if (!encoder)
		return;
	ZSTD_freeCCtx(encoder->zstd);
	text_free(&encoder->page);
	text_free(&encoder->compressed);
	text_free(&encoder->dictionary);
	free(encoder);
}

static uint32_t index_of(struct parquet_encoder *encoder, uint64_t value)
{
	for (size_t at = hash_pair(value, 0);; at++) {
		uint32_t *slot = &encoder->slots[at % SLOTS];
		if (!*slot) {
			encoder->distinct[encoder->distinct_count++] = value;
			*slot = encoder->distinct_count;
		}
		if (encoder->distinct[*slot - 1] == value)
			return *slot - 1;
	}
}

static void begin_sized(struct text *text)
{
	text_repeat(text, 0, sizeof(uint32_t));
}

/* Fills in the length that begin_sized() left room for at @start. */
static void end_sized(struct text *text, size_t start)
{
	uint32_t length = text->size - start - sizeof(length);
	if (!text->failed)
		memcpy(text->bytes + start, &length, sizeof(length));
}

static void add_plain(struct text *text, enum datum_type type, uint64_t value)
{
	if (type == DATUM_SIGNED || type == DATUM_UNSIGNED) {
		text_bytes(text, &value, sizeof(value));
		return;
	}
	size_t start = text->size;
	begin_sized(text);
	if (type == DATUM_TEXT)
		text_name(text, (struct datum){ .number = value }.text, 0);
	else
		text_datum_number(text, type, value);
	end_sized(text, start);
}

static void make_dictionary(struct parquet_encoder *encoder, enum datum_type type,
			    const struct parquet_chunk *chunk)
{
	const uint64_t *values = chunk->values;

	memset(encoder->slots, 0, sizeof(encoder->slots));
	encoder->distinct_count = encoder->dictionary.size = 0;
	for (size_t i = 0; i < chunk->count; i++)
		encoder->indexes[i] = i && values[i] == values[i - 1]
					      ? encoder->indexes[i - 1]
					      : index_of(encoder, values[i]);
	for (size_t i = 0; i < encoder->distinct_count; i++) {
		add_plain(&encoder->dictionary, type, encoder->distinct[i]);
		encoder->starts[i + 1] = encoder->dictionary.size;
	}
}

static void add_levels(struct text *page, const struct parquet_chunk *chunk, size_t rows)
{
	begin_sized(page);
	if (!chunk->count || chunk->count == rows) {
		text_varint(page, rows << 1);
		text_char(page, chunk->count != 0);
	} else {
		text_varint(page, (rows + 7) / 8 << 1 | 1);
		text_bytes(page, chunk->present, (rows + 7) / 8);
	}
	end_sized(page, 0);
}

/* Whole bytes for each index, which zstd then packs better than it would odd numbers of bits. */
static void add_indexes(struct parquet_encoder *encoder, size_t count)
{
	struct text *page = &encoder->page;
	size_t width = 1 + (encoder->distinct_count > 1 << 8) + (encoder->distinct_count > 1 << 16);

	text_char(page, (char)(8 * width));
	if (encoder->distinct_count == 1) {
		text_varint(page, count << 1);
		text_char(page, 0);
		return;
	}
	text_varint(page, (count + 7) / 8 << 1 | 1);
	char *end = text_reserve(page, count * width + sizeof(uint32_t));
	if (!end)
		return;
	for (size_t i = 0; i < count; i++)
		memcpy(end + i * width, &encoder->indexes[i], sizeof(uint32_t));
	page->size += count * width;
	text_repeat(page, 0, -count % 8 * width);
}

static void add_values(struct parquet_encoder *encoder, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const size_t *start = &encoder->starts[encoder->indexes[i]];
		text_bytes(&encoder->page, encoder->dictionary.bytes + start[0],
			   start[1] - start[0]);
	}
}

struct parquet_page {
	const struct text *body;
	int32_t type, encoding;
	size_t count;
};

static int add_page(struct parquet_encoder *encoder, struct parquet_page page,
		    struct parquet_sink *sink, struct hind_error *err)
{
	size_t room = ZSTD_compressBound(page.body->size);
	char *compressed = text_reserve(&encoder->compressed, room);
	if (!compressed || page.body->failed)
		return fail_memory(err);
	size_t size = ZSTD_compressCCtx(encoder->zstd, compressed, room, page.body->bytes,
					page.body->size, ZSTD_LEVEL);
	if (ZSTD_isError(size))
		return fail_memory(err);

	size_t start = sink->pages->size;
	struct thrift header = thrift_begin(sink->pages);
	thrift_i32(&header, 1, page.type);
	thrift_i32(&header, 2, (int32_t)page.body->size);
	thrift_i32(&header, 3, (int32_t)size);
	struct thrift details = thrift_struct(&header, page.type == DATA_PAGE ? 5 : 7);
	thrift_i32(&details, 1, (int32_t)page.count);
	thrift_i32(&details, 2, page.encoding);
	if (page.type == DATA_PAGE) {
		thrift_i32(&details, 3, ENCODING_RLE); /* of definition levels */
		thrift_i32(&details, 4, ENCODING_RLE); /* of repetition levels */
	}
	thrift_end(&details);
	thrift_end(&header);

	sink->plain_size += sink->pages->size - start + page.body->size;
	text_bytes(sink->pages, compressed, size);
	return 0;
}

struct bytes {
	const char *start;
	size_t size;
};

/* A distinct value as statistics have it: without the length of a string. */
static struct bytes bytes_of(const struct parquet_encoder *encoder, enum datum_type type,
			     size_t index)
{
	size_t start = encoder->starts[index];
	if (type == DATUM_HEX || type == DATUM_TEXT)
		start += sizeof(uint32_t);
	return (struct bytes){ .start = encoder->dictionary.bytes + start,
			       .size = encoder->starts[index + 1] - start };
}

static bool is_less(const struct parquet_encoder *encoder, enum datum_type type, size_t left,
		    size_t right)
{
	if (type == DATUM_SIGNED)
		return (int64_t)encoder->distinct[left] < (int64_t)encoder->distinct[right];
	if (type == DATUM_UNSIGNED)
		return encoder->distinct[left] < encoder->distinct[right];

	struct bytes a = bytes_of(encoder, type, left), b = bytes_of(encoder, type, right);
	int order = memcmp(a.start, b.start, min_u64(a.size, b.size));
	return order ? order < 0 : a.size < b.size;
}

static void add_statistics(const struct parquet_encoder *encoder, enum datum_type type,
			   size_t absent, struct thrift *statistics)
{
	size_t least = 0, most = 0;

	thrift_i64(statistics, 3, (int64_t)absent);
	if (!encoder->distinct_count)
		return;
	for (size_t i = 1; i < encoder->distinct_count; i++) {
		least = is_less(encoder, type, i, least) ? i : least;
		most = is_less(encoder, type, most, i) ? i : most;
	}
	struct bytes low = bytes_of(encoder, type, least), high = bytes_of(encoder, type, most);
	if (max_u64(low.size, high.size) <= LONGEST_STATISTIC) {
		thrift_binary(statistics, 5, high.start, high.size);
		thrift_binary(statistics, 6, low.start, low.size);
	}
}

/* Where the pages of a chunk went. */
struct chunk_extent {
	uint64_t start, data_start, end;
	uint64_t plain_size;
};

static void describe_chunk(const struct parquet_encoder *encoder, const struct column *column,
			   size_t rows, size_t absent, struct chunk_extent extent,
			   struct text *footer)
{
	static const int32_t encodings[] = { ENCODING_PLAIN, ENCODING_RLE, ENCODING_DICTIONARY };
	bool has_dictionary = extent.data_start > extent.start;

	struct thrift chunk = thrift_begin(footer);
	thrift_i64(&chunk, 2, (int64_t)extent.start);
	struct thrift about = thrift_struct(&chunk, 3);
	thrift_i32(&about, 1, parquet_physical_type(column->type));
	thrift_list(&about, 2, THRIFT_I32, 2 + has_dictionary);
	for (int i = 0; i < 2 + has_dictionary; i++)
		thrift_put_integer(footer, encodings[i]);
	thrift_list(&about, 3, THRIFT_BINARY, 1);
	thrift_put_binary(footer, column->name, strlen(column->name));
	thrift_i32(&about, 4, CODEC_ZSTD);
	thrift_i64(&about, 5, (int64_t)rows);
	thrift_i64(&about, 6, (int64_t)extent.plain_size);
	thrift_i64(&about, 7, (int64_t)(extent.end - extent.start));
	thrift_i64(&about, 9, (int64_t)extent.data_start);
	if (has_dictionary)
		thrift_i64(&about, 11, (int64_t)extent.start);

	struct thrift statistics = thrift_struct(&about, 12);
	add_statistics(encoder, column->type, absent, &statistics);
	thrift_end(&statistics);
	thrift_end(&about);
	thrift_end(&chunk);
}

int parquet_encode(struct parquet_encoder *encoder, const struct column *column,
		   const struct parquet_chunk *chunk, size_t rows, struct parquet_sink *sink,
		   struct hind_error *err)
{
	make_dictionary(encoder, column->type, chunk);
	if (encoder->dictionary.failed)
		return fail_memory(err);

	/* Texts always have one, so that a page holds each of them only once. */
	bool by_index = chunk->count &&
			(column->type == DATUM_TEXT || 2 * encoder->distinct_count <= chunk->count);
	struct chunk_extent extent = { .start = sink->position + sink->pages->size };
	uint64_t plain_before = sink->plain_size;
	if (by_index)
		TRY(add_page(encoder,
			     (struct parquet_page){ .body = &encoder->dictionary,
						    .type = DICTIONARY_PAGE,
						    .encoding = ENCODING_PLAIN,
						    .count = encoder->distinct_count },
			     sink, err));
	extent.data_start = sink->position + sink->pages->size;

	encoder->page.size = 0;
	add_levels(&encoder->page, chunk, rows);
	(by_index ? add_indexes : add_values)(encoder, chunk->count);
	int32_t encoding = by_index ? ENCODING_DICTIONARY : ENCODING_PLAIN;
	TRY(add_page(encoder,
		     (struct parquet_page){ .body = &encoder->page,
					    .type = DATA_PAGE,
					    .encoding = encoding,
					    .count = rows },
		     sink, err));

	extent.end = sink->position + sink->pages->size;
	extent.plain_size = sink->plain_size - plain_before;
	describe_chunk(encoder, column, rows, rows - chunk->count, extent, sink->footer);
	return 0;
}
