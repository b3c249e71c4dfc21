#include "export/tables/tables.h"

#include "base/csv.h"
#include "export/tables/parquet.h"
#include "recording/identity.h"

static const struct table_kind *const kinds[] = { &spe_table, &samples_table, &branches_table,
						  &calls_table, &edges_table };

/* These follow a table's own columns. Parquet always has those before the path, so that many files
 * can be read as one. The rows of several recordings have them all. */
enum { ORIGIN_HOST, ORIGIN_ID, ORIGIN_PATH, ORIGINS };

static const struct column origin_columns[ORIGINS] = { { .name = "host", .type = DATUM_TEXT },
						       { .name = "recording", .type = DATUM_TEXT },
						       { .name = "path", .type = DATUM_TEXT } };

enum table_format { TABLE_CSV, TABLE_PARQUET, TABLE_SINK };

enum { ROWS_IN_TURN = 4096 };
enum { TAKEN_BY_TABLES = TAKES_TABLE | TAKES_ITRACE | TAKES_CHAINS | TAKES_STACK_RULES };

struct table_writer {
	const struct export_job *job;
	const struct table_kind *kind;
	enum table_format format;
	struct column *columns;
	size_t count;	     /* the table's own */
	size_t filled_count; /* of those, by the recording that is being read */
	struct datum *row;   /* NULL if there are no others */

	struct csv csv;

	const struct table_sink *sink;
	uint64_t rows_offered;

	struct parquet *parquet;
	const char *host;
	struct recording_id id;
};

static void table_writer_free(struct table_writer *writer)
{
	csv_close(&writer->csv);
	parquet_close(writer->parquet);
	free(writer->row);
	free(writer->columns);
}

const struct table_kind *table_kind_named(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(kinds); i++)
		if (strcmp(kinds[i]->name, name) == 0)
			return kinds[i];
	return NULL;
}

static const char *usual_table(const struct recording *recording)
{
	return recording->has_spe ? "spe" : recording->has_flow ? "branches" : "samples";
}

static int find_kind(const char *name, const struct recording *recording, struct hind_error *err,
		     const struct table_kind **out)
{
	AUTO_TEXT struct text names = { 0 };

	if (!name)
		name = usual_table(recording);
	if ((*out = table_kind_named(name)))
		return 0;
	for (size_t i = 0; i < COUNT_OF(kinds); i++) {
		text_string(&names, !i ? "" : i + 1 < COUNT_OF(kinds) ? ", " : " or ");
		text_string(&names, kinds[i]->name);
	}
	return fail(err, HIND_ERR_ARGUMENT, "--table: there is no table '%s'; use %s", name,
		    text_terminated(&names));
}

static int open_table(struct table_writer *writer, const struct column *columns, size_t count,
		      size_t origin_count, struct hind_error *err)
{
	struct output *output = writer->job->output;

	writer->columns = calloc(count + ORIGINS, sizeof(*columns));
	writer->row = origin_count ? calloc(count + ORIGINS, sizeof(*writer->row)) : NULL;
	if (!writer->columns || (origin_count && !writer->row))
		return fail_memory(err);
	memcpy(writer->columns, columns, count * sizeof(*columns));
	memcpy(writer->columns + count, origin_columns, sizeof(origin_columns));
	writer->count = count;
	count += origin_count;
	return writer->format == TABLE_CSV
		       ? csv_open(&writer->csv, writer->columns, count, output, err)
		       : parquet_open(writer->columns, count, output, err, &writer->parquet);
}

static int set_origin(struct table_writer *writer, const struct recording *recording,
		      struct hind_error *err)
{
	struct datum *origin = writer->row + writer->count;

	TRY(recording_identify(recording, err, &writer->id));
	writer->host = recording->file ? perf_file_header(recording->file)->hostname : NULL;
	memset(writer->row, 0, writer->count * sizeof(*writer->row));
	origin[ORIGIN_HOST] = datum_text(writer->host);
	origin[ORIGIN_ID] = datum_text(writer->id.digits);
	origin[ORIGIN_PATH] = datum_text(recording->name);
	return 0;
}

int table_begin(struct table_writer *writer, const struct column *columns, size_t count,
		struct hind_error *err)
{
	const struct recording *recording = writer->job->recording;
	bool is_parquet = writer->format == TABLE_PARQUET;

	writer->filled_count = count;
	if (writer->format == TABLE_SINK || recording->sum)
		return 0;
	TRY(open_table(writer, columns, count, is_parquet ? ORIGIN_PATH : 0, err));
	return is_parquet ? set_origin(writer, recording, err) : 0;
}

int table_add_row(struct table_writer *writer, const struct datum *values, struct hind_error *err)
{
	if (writer->format == TABLE_SINK)
		return writer->sink->add_row(writer->sink->context, values, writer->filled_count,
					     err);
	if (writer->row)
		values = memcpy(writer->row, values, writer->filled_count * sizeof(*values));
	return writer->format == TABLE_CSV ? csv_add_row(&writer->csv, values, err)
					   : parquet_add_row(writer->parquet, values, err);
}

const struct table_sink *table_sink_of(const struct table_writer *writer)
{
	return writer->sink;
}

bool table_wants_next_row(struct table_writer *writer)
{
	const struct table_sink *sink = writer->sink;
	return !sink || sink->slices == 1 ||
	       writer->rows_offered++ / ROWS_IN_TURN % sink->slices == sink->slice;
}

int table_fill_sink(const struct table_kind *kind, struct export_job *job,
		    const struct table_sink *sink, struct hind_error *err)
{
	AUTO(table_writer_free)
	struct table_writer writer = { .job = job, .format = TABLE_SINK, .sink = sink };
	return kind->fill(job, &writer, err);
}

static int add_rows_of_part(void *context, struct export_job *part, struct hind_error *err)
{
	struct table_writer *writer = context;
	const struct recording *own = part->recording, *first = writer->job->recording->first;

	if (!part->options.table && strcmp(usual_table(own), usual_table(first)) != 0)
		return fail(
			err, HIND_ERR_ARGUMENT,
			"%s would give the table %s, and %s the table %s; choose one with --table",
			own->name, usual_table(own), first->name, usual_table(first));
	TRY(set_origin(writer, own, err));
	return writer->kind->fill(part, writer, err);
}

/* It has all the columns that any recording can have. */
static int add_rows_of_sum(struct table_writer *writer, struct hind_error *err)
{
	const struct export_job *job = writer->job;
	struct column columns[MOST_TABLE_COLUMNS];

	TRY(open_table(writer, columns, writer->kind->list_columns(columns), ORIGINS, err));
	TRY(export_each_part(job, add_rows_of_part, writer, err));
	writer->host = NULL;
	writer->id = (struct recording_id){ 0 };
	return 0;
}

static int export_table(struct export_job *job, enum table_format format, struct hind_error *err)
{
	const struct table_kind *kind;
	TRY(find_kind(job->options.table, job->recording, err, &kind));
	export_note_unused_options(job, ~TAKEN_BY_TABLES | TAKES_TABLE | kind->takes, "the table",
				   kind->name);

	AUTO(table_writer_free)
	struct table_writer writer = { .job = job, .kind = kind, .format = format };
	TRY(job->recording->sum ? add_rows_of_sum(&writer, err) : kind->fill(job, &writer, err));
	TRY(image_set_check(job->recording->images, err));
	if (format == TABLE_CSV)
		return csv_finish(&writer.csv, err);

	const struct parquet_property properties[] = {
		{ "hindtrace.schema", "1" },
		{ "hindtrace.table", kind->name },
		{ "hindtrace.host", writer.host ? writer.host : "" },
		{ "hindtrace.recording", writer.id.digits },
	};
	return parquet_finish(writer.parquet, properties, COUNT_OF(properties), err);
}

static int export_csv(struct export_job *job, struct hind_error *err)
{
	return export_table(job, TABLE_CSV, err);
}

static int export_parquet(struct export_job *job, struct hind_error *err)
{
	return export_table(job, TABLE_PARQUET, err);
}

const struct exporter csv_exporter = { .name = "csv",
				       .extensions = ".csv",
				       .binary = false,
				       .write = export_csv,
				       .takes = TAKEN_BY_TABLES,
				       .has_times = true };
const struct exporter parquet_exporter = { .name = "parquet",
					   .extensions = ".parquet",
					   .binary = true,
					   .write = export_parquet,
					   .takes = TAKEN_BY_TABLES,
					   .has_times = true };
