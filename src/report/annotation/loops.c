#include "report/annotation/page.h"
#include "report/units.h"

enum { MOST_EXACT_ROWS = 10, LONGEST_BAR = 30, RANGE_WIDTH = 24 };

void page_describe_loop(struct annotation_page *page, uint32_t index)
{
	const struct annotation *annotation = page->annotation;
	const struct annotated_loop *loop = &annotation->loops.items[index];
	struct text *text = page->text;

	text_printf(text, "loop %u at ", index + 1);
	if (loop->line != NO_INDEX)
		page_add_place(page, loop->line);
	else
		text_hex(text, annotation->instructions.items[loop->head].address, 0);
	if (!(annotation->measures & MEASURES_TRACE) || !loop->cost.self.count)
		return;
	text_string(text, ": ");
	text_count(page->text, loop->entries, "entry", "entries");
	text_string(text, ", ");
	text_count(page->text, loop->trips, "trip", "trips");
	if (loop->entries > loop->whole_entries) {
		text_string(text, ", ");
		text_count(page->text, loop->entries - loop->whole_entries, "unfinished",
			   "unfinished");
	}
	if (loop->distribution.count == 1 && loop->whole_entries > 1) {
		text_string(text, "; always ");
		text_grouped(text, loop->distribution.items->trips, 0);
	} else if (loop->distribution.count > 1) {
		static const struct {
			const char *words;
			unsigned percent;
		} marks[] = { { "; min ", 0 }, { ", median ", 50 }, { ", max ", 100 } };
		for (size_t i = 0; i < COUNT_OF(marks); i++) {
			text_string(text, marks[i].words);
			text_grouped(text, loop_trips_percentile(loop, marks[i].percent), 0);
		}
	}
}

/* The counts from @first on that share a row: one each, or if they are many a power of two each. */
static size_t end_of_row(const struct annotated_loop *loop, size_t first, uint64_t *entries)
{
	const struct trip_count *counts = loop->distribution.items;
	size_t end = first + 1;

	*entries = counts[first].entries;
	while (loop->distribution.count > MOST_EXACT_ROWS && end < loop->distribution.count &&
	       (counts[end].trips ^ counts[first].trips) < counts[first].trips)
		*entries += counts[end++].entries;
	return end;
}

static void add_histogram(struct annotation_page *page, const struct annotated_loop *loop)
{
	const struct trip_count *counts = loop->distribution.items;
	struct text *text = page->text;
	uint64_t most = 1, entries;

	for (size_t first = 0; first < loop->distribution.count; most = max_u64(most, entries))
		first = end_of_row(loop, first, &entries);
	for (size_t first = 0, end; first < loop->distribution.count; first = end) {
		end = end_of_row(loop, first, &entries);
		page_begin_row(page, NULL, NULL);
		text_repeat(text, ' ', 2 * (size_t)loop->depth);
		size_t start = text->size;
		if (end > first + 1) {
			text_grouped(text, counts[first].trips, 0);
			text_string(text, " to ");
		}
		text_count(page->text, counts[end - 1].trips, "trip: ", "trips:");
		text_pad(text, start, RANGE_WIDTH);
		text_grouped(text, entries, page->count_width + 1);
		text_char(text, ' ');
		text_repeat(text, '#', (entries * LONGEST_BAR + most - 1) / most);
		page_end_row(page);
	}
}

void page_add_loops(struct annotation_page *page)
{
	const struct annotation *annotation = page->annotation;
	bool is_first = true;

	vec_for_each(loop, &annotation->loops) {
		if (!loop->cost.self.count || !page_shows(page, &loop->cost))
			continue;
		if (is_first)
			page_add_titles(page, "Loops");
		is_first = false;
		page_begin_row(page, &loop->cost, NULL);
		text_repeat(page->text, ' ', 2 * (size_t)(loop->depth - 1));
		page_describe_loop(page, loop - annotation->loops.items);
		page_end_row(page);
		if (loop->distribution.count > 1)
			add_histogram(page, loop);
	}
}
