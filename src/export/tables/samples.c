/* A row for each sample, recorded or made from a trace. */
#include "samples/samples.h"
#include "callchain/chain.h"
#include "export/tables/columns.h"
#include "export/tables/tables.h"

static const struct column columns[] = {
	{ .name = "time", .type = DATUM_UNSIGNED },
	{ .name = "cpu", .type = DATUM_SIGNED },
	{ .name = "pid", .type = DATUM_SIGNED },
	{ .name = "tid", .type = DATUM_SIGNED },
	{ .name = "comm", .type = DATUM_TEXT },
	{ .name = "event", .type = DATUM_TEXT },
	{ .name = "period", .type = DATUM_UNSIGNED },
	{ .name = "ip", .type = DATUM_HEX },
	{ .name = "symbol", .type = DATUM_TEXT },
	{ .name = "sym_offset", .type = DATUM_SIGNED },
	{ .name = "dso", .type = DATUM_TEXT },
	{ .name = "addr", .type = DATUM_HEX },
	{ .name = "phys_addr", .type = DATUM_HEX },
	{ .name = "weight", .type = DATUM_UNSIGNED },
	{ .name = "data_src", .type = DATUM_HEX },
	{ .name = "callchain", .type = DATUM_TEXT },
};

struct sample_rows {
	struct table_writer *writer;
	struct text chain;
};

static void name_frame(const struct space *space, struct chain_frame frame, struct datum names[3])
{
	table_name_address(space, frame.address, names);
	/* Inside a symbol, the call before the address has the same name. */
	if (frame.callee && (!names[1].present || !names[1].number))
		table_name_address(space, chain_frame_site(frame, space_find(space, frame.address)),
				   names);
}

static const char *name_chain(const struct item *item, struct text *chain)
{
	chain->size = 0;
	for (struct chain_reader reader = chain_reader_of(&item->sample); chain_next(&reader);) {
		struct datum names[3];
		name_frame(&item->context.space, reader.frame, names);
		text_string(chain, chain->size ? ";" : "");
		if (names[0].present)
			text_string(chain, names[0].text);
		else if (chain_mark_name(reader.frame.address))
			text_string(chain, chain_mark_name(reader.frame.address));
		else
			text_datum_number(chain, DATUM_HEX, reader.frame.address);
	}
	return text_terminated(chain);
}

static int add_row(void *context, const struct item *item, struct hind_error *err)
{
	struct sample_rows *rows = context;
	const struct perf_sample *sample = &item->sample;
	uint64_t has = sample->event->attr.sample_type;
	struct datum names[3];
	if (!table_wants_next_row(rows->writer))
		return 0;

	table_name_address(&item->context.space, sample->ip, names);
	const struct datum row[COUNT_OF(columns)] = {
		datum_if(sample->time, sample->time),
		datum_id(sample->cpu),
		datum_id(sample->pid),
		datum_id(sample->tid),
		table_comm(sample->tid, item->context.comm),
		datum_text(sample->event->name),
		datum_number(sample->period),
		datum_if(has & SAMPLE_IP, sample->ip),
		names[0],
		names[1],
		names[2],
		datum_if(has & SAMPLE_ADDR, sample->addr),
		datum_if(has & SAMPLE_PHYS_ADDR, sample->phys_addr),
		datum_if(has & (SAMPLE_WEIGHT | SAMPLE_WEIGHT_STRUCT), sample->weight),
		datum_if(has & SAMPLE_DATA_SRC, sample->data_src),
		datum_text(name_chain(item, &rows->chain)),
	};
	return rows->chain.failed ? fail_memory(err) : table_add_row(rows->writer, row, err);
}

static int fill(struct export_job *job, struct table_writer *writer, struct hind_error *err)
{
	/* Every branch of a PT trace is the other table's job, and SPE is as in script. */
	const char *usual = job->recording->has_flow ? "i" : ITRACE_FOR_SCRIPT;
	struct source_options options = { .filter = job->options.profile.filter,
					  .progress = job->options.profile.progress,
					  .chains = job->options.profile.chains };
	TRY(itrace_parse(export_letters(job, usual), err, &options.itrace));
	TRY(table_begin(writer, columns, COUNT_OF(columns), err));

	struct sample_rows rows = { .writer = writer };
	int status = samples_visit_all(job->recording, &options, add_row, &rows, err,
				       &job->profile.tally);
	text_free(&rows.chain);
	return status;
}

static size_t list_columns(struct column *out)
{
	memcpy(out, columns, sizeof(columns));
	return COUNT_OF(columns);
}

const struct table_kind samples_table = { .name = "samples",
					  .list_columns = list_columns,
					  .fill = fill,
					  .takes = TAKES_ITRACE | TAKES_CHAINS };
