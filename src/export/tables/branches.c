/* A row for each branch: of a PT trace, in a branch stack, or sampled by SPE. */
#include "export/tables/columns.h"
#include "export/tables/tables.h"
#include "samples/branch_words.h"
#include "samples/samples.h"
#include "spe/payload.h"

enum {
	TIME,
	CPU,
	PID,
	TID,
	COMM,
	FROM,
	TO = FROM + 4,
	KIND = TO + 4,
	TAKEN,
	MISPREDICTED,
	CYCLES,
	IN_TRANSACTION,
	STACK_INDEX,
	COLUMNS
};

static const struct column columns[COLUMNS] = {
	{ .name = "time", .type = DATUM_UNSIGNED },
	{ .name = "cpu", .type = DATUM_SIGNED },
	{ .name = "pid", .type = DATUM_SIGNED },
	{ .name = "tid", .type = DATUM_SIGNED },
	{ .name = "comm", .type = DATUM_TEXT },
	{ .name = "from_ip", .type = DATUM_HEX },
	{ .name = "from_symbol", .type = DATUM_TEXT },
	{ .name = "from_offset", .type = DATUM_SIGNED },
	{ .name = "from_dso", .type = DATUM_TEXT },
	{ .name = "to_ip", .type = DATUM_HEX },
	{ .name = "to_symbol", .type = DATUM_TEXT },
	{ .name = "to_offset", .type = DATUM_SIGNED },
	{ .name = "to_dso", .type = DATUM_TEXT },
	{ .name = "kind", .type = DATUM_TEXT },
	{ .name = "taken", .type = DATUM_SIGNED },
	{ .name = "mispredicted", .type = DATUM_SIGNED },
	{ .name = "cycles", .type = DATUM_SIGNED },
	{ .name = "in_transaction", .type = DATUM_SIGNED },
	{ .name = "stack_index", .type = DATUM_SIGNED },
};

struct branch_rows {
	struct table_writer *writer;
	struct text kind;
	uint32_t kind_flags; /* that `kind` is the name of */
	uint64_t next_spe_record;
};

static void begin_row(const struct item *item, uint64_t from, uint64_t to,
		      struct datum row[COLUMNS])
{
	const struct perf_sample *sample = &item->sample;

	memset(row, 0, COLUMNS * sizeof(*row));
	row[TIME] = datum_if(sample->time, sample->time);
	row[CPU] = datum_id(sample->cpu);
	row[PID] = datum_id(sample->pid);
	row[TID] = datum_id(sample->tid);
	row[COMM] = table_comm(sample->tid, item->context.comm);
	row[FROM] = datum_number(from);
	table_name_address(&item->context.space, from, row + FROM + 1);
	row[TO] = datum_number(to);
	table_name_address(&item->context.space, to, row + TO + 1);
	row[TAKEN] = datum_number(1);
}

static int add_traced(struct branch_rows *rows, const struct item *item, struct hind_error *err)
{
	uint32_t flags = item->detail.flags;
	struct datum row[COLUMNS];

	if (!table_wants_next_row(rows->writer))
		return 0;
	if ((flags & ~BRANCH_STATE_FLAGS) != rows->kind_flags) {
		rows->kind_flags = flags & ~BRANCH_STATE_FLAGS;
		rows->kind.size = 0;
		branch_flags_name(rows->kind_flags, &rows->kind);
	}
	begin_row(item, item->sample.ip, item->sample.addr, row);
	row[KIND] = datum_text(text_terminated(&rows->kind));
	row[IN_TRANSACTION] = datum_if(flags, (flags & BRANCH_IN_TX) != 0);
	return rows->kind.failed ? fail_memory(err) : table_add_row(rows->writer, row, err);
}

static int add_stack(struct branch_rows *rows, const struct item *item, struct hind_error *err)
{
	for (size_t index = item->sample.branch_count; index--;) {
		const struct perf_branch *branch = &item->sample.branches[index];
		struct datum row[COLUMNS];
		if ((!branch->from && !branch->to) || !table_wants_next_row(rows->writer))
			continue;

		begin_row(item, branch->from, branch->to, row);
		row[KIND] = datum_text(branch_type_name(branch));
		row[TAKEN] = datum_number(!branch->not_taken);
		row[MISPREDICTED] =
			datum_if(branch->predicted || branch->mispredicted, !branch->predicted);
		row[CYCLES] = datum_if(branch->cycles, branch->cycles);
		row[IN_TRANSACTION] = datum_number(branch->in_transaction);
		row[STACK_INDEX] = datum_number(index);
		TRY(table_add_row(rows->writer, row, err));
	}
	return 0;
}

static int add_spe(struct branch_rows *rows, const struct item *item,
		   const struct spe_payload *payload, struct hind_error *err)
{
	static const char *const kinds[] = { "UNCOND", "COND", "IND", "COND" };
	const struct spe_record *record = &payload->record;
	struct datum row[COLUMNS];

	if (record->class != SPE_CLASS_BRANCH || payload->number + 1 == rows->next_spe_record)
		return 0;
	rows->next_spe_record = payload->number + 1;
	if (!table_wants_next_row(rows->writer))
		return 0;

	begin_row(item, spe_address(record, SPE_PC), spe_address(record, SPE_TARGET), row);
	row[TO].present = spe_has_address(record, SPE_TARGET);
	row[KIND] = datum_text(kinds[record->subclass & 3]);
	row[TAKEN] = datum_number(!(record->events & SPE_NOT_TAKEN));
	row[MISPREDICTED] = datum_number((record->events & SPE_MISPREDICTED) != 0);
	return table_add_row(rows->writer, row, err);
}

static int add_rows(void *context, const struct item *item, struct hind_error *err)
{
	const struct perf_attr *attr = &item->sample.event->attr;
	struct spe_payload payload;

	if (perf_attr_traces_branches(attr) && (attr->sample_type & SAMPLE_ADDR))
		return add_traced(context, item, err);
	if (spe_payload_parse(&item->sample, &payload))
		return add_spe(context, item, &payload, err);
	return add_stack(context, item, err);
}

static int fill(struct export_job *job, struct table_writer *writer, struct hind_error *err)
{
	const char *letters = export_letters(job, "b");
	struct source_options options = { .filter = job->options.profile.filter,
					  .progress = job->options.profile.progress,
					  .chains.ignores_trace = true };
	if (job->recording->has_spe && job->options.itrace)
		text_string(
			&job->notes,
			"--itrace does not apply to the table branches, which has every branch of an SPE trace\n");
	TRY(itrace_parse(job->recording->has_spe ? "i1i" : letters, err, &options.itrace));
	TRY(table_begin(writer, columns, COLUMNS, err));

	struct branch_rows rows = { .writer = writer };
	int status = samples_visit_all(job->recording, &options, add_rows, &rows, err,
				       &job->profile.tally);
	text_free(&rows.kind);
	return status;
}

static size_t list_columns(struct column *out)
{
	memcpy(out, columns, sizeof(columns));
	return COUNT_OF(columns);
}

const struct table_kind branches_table = {
	.name = "branches", .list_columns = list_columns, .fill = fill, .takes = TAKES_ITRACE
};
