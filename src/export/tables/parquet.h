/* Writes a flat table as Apache Parquet: row groups, compressed with zstd, with statistics. It
 * never seeks, and holds one row group in memory. */
#ifndef EXPORT_TABLES_PARQUET_H
#define EXPORT_TABLES_PARQUET_H

#include "base/output.h"
#include "base/row.h"

struct parquet;

/* @columns and @output are borrowed. There are no durations or hundredths. */
int parquet_open(const struct column *columns, size_t count, struct output *output,
		 struct hind_error *err, struct parquet **out);
/* Accepts NULL. */
void parquet_close(struct parquet *parquet);

/* Texts are escaped as by text_name(), since Parquet's strings must be UTF-8. */
int parquet_add_row(struct parquet *parquet, const struct datum *values, struct hind_error *err);

struct parquet_property {
	const char *key, *value;
};

/* Writes the last row group and the footer. */
int parquet_finish(struct parquet *parquet, const struct parquet_property *properties, size_t count,
		   struct hind_error *err);

#endif
