#include "export/tables/tables.h"

#include "base/csv.h"
#include "export/tables/parquet.h"
#include "recording/identity.h"

static const struct table_kind *const kinds[] = { &spe_table, &samples_table, &branches_table,
						  &calls_table, &edges_table };

/* Parquet has these after a table's own columns, so that many files can be read as one. */
static const struct column origin_columns[] = { { .name = "host", .type = DATUM_TEXT },
						{ .name = "recording", .type = DATUM_TEXT } };

enum table_format { TABLE_CSV, TABLE_PARQUET, TABLE_SINK };

enum { ROWS_IN_TURN = 4096 };

struct table_writer {
	const struct export_job *job;
	enum table_format format;
	struct column *columns;
	size_t count; /* the table's own */

	struct csv csv;

	const struct table_sink *sink;
	uint64_t rows_offered;

	struct parquet *parquet;
	struct datum *row;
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

static int find_kind(const char *name, const struct recording *recording, struct hind_error *err,
		     const struct table_kind **out)
{
	AUTO_TEXT struct text names = { 0 };

	if (!name)
		name = recording->has_spe ? "spe" : recording->has_flow ? "branches" : "samples";
	if ((*out = table_kind_named(name)))
		return 0;
	for (size_t i = 0; i < COUNT_OF(kinds); i++) {
		text_string(&names, !i ? "" : i + 1 < COUNT_OF(kinds) ? ", " : " or ");
		text_string(&names, kinds[i]->name);
	}
	return fail(err, HIND_ERR_ARGUMENT, "--table: there is no table '%s'; use %s", name,
		    text_terminated(&names));
}

static int begin_parquet(struct table_writer *writer, struct hind_error *err)
{
	const struct recording *recording = writer->job->recording;
	size_t count = writer->count + COUNT_OF(origin_columns);

	TRY(recording_identify(recording, err, &writer->id));
	writer->host = recording->file ? perf_file_header(recording->file)->hostname : NULL;
	writer->row = calloc(count, sizeof(*writer->row));
	if (!writer->row)
		return fail_memory(err);
	writer->row[writer->count] = datum_text(writer->host);
	writer->row[writer->count + 1] = datum_text(writer->id.digits);
	memcpy(writer->columns + writer->count, origin_columns, sizeof(origin_columns));
	return parquet_open(writer->columns, count, writer->job->output, err, &writer->parquet);
}

int table_begin(struct table_writer *writer, const struct column *columns, size_t count,
		struct hind_error *err)
{
	writer->columns = calloc(count + COUNT_OF(origin_columns), sizeof(*columns));
	if (!writer->columns)
		return fail_memory(err);
	memcpy(writer->columns, columns, count * sizeof(*columns));
	writer->count = count;
	if (writer->format == TABLE_SINK)
		return 0;
	return writer->format == TABLE_CSV
		       ? csv_open(&writer->csv, writer->columns, count, writer->job->output, err)
		       : begin_parquet(writer, err);
}

int table_add_row(struct table_writer *writer, const struct datum *values, struct hind_error *err)
{
	if (writer->format == TABLE_SINK)
		return writer->sink->add_row(writer->sink->context, values, writer->count, err);
	if (writer->format == TABLE_CSV)
		return csv_add_row(&writer->csv, values, err);
	memcpy(writer->row, values, writer->count * sizeof(*values));
	return parquet_add_row(writer->parquet, writer->row, err);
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

static int export_table(struct export_job *job, enum table_format format, struct hind_error *err)
{
	const struct table_kind *kind;
	TRY(find_kind(job->options.table, job->recording, err, &kind));

	AUTO(table_writer_free) struct table_writer writer = { .job = job, .format = format };
	TRY(kind->fill(job, &writer, err));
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

const struct exporter csv_exporter = {
	.name = "csv", .extensions = ".csv", .binary = false, .write = export_csv, .has_times = true
};
const struct exporter parquet_exporter = { .name = "parquet",
					   .extensions = ".parquet",
					   .binary = true,
					   .write = export_parquet,
					   .has_times = true };
