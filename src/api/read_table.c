#include "api/batch.h"
#include "api/cost_rows.h"
#include "api/job.h"
#include "api/survey.h"
#include "export/option_tables.h"
#include "recording/identity.h"
#include "report/health.h"

struct table_reading {
	const char *name;
	const struct table_kind *kind; /* NULL for the two tables of costs */
	enum hind_kind costs;

	struct export_options options;
	struct filter_spec filter;
	const char *column_names, *function;
	uint64_t most_rows;
	struct table_sink sink;
	struct arena words; /* that the options point into */

	struct column columns[MOST_TABLE_COLUMNS];
	size_t chosen[MOST_TABLE_COLUMNS];
	struct recording_id id;
	struct batch_layout layout;

	struct hind_batch *batch;
	int (*take)(void *context, struct hind_batch *batch);
	void *context;
};

static int option_slice(void *field, const char *value, struct hind_error *err)
{
	struct table_sink *sink = field;
	char *slash, *end;
	uint64_t number = strtoull(value, &slash, 10);
	uint64_t count = *slash == '/' ? strtoull(slash + 1, &end, 10) : 0;

	if (!number || number > count || count > UINT32_MAX || *end)
		return fail(err, HIND_ERR_ARGUMENT, "'%s' is not K/N, with K from 1 to N", value);
	sink->slice = number - 1;
	sink->slices = count;
	return 0;
}

#define FIELD(name) offsetof(struct table_reading, name)

static const struct option_spec own_options[] = {
	{ 0, "columns", "LIST", option_string, FIELD(column_names), NULL },
	{ 0, "rows", "N", option_number, FIELD(most_rows), NULL },
	{ 0, "function", "NAME", option_string, FIELD(function), NULL },
	{ 0, "slice", "K/N", option_slice, FIELD(sink), NULL },
	{ 0, "itrace", "[LETTERS]", option_string, FIELD(options.itrace), NULL },
	{ 0 },
};

static const struct option_group groups[] = {
	{ NULL, own_options, 0 },
	{ NULL, stack_options, FIELD(options.profile.chains) },
	{ NULL, filter_options, FIELD(filter) },
	{ 0 },
};

static void table_reading_free(struct table_reading *reading)
{
	hind_batch_free(reading->batch);
	options_release(groups, reading);
	arena_free(&reading->words);
}

static int find_table(struct table_reading *reading, struct hind_error *err)
{
	reading->kind = table_kind_named(reading->name);
	reading->costs = strcmp(reading->name, "paths") == 0 ? HIND_PATHS : HIND_FUNCTIONS;
	if (reading->kind || reading->costs == HIND_PATHS || !strcmp(reading->name, "functions"))
		return 0;
	return fail(
		err, HIND_ERR_ARGUMENT,
		"there is no table '%s'; use calls, samples, branches, spe, edges, functions or "
		"paths",
		reading->name);
}

static int check_options(const struct table_reading *reading, struct hind_error *err)
{
	const struct chain_options *chains = &reading->options.profile.chains;
	const struct table_kind *kind = reading->kind;
	const char *unfit = NULL;

	if (reading->function && kind != &calls_table)
		unfit = "the option function";
	if (reading->options.itrace && kind != &samples_table && kind != &branches_table)
		unfit = "the option itrace";
	if ((chains->stitches_lbr || chains->estimate_age || chains->ignores_trace) &&
	    kind != &samples_table)
		unfit = "options for call stacks";
	if (reading->sink.slices > 1 && !kind)
		unfit = "slices";
	if (unfit)
		return fail(err, HIND_ERR_ARGUMENT, "the table %s does not take %s", reading->name,
			    unfit);
	return 0;
}

static int choose_column(struct table_reading *reading, size_t count, const char *name,
			 size_t length, struct hind_error *err)
{
	size_t at = 0;
	while (at < count && (strncmp(reading->columns[at].name, name, length) != 0 ||
			      reading->columns[at].name[length]))
		at++;
	if (at == count)
		return fail(err, HIND_ERR_ARGUMENT, "the table %s has no column '%.*s'",
			    reading->name, (int)length, name);

	for (size_t i = 0; i < reading->layout.chosen_count; i++)
		if (reading->chosen[i] == at)
			return fail(err, HIND_ERR_ARGUMENT, "the column %s is asked for twice",
				    reading->columns[at].name);
	reading->chosen[reading->layout.chosen_count++] = at;
	return 0;
}

static int choose_columns(struct table_reading *reading, struct hind_error *err)
{
	size_t count = reading->kind ? reading->kind->list_columns(reading->columns)
				     : cost_rows_list_columns(reading->costs, reading->columns);

	reading->layout = (struct batch_layout){ .columns = reading->columns,
						 .chosen = reading->chosen,
						 .host = "",
						 .recording = reading->id.digits };
	for (size_t i = 0; !reading->column_names && i < count; i++)
		reading->chosen[reading->layout.chosen_count++] = i;
	for (const char *name = reading->column_names; name;) {
		size_t length = strcspn(name, ",");
		TRY(choose_column(reading, count, name, length, err));
		name = name[length] ? name + length + 1 : NULL;
	}
	return 0;
}

static int start_batch(struct table_reading *reading, struct hind_error *err)
{
	return (reading->batch = batch_create(&reading->layout)) ? 0 : fail_memory(err);
}

static int give_batch(struct table_reading *reading, struct hind_error *err)
{
	struct hind_batch *batch = reading->batch;

	reading->batch = NULL;
	batch_finish(batch);
	return reading->take(reading->context, batch) ? fail(err, HIND_ERR_CANCELLED, "cancelled")
						      : 0;
}

static int add_row(void *context, const struct datum *values, size_t count, struct hind_error *err)
{
	struct table_reading *reading = context;

	if (reading->most_rows && reading->batch->row_count == reading->most_rows) {
		TRY(give_batch(reading, err));
		TRY(start_batch(reading, err));
	}
	return batch_add_row(reading->batch, values, count, err);
}

/* Adds to @notes what the user should hear of. */
static int add_rows(struct table_reading *reading, struct hind_recording *handle,
		    struct text *notes, struct hind_error *err)
{
	const struct recording *recording = handle->recording;
	AUTO(filter_free) struct filter filter = { 0 };
	TRY(recording_filter(recording, &reading->filter, err, &filter));

	const struct trace_survey *survey = NULL;
	AUTO(table_free) struct table functions = { 0 };
	struct table_sink sink = reading->sink;
	if (recording->has_flow && (!reading->kind || reading->kind == &calls_table)) {
		TRY(survey_of(handle, err, &survey));
		sink.settled = &survey->profile;
		sink.last_call_id = survey->last_call_id;
	}
	if (survey && reading->function) {
		TRY(survey_choose_functions(survey, recording, reading->function, err, &functions));
		sink.functions = &functions;
	}

	AUTO(export_job_free)
	struct export_job job = { .recording = recording, .options = reading->options };
	job.options.profile.filter = &filter;
	job.options.profile.progress = handle_progress(handle);
	TRY(reading->kind ? table_fill_sink(reading->kind, &job, &sink, err)
			  : cost_rows_fill(handle, reading->costs, &filter, &sink, err,
					   &job.profile.tally));
	TRY(image_set_check(recording->images, err));

	text_string(notes, text_terminated(&job.notes));
	health_file_warnings(recording->file, notes);
	health_warnings(recording, survey ? &survey->profile.tally : &job.profile.tally, notes);
	return notes->failed || job.notes.failed ? fail_memory(err) : 0;
}

static int note_origin(struct table_reading *reading, const struct recording *recording,
		       struct hind_error *err)
{
	const struct perf_header *header = recording_header(recording);

	if (header && header->hostname)
		reading->layout.host = header->hostname;
	return recording_identify(recording, err, &reading->id);
}

int hind_read_table(struct hind_recording *recording, const char *table, const char *const *options,
		    int (*take)(void *context, struct hind_batch *batch), void *context,
		    struct hind_error *err)
{
	if (!table || !take)
		return fail(err, HIND_ERR_ARGUMENT,
			    "hind_read_table() needs a table, and a function that takes it");
	AUTO(table_reading_free)
	struct table_reading reading = { .name = table,
					 .options = EXPORT_DEFAULTS,
					 .sink = { .add_row = add_row, .slices = 1 },
					 .take = take,
					 .context = context };
	reading.sink.context = &reading;
	TRY(find_table(&reading, err));
	TRY(job_options_read(groups, options, &reading.words, &reading, err));
	TRY(check_options(&reading, err));
	TRY(choose_columns(&reading, err));
	if (recording)
		TRY(note_origin(&reading, recording->recording, err));
	TRY(start_batch(&reading, err));
	if (!recording)
		return give_batch(&reading, err);

	AUTO_TEXT struct text notes = { 0 };
	TRY(add_rows(&reading, recording, &notes, err));
	TRY(give_batch(&reading, err));
	job_warn(recording, &notes);
	return 0;
}
