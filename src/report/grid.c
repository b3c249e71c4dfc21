#include "report/grid.h"

#include "base/escape.h"
#include "base/suggest.h"
#include "report/units.h"

enum { MOST_COLUMNS = 32, SHARE_WIDTH = 8, WIDEST_PADDED_TEXT = 48 };

size_t grid_column_count(const struct grid *grid)
{
	size_t count = 1;
	while (grid->columns[count].key &&
	       (grid->has_optional_columns || !grid->columns[count].is_optional))
		count++;
	return count;
}

void grid_free(struct grid *grid)
{
	vec_free(&grid->cells);
}

size_t grid_row_count(const struct grid *grid)
{
	return grid->cells.count / grid_column_count(grid);
}

int grid_add_row(struct grid *grid, const union cell *cells, struct hind_error *err)
{
	size_t count = grid_column_count(grid);
	if (!vec_reserve(&grid->cells, count))
		return fail_memory(err);
	memcpy(grid->cells.items + grid->cells.count, cells, count * sizeof(*cells));
	grid->cells.count += count;
	return 0;
}

static size_t rows_within(const struct grid *grid, size_t most)
{
	return min_u64(grid_row_count(grid), most ? most : SIZE_MAX);
}

int grid_append(struct grid *grid, const struct grid *other, size_t most, struct hind_error *err)
{
	size_t width = grid_column_count(other), rows = rows_within(other, most);
	for (size_t row = 0; row < rows; row++)
		TRY(grid_add_row(grid, &other->cells.items[row * width], err));
	return 0;
}

void grid_keep(struct grid *grid,
	       bool (*keeps)(const struct grid *grid, const union cell *row, const void *context),
	       const void *context)
{
	size_t width = grid_column_count(grid), kept = 0;
	union cell *cells = grid->cells.items;

	for (size_t at = 0; at < grid->cells.count; at += width) {
		if (!keeps(grid, &cells[at], context))
			continue;
		memmove(&cells[kept], &cells[at], width * sizeof(*cells));
		kept += width;
	}
	grid->cells.count = kept;
}

struct sorting {
	const struct grid *grid;
	size_t keys[MOST_COLUMNS], key_count;
};

static int compare_rows(const void *left, const void *right, void *context)
{
	const union cell *a = *(const union cell *const *)left,
			 *b = *(const union cell *const *)right;
	const struct sorting *sorting = context;

	for (size_t i = 0; i < sorting->key_count; i++) {
		size_t key = sorting->keys[i];
		int order = sorting->grid->columns[key].kind == COLUMN_TEXT
				    ? strcmp(a[key].text, b[key].text)
				    : compare_u64(b[key].number + 1, a[key].number + 1);
		if (order)
			return order;
	}
	return (a > b) - (a < b);
}

static int find_key(const struct grid *grid, const char *key, size_t length, struct hind_error *err)
{
	const struct column *columns = grid->columns;
	struct suggestion suggestion = suggestion_for(key, length);
	AUTO_TEXT struct text known = { 0 };

	for (int i = 0, count = (int)grid_column_count(grid); i < count; i++) {
		if (strncmp(columns[i].key, key, length) == 0 && !columns[i].key[length])
			return i;
		suggestion_consider(&suggestion, columns[i].key);
		text_printf(&known, "%s%s", i ? ", " : "", columns[i].key);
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

	size_t width = grid_column_count(grid), count = grid_row_count(grid);
	AUTO_FREE const union cell **rows = calloc(count + 1, sizeof(*rows));
	union cell *sorted = rows ? calloc(grid->cells.count + 1, sizeof(*sorted)) : NULL;
	if (!sorted)
		return fail_memory(err);
	for (size_t i = 0; i < count; i++)
		rows[i] = &grid->cells.items[i * width];
	qsort_r(rows, count, sizeof(*rows), compare_rows, &sorting);
	for (size_t i = 0; i < count; i++)
		memcpy(&sorted[i * width], rows[i], width * sizeof(*sorted));

	free(grid->cells.items);
	grid->cells.items = sorted;
	grid->cells.room = grid->cells.count;
	return 0;
}

int grid_check_keys(const struct column *columns, const char *keys, struct hind_error *err)
{
	AUTO(grid_free) struct grid grid = { .columns = columns };
	return keys ? grid_sort(&grid, keys, err) : 0;
}

static void add_table_cell(const struct grid *grid, const struct column *column, union cell cell,
			   struct text *text)
{
	if (column->kind == COLUMN_TEXT)
		text_name(text, cell.text, 0);
	else if (column->kind == COLUMN_ADDRESS)
		text_hex(text, cell.number, 0);
	else if (column->kind == COLUMN_ID)
		text_signed(text, (int64_t)cell.number, 0);
	else if (cell.number == CELL_UNKNOWN)
		text_char(text, '-');
	else if (column->kind == COLUMN_DURATION)
		text_duration(text, cell.number, 0);
	else if (column->kind == COLUMN_HUNDREDTHS)
		text_decimal(text, cell.number, 2);
	else
		text_grouped(text, cell.number, 0);
	if (column->shows_share)
		text_percent(text, cell.number, grid->whole, SHARE_WIDTH);
}

struct table_layout {
	size_t order[MOST_COLUMNS], count;
	int widths[MOST_COLUMNS]; /* as for text_pad() */
	bool failed;		  /* out of memory */
};

/* The first text column usually has the longest names, so the text columns go in reverse. */
static struct table_layout lay_out(const struct grid *grid, size_t rows)
{
	struct table_layout layout = { 0 };
	size_t count = grid_column_count(grid);
	AUTO_TEXT struct text trial = { 0 };

	for (size_t i = 0; i < count; i++)
		if (grid->columns[i].title && grid->columns[i].kind != COLUMN_TEXT)
			layout.order[layout.count++] = i;
	for (size_t i = count; i--;)
		if (grid->columns[i].title && grid->columns[i].kind == COLUMN_TEXT)
			layout.order[layout.count++] = i;

	for (size_t i = 0; i < count; i++) {
		const struct column *column = &grid->columns[i];
		if (!column->title)
			continue;
		size_t width = strlen(column->title);
		for (size_t row = 0; row < rows; row++, trial.size = 0) {
			add_table_cell(grid, column, grid->cells.items[row * count + i], &trial);
			width = max_u64(width, min_u64(trial.size, WIDEST_PADDED_TEXT));
		}
		bool is_last = i == layout.order[layout.count - 1];
		layout.widths[i] = column->kind != COLUMN_TEXT ? (int)width
				   : is_last		       ? 0
							       : -(int)width;
	}
	layout.failed = trial.failed;
	return layout;
}

/* @row is NULL for the titles. */
static void add_table_row(const struct grid *grid, const struct table_layout *layout,
			  const union cell *row, struct text *text)
{
	for (size_t i = 0; i < layout->count; i++) {
		size_t index = layout->order[i];
		text_string(text, i ? "  " : "");
		size_t start = text->size;
		if (row)
			add_table_cell(grid, &grid->columns[index], row[index], text);
		else
			text_string(text, grid->columns[index].title);
		text_pad(text, start, layout->widths[index]);
	}
	text_char(text, '\n');
}

static void add_data_row(const struct grid *grid, bool json, const union cell *row,
			 struct text *text)
{
	const struct column *end = grid->columns + grid_column_count(grid);

	for (const struct column *column = grid->columns; column < end; column++, row++) {
		if (json)
			text_printf(text, "%s\"%s\": ", column == grid->columns ? "  {" : ", ",
				    column->key);
		else if (column != grid->columns)
			text_char(text, ',');

		if (column->kind == COLUMN_TEXT)
			(json ? text_json_string : text_csv_field)(text, row->text);
		else if (column->kind == COLUMN_ADDRESS)
			text_printf(text, json ? "\"0x%llx\"" : "0x%llx",
				    (unsigned long long)row->number);
		else if (row->number == CELL_UNKNOWN)
			text_string(text, json ? "null" : "");
		else if (column->kind == COLUMN_HUNDREDTHS)
			text_decimal(text, row->number, 2);
		else if (column->kind == COLUMN_ID)
			text_signed(text, (int64_t)row->number, 0);
		else
			text_unsigned(text, row->number, 0);
	}
	text_char(text, json ? '}' : '\n');
}

int grid_write(const struct grid *grid, enum grid_style style, size_t most, struct output *output,
	       struct hind_error *err)
{
	size_t width = grid_column_count(grid), rows = rows_within(grid, most);
	struct table_layout layout = lay_out(grid, style == GRID_TABLE ? rows : 0);
	AUTO_TEXT struct text text = { .failed = layout.failed };

	if (style == GRID_TABLE)
		add_table_row(grid, &layout, NULL, &text);
	for (size_t i = 0; style == GRID_CSV && i < width; i++)
		text_printf(&text, "%s%c", grid->columns[i].key, i + 1 < width ? ',' : '\n');
	text_string(&text, style == GRID_JSON ? "[" : "");

	for (size_t i = 0; i < rows; i++) {
		if (style == GRID_JSON)
			text_string(&text, i ? ",\n" : "\n");
		if (style == GRID_TABLE)
			add_table_row(grid, &layout, &grid->cells.items[i * width], &text);
		else
			add_data_row(grid, style == GRID_JSON, &grid->cells.items[i * width],
				     &text);
		TRY(output_drain(output, &text, err));
	}
	text_string(&text, style == GRID_JSON ? "\n]\n" : "");
	return output_flush(output, &text, err);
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
	size_t width = grid_column_count(grid), rows = rows_within(grid, most);
	for (size_t row = 0; row < rows; row++)
		for (size_t i = 0; i < chosen.key_count; i++)
			if (!vec_push(&narrow.cells,
				      grid->cells.items[row * width + chosen.keys[i]]))
				return fail_memory(err);
	return grid_write(&narrow, GRID_TABLE, 0, output, err);
}
