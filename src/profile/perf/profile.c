#include "profile/perf/profile.h"

#include "profile/perf/rules.h"
#include "samples/samples.h"
#include "stacks/summary.h"

struct perf_pass {
	const struct filter *filter;
	const struct call_sink *sink;
	struct profile *profile;
	struct name_book names;
	struct symbol_cache symbol_cache;
	struct perf_rules rules;
	struct call_gap *gaps; /* by thread: one that has not ended, if it has a thread */
	bool skipped;	       /* the filter has left something out */
};

static void perf_pass_free(struct perf_pass *pass)
{
	perf_rules_free(&pass->rules);
	symbol_cache_free(&pass->symbol_cache);
	name_book_free(&pass->names);
	free(pass->gaps);
}

static int count_call(void *context, const struct perf_call *ended, struct hind_error *err)
{
	struct perf_pass *pass = context;
	const struct call *call = &ended->call;
	struct call_node *node = &pass->profile->tree.nodes.items[call->path];

	node->calls += !(call->flags & CALL_NO_CALL);
	if (!sink_wants_function(pass->sink, call->function))
		return 0;
	latencies_add(&pass->profile->latencies, call->function->index, call->spent.time);
	pass->profile->long_calls += pass->sink && call->spent.time >= pass->sink->counts_from;
	if (!sink_wants_length(pass->sink, call->spent.time))
		return 0;
	return pass->sink->call(pass->sink->context, call, &pass->profile->tree, err);
}

static void begin_gap(struct perf_pass *pass, const struct perf_auxtrace_error *error)
{
	const struct thread *thread = system_thread(pass->rules.system, error->tid, error->time);
	struct call_gap *gap = &pass->gaps[thread->index];

	if (!gap->thread)
		*gap = (struct call_gap){ .thread = thread,
					  .cpu = error->cpu,
					  .cause = error->code,
					  .start = { .time = error->time } };
}

static int take_sample(struct perf_pass *pass, const struct item *item, uint64_t number,
		       struct hind_error *err)
{
	struct call_gap gap = pass->gaps[item->context.thread->index];

	pass->gaps[item->context.thread->index].thread = NULL;
	if (!sample_passes(pass->filter, item)) {
		pass->skipped = true;
		return perf_rules_skip(&pass->rules, item, err);
	}
	if (gap.thread && pass->sink && pass->sink->gap) {
		gap.end_time = max_u64(gap.start.time, item->sample.time);
		TRY(pass->sink->gap(pass->sink->context, &gap, err));
	}
	return perf_rules_take(&pass->rules, item, number, err);
}

static int take_items(struct perf_pass *pass, struct sample_source *source, struct hind_error *err)
{
	const struct item *item;
	uint64_t samples = 0;
	int status;

	while ((status = source->next(source, err, &item)) > 0) {
		if (item->kind == ITEM_ERROR) {
			begin_gap(pass, &item->error);
		} else if (item->kind == ITEM_RECORD) {
			TRY(perf_rules_take_record(&pass->rules, item->record, err));
			TRY(name_book_read(&pass->names, item->record, err));
		} else if (!item->record) {
			TRY(take_sample(pass, item, ++samples, err));
		}
	}
	return status;
}

int perf_profile_fill(const struct recording *recording, const struct profile_options *options,
		      const struct call_sink *sink, struct hind_error *err, struct profile *profile)
{
	static const struct filter everything;
	if (options->inlined)
		return fail(err, HIND_ERR_ARGUMENT,
			    "perf's stacks have no inlined frames; leave out --inline or --stacks");

	AUTO(perf_pass_free)
	struct perf_pass pass = { .filter = options->filter ? options->filter : &everything,
				  .sink = sink,
				  .profile = profile,
				  .symbol_cache = { .functions = profile->functions } };
	pass.rules = (struct perf_rules){ .system = recording->system,
					  .names = &pass.names,
					  .symbol_cache = &pass.symbol_cache,
					  .tree = &profile->tree,
					  .steady_time = true,
					  .give = count_call,
					  .context = &pass };
	pass.gaps = calloc(system_thread_count(recording->system), sizeof(*pass.gaps));
	if (!pass.gaps || !call_tree_add_root(&profile->tree))
		return fail_memory(err);
	TRY(name_book_init(&pass.names, recording, err));

	struct source_options wanted = perf_rules_wants(
		(struct itrace){ .decodes = recording->has_flow, .branches = true, .errors = true },
		options->progress);
	wanted.filter = pass.filter;
	pass.skipped = pass.filter->times.ranges.count || pass.filter->cpus.ranges.count;
	AUTO_SAMPLE_SOURCE struct sample_source *source = NULL;
	TRY(sample_source_open(recording, &wanted, err, &source));
	TRY(take_items(&pass, source, err));
	TRY(sample_source_finish(source, recording, err, &profile->tally));
	TRY(perf_rules_finish(&pass.rules, pass.skipped ? NULL : &profile->tally, err));

	latencies_finish(&profile->latencies);
	if (profile->latencies.failed)
		return fail_memory(err);
	return function_set_finish(profile->functions, err);
}
