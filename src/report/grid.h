/* Holds a report's rows, to sort them and to align them in a table. */
#ifndef REPORT_GRID_H
#define REPORT_GRID_H

#include "base/arena.h"
#include "base/output.h"
#include "base/row.h"
#include "base/vec.h"

enum grid_style { GRID_TABLE, GRID_CSV, GRID_JSON };

struct grid_row {
	const struct datum *values;
	size_t position; /* before the latest sort */
};

/* The caller sets the first four, and leaves the rest zero. */
struct grid {
	const struct column *columns; /* the list ends with { 0 } */
	uint64_t whole;		      /* what shares are of */
	bool has_optional_columns;
	uint32_t texts_as_numbers; /* a bit for each text column that a table sets like a number */
	VEC(struct grid_row) rows;
	struct arena values;
};

void grid_free(struct grid *grid);
size_t grid_column_count(const struct grid *grid);
size_t grid_row_count(const struct grid *grid);
/* Copies @values, but not their texts, which must all be present. */
int grid_add_row(struct grid *grid, const struct datum *values, struct hind_error *err);
/* Adds the first @most rows, or all for 0, of a grid with the same columns. */
int grid_append(struct grid *grid, const struct grid *other, size_t most, struct hind_error *err);

/* Keeps the rows for which @keeps is true, in their order. */
void grid_keep(struct grid *grid,
	       bool (*keeps)(const struct grid *grid, const struct datum *row, const void *context),
	       const void *context);

/* Fails as grid_sort() would, before there are rows. @keys may be NULL. */
int grid_check_keys(const struct column *columns, const char *keys, struct hind_error *err);
/* Sorts by a list of keys with commas between: text rises, and numbers fall, with absent ones
 * last. Equal rows keep their order. */
int grid_sort(struct grid *grid, const char *keys, struct hind_error *err);

/* Writes the first @most rows, or all for 0. A table has its text columns last, since names can
 * be very long. JSON is an array with an object for each row. */
int grid_write(const struct grid *grid, enum grid_style style, size_t most, struct output *output,
	       struct hind_error *err);
/* The same as a table of only the columns in @keys. */
int grid_write_table(const struct grid *grid, const char *keys, size_t most, struct output *output,
		     struct hind_error *err);

#endif
