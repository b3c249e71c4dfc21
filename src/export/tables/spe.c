/* A row for each SPE record. */
#include "decode/spe_reader.h"
#include "export/tables/columns.h"
#include "export/tables/tables.h"
#include "spe/fields.h"

static const struct column when[] = { { .name = "time", .type = DATUM_UNSIGNED },
				      { .name = "cpu", .type = DATUM_SIGNED } };
static const struct column who[] = {
	{ .name = "pid", .type = DATUM_SIGNED },	{ .name = "tid", .type = DATUM_SIGNED },
	{ .name = "comm", .type = DATUM_TEXT },		{ .name = "symbol", .type = DATUM_TEXT },
	{ .name = "sym_offset", .type = DATUM_SIGNED }, { .name = "dso", .type = DATUM_TEXT },
};

/* Where each group of columns starts. */
enum {
	MAIN = COUNT_OF(when),
	WHO = MAIN + SPE_MAIN_FIELDS,
	DETAILS = WHO + COUNT_OF(who),
	DETAIL_COUNT = SPE_FIELDS - SPE_MAIN_FIELDS,
	COLUMNS = DETAILS + DETAIL_COUNT,
};

_Static_assert((int)COLUMNS <= (int)MOST_TABLE_COLUMNS, "list_columns() has room for them");

static size_t list_columns(struct column *columns)
{
	memcpy(columns, when, sizeof(when));
	memcpy(columns + MAIN, spe_columns, SPE_MAIN_FIELDS * sizeof(*columns));
	memcpy(columns + WHO, who, sizeof(who));
	memcpy(columns + DETAILS, spe_columns + SPE_MAIN_FIELDS, DETAIL_COUNT * sizeof(*columns));
	return COLUMNS;
}

static int begin(struct table_writer *writer, struct hind_error *err)
{
	struct column columns[COLUMNS];
	return table_begin(writer, columns, list_columns(columns), err);
}

static int add_row(struct table_writer *writer, const struct spe_operation *operation,
		   struct text *words, struct hind_error *err)
{
	const struct spe_origin *origin = &operation->origin;
	const struct spe_record *record = &operation->payload.record;
	struct datum row[COLUMNS];

	/* The details land in their place, and the main fields then move to theirs. */
	spe_fields(&operation->payload, words, row + DETAILS - SPE_MAIN_FIELDS);
	memmove(row + MAIN, row + DETAILS - SPE_MAIN_FIELDS, SPE_MAIN_FIELDS * sizeof(*row));
	if (words->failed)
		return fail_memory(err);

	row[0] = datum_if(record->has & SPE_HAS_TIMESTAMP, operation->time);
	row[1] = datum_id(origin->cpu);
	row[WHO] = datum_id(origin->pid);
	row[WHO + 1] = datum_id(origin->tid);
	row[WHO + 2] = table_comm(origin->tid, origin->context.comm);
	table_name_address(&origin->context.space, spe_address(record, SPE_PC), row + WHO + 3);
	return table_add_row(writer, row, err);
}

static int fill(struct export_job *job, struct table_writer *writer, struct hind_error *err)
{
	AUTO_SPE_READER struct spe_reader *reader = NULL;
	struct spe_reader_options options = { .unpacks = true,
					      .progress = job->options.profile.progress,
					      .tally = &job->profile.tally,
					      .filter = job->options.profile.filter };
	TRY(spe_reader_open(job->recording, options, err, &reader));

	AUTO_TEXT struct text words = { 0 };
	bool begun = job->recording->has_spe;
	if (begun)
		TRY(begin(writer, err));

	struct spe_item item;
	int status;
	while ((status = spe_reader_next(reader, err, &item)) > 0) {
		if (item.kind != SPE_ITEM_OPERATION)
			continue;
		if (!begun)
			TRY(begin(writer, err));
		begun = true;
		if (spe_operation_passes(item.operation, job->options.profile.filter) &&
		    table_wants_next_row(writer))
			TRY(add_row(writer, item.operation, &words, err));
	}
	TRY(status);
	if (!begun)
		return fail(err, HIND_ERR_UNSUPPORTED,
			    "%s has no Arm SPE records; record with -e arm_spe//, and inject with "
			    "hindtrace, since perf drops them; or use --table samples",
			    job->recording->name);
	return 0;
}

const struct table_kind spe_table = { .name = "spe", .list_columns = list_columns, .fill = fill };
