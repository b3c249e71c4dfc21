#include "report/memory_report.h"

static const struct column measures[] = {
	{ .name = "samples", .title = "samples", .type = DATUM_UNSIGNED },
	{ .name = "loads", .title = "loads", .type = DATUM_UNSIGNED },
	{ .name = "stores", .title = "stores", .type = DATUM_UNSIGNED },
	{ .name = "l1_misses", .title = "L1 miss", .type = DATUM_UNSIGNED },
	{ .name = "llc_misses", .title = "LLC miss", .type = DATUM_UNSIGNED },
	{ .name = "tlb_misses", .title = "TLB miss", .type = DATUM_UNSIGNED },
	{ .name = "branch_misses", .title = "br miss", .type = DATUM_UNSIGNED },
	{ .name = "latency", .title = "cycles", .type = DATUM_UNSIGNED, .shows_share = true },
	{ .name = "p50", .title = "p50", .type = DATUM_UNSIGNED },
	{ .name = "p90", .title = "p90", .type = DATUM_UNSIGNED },
	{ .name = "p99", .title = "p99", .type = DATUM_UNSIGNED },
	{ .name = "max", .title = "max", .type = DATUM_UNSIGNED },
};

enum { KEY_COLUMNS = 2 };

/* The columns that say what a group is. */
static const struct {
	const char *name, *alias;
	struct column columns[KEY_COLUMNS];
} keys[] = {
	[BY_FUNCTION] = { "function",
			  "symbol",
			  { { .name = "function", .title = "function", .type = DATUM_TEXT },
			    { .name = "dso", .title = "dso", .type = DATUM_TEXT } } },
	[BY_LINE] = { "line",
		      "srcline",
		      { { .name = "line", .title = "line", .type = DATUM_TEXT },
			{ .name = "function", .title = "function", .type = DATUM_TEXT } } },
	[BY_SOURCE] = { "source",
			"data-source",
			{ { .name = "source", .title = "data source", .type = DATUM_TEXT } } },
	[BY_PAGE] = { "page",
		      "data-page",
		      { { .name = "page", .title = "data page", .type = DATUM_HEX },
			{ .name = "pid", .title = "pid", .type = DATUM_TEXT } } },
	[BY_CACHE_LINE] = { "cacheline",
			    "cache-line",
			    { { .name = "cacheline", .title = "cache line", .type = DATUM_HEX },
			      { .name = "pid", .title = "pid", .type = DATUM_TEXT } } },
};

int memory_key_parse(const char *name, struct hind_error *err, enum memory_key *out)
{
	for (*out = 0; *out < COUNT_OF(keys); ++*out)
		if (!name || !*name || !strcmp(name, keys[*out].name) ||
		    !strcmp(name, keys[*out].alias))
			return 0;
	return fail(err, HIND_ERR_ARGUMENT,
		    "--mem cannot group by '%s'; use function, line, source, page or cacheline",
		    name);
}

struct memory_columns {
	struct column items[KEY_COLUMNS + COUNT_OF(measures) + 1];
};

static struct memory_columns columns_for(enum memory_key key)
{
	struct memory_columns columns = { 0 };

	memcpy(columns.items, keys[key].columns, sizeof(keys->columns));
	memcpy(columns.items + (columns.items[1].name ? 2 : 1), measures, sizeof(measures));
	return columns;
}

int report_memory_check(enum memory_key key, const struct report_style *style,
			struct hind_error *err)
{
	struct memory_columns columns = columns_for(key);
	return grid_check_keys(columns.items, style->sort, err);
}

static int add_row(const struct access_group *group, enum memory_key key, struct grid *grid,
		   struct hind_error *err)
{
	struct datum row[KEY_COLUMNS + COUNT_OF(measures)], *value = row;

	*value++ = memory_key_is_address(key) ? datum_number(group->address)
					      : datum_string(group->name);
	if (keys[key].columns[1].name)
		*value++ = datum_string(group->owner);
	*value++ = datum_number(group->samples);
	for (unsigned trait = 0; trait < ACCESS_TRAITS; trait++)
		*value++ = datum_number(group->traits[trait]);
	*value++ = datum_number(group->latency.sum);
	*value++ = datum_number(group->latency.p50);
	*value++ = datum_number(group->latency.p90);
	*value++ = datum_number(group->latency.p99);
	*value = datum_number(group->latency.max);
	grid->whole += group->latency.sum;
	return grid_add_row(grid, row, err);
}

int report_memory(const struct memory_profile *profile, const struct report_style *style,
		  struct output *output, struct hind_error *err)
{
	struct memory_columns columns = columns_for(profile->key);
	AUTO(grid_free) struct grid grid = { .columns = columns.items };

	vec_for_each(group, &profile->groups)
		TRY(add_row(group, profile->key, &grid, err));
	TRY(report_sort(&grid, "latency,samples", style, err));
	return report_grid(&grid, style, output, err);
}
