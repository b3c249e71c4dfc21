/* Encodes one column of one row group. For export/tables/parquet.c. */
#ifndef EXPORT_TABLES_PARQUET_CHUNK_H
#define EXPORT_TABLES_PARQUET_CHUNK_H

#include "base/error.h"
#include "base/row.h"

/* As in DuckDB, which gives each row group to one thread. */
enum { PARQUET_GROUP_ROWS = 122880 };

struct parquet_chunk {
	size_t count;			     /* of the values, which leave out absent ones */
	uint64_t values[PARQUET_GROUP_ROWS]; /* a text is the address of its one copy */
	uint8_t present[PARQUET_GROUP_ROWS / 8];
};

struct parquet_encoder;

/* NULL when out of memory. */
struct parquet_encoder *parquet_encoder_create(void);
void parquet_encoder_destroy(struct parquet_encoder *encoder);

static inline int32_t parquet_physical_type(enum datum_type type)
{
	enum { INT64 = 2, BYTE_ARRAY = 6 };
	return type == DATUM_SIGNED || type == DATUM_UNSIGNED ? INT64 : BYTE_ARRAY;
}

/* Where an encoded chunk goes. */
struct parquet_sink {
	uint64_t position; /* in the file, of the start of `pages` */
	struct text *pages;
	struct text *footer; /* gets its ColumnChunk */
	uint64_t plain_size; /* grows by its size before compression */
};

int parquet_encode(struct parquet_encoder *encoder, const struct column *column,
		   const struct parquet_chunk *chunk, size_t rows, struct parquet_sink *sink,
		   struct hind_error *err);

#endif
