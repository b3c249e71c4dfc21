#include "base/escape.h"
#include "base/hexdump.h"
#include "report/annotation/page.h"
#include "report/heading.h"
#include "report/units.h"

enum { LINE_NUMBER_WIDTH = 5, MOST_LOOP_BARS = 6, MOST_SHOWN_TARGETS = 10, BYTES_WIDTH = 24 };

static void add_heading(struct annotation_page *page)
{
	const struct annotation *annotation = page->annotation;
	const struct recording *recording = annotation->code.recording;
	struct text *text = page->text;

	text_name(text, recording->name, 0);
	text_string(text, ": ");
	text_name(text, annotation->function->name, 0);
	text_string(text, " in ");
	text_name(text, annotation->function->dso, 0);
	if (!annotation->event && !annotation->cost.self.count) {
		text_string(text, "\nIt never ran in what was read.\n");
		return;
	}
	text_string(text, "\nIts own code has ");
	text_cost(text, &annotation->cost, annotation->measures, annotation->event);
	text_string(text, ". That is ");
	text_percent(text, code_cost_weight(&annotation->cost, annotation->measures),
		     annotation->whole, 0);
	text_string(text, !annotation->event			    ? " of all instructions.\n"
			  : annotation->measures & MEASURES_PERIODS ? " of the event.\n"
								    : " of all latency.\n");
	if (!annotation->event && recording_is_emulated(recording))
		text_string(text, "The clock is " VIRTUAL_CLOCK_NOTE ".\n");
}

static bool are_of_one_function(const struct annotated_line *a, const struct annotated_line *b)
{
	return a && a->file == b->file && a->is_inlined == b->is_inlined &&
	       !strcmp(a->function, b->function);
}

/* A function that is inlined several times at one line, as within other inlined code, is
 * one row. */
static void add_calls_at(struct annotation_page *page, uint32_t line)
{
	const struct inlined_call *calls = page->annotation->inlined_calls.items;
	size_t count = page->annotation->inlined_calls.count;

	for (size_t at = 0; at < count; at++) {
		struct code_cost sum = { 0 };
		bool is_first = calls[at].line == line;
		for (size_t other = 0; is_first && other < count; other++) {
			if (calls[other].line != line ||
			    strcmp(calls[other].function, calls[at].function) != 0)
				continue;
			is_first = other >= at;
			code_cost_add(&sum, &calls[other].cost);
		}
		if (!is_first || !page_shows(page, &sum))
			continue;
		page_begin_row(page, &sum, NULL);
		text_printf(page->text, "%*s  + inlined ", LINE_NUMBER_WIDTH, "");
		text_name(page->text, calls[at].function, 0);
		page_end_row(page);
	}
}

static bool shows_line(const struct annotation_page *page, uint32_t line)
{
	vec_for_each(call, &page->annotation->inlined_calls)
		if (call->line == line && page_shows(page, &call->cost))
			return true;
	return page_shows(page, &page->annotation->lines.items[line].cost);
}

static void add_source(struct annotation_page *page)
{
	const struct annotation *annotation = page->annotation;
	const struct annotated_line *last = NULL;
	struct text *text = page->text;

	for (uint32_t index = 0; index < annotation->lines.count; index++) {
		const struct annotated_line *line = &annotation->lines.items[index];
		if (!shows_line(page, index))
			continue;
		if (!last)
			page_add_titles(page, "Source");
		if (!are_of_one_function(last, line)) {
			text_string(text, last ? "\n" : "");
			page_begin_row(page, NULL, NULL);
			text_string(text, line->is_inlined ? "inlined " : "");
			text_name(text, line->function, 0);
			text_string(text, " in ");
			text_name(text, line->file, 0);
			page_end_row(page);
		} else if (line->text && line->line > last->line + 1) {
			page_add_ellipsis(page);
		}
		page_begin_row(page, line->has_code ? &line->cost : NULL,
			       line->has_code ? &line->executions : NULL);
		text_unsigned(text, line->line, LINE_NUMBER_WIDTH);
		text_string(text, "  ");
		page_add_source_text(page, line->text);
		page_add_accesses(page, &line->cost);
		page_end_row(page);
		add_calls_at(page, index);
		last = line;
	}
}

struct code_lister {
	struct annotation_page *page;
	int address_width, bar_count;
	const struct annotated_instruction *last; /* that was shown in its piece, or NULL */
};

/* A row at the depth of @instruction's loops. */
static void begin_code_row(const struct code_lister *lister,
			   const struct annotated_instruction *instruction, bool is_its_own)
{
	struct annotation_page *page = lister->page;
	const struct annotated_loop *loops = page->annotation->loops.items;
	size_t depth = instruction->loop == NO_INDEX ? 0 : loops[instruction->loop].depth;

	page_begin_row(page, is_its_own ? &instruction->cost : NULL,
		       is_its_own ? &instruction->cost.passes : NULL);
	if (!is_its_own && !page->annotation->event && !instruction->cost.self.count)
		page_dim_row(page);
	depth = min_u64(depth, lister->bar_count);
	text_repeat(page->text, '|', depth);
	text_repeat(page->text, ' ', lister->bar_count - depth + !!lister->bar_count);
}

static void add_line_row(const struct code_lister *lister,
			 const struct annotated_instruction *instruction, uint32_t line,
			 size_t depth, const char *callee)
{
	struct annotation_page *page = lister->page;
	const char *source = line == NO_INDEX ? NULL : page->annotation->lines.items[line].text;

	begin_code_row(lister, instruction, false);
	text_repeat(page->text, ' ', 2 * depth);
	if (line == NO_INDEX)
		text_string(page->text, "(no line)");
	else
		page_add_place(page, line);
	text_string(page->text, "  ");
	page_add_source_text(page, source ? source + strspn(source, " \t") : NULL);
	if (callee) {
		text_string(page->text, source ? "  + inlined " : "+ inlined ");
		text_name(page->text, callee, 0);
	}
	page_end_row(page);
}

static bool lies_in_call(const struct annotation *annotation, uint32_t inner, uint32_t outer)
{
	while (inner != NO_INDEX && inner != outer)
		inner = annotation->inlined_calls.items[inner].parent;
	return inner == outer;
}

/* Shows the calls down to @index that the last instruction was not in. Gives their depth. */
static size_t add_call_rows(const struct code_lister *lister,
			    const struct annotated_instruction *instruction, uint32_t index)
{
	if (index == NO_INDEX)
		return 0;

	const struct annotation *annotation = lister->page->annotation;
	const struct inlined_call *call = &annotation->inlined_calls.items[index];
	size_t depth = add_call_rows(lister, instruction, call->parent);
	if (!lister->last || !lies_in_call(annotation, lister->last->inlined_call, index))
		add_line_row(lister, instruction, call->line, depth, call->function);
	return depth + 1;
}

static void add_target_name(struct annotation_page *page, const struct branch_target *target)
{
	if (!target->function)
		return;
	text_string(page->text, " <");
	text_name(page->text, function_label(target->function), 0);
	if (target->distance) {
		text_string(page->text, "+0x");
		text_hex(page->text, target->distance, 0);
	}
	text_char(page->text, '>');
}

static void add_outcomes(struct annotation_page *page, const struct annotated_instruction *branch)
{
	const struct code_cost *cost = &branch->cost;
	struct text *text = page->text;
	bool decides = branch->decoded.class == INSN_CONDITIONAL;

	if ((decides && cost->passes) || (cost->taken && (!cost->passes || !branch->code))) {
		text_string(text, "  # taken ");
		text_grouped(text, cost->taken, 0);
	}
	if (decides && cost->passes) {
		text_string(text, " (");
		text_percent(text, cost->passes - cost->not_taken, cost->passes, 0);
		text_char(text, ')');
	}
	if (cost->timed) {
		text_string(text, "  # ");
		text_decimal(text, (10 * cost->cycles + cost->timed / 2) / cost->timed, 1);
		text_string(text, " cycles since the last taken branch");
	}
}

static void add_seen_targets(const struct code_lister *lister,
			     const struct annotated_instruction *branch)
{
	struct annotation_page *page = lister->page;
	const struct annotation *annotation = page->annotation;
	const struct branch_target *targets = annotation->targets.items + branch->first_target;
	uint64_t all = 0;

	for (uint32_t i = 0; i < branch->target_count; i++)
		all += targets[i].count;
	for (uint32_t i = 0; i < branch->target_count && i <= MOST_SHOWN_TARGETS; i++) {
		begin_code_row(lister, branch, false);
		text_repeat(page->text, ' ', lister->address_width + 6);
		if (i == MOST_SHOWN_TARGETS) {
			text_printf(page->text, "and %u more targets, which --json lists",
				    branch->target_count - i);
		} else {
			text_grouped(page->text, targets[i].count, 0);
			text_string(page->text, " (");
			text_percent(page->text, targets[i].count, all, 0);
			text_string(page->text, ") to 0x");
			text_hex(page->text, targets[i].address, 0);
			add_target_name(page, &targets[i]);
		}
		uint32_t own = i < MOST_SHOWN_TARGETS ? targets[i].instruction : NO_INDEX;
		if (own != NO_INDEX && annotation->instructions.items[own].line != NO_INDEX) {
			text_char(page->text, ' ');
			page_add_place(page, annotation->instructions.items[own].line);
		}
		page_end_row(page);
	}
}

static void add_instruction(struct code_lister *lister, uint32_t index)
{
	struct annotation_page *page = lister->page;
	const struct annotation *annotation = page->annotation;
	const struct annotated_instruction *own = &annotation->instructions.items[index];
	const struct annotated_instruction *last = lister->last;
	struct text *text = page->text;

	if (own->loop != NO_INDEX && annotation->loops.items[own->loop].head == index) {
		begin_code_row(lister, own, false);
		page_describe_loop(page, own->loop);
		page_end_row(page);
	}
	if (annotation->lines.count && !page->style->hides_source &&
	    (!last || last->line != own->line || last->inlined_call != own->inlined_call))
		add_line_row(lister, own, own->line, add_call_rows(lister, own, own->inlined_call),
			     NULL);

	begin_code_row(lister, own, true);
	text_hex(text, own->address, lister->address_width + 2);
	text_string(text, ":  ");
	if (page->style->shows_bytes) {
		size_t start = text->size;
		text_hex_bytes(text, own->code, own->decoded.length, "");
		text_char(text, ' ');
		text_pad(text, start, -BYTES_WIDTH);
	}
	text_string(text, own->text);
	bool is_direct = insn_is_direct(own->decoded.class);
	if (is_direct && (annotation->targets.items[own->first_target].instruction == NO_INDEX ||
			  own->decoded.class == INSN_CALL))
		add_target_name(page, &annotation->targets.items[own->first_target]);
	text_string(text, own->has_versions ? "  # changed" : "");
	add_outcomes(page, own);
	page_add_accesses(page, &own->cost);
	page_end_row(page);
	if (!is_direct && own->target_count)
		add_seen_targets(lister, own);
	lister->last = own;
}

/* With --min-percent, an instruction counts with all of its line. */
static bool shows_instruction(const struct annotation_page *page,
			      const struct annotated_instruction *instruction)
{
	if (instruction->line == NO_INDEX || page->style->min_percent <= 0)
		return page_shows(page, &instruction->cost);
	return (page->annotation->event || instruction->cost.self.count) &&
	       page_shows(page, &page->annotation->lines.items[instruction->line].cost);
}

static void add_piece(struct code_lister *lister, const struct annotated_piece *piece)
{
	struct annotation_page *page = lister->page;
	const struct annotation *annotation = page->annotation;

	lister->last = NULL;
	for (uint32_t index = piece->first_instruction; index < piece->end_instruction; index++) {
		const struct annotated_instruction *own = &annotation->instructions.items[index];
		const struct annotated_instruction *last = lister->last;
		if (!shows_instruction(page, own))
			continue;
		if (!last && annotation->pieces.count > 1) {
			text_string(page->text, piece > annotation->pieces.items ? "\n" : "");
			page_begin_row(page, NULL, NULL);
			text_name(page->text,
				  piece->symbol ? image_symbol_name(piece->place.mapping->image,
								    piece->symbol)
						: annotation->function->name,
				  0);
			text_char(page->text, ':');
			page_end_row(page);
		}
		if (last && last->code && own->address > last->address + last->decoded.length)
			page_add_ellipsis(page);
		add_instruction(lister, index);
	}
}

static void add_code(struct annotation_page *page)
{
	const struct annotation *annotation = page->annotation;
	struct code_lister lister = { .page = page };
	uint64_t addresses = 1;

	vec_for_each(instruction, &annotation->instructions)
		addresses |= instruction->address;
	lister.address_width = (67 - __builtin_clzll(addresses)) / 4;
	vec_for_each(loop, &annotation->loops)
		lister.bar_count =
			(int)max_u64(lister.bar_count, min_u64(loop->depth, MOST_LOOP_BARS));
	page_add_titles(page, "Instructions");
	vec_for_each(piece, &annotation->pieces)
		add_piece(&lister, piece);
}

void report_annotation(const struct annotation *annotation, const struct annotation_style *style,
		       struct text *text)
{
	struct annotation_page page = { .annotation = annotation, .style = style, .text = text };

	page_start(&page);
	add_heading(&page);
	if (!style->hides_source)
		add_source(&page);
	page_add_loops(&page);
	add_code(&page);
}
