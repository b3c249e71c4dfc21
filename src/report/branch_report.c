#include "report/branch_report.h"

#include "base/arena.h"
#include "base/escape.h"
#include "base/table.h"
#include "report/units.h"
#include "stacks/functions.h"

static const struct column columns[] = {
	{ .name = "kind", .title = "kind", .type = DATUM_TEXT },
	{ .name = "from", .title = "from", .type = DATUM_TEXT },
	{ .name = "from_dso", .title = "dso", .type = DATUM_TEXT },
	{ .name = "from_offset", .title = "from offset", .type = DATUM_HEX },
	{ .name = "to", .title = "to", .type = DATUM_TEXT },
	{ .name = "to_dso", .title = "dso", .type = DATUM_TEXT },
	{ .name = "to_offset", .title = "to offset", .type = DATUM_HEX },
	{ .name = "count", .title = "count", .type = DATUM_UNSIGNED, .shows_share = true },
	{ .name = "mispredicted", .title = "mispredicted", .type = DATUM_UNSIGNED },
	{ .name = "mispredicted_percent", .title = "% mispredicted", .type = DATUM_HUNDREDTHS },
	{ .name = "cycles", .title = "cycles", .type = DATUM_UNSIGNED },
	{ .name = "mean_cycles", .title = "mean cycles", .type = DATUM_HUNDREDTHS },
	{ 0 },
};

/* One of the two parts of the report. */
struct link_table {
	const char *kind, *title;
	const char *places; /* a table's text columns, from the right */
	const struct links *links;
};

struct site_names {
	struct function_set *functions;
	struct table by_symbol; /* its function, for speed */
	struct text scratch;
	struct arena arena;
};

static void site_names_free(struct site_names *names)
{
	function_set_destroy(names->functions);
	table_free(&names->by_symbol);
	text_free(&names->scratch);
	arena_free(&names->arena);
}

static const struct symbol *symbol_of(struct image_offset site)
{
	return site.image ? image_symbol_at(site.image, site.offset) : NULL;
}

/* NULL when out of memory. */
static const struct function *function_of(struct site_names *names, struct image *image,
					  const struct symbol *symbol)
{
	struct table_entry *entry = table_insert(&names->by_symbol, (uintptr_t)symbol, 0);
	if (entry && !entry->pointer)
		entry->pointer = (void *)function_of_symbol(names->functions, image, symbol);
	return entry ? entry->pointer : NULL;
}

static bool meet_site(struct site_names *names, struct image_offset site)
{
	const struct symbol *symbol = symbol_of(site);
	return !symbol || function_of(names, site.image, symbol);
}

/* A symbol's name depends on which others are in the report. Blocks lie between the edges. */
static int site_names_init(struct site_names *names, const struct links *edges,
			   struct hind_error *err)
{
	if (!(names->functions = function_set_create()))
		return fail_memory(err);
	vec_for_each(edge, &edges->list)
		if (!meet_site(names, edge->from) || !meet_site(names, edge->to))
			return fail_memory(err);
	return function_set_finish(names->functions, err);
}

/* As in "main+0x1c", or the bare offset. NULL when out of memory. */
static const char *site_name(struct site_names *names, struct image_offset site)
{
	struct text *name = &names->scratch;
	const struct symbol *symbol = symbol_of(site);
	const struct function *function = symbol ? function_of(names, site.image, symbol) : NULL;

	name->size = 0;
	text_string(name, function ? function->name : "");
	text_string(name, function ? "+0x" : "0x");
	text_hex(name, site.offset - (symbol ? symbol->start : 0), 0);
	return symbol && !function ? NULL : arena_text(&names->arena, name);
}

static const char *dso_name(struct image_offset site)
{
	return site.image ? image_describe(site.image)->short_name : "[unknown]";
}

static struct datum hundredths(uint64_t part, uint64_t whole)
{
	return datum_if(whole, whole ? (part * 100 + whole / 2) / whole : 0);
}

static int add_row(const struct link_table *part, const struct link *link, struct site_names *names,
		   struct grid *grid, struct hind_error *err)
{
	const char *from = site_name(names, link->from), *to = site_name(names, link->to);
	uint64_t judged = link->predicted + link->mispredicted;
	if (!from || !to)
		return fail_memory(err);

	const struct datum row[] = {
		datum_string(part->kind),
		datum_string(from),
		datum_string(dso_name(link->from)),
		datum_number(link->from.offset),
		datum_string(to),
		datum_string(dso_name(link->to)),
		datum_number(link->to.offset),
		datum_number(link->count),
		datum_if(judged, link->mispredicted),
		hundredths(100 * link->mispredicted, judged),
		datum_if(link->timed, link->cycles),
		hundredths(link->cycles, link->timed),
	};
	grid->whole += link->count;
	return grid_add_row(grid, row, err);
}

static int write_table(const struct link_table *part, const struct grid *grid, uint64_t limit,
		       struct text *heading, struct output *output, struct hind_error *err)
{
	bool judged = false, timed = false;
	vec_for_each(link, &part->links->list) {
		judged |= link->predicted || link->mispredicted;
		timed |= link->timed > 0;
	}
	AUTO_TEXT struct text keys = { 0 };
	text_printf(&keys, "%s,count%s%s", part->places,
		    judged ? ",mispredicted,mispredicted_percent" : "",
		    timed ? ",cycles,mean_cycles" : "");
	if (keys.failed)
		return fail_memory(err);

	text_printf(heading, "\n%s\n", part->title);
	TRY(output_flush(output, heading, err));
	return grid_write_table(grid, text_terminated(&keys), limit, output, err);
}

static void add_heading(const struct recording *recording, const struct edge_counts *counts,
			struct text *text)
{
	uint64_t branches = 0;
	vec_for_each(edge, &counts->edges.list)
		branches += edge->count;
	text_name(text, recording->name, 0);
	text_string(text, ": ");
	text_grouped(text, branches, 0);
	text_string(text, " taken branches");
	if (counts->stacks) {
		text_string(text, " in ");
		text_count(text, counts->stacks, "sample", "samples");
	}
	text_char(text, '\n');
}

int report_branches(const struct recording *recording, const struct edge_counts *counts,
		    const struct report_style *style, struct output *output, struct hind_error *err)
{
	const struct link_table parts[] = {
		{ "edge", "Edges: a taken branch and its target", "to_dso,to,from_dso,from",
		  &counts->edges },
		{ "block", "Blocks: from a target straight to the next taken branch",
		  "from_dso,to,from", &counts->ranges },
	};
	AUTO(site_names_free) struct site_names names = { 0 };
	AUTO(grid_free) struct grid all = { .columns = columns };
	AUTO_TEXT struct text heading = { 0 };
	TRY(site_names_init(&names, &counts->edges, err));
	add_heading(recording, counts, &heading);

	for (const struct link_table *part = parts; part < parts + COUNT_OF(parts); part++) {
		AUTO(grid_free) struct grid grid = { .columns = columns };
		vec_for_each(link, &part->links->list)
			TRY(add_row(part, link, &names, &grid, err));
		TRY(report_sort(&grid, "count", style, err));
		TRY(style->grid == GRID_TABLE
			    ? write_table(part, &grid, style->limit, &heading, output, err)
			    : grid_append(&all, &grid, style->limit, err));
		TRY(report_rest(&grid, style, output, err));
	}
	TRY(function_set_check(names.functions, err));
	return style->grid == GRID_TABLE ? 0 : grid_write(&all, style->grid, 0, output, err);
}
