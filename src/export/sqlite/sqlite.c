/* A recording as a database in perf's export schema. With perf's stacks, calls are made of the
 * samples as those go by. The exact ones come from a second pass, and are joined to the samples
 * through a log. */
#include "callchain/chain.h"
#include "export/exporter.h"
#include "export/sqlite/rows.h"
#include "export/sqlite/sample_log.h"
#include "profile/perf/rules.h"
#include "recording/identity.h"
#include "samples/samples.h"

/* perf's usual letters for this export, and PTWRITE. */
#define TRACE_LETTERS "bepw"

struct sqlite_file {
	const struct recording *first; /* of several, or NULL */
	struct database database;
	struct catalog_ids ids;
};

static void sqlite_file_close(struct sqlite_file *file)
{
	database_close(&file->database);
	table_free(&file->ids.events);
}

/* Of one recording. */
struct sqlite_export {
	struct export_job *job;
	const struct filter *filter;
	bool with_calls, as_in_perf;

	struct database *database;
	uint64_t earlier_calls; /* the highest id of those from other recordings */
	struct name_book names;
	struct symbol_cache symbol_cache;
	struct catalog catalog;
	struct call_tree tree; /* of perf's stacks, or of call chains */
	VEC(struct chain_frame) chain;
	struct perf_rules rules;
	struct sample_log log;
};

static void sqlite_export_free(struct sqlite_export *export)
{
	sample_log_close(&export->log);
	perf_rules_free(&export->rules);
	vec_free(&export->chain);
	call_tree_free(&export->tree);
	catalog_free(&export->catalog);
	symbol_cache_free(&export->symbol_cache);
	name_book_free(&export->names);
}

/* What a row of the calls table has beside a struct call. */
struct call_links {
	uint64_t id, parent_id;
	struct thread_ids who;
	uint64_t entry_sample, exit_sample;
	uint64_t entry_time, exit_time;
};

static int add_call(struct sqlite_export *export, const struct call *call,
		    const struct call_tree *tree, const struct call_links *links)
{
	struct catalog *catalog = &export->catalog;
	uint64_t path = catalog_path(catalog, tree, call->path, export->as_in_perf);
	uint64_t parent_path = catalog_path(catalog, tree, tree->nodes.items[call->path].parent,
					    export->as_in_perf);
	uint64_t id = export->earlier_calls + links->id;
	uint64_t parent_id = links->parent_id ? export->earlier_calls + links->parent_id : 0;

	catalog->ids->last[SQL_CALLS] =
		max_u64(catalog->ids->last[SQL_CALLS], max_u64(id, parent_id));
	database_add_numbers(export->database, SQL_CALLS,
			     (uint64_t[]){ id, links->who.thread, links->who.comm, path,
					   links->entry_time, links->exit_time,
					   call->spent.branches, links->entry_sample,
					   links->exit_sample, parent_path, call->flags, parent_id,
					   call->spent.instructions, call->spent.cycles });
	return export->database->status;
}

static int add_perf_call(void *context, const struct perf_call *ended, struct hind_error *err)
{
	(void)err;
	struct sqlite_export *export = context;
	const struct call *call = &ended->call;
	struct call_links links = {
		.id = ended->row,
		.parent_id = ended->parent_row,
		.who = catalog_thread_in(&export->catalog, call->thread, ended->program),
		.entry_sample = ended->entry_sample,
		.exit_sample = ended->exit_sample,
		.entry_time = call->start.time,
		.exit_time = call->start.time + call->spent.time,
	};
	return add_call(export, call, &export->tree, &links);
}

/* A call that --time cuts is kept within the range that it is in. */
static uint64_t time_in_range(const struct filter *filter, const struct call *call, uint64_t time)
{
	const struct range *found = filter->times.ranges.items;
	if (!filter->times.ranges.count || !time)
		return time;

	vec_for_each(range, &filter->times.ranges)
		if (range->first <= call->start.time)
			found = range;
	return min_u64(max_u64(time, found->first), found->last);
}

static int add_exact_call(void *context, const struct call *call, const struct call_tree *tree,
			  struct hind_error *err)
{
	struct sqlite_export *export = context;
	struct logged_sample entry, exit;
	TRY(sample_log_find(&export->log, call, tree->nodes.items[call->path].function, err, &entry,
			    &exit));

	struct call_links links = {
		.id = call->id,
		.parent_id = call->parent_id,
		.who = catalog_thread_in(&export->catalog, call->thread, entry.program),
		.entry_sample = entry.id,
		.exit_sample = exit.id,
		.entry_time = time_in_range(export->filter, call, entry.time),
		.exit_time = time_in_range(export->filter, call, exit.time),
	};
	return add_call(export, call, tree, &links);
}

static int locate_frame(struct sqlite_export *export, const struct space *space,
			struct chain_frame frame, struct hind_error *err, struct symbol_offset *out)
{
	TRY(symbol_cache_locate(&export->symbol_cache, space, frame.address, err, out));
	/* Inside a symbol, the call before the address has the same name. */
	if (export->as_in_perf || !frame.callee || (out->range->is_symbol && out->offset))
		return 0;
	return symbol_cache_locate(&export->symbol_cache, space,
				   chain_frame_site(frame, space_find(space, frame.address)), err,
				   out);
}

static int add_chain(struct sqlite_export *export, const struct item *item, struct hind_error *err,
		     uint64_t *id)
{
	uint32_t path = CALL_TREE_ROOT;

	for (struct chain_reader reader = chain_reader_of(&item->sample); chain_next(&reader);)
		if (reader.frame.address == TRUNCATION_MARK && !export->as_in_perf)
			path = call_tree_child(&export->tree, CALL_TREE_ROOT,
					       function_truncation_mark());
		else if (!chain_mark_name(reader.frame.address) &&
			 !vec_push(&export->chain, reader.frame))
			return fail_memory(err);
	while (export->chain.count) {
		struct symbol_offset frame;
		TRY(locate_frame(export, &item->context.space,
				 export->chain.items[--export->chain.count], err, &frame));
		catalog_symbol_range(&export->catalog, frame.range);
		path = call_tree_child(&export->tree, path, frame.range->function);
	}
	if (path != CALL_TREE_ROOT)
		*id = catalog_path(&export->catalog, &export->tree, path, export->as_in_perf);
	return export->tree.failed ? fail_memory(err) : 0;
}

static int locate_sample(struct sqlite_export *export, const struct item *item,
			 struct hind_error *err, struct sample_place *out)
{
	const struct perf_sample *sample = &item->sample;

	*out = (struct sample_place){ 0 };
	TRY(symbol_cache_locate(&export->symbol_cache, &item->context.space, sample->ip, err,
				&out->from));
	if (perf_rules_apply_to(&sample->event->attr))
		TRY(symbol_cache_locate(&export->symbol_cache, &item->context.space, sample->addr,
					err, &out->to));
	return 0;
}

/* Lets the stacks see a sample. Its @id is 0 if the filter has rejected it. */
static int follow_sample(struct sqlite_export *export, const struct item *item,
			 const struct sample_place *place, uint64_t id, struct hind_error *err)
{
	if (!export->with_calls || !place->to.range)
		return 0;
	if (export->as_in_perf)
		return id ? perf_rules_take(&export->rules, item, id, err)
			  : perf_rules_skip(&export->rules, item, err);
	if (!item->detail.stream)
		return 0;

	struct logged_sample sample = {
		.id = id,
		.time = item->sample.time,
		.target = place->to.range->owner,
		.program = name_book_program(&export->names, item->context.thread),
	};
	return sample_log_add(&export->log, item, place->from, place->to, sample, err);
}

static int add_sample(void *context, const struct item *item, struct hind_error *err)
{
	struct sqlite_export *export = context;
	struct sample_place place;
	uint64_t id = 0;

	TRY(locate_sample(export, item, err, &place));
	if (sample_passes(export->filter, item)) {
		if (!export->with_calls && item->sample.callchain_count) {
			catalog_symbol_range(&export->catalog, place.from.range);
			TRY(add_chain(export, item, err, &place.call_path));
		}
		id = rows_add_sample(&export->catalog, item, &place, export->with_calls);
	}
	TRY(export->database->status);
	return follow_sample(export, item, &place, id, err);
}

static int add_record(struct sqlite_export *export, const struct perf_record *record,
		      struct hind_error *err)
{
	TRY(perf_rules_take_record(&export->rules, record, err));
	TRY(name_book_read(&export->names, record, err));
	if (record->type == RECORD_SWITCH || record->type == RECORD_SWITCH_CPU_WIDE)
		rows_add_switch(&export->catalog, record, export->filter);
	return export->database->status;
}

static int add_items(struct sqlite_export *export, struct itrace itrace, struct hind_error *err,
		     struct tally *tally)
{
	static const struct filter everything;
	const struct recording *recording = export->job->recording;
	struct source_options wanted =
		perf_rules_wants(itrace, export->job->options.profile.progress);
	/* The exact stacks count all of a thread's branches up to the end of --time, and so must
	 * the log. */
	const struct range_set *times = &export->filter->times;
	struct range from_start = { .first = 0,
				    .last = times->ranges.count ? vec_last(&times->ranges)->last
								: END_OF_TIME };
	const struct filter up_to_the_end = { .times = { .ranges = { .items = &from_start,
								     .count = 1 } } };
	wanted.filter = export->as_in_perf || !export->with_calls ? export->filter : &up_to_the_end;
	AUTO_SAMPLE_SOURCE struct sample_source *source = NULL;
	TRY(sample_source_open(recording, &wanted, err, &source));

	AUTO(sample_filter_free)
	struct sample_filter sample_filter = { .file = recording->file,
					       .events = &source->events,
					       .filter = &everything,
					       .visit = add_sample,
					       .context = export };
	const struct item *item;
	int status;
	while ((status = source->next(source, err, &item)) > 0)
		if (item->kind == ITEM_SAMPLE)
			TRY(sample_filter_add(&sample_filter, item, err));
		else if (item->kind == ITEM_RECORD)
			TRY(add_record(export, item->record, err));
	TRY(status);
	TRY(sample_source_finish(source, recording, err, tally));
	return perf_rules_finish(&export->rules, NULL, err);
}

static int add_with_exact_calls(struct sqlite_export *export, struct itrace itrace,
				struct hind_error *err)
{
	struct export_job *job = export->job;
	AUTO(tally_free) struct tally repeated = { 0 };

	if (!itrace.branches || itrace.branch_filter || itrace.skip || itrace.quick)
		return fail(err, HIND_ERR_ARGUMENT,
			    "--itrace: exact calls refer to every branch; "
			    "give b without c, r, q or s, or use --stacks perf");
	/* An inlined function has no calls, so the viewer could not get past it. */
	job->options.profile.inlined = false;
	job->options.profile.max_paths = 0;
	job->options.profile.skips = SKIPS_LATENCIES;
	TRY(profile_settle(job->recording, &job->options.profile, err, &job->profile));
	export->symbol_cache.functions = job->profile.functions;
	TRY(sample_log_open(&export->log, job->output->name, err));
	TRY(add_items(export, itrace, err, &repeated));

	const struct call_sink sink = { .call = add_exact_call, .context = export };
	return profile_replay(job->recording, &job->options.profile, &sink, err, &job->profile);
}

static int add_everything(struct sqlite_export *export, struct hind_error *err)
{
	struct export_job *job = export->job;
	const char *letters =
		export_letters(job, export->with_calls ? TRACE_LETTERS : ITRACE_FOR_SCRIPT);
	struct itrace itrace;

	TRY(itrace_parse(letters, err, &itrace));
	if (export->as_in_perf)
		return add_items(export, itrace, err, &job->profile.tally);
	if (export->with_calls)
		return add_with_exact_calls(export, itrace, err);

	export->symbol_cache.functions = job->profile.functions = function_set_create();
	if (!export->symbol_cache.functions)
		return fail_memory(err);
	TRY(add_items(export, itrace, err, &job->profile.tally));
	return function_set_check(export->symbol_cache.functions, err);
}

static int add_recording(struct sqlite_file *file, struct export_job *job, struct hind_error *err)
{
	const struct recording *recording = job->recording;
	AUTO(sqlite_export_free)
	struct sqlite_export export = { .job = job,
					.filter = job->options.profile.filter,
					.with_calls = recording->has_flow,
					.as_in_perf = job->options.profile.rules == STACKS_PERF,
					.database = &file->database,
					.earlier_calls = file->ids.last[SQL_CALLS] };

	export.catalog = (struct catalog){ .database = export.database,
					   .names = &export.names,
					   .ids = &file->ids,
					   .machine = ++file->ids.last[SQL_MACHINES] };
	export.rules = (struct perf_rules){
		.system = recording->system,
		.names = &export.names,
		.symbol_cache = &export.symbol_cache,
		.tree = &export.tree,
		.give = add_perf_call,
		.context = &export,
	};
	if (!call_tree_add_root(&export.tree))
		return fail_memory(err);
	TRY(name_book_init(&export.names, recording, err));
	return add_everything(&export, err);
}

/* Each of several recordings is a machine of its own. */
static int add_part(void *context, struct export_job *job, struct hind_error *err)
{
	struct sqlite_file *file = context;
	const struct recording *recording = job->recording;
	struct recording_id id;

	if (recording->has_flow != file->first->has_flow)
		return fail(err, HIND_ERR_UNSUPPORTED,
			    "only one of %s and %s has an Intel PT trace, whose tables have other "
			    "columns; export each kind on its own",
			    file->first->name, recording->name);
	TRY(recording_identify(recording, err, &id));
	schema_add_recording(&file->database, file->ids.last[SQL_MACHINES] + 1,
			     recording_header(recording)->hostname, id.digits, recording->name);
	TRY(file->database.status);
	return add_recording(file, job, err);
}

static int write_sqlite(struct export_job *job, struct hind_error *err)
{
	AUTO(sqlite_file_close) struct sqlite_file file = { .first = job->recording->first };
	bool with_calls = job->recording->has_flow;

	TRY(database_open(&file.database, job->output, err));
	schema_create(&file.database, with_calls);
	TRY(file.database.status);
	TRY(job->recording->sum ? export_each_part(job, add_part, &file, err)
				: add_recording(&file, job, err));
	schema_complete(&file.database, with_calls);
	return database_finish(&file.database);
}

const struct exporter sqlite_exporter = { .name = "sqlite",
					  .extensions = ".db .sqlite .sqlite3",
					  .binary = true,
					  .write = write_sqlite,
					  .takes = TAKES_ITRACE | TAKES_STACK_RULES,
					  .has_times = true };
