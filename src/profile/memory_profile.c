#include "profile/memory_profile.h"

#include "profile/quantiles.h"
#include "profile/sum/sum.h"
#include "stacks/functions.h"

enum { USUAL_PAGE = 4096, CACHE_LINE = 64, MOST_GROUPS = INT32_MAX };

#define UNKNOWN "[unknown]"

struct grouper {
	struct memory_profile *profile;
	uint64_t kernel_start;
	struct function_set *functions;
	/* For a sum: its files, and the functions of the recording that is open. */
	struct kept_builds *builds;
	struct function_set *own_functions;
	struct text scratch;

	struct table by_key;  /* one more than a group's index */
	struct table by_code; /* the same, by mapping and ip */
	struct quantiles latencies;
};

static void grouper_free(struct grouper *grouper)
{
	function_set_destroy(grouper->functions);
	function_set_destroy(grouper->own_functions);
	text_free(&grouper->scratch);
	table_free(&grouper->by_key);
	table_free(&grouper->by_code);
	quantiles_free(&grouper->latencies);
}

/* NULL when out of memory. @name may be the scratch text. */
static const char *intern(struct grouper *grouper, const char *name)
{
	return grouper->scratch.failed ? NULL : name_pool_intern(&grouper->profile->names, name);
}

static const char *intern_numbered(struct grouper *grouper, const char *prefix, uint64_t number)
{
	grouper->scratch.size = 0;
	text_string(&grouper->scratch, prefix);
	text_unsigned(&grouper->scratch, number, 0);
	return intern(grouper, text_terminated(&grouper->scratch));
}

/* These give one more than a group's index, or 0 when out of memory. */

static uint64_t group_of_key(struct grouper *grouper, struct access_group key)
{
	struct memory_profile *profile = grouper->profile;
	struct table_entry *entry =
		key.owner && profile->groups.count < MOST_GROUPS
			? table_insert(&grouper->by_key, key.address, (uintptr_t)key.owner)
			: NULL;
	if (!entry)
		return 0;
	if (!entry->number && vec_push(&profile->groups, key))
		entry->number = profile->groups.count;
	return entry->number;
}

static uint64_t group_of_names(struct grouper *grouper, const char *name, const char *owner)
{
	return name ? group_of_key(grouper, (struct access_group){ .name = name, .owner = owner })
		    : 0;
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

	const struct function *function =
		function_range_at(grouper->builds ? grouper->own_functions : grouper->functions,
				  mapping, ip)
			.function;
	if (grouper->builds)
		function = kept_function(grouper->builds, function);
	group = grouper->profile->key == BY_LINE
			? group_of_line(grouper, mapping, ip, function_label(function))
			: group_of_key(grouper, (struct access_group){
							.function = function,
							.owner = intern(grouper, function->dso) });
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
	uint64_t size = grouper->profile->key == BY_PAGE ? page : CACHE_LINE;
	const char *owner = access->address >= grouper->kernel_start ? intern(grouper, "kernel")
			    : access->pid < 0			     ? intern(grouper, UNKNOWN)
					      : intern_numbered(grouper, "", access->pid);

	return group_of_key(
		grouper, (struct access_group){ .address = access->address - access->address % size,
						.owner = owner });
}

static uint64_t group_of(struct grouper *grouper, const struct access *access)
{
	if (grouper->profile->key == BY_FUNCTION || grouper->profile->key == BY_LINE)
		return group_of_code(grouper, access);
	if (grouper->profile->key != BY_SOURCE)
		return group_of_data(grouper, access);

	const char *name = access->source
				   ? intern(grouper, access->source)
				   : intern_numbered(grouper, "source-", access->source_code);
	return group_of_names(grouper, name, name);
}

static int add_access(void *context, const struct access *access, struct hind_error *err)
{
	struct grouper *grouper = context;
	if ((memory_key_is_address(grouper->profile->key) && !access->has_address) ||
	    (grouper->profile->key == BY_SOURCE && !access_is_to_memory(access)))
		return 0;

	uint64_t number = group_of(grouper, access);
	if (!number || (access->has_latency &&
			!quantiles_add(&grouper->latencies, number - 1, access->latency)))
		return fail_memory(err);

	struct access_group *group = &grouper->profile->groups.items[number - 1];
	group->samples++;
	for (unsigned trait = 0; trait < ACCESS_TRAITS; trait++)
		group->traits[trait] += access->traits >> trait & 1;
	return 0;
}

static void add_latencies(struct memory_profile *profile, struct quantiles *latencies)
{
	size_t cursor = 0;

	quantiles_settle(latencies);
	vec_for_each(group, &profile->groups) {
		struct distribution latency =
			quantiles_of(latencies, group - profile->groups.items, &cursor);
		group->latency.sum = latency.sum;
		group->latency.p50 = distribution_percentile(&latency, 50);
		group->latency.p90 = distribution_percentile(&latency, 90);
		group->latency.p99 = distribution_percentile(&latency, 99);
		group->latency.max = distribution_percentile(&latency, 100);
	}
}

static int add_recording(struct grouper *grouper, const struct recording *recording,
			 const struct filter *filter, struct progress progress,
			 struct hind_error *err, struct tally *tally)
{
	grouper->kernel_start = system_kernel_start(recording->system);
	return accesses_visit_all(
		recording, filter, progress,
		(struct access_visitor){ .visit = add_access, .context = grouper }, err, tally);
}

static int add_part(void *context, struct sum_part *part, struct hind_error *err)
{
	struct grouper *grouper = context;

	table_clear(&grouper->by_code);
	function_set_destroy(grouper->own_functions);
	if (!(grouper->own_functions = function_set_create()))
		return fail_memory(err);
	TRY(add_recording(grouper, part->recording, part->options.filter, part->options.progress,
			  err, &part->tally));
	return function_set_check(grouper->own_functions, err);
}

static int add_sum(struct grouper *grouper, struct recording_sum *sum, struct progress progress,
		   struct hind_error *err)
{
	struct part_adder adder = { .add = add_part,
				    .context = grouper,
				    .needs = NEEDS_ONE_SOURCE };

	if (memory_key_is_address(grouper->profile->key))
		return fail(
			err, HIND_ERR_ARGUMENT,
			"an address means other memory in each recording, so pages and cache "
			"lines cannot be merged; give -i only one, or group by function, line or "
			"source");
	grouper->builds = &sum->builds;
	TRY(kept_builds_begin_functions(&sum->builds, false, err, &grouper->functions));
	return sum_visit(sum, &(struct profile_options){ .progress = progress }, adder, err);
}

int memory_profile_build(const struct recording *recording, const struct filter *filter,
			 struct progress progress, struct hind_error *err,
			 struct memory_profile *profile)
{
	AUTO(grouper_free) struct grouper grouper = { .profile = profile };

	if (recording->sum)
		TRY(add_sum(&grouper, recording->sum, progress, err));
	else if ((grouper.functions = function_set_create()))
		TRY(add_recording(&grouper, recording, filter, progress, err, &profile->tally));
	else
		return fail_memory(err);
	TRY(function_set_finish(grouper.functions, err));
	if (profile->key == BY_FUNCTION)
		vec_for_each(group, &profile->groups)
			if (!(group->name = intern(&grouper, group->function->name)))
				return fail_memory(err);
	TRY(image_set_check(recording->images, err));

	/* Sorting the latencies needs the room. */
	table_free(&grouper.by_key);
	add_latencies(profile, &grouper.latencies);
	return 0;
}

void memory_profile_free(struct memory_profile *profile)
{
	vec_free(&profile->groups);
	name_pool_free(&profile->names);
	tally_free(&profile->tally);
}
