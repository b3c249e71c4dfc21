/* A report's rows, printed as an aligned table, as CSV or as JSON. */
#ifndef REPORT_GRID_H
#define REPORT_GRID_H

#include "base/output.h"
#include "base/vec.h"

enum grid_style { GRID_TABLE, GRID_CSV, GRID_JSON };

/* A duration is in nanoseconds, except in a table. Hundredths are shown as in 12.34. */
enum column_kind {
	COLUMN_TEXT,
	COLUMN_COUNT,
	COLUMN_DURATION,
	COLUMN_ADDRESS,
	COLUMN_ID,
	COLUMN_HUNDREDTHS
};

/* A number that is "-" in a table, empty in CSV and null in JSON, and that sorts last. It is not
 * for addresses. */
#define CELL_UNKNOWN UINT64_MAX

/* A list of these ends with { 0 }. */
struct column {
	const char *key;   /* in CSV, in JSON and for --sort */
	const char *title; /* NULL for one that a table leaves out */
	enum column_kind kind;
	bool shows_share; /* a table adds its percentage of the grid's `whole` */
	bool is_optional; /* such columns come last, and are only in a grid that asks for them */
};

union cell {
	const char *text; /* borrowed */
	uint64_t number;
};

/* The caller sets the first three, and leaves the rest zero. */
struct grid {
	const struct column *columns;
	uint64_t whole;
	bool has_optional_columns;
	VEC(union cell) cells; /* row after row */
};

void grid_free(struct grid *grid);
size_t grid_column_count(const struct grid *grid);
size_t grid_row_count(const struct grid *grid);
/* @cells has one for each column. */
int grid_add_row(struct grid *grid, const union cell *cells, struct hind_error *err);
/* Adds the first @most rows, or all for 0, of a grid with the same columns. */
int grid_append(struct grid *grid, const struct grid *other, size_t most, struct hind_error *err);

/* Keeps the rows for which @keeps is true, in their order. */
void grid_keep(struct grid *grid,
	       bool (*keeps)(const struct grid *grid, const union cell *row, const void *context),
	       const void *context);

/* Fails as grid_sort() would, before there are rows. @keys may be NULL. */
int grid_check_keys(const struct column *columns, const char *keys, struct hind_error *err);
/* Sorts by a list of keys with commas between: numbers fall and text rises. Equal rows keep their
 * order. */
int grid_sort(struct grid *grid, const char *keys, struct hind_error *err);

/* Writes the first @most rows, or all for 0. A table has its text columns last, since names can
 * be very long. JSON is an array with an object for each row. */
int grid_write(const struct grid *grid, enum grid_style style, size_t most, struct output *output,
	       struct hind_error *err);
/* The same as a table of only the columns in @keys. */
int grid_write_table(const struct grid *grid, const char *keys, size_t most, struct output *output,
		     struct hind_error *err);

#endif
