#include "report/annotation/page.h"

#include "base/escape.h"
#include "report/units.h"

enum { SHARE_WIDTH = 8, DURATION_WIDTH = 9, TAB_WIDTH = 8 };

#define DIM "\033[2m"
#define NORMAL "\033[0m"

static bool has(const struct annotation_page *page, enum cost_measure measure)
{
	return page->annotation->measures & measure;
}

static uint64_t weight_of(const struct annotation_page *page, const struct code_cost *cost)
{
	return code_cost_weight(cost, page->annotation->measures);
}

void page_start(struct annotation_page *page)
{
	const struct code_cost *all = &page->annotation->cost;
	size_t start = page->text->size;

	text_grouped(page->text, max_u64(all->self.count, all->passes), 0);
	page->count_width = (int)max_u64(page->text->size - start, strlen("executions"));
	page->text->size = start;
}

static void add_padded(struct text *text, const char *string, int width)
{
	text_printf(text, "%*s", width, string);
}

void page_add_titles(struct annotation_page *page, const char *subject)
{
	struct text *text = page->text;

	text_char(text, '\n');
	add_padded(text, has(page, MEASURES_TRACE) ? "executions" : "samples", page->count_width);
	add_padded(text,
		   has(page, MEASURES_TRACE)	 ? "instr."
		   : has(page, MEASURES_PERIODS) ? "share"
						 : "cycles",
		   SHARE_WIDTH);
	if (has(page, MEASURES_TIME))
		add_padded(text, "time", DURATION_WIDTH);
	if (page->annotation->cost.paused.off_cpu)
		add_padded(text, "off CPU", DURATION_WIDTH);
	if (has(page, MEASURES_BRANCH_STACKS))
		add_padded(text, "in LBR", page->count_width + 1);
	text_printf(text, "  %s\n", subject);
}

static void add_number(struct text *text, const uint64_t *number, int width)
{
	if (number && *number)
		text_grouped(text, *number, width);
	else
		add_padded(text, "", width);
}

static void add_time(struct text *text, bool is_shown, uint64_t time)
{
	if (is_shown)
		text_duration(text, time, DURATION_WIDTH);
	else
		add_padded(text, "", DURATION_WIDTH);
}

void page_dim_row(struct annotation_page *page)
{
	page->is_dim = page->style->dims;
	text_string(page->text, page->is_dim ? DIM : "");
}

void page_begin_row(struct annotation_page *page, const struct code_cost *cost,
		    const uint64_t *executions)
{
	static const struct code_cost none;
	struct text *text = page->text;
	bool never_ran = has(page, MEASURES_TRACE) && cost && !cost->self.count &&
			 !(executions && *executions);

	if (never_ran)
		page_dim_row(page);
	cost = cost ? cost : &none;
	if (never_ran)
		add_padded(text, "never", page->count_width);
	else if (has(page, MEASURES_TRACE) && executions)
		text_grouped(text, *executions, page->count_width);
	else
		add_number(text, has(page, MEASURES_TRACE) ? NULL : &cost->self.count,
			   page->count_width);

	if (cost->self.count)
		text_percent(text, weight_of(page, cost), weight_of(page, &page->annotation->cost),
			     SHARE_WIDTH);
	else
		add_padded(text, "", SHARE_WIDTH);
	if (has(page, MEASURES_TIME))
		add_time(text, cost->self.count || cost->self.amount, cost->self.amount);
	if (page->annotation->cost.paused.off_cpu)
		add_time(text, cost->paused.off_cpu, cost->paused.off_cpu);
	if (has(page, MEASURES_BRANCH_STACKS))
		add_number(text, executions, page->count_width + 1);
	text_string(text, "  ");
}

void page_end_row(struct annotation_page *page)
{
	struct text *text = page->text;

	while (text->size && text->bytes[text->size - 1] == ' ')
		text->size--;
	text_string(text, page->is_dim ? NORMAL "\n" : "\n");
	page->is_dim = false;
}

void page_add_ellipsis(struct annotation_page *page)
{
	page_begin_row(page, NULL, NULL);
	text_string(page->text, "...");
	page_end_row(page);
}

static bool is_share(uint64_t part, uint64_t whole, double percent)
{
	return whole && 100.0 * (double)part >= percent * (double)whole;
}

bool page_shows(const struct annotation_page *page, const struct code_cost *cost)
{
	const struct code_cost *all = &page->annotation->cost;
	double percent = page->style->min_percent;

	return percent <= 0 || is_share(cost->self.count, all->self.count, percent) ||
	       is_share(cost->self.amount + cost->paused.off_cpu,
			all->self.amount + all->paused.off_cpu, percent);
}

void page_add_place(struct annotation_page *page, uint32_t line)
{
	const struct annotated_line *own = &page->annotation->lines.items[line];

	text_name(page->text, page->style->full_paths ? own->file : basename(own->file), 0);
	text_char(page->text, ':');
	text_unsigned(page->text, own->line, 0);
}

void page_add_source_text(struct annotation_page *page, const char *source)
{
	AUTO_TEXT struct text expanded = { 0 };

	for (; source && *source; source++)
		if (*source == '\t')
			text_repeat(&expanded, ' ', TAB_WIDTH - expanded.size % TAB_WIDTH);
		else
			text_char(&expanded, *source);
	text_name(page->text, text_terminated(&expanded), 0);
	page->text->failed |= expanded.failed;
}

void page_add_accesses(struct annotation_page *page, const struct code_cost *cost)
{
	static const char *const misses[ACCESS_TRAITS][2] = {
		[ACCESS_L1_MISS] = { "L1 miss", "L1 misses" },
		[ACCESS_LLC_MISS] = { "LLC miss", "LLC misses" },
		[ACCESS_TLB_MISS] = { "TLB miss", "TLB misses" },
	};

	if (has(page, MEASURES_ACCESSES) && cost->latency) {
		text_string(page->text, "  # mean latency ");
		text_decimal(page->text,
			     (10 * cost->latency + cost->self.count / 2) / cost->self.count, 1);
	}
	for (size_t trait = 0; trait < ACCESS_TRAITS; trait++) {
		if (!misses[trait][0] || !cost->traits[trait])
			continue;
		text_string(page->text, "  # ");
		text_count(page->text, cost->traits[trait], misses[trait][0], misses[trait][1]);
	}
	if (cost->mispredicted) {
		text_string(page->text, "  # ");
		text_count(page->text, cost->mispredicted, "misprediction", "mispredictions");
	}
}
