#include "report/grid.h"

#include "base/csv.h"
#include "base/escape.h"
#include "base/json.h"
#include "base/suggest.h"
#include "report/units.h"

enum { MOST_COLUMNS = 32, SHARE_WIDTH = 8, WIDEST_PADDED_TEXT = 48 };

size_t grid_column_count(const struct grid *grid)
{
	size_t count = 1;
	while (grid->columns[count].name &&
	       (grid->has_optional_columns || !grid->columns[count].is_optional))
		count++;
	return count;
}

void grid_free(struct grid *grid)
{
	vec_free(&grid->rows);
	arena_free(&grid->values);
}

size_t grid_row_count(const struct grid *grid)
{
	return grid->rows.count;
}

int grid_add_row(struct grid *grid, const struct datum *values, struct hind_error *err)
{
	const struct datum *copy =
		arena_copy(&grid->values, values, grid_column_count(grid) * sizeof(*values));
	if (!copy || !vec_push(&grid->rows, (struct grid_row){ .values = copy }))
		return fail_memory(err);
	return 0;
}

static size_t rows_within(const struct grid *grid, size_t most)
{
	return min_u64(grid_row_count(grid), most ? most : SIZE_MAX);
}

int grid_append(struct grid *grid, const struct grid *other, size_t most, struct hind_error *err)
{
	size_t rows = rows_within(other, most);
	for (size_t row = 0; row < rows; row++)
		TRY(grid_add_row(grid, other->rows.items[row].values, err));
	return 0;
}

void grid_keep(struct grid *grid,
	       bool (*keeps)(const struct grid *grid, const struct datum *row, const void *context),
	       const void *context)
{
	size_t kept = 0;

	vec_for_each(row, &grid->rows)
		if (keeps(grid, row->values, context))
			grid->rows.items[kept++] = *row;
	grid->rows.count = kept;
}

struct sorting {
	const struct grid *grid;
	size_t keys[MOST_COLUMNS], key_count;
};

static uint64_t rank_of(struct datum value)
{
	return value.present ? value.number + 1 : 0;
}

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct grid_row *a = left, *b = right;
	const struct sorting *sorting = context;

	for (size_t i = 0; i < sorting->key_count; i++) {
		size_t key = sorting->keys[i];
		int order = sorting->grid->columns[key].type == DATUM_TEXT
				    ? strcmp(a->values[key].text, b->values[key].text)
				    : compare_u64(rank_of(b->values[key]), rank_of(a->values[key]));
		if (order)
			return order;
	}
	return compare_u64(a->position, b->position);
}

static int find_key(const struct grid *grid, const char *key, size_t length, struct hind_error *err)
{
	const struct column *columns = grid->columns;
	struct suggestion suggestion = suggestion_for(key, length);
	AUTO_TEXT struct text known = { 0 };

	for (int i = 0, count = (int)grid_column_count(grid); i < count; i++) {
		if (strncmp(columns[i].name, key, length) == 0 && !columns[i].name[length])
			return i;
		suggestion_consider(&suggestion, columns[i].name);
		text_printf(&known, "%s%s", i ? ", " : "", columns[i].name);
	}
	if (suggestion.best)
		return fail(err, HIND_ERR_ARGUMENT, "--sort: no column '%.*s'; did you mean '%s'?",
			    (int)length, key, suggestion.best);
	return fail(err, HIND_ERR_ARGUMENT, "--sort: no column '%.*s'; there are %s", (int)length,
		    key, text_terminated(&known));
}

static int find_keys(const char *keys, struct hind_error *err, struct sorting *sorting)
{
	for (keys += strspn(keys, ", "); *keys && sorting->key_count < MOST_COLUMNS;) {
		size_t length = strcspn(keys, ", ");
		int key = find_key(sorting->grid, keys, length, err);
		TRY(key);
		sorting->keys[sorting->key_count++] = key;
		keys += length + strspn(keys + length, ", ");
	}
	return 0;
}

int grid_sort(struct grid *grid, const char *keys, struct hind_error *err)
{
	struct sorting sorting = { .grid = grid };
	TRY(find_keys(keys, err, &sorting));

	for (size_t i = 0; i < grid->rows.count; i++)
		grid->rows.items[i].position = i;
	if (grid->rows.count)
		qsort_r(grid->rows.items, grid->rows.count, sizeof(*grid->rows.items), compare_rows,
			&sorting);
	return 0;
}

int grid_check_keys(const struct column *columns, const char *keys, struct hind_error *err)
{
	AUTO(grid_free) struct grid grid = { .columns = columns };
	return keys ? grid_sort(&grid, keys, err) : 0;
}

/* For reading in order. Sorting has scattered the rows in memory, so this fetches ahead. */
static const struct datum *values_at(const struct grid *grid, size_t row, size_t width)
{
	enum { ROWS_AHEAD = 4, VALUES_IN_CACHE_LINE = 64 / sizeof(struct datum) };

	if (row + ROWS_AHEAD < grid->rows.count) {
		const struct datum *later = grid->rows.items[row + ROWS_AHEAD].values;
		for (size_t i = 0; i < width; i += VALUES_IN_CACHE_LINE)
			__builtin_prefetch(&later[i]);
		__builtin_prefetch(&later[width - 1]);
	}
	return grid->rows.items[row].values;
}

static void add_value(const struct grid *grid, const struct column *column, struct datum value,
		      struct text *text)
{
	if (column->type == DATUM_TEXT)
		text_name(text, value.text, 0);
	else if (column->type == DATUM_HEX)
		text_hex(text, value.number, 0);
	else if (column->type == DATUM_SIGNED)
		text_signed(text, value.present ? (int64_t)value.number : -1, 0);
	else if (!value.present)
		text_char(text, '-');
	else if (column->type == DATUM_DURATION)
		text_duration(text, value.number, 0);
	else if (column->type == DATUM_HUNDREDTHS)
		text_decimal(text, value.number, 2);
	else
		text_grouped(text, value.number, 0);
	if (column->shows_share)
		text_percent(text, value.number, grid->whole, SHARE_WIDTH);
}

struct alignment {
	size_t order[MOST_COLUMNS], count;
	int widths[MOST_COLUMNS]; /* as for text_pad() */
	bool failed;		  /* out of memory */
};

static void measure(const struct grid *grid, size_t rows, struct alignment *alignment)
{
	AUTO_TEXT struct text trial = { 0 };
	size_t count = grid_column_count(grid);
	uint64_t fits_below[MOST_COLUMNS] = { 0 }; /* a smaller count is no wider */

	for (size_t i = 0; i < count; i++)
		if (grid->columns[i].title)
			alignment->widths[i] = (int)strlen(grid->columns[i].title);
	for (size_t row = 0; row < rows; row++) {
		const struct datum *values = values_at(grid, row, count);
		for (size_t i = 0; i < count; i++, trial.size = 0) {
			const struct column *column = &grid->columns[i];
			if (!column->title || values[i].number < fits_below[i])
				continue;
			if (column->type == DATUM_UNSIGNED && !column->shows_share)
				fits_below[i] = values[i].number + 1;
			add_value(grid, column, values[i], &trial);
			size_t width = min_u64(trial.size, WIDEST_PADDED_TEXT);
			alignment->widths[i] = (int)max_u64(alignment->widths[i], width);
		}
	}
	alignment->failed = trial.failed;
}

static bool holds_names(const struct grid *grid, size_t column)
{
	return grid->columns[column].type == DATUM_TEXT && !(grid->texts_as_numbers >> column & 1);
}

/* The first text column usually has the longest names, so the text columns go in reverse. */
static struct alignment align(const struct grid *grid, size_t rows)
{
	struct alignment alignment = { 0 };
	size_t count = grid_column_count(grid);

	for (size_t i = 0; i < count; i++)
		if (grid->columns[i].title && !holds_names(grid, i))
			alignment.order[alignment.count++] = i;
	for (size_t i = count; i--;)
		if (grid->columns[i].title && holds_names(grid, i))
			alignment.order[alignment.count++] = i;

	measure(grid, rows, &alignment);
	for (size_t i = 0; i < alignment.count; i++) {
		size_t index = alignment.order[i];
		if (holds_names(grid, index))
			alignment.widths[index] =
				i + 1 < alignment.count ? -alignment.widths[index] : 0;
	}
	return alignment;
}

/* @row is NULL for the titles. */
static void add_table_row(const struct grid *grid, const struct alignment *alignment,
			  const struct datum *row, struct text *text)
{
	for (size_t i = 0; i < alignment->count; i++) {
		size_t index = alignment->order[i];
		text_string(text, i ? "  " : "");
		size_t start = text->size;
		if (row)
			add_value(grid, &grid->columns[index], row[index], text);
		else
			text_string(text, grid->columns[index].title);
		text_pad(text, start, alignment->widths[index]);
	}
	text_char(text, '\n');
}

static int write_aligned(const struct grid *grid, size_t rows, struct output *output,
			 struct hind_error *err)
{
	struct alignment alignment = align(grid, rows);
	AUTO_TEXT struct text text = { .failed = alignment.failed };
	size_t width = grid_column_count(grid);

	add_table_row(grid, &alignment, NULL, &text);
	for (size_t i = 0; i < rows; i++) {
		add_table_row(grid, &alignment, values_at(grid, i, width), &text);
		TRY(output_drain(output, &text, err));
	}
	return output_flush(output, &text, err);
}

static int write_csv(const struct grid *grid, size_t rows, struct output *output,
		     struct hind_error *err)
{
	AUTO(csv_close) struct csv csv = { 0 };

	TRY(csv_open(&csv, grid->columns, grid_column_count(grid), output, err));
	for (size_t i = 0; i < rows; i++)
		TRY(csv_add_row(&csv, values_at(grid, i, csv.count), err));
	return csv_finish(&csv, err);
}

static int write_json(const struct grid *grid, size_t rows, struct output *output,
		      struct hind_error *err)
{
	AUTO_TEXT struct text text = { 0 };
	struct json json = { .text = &text, .spaced = true };
	size_t width = grid_column_count(grid);

	json_open_block(&json, NULL, '[');
	for (size_t row = 0; row < rows; row++) {
		const struct datum *values = values_at(grid, row, width);
		json_open(&json, NULL, '{');
		for (size_t i = 0; i < width; i++)
			json_datum(&json, &grid->columns[i], values[i]);
		json_close(&json, '}');
		TRY(output_drain(output, &text, err));
	}
	if (!rows)
		json_new_line(&json);
	json_close(&json, ']');
	text_char(&text, '\n');
	return output_flush(output, &text, err);
}

int grid_write(const struct grid *grid, enum grid_style style, size_t most, struct output *output,
	       struct hind_error *err)
{
	size_t rows = rows_within(grid, most);

	if (style == GRID_CSV)
		return write_csv(grid, rows, output, err);
	if (style == GRID_JSON)
		return write_json(grid, rows, output, err);
	return write_aligned(grid, rows, output, err);
}

int grid_write_table(const struct grid *grid, const char *keys, size_t most, struct output *output,
		     struct hind_error *err)
{
	struct sorting chosen = { .grid = grid };
	struct column columns[MOST_COLUMNS + 1] = { 0 };
	TRY(find_keys(keys, err, &chosen));
	for (size_t i = 0; i < chosen.key_count; i++)
		columns[i] = grid->columns[chosen.keys[i]];

	AUTO(grid_free)
	struct grid narrow = { .columns = columns,
			       .whole = grid->whole,
			       .has_optional_columns = true };
	for (size_t row = 0, rows = rows_within(grid, most); row < rows; row++) {
		struct datum values[MOST_COLUMNS];
		for (size_t i = 0; i < chosen.key_count; i++)
			values[i] = grid->rows.items[row].values[chosen.keys[i]];
		TRY(grid_add_row(&narrow, values, err));
	}
	return grid_write(&narrow, GRID_TABLE, 0, output, err);
}
