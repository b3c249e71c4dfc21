#include "samples/source.h"

#include "perfdata/cursor.h"
#include "samples/chains/chain_source.h"
#include "samples/chains/deferred_chains.h"
#include "samples/chains/deferred_source.h"
#include "samples/chains/unwinding_cursor.h"
#include "samples/spe/source.h"
#include "samples/synth/synth.h"
#include "unwind/unwinder.h"

enum { PROGRESS_STEP = 1 << 14 };

struct context record_context(const struct recording *recording, const struct perf_record *record,
			      int32_t tid, bool in_file_order)
{
	const struct system *system = recording->system;
	if (!in_file_order)
		return system_context(system, tid, record->sequence);

	uint64_t time = record->id.time, until;
	const struct thread *thread = system_thread(system, tid, time);
	return (struct context){ .thread = thread,
				 .comm = system_comm(system, thread, time, &until),
				 .space = system_space(system, thread, time) };
}

void item_from_record(const struct recording *recording, const struct sample_events *events,
		      const struct perf_record *record, struct item *item)
{
	item->record = record;
	item->kind = record->type == RECORD_SAMPLE ? ITEM_SAMPLE : ITEM_RECORD;
	if (item->kind != ITEM_SAMPLE)
		return;
	perf_record_sample(record, &item->sample);
	item->sample.event = &events->list[item->sample.event->index];
	item->detail = (struct sample_detail){ 0 };
	item->context = system_context(recording->system, item->sample.tid, record->sequence);
}

/* For a recording whose trace, if it has one, is not decoded. */
struct record_source {
	struct sample_source source;
	const struct recording *recording;
	struct perf_cursor *cursor; /* at most one of these two */
	struct unwinding_cursor *unwinding;
	bool in_file_order;
	struct progress progress;
	struct item item;
};

static int next_record(struct sample_source *source, struct hind_error *err,
		       const struct item **out)
{
	struct record_source *records = (struct record_source *)source;
	const struct perf_record *record;
	int status = records->cursor	  ? perf_cursor_next(records->cursor, err, &record)
		     : records->unwinding ? unwinding_cursor_next(records->unwinding, err, &record)
					  : 0;

	if (status <= 0)
		return status;
	if (record->sequence % PROGRESS_STEP == 0)
		TRY(progress_report(records->progress, record->sequence,
				    perf_file_record_total(records->recording->file), err));

	struct item *item = &records->item;
	item_from_record(records->recording, &source->events, record, item);
	if (records->in_file_order && item->kind == ITEM_SAMPLE)
		item->context = record_context(records->recording, record, item->sample.tid, true);
	*out = item;
	return 1;
}

static int tally_unwinding(struct sample_source *source, struct hind_error *err,
			   struct tally *tally)
{
	(void)err;
	unwinding_cursor_count(((struct record_source *)source)->unwinding, &tally->chains);
	return 0;
}

static void close_records(struct sample_source *source)
{
	perf_cursor_close(((struct record_source *)source)->cursor);
	unwinding_cursor_close(((struct record_source *)source)->unwinding);
}

static int open_records(const struct recording *recording, const struct source_options *options,
			struct hind_error *err, struct sample_source **out)
{
	struct record_source *records = calloc(1, sizeof(*records));
	if (!records)
		return fail_memory(err);
	records->source = (struct sample_source){ .next = next_record, .close = close_records };
	records->recording = recording;
	records->in_file_order = options->in_file_order;
	records->progress = options->progress;

	*out = &records->source;
	TRY(sample_events_init(&records->source.events, recording, err));
	if (!recording->file)
		return 0;
	if (!options->chains.keeps_copied_stacks && !options->in_file_order &&
	    has_stacks_to_unwind(recording_header(recording))) {
		records->source.tally = tally_unwinding;
		return unwinding_cursor_open(recording, err, &records->unwinding);
	}
	return perf_cursor_open(recording->file,
				options->in_file_order ? PERF_FILE_ORDER : PERF_TIME_ORDER, err,
				&records->cursor);
}

/* Each opener sets *@out as soon as there is something to close. */
static int open_suitable(const struct recording *recording, const struct source_options *options,
			 struct hind_error *err, struct sample_source **out)
{
	if (recording->has_spe && options->itrace.decodes)
		return spe_source_open(recording, options, err, out);
	if (recording->has_flow && options->itrace.decodes)
		return synth_source_open(recording, options, err, out);
	return open_records(recording, options, err, out);
}

int sample_source_open(const struct recording *recording, const struct source_options *options,
		       struct hind_error *err, struct sample_source **out)
{
	AUTO_SAMPLE_SOURCE struct sample_source *source = NULL;

	TRY(recording_refuse_several(recording, err));
	TRY(open_suitable(recording, options, err, &source));
	if (has_deferred_chains(recording->file))
		TRY(deferred_source_wrap(recording, err, &source));
	TRY(chain_source_wrap(recording, options, err, &source));
	*out = source;
	source = NULL;
	return 0;
}

int sample_source_finish(struct sample_source *source, const struct recording *recording,
			 struct hind_error *err, struct tally *tally)
{
	if (source->tally)
		TRY(source->tally(source, err, tally));
	return image_set_check(recording->images, err);
}

void sample_source_close(struct sample_source *source)
{
	if (!source)
		return;
	source->close(source);
	sample_events_free(&source->events);
	free(source);
}
