/* The numbers of Thrift fields are those of parquet.thrift. */
#include "export/tables/parquet.h"

#include "base/escape.h"
#include "base/name_pool.h"
#include "export/tables/parquet_chunk.h"
#include "export/tables/thrift.h"

enum { TEXT_BUDGET = 32 << 20 }; /* a row group ends early once its texts take this much */

static const char magic[4] = { 'P', 'A', 'R', '1' };

struct column_buffer {
	struct parquet_chunk chunk;
	const char *last_text;
};

struct parquet {
	const struct column *columns;
	size_t count;
	struct output *output;
	struct parquet_encoder *encoder;

	struct column_buffer *buffers;
	size_t rows; /* in them */
	struct name_pool texts;
	struct text pages;

	uint64_t position, rows_written;
	size_t group_count;
	struct text groups; /* for the footer */
};

void parquet_close(struct parquet *parquet)
{
	if (!parquet)
		return;
	parquet_encoder_destroy(parquet->encoder);
	free(parquet->buffers);
	name_pool_free(&parquet->texts);
	text_free(&parquet->pages);
	text_free(&parquet->groups);
	free(parquet);
}

int parquet_open(const struct column *columns, size_t count, struct output *output,
		 struct hind_error *err, struct parquet **out)
{
	struct parquet *parquet = malloc(sizeof(*parquet));
	if (!parquet)
		return fail_memory(err);
	*parquet = (struct parquet){ .columns = columns,
				     .count = count,
				     .output = output,
				     .encoder = parquet_encoder_create(),
				     .buffers = calloc(count, sizeof(*parquet->buffers)),
				     .position = sizeof(magic) };

	int status = parquet->encoder && parquet->buffers
			     ? output_write(output, magic, sizeof(magic), err)
			     : fail_memory(err);
	if (status < 0)
		parquet_close(parquet);
	else
		*out = parquet;
	return status;
}

static int write_group(struct parquet *parquet, struct hind_error *err)
{
	struct parquet_sink sink = { .pages = &parquet->pages, .footer = &parquet->groups };
	struct thrift group = thrift_begin(&parquet->groups);

	thrift_list(&group, 1, THRIFT_STRUCT, parquet->count);
	for (size_t i = 0; i < parquet->count; i++) {
		struct column_buffer *buffer = &parquet->buffers[i];
		sink.position = parquet->position;
		TRY(parquet_encode(parquet->encoder, &parquet->columns[i], &buffer->chunk,
				   parquet->rows, &sink, err));
		parquet->position += sink.pages->size;
		TRY(output_flush(parquet->output, sink.pages, err));

		buffer->last_text = NULL;
		buffer->chunk.count = 0;
		memset(buffer->chunk.present, 0, sizeof(buffer->chunk.present));
	}
	thrift_i64(&group, 2, (int64_t)sink.plain_size);
	thrift_i64(&group, 3, (int64_t)parquet->rows);
	thrift_end(&group);

	parquet->group_count++;
	parquet->rows_written += parquet->rows;
	parquet->rows = 0;
	name_pool_free(&parquet->texts);
	return 0;
}

int parquet_add_row(struct parquet *parquet, const struct datum *values, struct hind_error *err)
{
	size_t row = parquet->rows++;

	for (size_t i = 0; i < parquet->count; i++) {
		struct column_buffer *buffer = &parquet->buffers[i];
		struct datum value = values[i];
		if (!value.present)
			continue;
		if (parquet->columns[i].type == DATUM_TEXT) {
			if (!buffer->last_text || strcmp(buffer->last_text, value.text) != 0)
				buffer->last_text = name_pool_intern(&parquet->texts, value.text);
			if (!buffer->last_text)
				return fail_memory(err);
			value.text = buffer->last_text;
		}
		buffer->chunk.values[buffer->chunk.count++] = value.number;
		buffer->chunk.present[row / 8] |= 1 << row % 8;
	}
	bool is_full =
		parquet->rows == PARQUET_GROUP_ROWS || parquet->texts.bytes.reserved > TEXT_BUDGET;
	return is_full ? write_group(parquet, err) : 0;
}

static void add_schema(const struct parquet *parquet, struct thrift *file)
{
	enum { OPTIONAL = 1, CONVERTED_UTF8 = 0, CONVERTED_UINT_64 = 14 };

	thrift_list(file, 2, THRIFT_STRUCT, 1 + parquet->count);
	struct thrift root = thrift_begin(file->out);
	thrift_string(&root, 4, "schema");
	thrift_i32(&root, 5, (int32_t)parquet->count);
	thrift_end(&root);

	for (size_t i = 0; i < parquet->count; i++) {
		enum datum_type type = parquet->columns[i].type;
		struct thrift column = thrift_begin(file->out);
		thrift_i32(&column, 1, parquet_physical_type(type));
		thrift_i32(&column, 3, OPTIONAL);
		thrift_string(&column, 4, parquet->columns[i].name);
		if (type != DATUM_SIGNED)
			thrift_i32(&column, 6,
				   type == DATUM_UNSIGNED ? CONVERTED_UINT_64 : CONVERTED_UTF8);
		thrift_end(&column);
	}
}

static void add_properties(const struct parquet_property *properties, size_t count,
			   struct thrift *file)
{
	AUTO_TEXT struct text value = { 0 };

	thrift_list(file, 5, THRIFT_STRUCT, count);
	for (size_t i = 0; i < count; i++) {
		struct thrift property = thrift_begin(file->out);
		value.size = 0;
		text_name(&value, properties[i].value, 0);
		thrift_string(&property, 1, properties[i].key);
		thrift_string(&property, 2, text_terminated(&value));
		thrift_end(&property);
	}
	file->out->failed |= value.failed;
}

/* Readers trust statistics only if the file says that each column is in its type's order. */
static void add_orders(const struct parquet *parquet, struct thrift *file)
{
	thrift_list(file, 7, THRIFT_STRUCT, parquet->count);
	for (size_t i = 0; i < parquet->count; i++) {
		struct thrift order = thrift_begin(file->out);
		struct thrift by_type = thrift_struct(&order, 1);
		thrift_end(&by_type);
		thrift_end(&order);
	}
}

int parquet_finish(struct parquet *parquet, const struct parquet_property *properties, size_t count,
		   struct hind_error *err)
{
	if (parquet->rows)
		TRY(write_group(parquet, err));

	AUTO_TEXT struct text footer = { 0 };
	struct thrift file = thrift_begin(&footer);
	thrift_i32(&file, 1, 1); /* the version */
	add_schema(parquet, &file);
	thrift_i64(&file, 3, (int64_t)parquet->rows_written);
	thrift_list(&file, 4, THRIFT_STRUCT, parquet->group_count);
	text_bytes(&footer, parquet->groups.bytes, parquet->groups.size);
	add_properties(properties, count, &file);
	thrift_string(&file, 6, "hindtrace version " HIND_VERSION);
	add_orders(parquet, &file);
	thrift_end(&file);

	uint32_t size = footer.size;
	text_bytes(&footer, &size, sizeof(size));
	text_bytes(&footer, magic, sizeof(magic));
	footer.failed |= parquet->groups.failed;
	return output_flush(parquet->output, &footer, err);
}
