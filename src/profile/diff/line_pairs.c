#include "profile/diff/line_pairs.h"

#include "base/table.h"

/* An alignment earns for each pair, more if their code is alike, and pays wherever the distance
 * between the two line numbers changes. */
enum { PAIR_GAIN = 10, LIKENESS_GAIN = 100, SAME_CODE_GAIN = 50, SHIFT_COST = 50 };
/* Larger functions are aligned in parts of so many lines. */
enum { MOST_ALIGNED = 2048 };

static const char *file_name(const struct compared_line *line)
{
	return line->file ? basename(line->file) : "";
}

static int by_name_and_line(const struct compared_line *a, const struct compared_line *b)
{
	int order = strcmp(file_name(a), file_name(b));
	return order ? order : compare_u64(a->line, b->line);
}

static int by_place(const void *left, const void *right)
{
	const struct compared_line *a = left, *b = right;
	int order = compare_u64(a->owner, b->owner);

	order = order ? order : by_name_and_line(a, b);
	return order || !a->file || !b->file ? order : strcmp(a->file, b->file);
}

static void join(struct compared_line *a, struct compared_line *b)
{
	a->partner = b;
	b->partner = a;
}

static int32_t gain_of(const struct compared_line *a, const struct compared_line *b)
{
	unsigned shared = 0, all = 0;

	for (size_t i = 0; i < OPCODE_CLASSES; i++) {
		shared += a->opcodes[i] < b->opcodes[i] ? a->opcodes[i] : b->opcodes[i];
		all += a->opcodes[i] + b->opcodes[i];
	}
	return PAIR_GAIN + (int32_t)(2 * LIKENESS_GAIN * shared / all) +
	       (a->shape == b->shape ? SAME_CODE_GAIN : 0);
}

/* The best alignment whose last pair is one line of each side. Cells count from 1. */
struct alignment_cell {
	int32_t score;
	uint32_t before;
};

static uint32_t better(const struct alignment_cell *cells, uint32_t first, uint32_t second)
{
	return cells[second].score > cells[first].score ? second : first;
}

/* Gives the last cell of the best, or 0 when out of memory. */
static uint32_t fill_cells(const struct compared_line *a, size_t count_a,
			   const struct compared_line *b, size_t count_b,
			   struct alignment_cell *cells)
{
	AUTO(table_free) struct table by_shift = { 0 };
	/* The best in the rows so far, among the columns before each. */
	AUTO_FREE uint32_t *best = calloc(count_b + 1, sizeof(*best));

	for (size_t i = 0; best && i < count_a; i++) {
		uint32_t first = i * count_b + 1;
		for (size_t j = 0; j < count_b; j++) {
			struct table_entry *along =
				table_insert(&by_shift, b[j].line - a[i].line, 0);
			if (!along)
				return 0;
			struct alignment_cell cell = { 0 };
			if (cells[best[j]].score > SHIFT_COST)
				cell = (struct alignment_cell){ cells[best[j]].score - SHIFT_COST,
								best[j] };
			/* Lines of different files can be equally far apart too. */
			if (along->number && along->number < first &&
			    (along->number - 1) % count_b < j &&
			    cells[along->number].score >= cell.score)
				cell = (struct alignment_cell){ cells[along->number].score,
								along->number };
			cell.score += gain_of(&a[i], &b[j]);
			cells[along->number = first + j] = cell;
		}
		for (size_t j = 0; j < count_b; j++)
			best[j + 1] = better(cells, better(cells, best[j + 1], best[j]), first + j);
	}
	return best ? best[count_b] : 0;
}

static bool align_lines(struct compared_line *a, size_t count_a, struct compared_line *b,
			size_t count_b)
{
	size_t alike = 0;

	while (count_a == count_b && alike < count_a && a[alike].shape == b[alike].shape)
		alike++;
	if (alike == count_a) {
		while (alike--)
			join(&a[alike], &b[alike]);
		return true;
	}

	while (count_a && count_b) {
		size_t rows = min_u64(count_a, MOST_ALIGNED),
		       columns = min_u64(count_b, MOST_ALIGNED);
		AUTO_FREE struct alignment_cell *cells = calloc(rows * columns + 1, sizeof(*cells));
		uint32_t last = cells ? fill_cells(a, rows, b, columns, cells) : 0;
		if (!last)
			return false;
		for (uint32_t at = last; at; at = cells[at].before)
			join(&a[(at - 1) / columns], &b[(at - 1) % columns]);
		size_t past_a = (last - 1) / columns + 1, past_b = (last - 1) % columns + 1;
		if (rows == count_a && columns == count_b)
			break;
		a += past_a, count_a -= past_a;
		b += past_b, count_b -= past_b;
	}
	return true;
}

/* How many from @first on have its owner. */
static size_t count_owned(const compared_lines *lines, size_t first)
{
	size_t end = first;

	while (end < lines->count && lines->items[end].owner == lines->items[first].owner)
		end++;
	return end - first;
}

static int by_code_and_place(const void *left, const void *right)
{
	const struct compared_line *a = left, *b = right;
	int order = compare_u64(!a->instructions, !b->instructions);
	return order ? order : by_place(a, b);
}

/* Those whose code is known come first, and the view ends after them. */
static compared_lines lines_with_code(const compared_lines *lines)
{
	compared_lines view = { .items = lines->items };

	while (view.count < lines->count && lines->items[view.count].instructions)
		view.count++;
	return view;
}

static bool pair_by_code(const compared_lines *a, const compared_lines *b)
{
	for (size_t i = 0, j = 0; i < a->count && j < b->count;) {
		int order = compare_u64(a->items[i].owner, b->items[j].owner);
		size_t count_a = order <= 0 ? count_owned(a, i) : 0;
		size_t count_b = order >= 0 ? count_owned(b, j) : 0;
		if (!order && !align_lines(a->items + i, count_a, b->items + j, count_b))
			return false;
		i += count_a;
		j += count_b;
	}
	return true;
}

bool compared_lines_pair(compared_lines lines[SIDES], bool is_rebuilt)
{
	vec_sort(&lines[SIDE_A], by_code_and_place);
	vec_sort(&lines[SIDE_B], by_code_and_place);
	compared_lines a = lines_with_code(&lines[SIDE_A]), b = lines_with_code(&lines[SIDE_B]);

	/* The rest go by their numbers. Another build may be from another folder. */
	for (size_t i = a.count, j = b.count; i < lines[SIDE_A].count && j < lines[SIDE_B].count;) {
		struct compared_line *in_a = &lines[SIDE_A].items[i],
				     *in_b = &lines[SIDE_B].items[j];
		int order = is_rebuilt ? by_name_and_line(in_a, in_b) : by_place(in_a, in_b);
		if (!order)
			join(in_a, in_b);
		i += order <= 0;
		j += order >= 0;
	}
	return pair_by_code(&a, &b);
}
