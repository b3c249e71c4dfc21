#include "export/tables/tables.h"

#include "base/escape.h"
#include "export/exporter.h"
#include "export/tables/parquet.h"
#include "stream/identity.h"

static const struct table_kind *const kinds[] = { &spe_table, &samples_table, &branches_table,
						  &calls_table };

/* Parquet has these after a table's own columns, so that many files can be read as one. */
static const struct heading origin_headings[] = { { "host", DATUM_TEXT },
						  { "recording", DATUM_TEXT } };

/* A column's last text: most rows repeat it, and comparing is cheaper than escaping. */
struct csv_memo {
	struct text given, field;
};

struct table_writer {
	const struct table_job *job;
	struct heading *headings;
	size_t count; /* the table's own */

	struct text csv;
	struct csv_memo *memos;

	struct parquet *parquet;
	struct datum *row;
	const char *host;
	struct recording_id id;
};

static void table_writer_free(struct table_writer *writer)
{
	for (size_t i = 0; writer->memos && i < writer->count; i++) {
		text_free(&writer->memos[i].given);
		text_free(&writer->memos[i].field);
	}
	free(writer->memos);
	text_free(&writer->csv);
	parquet_close(writer->parquet);
	free(writer->row);
	free(writer->headings);
}

static int find_kind(const char *name, const struct recording *recording, struct hind_error *err,
		     const struct table_kind **out)
{
	AUTO_TEXT struct text names = { 0 };

	if (!name)
		name = recording->has_spe ? "spe" : recording->has_pt ? "branches" : "samples";
	for (size_t i = 0; i < COUNT_OF(kinds); i++) {
		if (strcmp(kinds[i]->name, name) == 0) {
			*out = kinds[i];
			return 0;
		}
		text_string(&names, !i ? "" : i + 1 < COUNT_OF(kinds) ? ", " : " or ");
		text_string(&names, kinds[i]->name);
	}
	return fail(err, HIND_ERR_ARGUMENT, "--table: there is no table '%s'; use %s", name,
		    text_terminated(&names));
}

static int begin_csv(struct table_writer *writer, struct hind_error *err)
{
	writer->memos = calloc(writer->count, sizeof(*writer->memos));
	if (!writer->memos)
		return fail_memory(err);
	for (size_t i = 0; i < writer->count; i++) {
		text_string(&writer->csv, writer->headings[i].name);
		text_char(&writer->csv, i + 1 < writer->count ? ',' : '\n');
	}
	return 0;
}

static int begin_parquet(struct table_writer *writer, struct hind_error *err)
{
	const struct recording *recording = writer->job->recording;
	size_t count = writer->count + COUNT_OF(origin_headings);

	TRY(recording_identify(recording, err, &writer->id));
	writer->host = recording->file ? perf_file_header(recording->file)->hostname : NULL;
	writer->row = calloc(count, sizeof(*writer->row));
	if (!writer->row)
		return fail_memory(err);
	writer->row[writer->count] = datum_text(writer->host);
	writer->row[writer->count + 1] = datum_text(writer->id.digits);
	memcpy(writer->headings + writer->count, origin_headings, sizeof(origin_headings));
	return parquet_open(writer->headings, count, writer->job->output, err, &writer->parquet);
}

int table_begin(struct table_writer *writer, const struct heading *headings, size_t count,
		struct hind_error *err)
{
	writer->headings = calloc(count + COUNT_OF(origin_headings), sizeof(*headings));
	if (!writer->headings)
		return fail_memory(err);
	memcpy(writer->headings, headings, count * sizeof(*headings));
	writer->count = count;
	return writer->job->format == TABLE_CSV ? begin_csv(writer, err)
						: begin_parquet(writer, err);
}

static void add_csv_text(struct text *csv, struct csv_memo *memo, const char *text)
{
	if (!memo->given.size || strcmp(memo->given.bytes, text) != 0) {
		memo->given.size = memo->field.size = 0;
		text_bytes(&memo->given, text, strlen(text) + 1);
		text_csv_field(&memo->field, text);
		csv->failed |= memo->given.failed || memo->field.failed;
	}
	text_bytes(csv, memo->field.bytes, memo->field.size);
}

int table_add_row(struct table_writer *writer, const struct datum *values, struct hind_error *err)
{
	if (writer->parquet) {
		memcpy(writer->row, values, writer->count * sizeof(*values));
		return parquet_add_row(writer->parquet, writer->row, err);
	}
	for (size_t i = 0; i < writer->count; i++) {
		enum datum_type type = writer->headings[i].type;
		if (values[i].present && type == DATUM_TEXT)
			add_csv_text(&writer->csv, &writer->memos[i], values[i].text);
		else if (values[i].present)
			text_datum_number(&writer->csv, type, values[i].number);
		text_char(&writer->csv, i + 1 < writer->count ? ',' : '\n');
	}
	return output_drain(writer->job->output, &writer->csv, err);
}

static int write_table(const struct table_kind *kind, const struct table_job *job,
		       struct hind_error *err)
{
	const struct recording *recording = job->recording;
	AUTO(table_writer_free) struct table_writer writer = { job };
	TRY(kind->fill(job, &writer, err));
	TRY(image_set_check(recording->images, err));
	if (!writer.parquet)
		return output_flush(job->output, &writer.csv, err);

	const struct parquet_property properties[] = {
		{ "hindtrace.schema", "1" },
		{ "hindtrace.table", kind->name },
		{ "hindtrace.host", writer.host ? writer.host : "" },
		{ "hindtrace.recording", writer.id.digits },
	};
	return parquet_finish(writer.parquet, properties, COUNT_OF(properties), err);
}

static int export_table(struct export_job *job, enum table_format format, struct hind_error *err)
{
	const struct table_kind *kind;
	TRY(find_kind(job->options.table, job->recording, err, &kind));

	const struct table_job table = {
		.recording = job->recording,
		.filter = job->options.profile.filter,
		.chains = job->options.profile.chains,
		.itrace = job->options.itrace,
		.progress = job->options.profile.progress,
		.tally = &job->profile.tally,
		.rules = job->options.profile.rules,
		.format = format,
		.output = job->output,
	};
	return write_table(kind, &table, err);
}

static int export_csv(struct export_job *job, struct hind_error *err)
{
	return export_table(job, TABLE_CSV, err);
}

static int export_parquet(struct export_job *job, struct hind_error *err)
{
	return export_table(job, TABLE_PARQUET, err);
}

const struct exporter csv_exporter = { "csv", ".csv", false, export_csv };
const struct exporter parquet_exporter = { "parquet", ".parquet", true, export_parquet };

void table_name_address(const struct space *space, uint64_t address, struct datum out[3])
{
	const struct mapping *mapping = space_find(space, address);

	out[0] = out[1] = out[2] = (struct datum){ 0 };
	if (!mapping)
		return;
	uint64_t offset = address - mapping->start + mapping->offset;
	const struct symbol *symbol = image_symbol_at(mapping->image, offset);
	if (symbol) {
		out[0] = datum_text(image_symbol_name(mapping->image, symbol));
		out[1] = datum_number(offset - symbol->start);
	}
	out[2] = datum_text(image_describe(mapping->image)->path);
}
