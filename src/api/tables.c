/* Threads, functions, paths and totals. */
#include "api/reader.h"
#include "api/sized.h"
#include "api/survey.h"
#include "profile/sampled.h"
#include "samples/hybrid.h"
#include "stacks/function_key.h"

/* What a request counts: the survey's own profile if that will do. */
struct counted {
	const struct request *request;
	const struct trace_survey *survey;
	const struct profile *profile;
	struct profile own;
};

/* The index of the event that tables count, which no filter may change. */
static size_t counted_event(const struct recording *recording, const struct trace_survey *survey)
{
	const struct perf_header *header = recording_header(recording);
	size_t first = header ? header->events.count : 0;

	/* The event that is made from SPE records comes after the stored ones. */
	if (!header || recording->has_spe)
		return first;
	for (size_t i = 0; i < survey->samples.by_event.count; i++) {
		const struct perf_event *part = hybrid_first_part(header, header->events.items[i]);
		if (survey->samples.by_event.items[i])
			first = min_u64(first, part ? part->index : i);
	}
	return first;
}

/* A filter that none of its samples passes leaves an empty profile. */
static int count_samples(struct counted *counted, const struct profile_options *options,
			 struct hind_error *err)
{
	const struct recording *recording = counted->request->recording;
	AUTO(sampled_profile_free) struct sampled_profile sampled = { 0 };
	size_t wanted = counted_event(recording, counted->survey);

	TRY(sampled_profile_build(recording, options, err, &sampled));
	vec_for_each(event, &sampled.events) {
		struct event_profile chosen = *event;
		if (chosen.index != wanted)
			continue;
		*event = sampled.events.items[0];
		sampled.events.items[0] = chosen;
		return sampled_profile_take_first(&sampled, options, err, &counted->own);
	}
	return call_tree_add_root(&counted->own.tree) ? 0 : fail_memory(err);
}

static int count(struct counted *counted, const struct request *request, unsigned skips,
		 struct hind_error *err)
{
	const struct recording *recording = request->recording;
	struct profile_options options = { .filter = &request->filter,
					   .skips = skips,
					   .max_paths = request->max_paths,
					   .progress = handle_progress(request->handle) };

	counted->request = request;
	counted->profile = &counted->own;
	TRY(survey_of(request->handle, err, &counted->survey));
	if (!recording->has_flow) {
		options.itrace = request->itrace;
		return count_samples(counted, &options, err);
	}
	const struct call_tree *kept = &counted->survey->profile.tree;
	bool has_all_paths = counted->survey->overview && !kept->folded_paths &&
			     kept->nodes.count - 1 <= request->max_paths;
	if (((skips & SKIPS_PATHS) || has_all_paths) && !request_has_filter(request)) {
		counted->profile = &counted->survey->profile;
		return 0;
	}
	profile_init_from(&counted->own, &counted->survey->profile);
	return profile_build(recording, &options, NULL, err, &counted->own);
}

static struct hind_cost cost_of(const struct counted *counted, struct weight weight)
{
	if (counted->request->recording->has_flow)
		return (struct hind_cost){ .instructions = weight.count, .time = weight.amount };
	return (struct hind_cost){ .samples = weight.count, .period = weight.amount };
}

static struct hind_cost own_cost_of(const struct counted *counted, struct weight self,
				    struct pause_times paused)
{
	self.amount -= paused.off_cpu;
	return cost_of(counted, self);
}

struct table_reader {
	struct counted counted;
	size_t given;
	thread_totals threads;
	function_totals functions;
	struct call_outline outline;
	uint32_t node;
	VEC(uint64_t) ids; /* by depth */
};

static void close_table(void *reader)
{
	struct table_reader *table = reader;

	vec_free(&table->threads);
	vec_free(&table->functions);
	call_outline_free(&table->outline);
	vec_free(&table->ids);
	profile_free(&table->counted.own);
}

void table_reader_take_tally(void *reader, struct tally *out)
{
	struct tally *own = &((struct table_reader *)reader)->counted.own.tally;

	*out = *own;
	*own = (struct tally){ 0 };
}

static int open_threads(void *reader, const struct request *request, struct hind_error *err)
{
	struct table_reader *table = reader;
	const struct trace_survey *survey;

	TRY(survey_of(request->handle, err, &survey));
	return thread_totals_list(request->recording, &survey->profile.tally, &survey->samples,
				  &table->threads)
		       ? 0
		       : fail_memory(err);
}

static ptrdiff_t read_thread(void *reader, void *items, size_t room, struct hind_error *err)
{
	(void)room;
	(void)err;
	struct table_reader *table = reader;
	if (table->given == table->threads.count)
		return 0;

	const struct thread_total *total = &table->threads.items[table->given++];
	*(struct hind_thread *)items = (struct hind_thread){ .name = total->comm,
							     .pid = total->thread->pid,
							     .tid = total->thread->tid,
							     .instructions = total->instructions,
							     .branches = total->branches,
							     .samples = total->samples };
	return 1;
}

static bool thread_passes(const struct request *request, const void *item)
{
	return request_accepts(request, 0, ((const struct hind_thread *)item)->tid, -1);
}

static int open_functions(void *reader, const struct request *request, struct hind_error *err)
{
	struct table_reader *table = reader;

	TRY(count(&table->counted, request, SKIPS_PATHS, err));
	return profile_list_functions(table->counted.profile, err, &table->functions);
}

static ptrdiff_t read_function(void *reader, void *items, size_t room, struct hind_error *err)
{
	(void)room;
	struct table_reader *table = reader;
	const struct counted *counted = &table->counted;
	if (table->given == table->functions.count)
		return 0;

	const struct function_total *total = &table->functions.items[table->given++];
	struct hind_function *row = items;
	struct function_keys keys;
	struct histogram latency;
	if (!function_keys_of(total->function, &keys))
		return fail_memory(err);
	latencies_of(&counted->profile->latencies, total->function, &latency);
	*row = (struct hind_function){
		.function = handle_name(counted->request->handle, total->function->name),
		.dso = handle_name(counted->request->handle, total->function->dso),
		.key = keys.in_build,
		.source_key = keys.across_builds,
		.calls = total->calls,
		.self = own_cost_of(counted, total->self, total->paused),
		.total = cost_of(counted, total->total),
		.recorder_time = total->paused.recorder,
		.off_cpu_time = total->paused.off_cpu,
		.p50_time = histogram_percentile(&latency, 50),
		.p99_time = histogram_percentile(&latency, 99),
		.max_time = histogram_percentile(&latency, 100),
	};
	return row->function && row->dso ? 1 : fail_memory(err);
}

static int open_paths(void *reader, const struct request *request, struct hind_error *err)
{
	struct table_reader *table = reader;

	TRY(count(&table->counted, request, SKIPS_LATENCIES | SKIPS_FUNCTION_TOTALS, err));
	return call_outline_make(&table->counted.profile->tree, err, &table->outline);
}

static ptrdiff_t read_path(void *reader, void *items, size_t room, struct hind_error *err)
{
	(void)room;
	struct table_reader *table = reader;
	const struct counted *counted = &table->counted;
	const struct call_tree *tree = table->outline.tree;
	if (!(table->node = call_outline_next(&table->outline, table->node, false)))
		return 0;

	const struct call_node *node = &tree->nodes.items[table->node];
	const struct outline_node *place = &table->outline.nodes[table->node];
	struct pause_times paused = call_tree_paused(tree, table->node);
	struct hind_path *row = items;
	if (!vec_extend_to(&table->ids, place->depth + 1ULL))
		return fail_memory(err);
	*row = (struct hind_path){
		.function = handle_name(counted->request->handle, node->function->name),
		.dso = handle_name(counted->request->handle, node->function->dso),
		.id = table->ids.items[place->depth] = ++table->given,
		.parent_id = table->ids.items[place->depth - 1],
		.depth = place->depth,
		.flags = tree->folded_paths ? HIND_PATH_FOLDED : 0,
		.calls = node->calls,
		.self = own_cost_of(counted, node->self, paused),
		.total = cost_of(counted, place->total),
		.recorder_time = paused.recorder,
		.off_cpu_time = paused.off_cpu,
	};
	return row->function && row->dso ? 1 : fail_memory(err);
}

const struct reader_kind thread_reader = {
	.type = "hind_thread",
	.item_size = sizeof(struct hind_thread),
	.reader_size = sizeof(struct table_reader),
	.passes = thread_passes,
	.open = open_threads,
	.read = read_thread,
	.close = close_table,
};

const struct reader_kind function_reader = {
	.type = "hind_function",
	.item_size = sizeof(struct hind_function),
	.reader_size = sizeof(struct table_reader),
	.open = open_functions,
	.read = read_function,
	.close = close_table,
};

const struct reader_kind path_reader = {
	.type = "hind_path",
	.item_size = sizeof(struct hind_path),
	.reader_size = sizeof(struct table_reader),
	.open = open_paths,
	.read = read_path,
	.close = close_table,
};

static void widen_span(struct hind_totals *totals, uint64_t first, uint64_t last)
{
	if (first && (!totals->first_time || first < totals->first_time))
		totals->first_time = first;
	totals->last_time = max_u64(totals->last_time, last);
}

static int add_up(const struct request *request, struct counted *counted, struct hind_totals *out,
		  struct hind_error *err)
{
	const struct recording *recording = request->recording;

	TRY(count(counted, request, SKIPS_ALL, err));
	const struct trace_survey *survey = counted->survey;
	const struct tally *tally = &survey->profile.tally;
	struct tree_totals totals = tree_totals_of(&counted->profile->tree);
	*out = (struct hind_totals){ .gaps = tally_gap_count(tally),
				     .calls = totals.calls,
				     .cost = cost_of(counted, totals.weight),
				     .recorder_time = totals.paused.recorder,
				     .off_cpu_time = totals.paused.off_cpu };
	widen_span(out, survey->samples.first_time, survey->samples.last_time);
	widen_span(out, survey->samples.spe.first_time, survey->samples.spe.last_time);
	if (recording->has_flow && !recording->trace.timeless && tally->first_time)
		widen_span(out, trace_time(&recording->trace, tally->first_time),
			   trace_time(&recording->trace, tally->last_time));
	return 0;
}

int hind_get_totals(struct hind_recording *recording, const struct hind_cursor_options *options,
		    struct hind_totals *out, size_t size, struct hind_error *err)
{
	if (!recording)
		return fail(err, HIND_ERR_ARGUMENT, "hind_get_totals() needs a recording");
	TRY(sized_room_check(out, 1, size, "hind_totals", sizeof(*out), err));

	struct request request = { 0 };
	struct counted counted = { 0 };
	int status = request_init(&request, recording, HIND_FUNCTIONS, options, err);
	if (!status)
		status = add_up(&request, &counted, out, err);
	if (!status)
		sized_results_spread(out, 1, sizeof(*out), size);
	profile_free(&counted.own);
	filter_free(&request.filter);
	return status;
}
