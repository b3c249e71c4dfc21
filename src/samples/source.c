#include "samples/source.h"

#include "perfdata/cursor.h"
#include "samples/chains/deferred_chains.h"
#include "samples/chains/deferred_source.h"
#include "samples/chains/unwinding_cursor.h"
#include "samples/spe/source.h"
#include "samples/synth/synth.h"
#include "unwind/unwinder.h"

enum { SYNTHESIZED_ID_DISTANCE = 1000000000, PROGRESS_STEP = 1 << 14 };

struct synthesized_names {
	uint64_t ids[MOST_SYNTHESIZED_EVENTS];
	struct text texts[MOST_SYNTHESIZED_EVENTS];
	struct text of_event_without_ids;
};

int sample_events_init(struct sample_events *events, const struct recording *recording,
		       struct hind_error *err)
{
	const struct perf_header *header =
		recording->file ? perf_file_header(recording->file) : NULL;
	size_t count = header ? header->events.count : 0;

	*events = (struct sample_events){
		.list = calloc(count + MOST_SYNTHESIZED_EVENTS, sizeof(*events->list)),
		.names = calloc(1, sizeof(*events->names)),
		.changes = recording->changes,
	};
	if (!events->list || !events->names)
		return fail_memory(err);
	for (size_t i = 0; i < count; i++)
		events->list[i] = *header->events.items[i];
	events->count = events->recorded_count = count;

	/* In a pipe, perf finds an event's name only by an id. */
	struct text *name = &events->names->of_event_without_ids;
	if ((events->changes & CHANGE_EVENT_NAMES) && count == 1 && header->pipe &&
	    !events->list->id_count && events->list->attr.type == EVENT_HARDWARE) {
		perf_attr_name(&events->list->attr, events->changes, name);
		events->list->name = text_terminated(name);
	}
	return name->failed ? fail_memory(err) : 0;
}

void sample_events_free(struct sample_events *events)
{
	for (size_t i = 0; events->names && i < MOST_SYNTHESIZED_EVENTS; i++)
		text_free(&events->names->texts[i]);
	if (events->names)
		text_free(&events->names->of_event_without_ids);
	free(events->names);
	free(events->list);
	*events = (struct sample_events){ 0 };
}

struct perf_attr synthesized_attr(const struct perf_event *traced, uint64_t inherited,
				  bool timeless)
{
	const struct perf_attr *from = traced ? &traced->attr : &(const struct perf_attr){ 0 };

	inherited |= SAMPLE_ID | SAMPLE_STREAM_ID | SAMPLE_IDENTIFIER;
	return (struct perf_attr){
		.type = EVENT_HARDWARE,
		.size = sizeof(struct perf_attr),
		.sample_type = (from->sample_type & inherited) | SAMPLE_IP | SAMPLE_TID |
			       SAMPLE_PERIOD | (timeless ? 0 : SAMPLE_TIME),
		.read_format = from->read_format,
		.exclude_user = from->exclude_user,
		.exclude_kernel = from->exclude_kernel,
		.exclude_hv = from->exclude_hv,
		.exclude_host = from->exclude_host,
		.exclude_guest = from->exclude_guest,
		.sample_id_all = from->sample_id_all,
	};
}

const struct perf_event *sample_events_add(struct sample_events *events,
					   const struct perf_event *traced,
					   const struct perf_attr *attr, const char *name)
{
	size_t number = events->count - events->recorded_count;
	if (number == MOST_SYNTHESIZED_EVENTS)
		return NULL;

	struct text *text = &events->names->texts[number];
	if (name)
		text_string(text, name);
	else
		perf_attr_name(attr, events->changes, text);
	uint64_t *id = &events->names->ids[number];
	*id = (traced && traced->id_count ? traced->ids[0] : 0) + SYNTHESIZED_ID_DISTANCE + number;

	struct perf_event *event = &events->list[events->count];
	*event = (struct perf_event){ .attr = *attr,
				      .name = text_terminated(text),
				      .ids = id,
				      .id_count = 1,
				      .index = events->count++ };
	return text->failed ? NULL : event;
}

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

/* Another source, with the call chains of its recorded samples completed. */
struct chain_source {
	struct sample_source source; /* its events are those of `inner` */
	struct sample_source *inner;
	struct chains *chains;
	struct item item;
};

static int next_with_chain(struct sample_source *source, struct hind_error *err,
			   const struct item **out)
{
	struct chain_source *outer = (struct chain_source *)source;
	int status = outer->inner->next(outer->inner, err, out);
	if (status <= 0 || (*out)->kind != ITEM_SAMPLE || !(*out)->record)
		return status;

	struct item *item = &outer->item;
	*item = **out;
	*out = item;
	TRY(chains_complete(outer->chains, item->record->sequence, item->context.thread,
			    &item->sample, err));
	return status;
}

static int tally_inner(struct sample_source *source, struct hind_error *err, struct tally *tally)
{
	struct sample_source *inner = ((struct chain_source *)source)->inner;
	chains_count(((struct chain_source *)source)->chains, &tally->chains);
	return inner->tally ? inner->tally(inner, err, tally) : 0;
}

static void close_chain_source(struct sample_source *source)
{
	chains_close(((struct chain_source *)source)->chains);
	sample_source_close(((struct chain_source *)source)->inner);
	source->events = (struct sample_events){ 0 };
}

static int complete_chains(const struct recording *recording, const struct source_options *options,
			   struct hind_error *err, struct sample_source **source)
{
	struct chains *chains;
	struct chain_options wanted = options->chains;
	wanted.only_joins = options->itrace.adds_call_chains;
	TRY(chains_open(recording, &wanted, options->progress, err, &chains));
	if (!chains)
		return 0;
	struct chain_source *outer = calloc(1, sizeof(*outer));
	if (!outer) {
		chains_close(chains);
		return fail_memory(err);
	}

	struct sample_events *events = &(*source)->events;
	events->only_derived_chains = true;
	for (size_t i = 0; i < events->recorded_count; i++) {
		events->only_derived_chains &=
			!(events->list[i].attr.sample_type & SAMPLE_CALLCHAIN);
		if (chains_cover(chains, &events->list[i]))
			events->list[i].attr.sample_type |= SAMPLE_CALLCHAIN;
	}
	*outer = (struct chain_source){ .source = { .events = *events,
						    .next = next_with_chain,
						    .tally = tally_inner,
						    .close = close_chain_source },
					.inner = *source,
					.chains = chains };
	*source = &outer->source;
	return 0;
}

int sample_source_open(const struct recording *recording, const struct source_options *options,
		       struct hind_error *err, struct sample_source **out)
{
	AUTO_SAMPLE_SOURCE struct sample_source *source = NULL;

	TRY(recording_refuse_several(recording, err));
	TRY(open_suitable(recording, options, err, &source));
	if (has_deferred_chains(recording->file))
		TRY(deferred_source_wrap(recording, err, &source));
	TRY(complete_chains(recording, options, err, &source));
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
