#include "report/memory.h"

#include "base/name_pool.h"
#include "profile/accesses.h"
#include "profile/quantiles.h"
#include "stacks/functions.h"

enum { USUAL_PAGE = 4096, CACHE_LINE = 64, MOST_GROUPS = INT32_MAX };

#define UNKNOWN "[unknown]"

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

static const unsigned percentiles[] = { 50, 90, 99, 100 };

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

struct group {
	struct datum key[KEY_COLUMNS];
	uint64_t samples, traits[ACCESS_TRAITS];
};

struct grouper {
	enum memory_key key;
	uint64_t kernel_start;
	struct function_set *functions;
	struct name_pool names;
	struct text scratch;

	VEC(struct group) groups;
	struct table by_key;  /* one more than a group's index */
	struct table by_code; /* the same, by mapping and ip */
	struct quantiles latencies;
};

static void grouper_free(struct grouper *grouper)
{
	function_set_destroy(grouper->functions);
	name_pool_free(&grouper->names);
	text_free(&grouper->scratch);
	vec_free(&grouper->groups);
	table_free(&grouper->by_key);
	table_free(&grouper->by_code);
	quantiles_free(&grouper->latencies);
}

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

/* NULL when out of memory. @name may be the scratch text. */
static const char *intern(struct grouper *grouper, const char *name)
{
	return grouper->scratch.failed ? NULL : name_pool_intern(&grouper->names, name);
}

static const char *intern_numbered(struct grouper *grouper, const char *prefix, uint64_t number)
{
	grouper->scratch.size = 0;
	text_string(&grouper->scratch, prefix);
	text_unsigned(&grouper->scratch, number, 0);
	return intern(grouper, text_terminated(&grouper->scratch));
}

/* These give one more than a group's index, or 0 when out of memory. */

static uint64_t group_of_key(struct grouper *grouper, struct datum first, const char *second)
{
	struct table_entry *entry =
		second && grouper->groups.count < MOST_GROUPS
			? table_insert(&grouper->by_key, first.number, (uintptr_t)second)
			: NULL;
	if (!entry)
		return 0;
	if (!entry->number &&
	    vec_push(&grouper->groups, (struct group){ .key = { first, datum_string(second) } }))
		entry->number = grouper->groups.count;
	return entry->number;
}

static uint64_t group_of_names(struct grouper *grouper, const char *first, const char *second)
{
	return first ? group_of_key(grouper, datum_string(first), second) : 0;
}

static uint64_t group_of_line(struct grouper *grouper, const struct mapping *mapping, uint64_t ip,
			      const char *function)
{
	struct source_frame frame = { 0 };
	if (mapping)
		image_source_at(mapping->image, mapping_offset(mapping, ip), &frame, 1);

	grouper->scratch.size = 0;
	if (frame.file)
		text_printf(&grouper->scratch, "%s:%u", frame.file, frame.line);
	const char *line =
		intern(grouper, frame.file ? text_terminated(&grouper->scratch) : UNKNOWN);
	return group_of_names(grouper, line,
			      intern(grouper, frame.function ? frame.function : function));
}

static uint64_t group_of_code(struct grouper *grouper, const struct access *access)
{
	const struct mapping *mapping = space_find(&access->space, access->ip);
	uint64_t ip = mapping ? access->ip : 0;
	uint64_t group = table_number(&grouper->by_code, ip, (uintptr_t)mapping);
	if (group)
		return group;

	const struct function *function = function_place(grouper->functions, mapping, ip).function;
	group = grouper->key == BY_LINE ? group_of_line(grouper, mapping, ip, function->name)
					: group_of_names(grouper, intern(grouper, function->name),
							 intern(grouper, function->dso));
	struct table_entry *entry =
		group ? table_insert(&grouper->by_code, ip, (uintptr_t)mapping) : NULL;
	if (entry)
		entry->number = group;
	return entry ? group : 0;
}

/* An address means other memory in each process, unless it is the kernel's. */
static uint64_t group_of_data(struct grouper *grouper, const struct access *access)
{
	uint64_t page = access->page_size ? access->page_size : USUAL_PAGE;
	uint64_t size = grouper->key == BY_PAGE ? page : CACHE_LINE;
	const char *owner = access->address >= grouper->kernel_start ? intern(grouper, "kernel")
			    : access->pid < 0			     ? intern(grouper, UNKNOWN)
					      : intern_numbered(grouper, "", access->pid);

	return group_of_key(grouper, datum_number(access->address - access->address % size), owner);
}

static uint64_t group_of(struct grouper *grouper, const struct access *access)
{
	if (grouper->key == BY_FUNCTION || grouper->key == BY_LINE)
		return group_of_code(grouper, access);
	if (grouper->key != BY_SOURCE)
		return group_of_data(grouper, access);

	const char *name = access->source
				   ? intern(grouper, access->source)
				   : intern_numbered(grouper, "source-", access->source_code);
	return group_of_names(grouper, name, name);
}

static int add_access(void *context, const struct access *access, struct hind_error *err)
{
	struct grouper *grouper = context;
	bool by_address = grouper->key == BY_PAGE || grouper->key == BY_CACHE_LINE;
	if ((by_address && !access->has_address) ||
	    (grouper->key == BY_SOURCE && !access_is_to_memory(access)))
		return 0;

	uint64_t number = group_of(grouper, access);
	if (!number || (access->has_latency &&
			!quantiles_add(&grouper->latencies, number - 1, access->latency)))
		return fail_memory(err);

	struct group *group = &grouper->groups.items[number - 1];
	group->samples++;
	for (unsigned trait = 0; trait < ACCESS_TRAITS; trait++)
		group->traits[trait] += access->traits >> trait & 1;
	return 0;
}

static int fill_grid(struct grouper *grouper, struct grid *grid, struct hind_error *err)
{
	size_t cursor = 0;

	table_free(&grouper->by_key);
	quantiles_settle(&grouper->latencies);
	vec_for_each(group, &grouper->groups) {
		struct distribution latency =
			quantiles_of(&grouper->latencies, group - grouper->groups.items, &cursor);
		struct datum row[KEY_COLUMNS + COUNT_OF(measures)], *value = row;

		for (size_t i = 0; i < KEY_COLUMNS && keys[grouper->key].columns[i].name; i++)
			*value++ = group->key[i];
		*value++ = datum_number(group->samples);
		for (unsigned trait = 0; trait < ACCESS_TRAITS; trait++)
			*value++ = datum_number(group->traits[trait]);
		*value++ = datum_number(latency.sum);
		for (size_t i = 0; i < COUNT_OF(percentiles); i++)
			*value++ = datum_number(distribution_percentile(&latency, percentiles[i]));
		grid->whole += latency.sum;
		TRY(grid_add_row(grid, row, err));
	}
	return 0;
}

int report_memory(const struct recording *recording, const struct memory_options *options,
		  struct output *output, struct hind_error *err, struct tally *tally)
{
	struct column columns[KEY_COLUMNS + COUNT_OF(measures) + 1] = { 0 };
	memcpy(columns, keys[options->key].columns, sizeof(keys->columns));
	memcpy(columns + (columns[1].name ? 2 : 1), measures, sizeof(measures));
	TRY(grid_check_keys(columns, options->style.sort, err));

	AUTO(grouper_free)
	struct grouper grouper = { .key = options->key,
				   .kernel_start = system_kernel_start(recording->system),
				   .functions = function_set_create() };
	if (!grouper.functions)
		return fail_memory(err);
	TRY(accesses_visit_all(recording, options->filter, options->progress,
			       (struct access_visitor){ .visit = add_access, .context = &grouper },
			       err, tally));
	TRY(function_set_check(grouper.functions, err));
	TRY(image_set_check(recording->images, err));

	AUTO(grid_free) struct grid grid = { .columns = columns };
	TRY(fill_grid(&grouper, &grid, err));
	vec_free(&grouper.groups);
	quantiles_free(&grouper.latencies);
	TRY(report_sort(&grid, "latency,samples", &options->style, err));
	return report_grid(&grid, &options->style, output, err);
}
