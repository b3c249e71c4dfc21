#include "samples/inject.h"

#include "unwind/unwinder.h"

/* A reader sorts two rounds in memory. Like perf, a short file has only one. */
enum { ROUND_BYTES = 32 << 20, ERROR_MESSAGE_SIZE = 64 };

struct injector {
	const struct inject_options *options;
	struct perf_writer *writer;
	struct perf_event *events; /* the source's, as they are written */
	uint64_t *ids;		   /* by event: one for an event that had none */
	bool adds_ids, unwinds;
	uint64_t round_size;
	uint64_t latest_time; /* of the records written */
};

static void injector_free(struct injector *injector)
{
	perf_writer_close(injector->writer);
	free(injector->events);
	free(injector->ids);
}

/* The source has made ordinary chains of these. The registers stay, and so does the size of the
 * copy, by which `script` knows to print the chains as it did before. */
static void describe_whole_chains(struct perf_attr *attr, bool unwinds)
{
	attr->defer_callchain = attr->defer_output = 0;
	if (!unwinds || !has_copied_stack(attr))
		return;
	attr->sample_type &= ~(uint64_t)SAMPLE_STACK_USER;
	attr->exclude_callchain_user = 0;
}

/* The records of a recording with one event need not say whose they are. Now they have to. */
static int prepare_events(struct injector *injector, const struct sample_events *events,
			  struct hind_error *err)
{
	injector->events = calloc(events->count + 1, sizeof(*injector->events));
	injector->ids = calloc(events->count + 1, sizeof(*injector->ids));
	if (!injector->events || !injector->ids)
		return fail_memory(err);

	for (size_t i = 0; i < events->count; i++)
		injector->adds_ids |= !(events->list[i].attr.sample_type & SAMPLE_IDENTIFIER);
	injector->adds_ids &= events->count > events->recorded_count;
	for (size_t i = 0; i < events->count; i++) {
		struct perf_event *event = &injector->events[i];
		*event = events->list[i];
		describe_whole_chains(&event->attr, injector->unwinds);
		if (injector->adds_ids)
			event->attr.sample_type |= SAMPLE_IDENTIFIER;
		if (injector->adds_ids && !event->id_count) {
			injector->ids[i] = i + 1;
			event->ids = &injector->ids[i];
			event->id_count = 1;
		}
	}
	return 0;
}

static bool describes_old_layout(enum perf_feature feature)
{
	return feature == FEATURE_AUXTRACE || feature == FEATURE_EVENT_DESC ||
	       feature == FEATURE_COMPRESSED || feature == FEATURE_DIR_FORMAT;
}

static void write_features(const struct injector *injector, const struct perf_header *header)
{
	const struct itrace *itrace = &injector->options->itrace;

	for (unsigned feature = 1; feature < FEATURE_BITS; feature++) {
		struct span bytes = header->features[feature];
		if (bytes.at && feature != FEATURE_BUILD_ID && !describes_old_layout(feature))
			perf_write_feature(injector->writer, feature, bytes.at, bytes.left);
	}
	vec_for_each(file, &header->build_ids)
		perf_write_build_id(injector->writer, file);
	if (itrace->branch_stacks || itrace->adds_branch_stacks)
		perf_write_feature(injector->writer, FEATURE_BRANCH_STACK, "", 0);
}

static bool keeps_record(const struct injector *injector, uint32_t type)
{
	switch (type) {
	/* The trace and what describes it. */
	case RECORD_AUX:
	case RECORD_ITRACE_START:
	case RECORD_AUX_OUTPUT_HW_ID:
	case RECORD_AUXTRACE_INFO:
	case RECORD_AUXTRACE:
	case RECORD_ID_INDEX:
	/* What has become part of its samples. */
	case RECORD_CALLCHAIN_DEFERRED:
	/* The container, which is written anew. */
	case RECORD_ATTR:
	case RECORD_EVENT_TYPE:
	case RECORD_TRACING_DATA:
	case RECORD_BUILD_ID:
	case RECORD_FEATURE:
	case RECORD_FINISHED_ROUND:
	case RECORD_COMPRESSED:
	case RECORD_COMPRESSED2:
		return false;
	case RECORD_SWITCH:
	case RECORD_SWITCH_CPU_WIDE:
		return !injector->options->strip;
	default:
		return true;
	}
}

static uint64_t id_to_write(const struct injector *injector, const struct perf_event *event,
			    uint64_t id)
{
	return id || !injector->adds_ids ? id : injector->events[event->index].ids[0];
}

static void write_record(struct injector *injector, const struct perf_record *record)
{
	const struct perf_attr *attr = record->event ? &record->event->attr : NULL;
	bool lacks_id = injector->adds_ids && record->type < RECORD_FIRST_USER_TYPE && attr &&
			attr->sample_id_all && !(attr->sample_type & SAMPLE_IDENTIFIER);
	if (!lacks_id) {
		perf_write_records(injector->writer, record->bytes, record->size);
		return;
	}

	struct perf_origin origin = { .event = &injector->events[record->event->index],
				      .id = record->id };
	size_t size = record->size - RECORD_HEADER_SIZE;
	perf_write_sideband(injector->writer, &origin, record->type, record->misc,
			    record->bytes + RECORD_HEADER_SIZE,
			    size - min_u64(size, perf_sample_id_size(attr)));
}

static void write_sample(struct injector *injector, const struct item *item)
{
	struct perf_sample sample = item->sample;

	sample.event = &injector->events[sample.event->index];
	sample.id = id_to_write(injector, sample.event, sample.id);
	sample.aux_size = 0;
	/* Readers would take a sample without a time before the records that explain it. */
	if (!item->record && !sample.time)
		sample.time = injector->latest_time;
	perf_write_sample(injector->writer, &sample);
}

static void write_error(struct injector *injector, const struct perf_auxtrace_error *error)
{
	struct {
		uint32_t type, code;
		int32_t cpu, pid, tid;
		uint32_t format;
		uint64_t ip, time;
		char message[ERROR_MESSAGE_SIZE];
	} body = { .type = error->type,
		   .code = error->code,
		   .cpu = error->cpu,
		   .pid = error->pid,
		   .tid = error->tid,
		   .format = 1,
		   .ip = error->ip,
		   .time = error->time };
	size_t length = strnlen(error->message, sizeof(body.message) - 1);

	memcpy(body.message, error->message, length);
	perf_write_user_record(injector->writer, RECORD_AUXTRACE_ERROR, 0, &body,
			       sizeof(body) - sizeof(body.message) + align_up(length + 1, 8));
}

static int write_item(struct injector *injector, const struct item *item, struct hind_error *err)
{
	if (item->record && item->record->id.time != END_OF_TIME)
		injector->latest_time = max_u64(injector->latest_time, item->record->id.time);
	if (item->kind == ITEM_ERROR)
		write_error(injector, &item->error);
	else if (item->kind == ITEM_SAMPLE && !(item->record && injector->options->strip))
		write_sample(injector, item);
	else if (item->kind == ITEM_RECORD && item->record &&
		 keeps_record(injector, item->record->type))
		write_record(injector, item->record);

	if (perf_writer_size(injector->writer) - injector->round_size >= ROUND_BYTES) {
		perf_write_finished_round(injector->writer);
		injector->round_size = perf_writer_size(injector->writer);
	}
	return perf_writer_check(injector->writer, err);
}

static int check_input(const struct recording *recording, const struct inject_options *options,
		       struct hind_error *err)
{
	if (!recording->file)
		return fail(err, HIND_ERR_ARGUMENT,
			    "%s is a bare stream, and has no records for samples to join; "
			    "use script to see it",
			    recording->name);
	if (perf_file_header(recording->file)->swapped)
		return fail(err, HIND_ERR_UNSUPPORTED,
			    "%s is from a big-endian machine, whose records inject cannot write; "
			    "use script or report on it directly",
			    recording->name);
	if (!options->chains.keeps_copied_stacks && has_foreign_stacks(recording_header(recording)))
		return fail(err, HIND_ERR_UNSUPPORTED,
			    "%s has copies of stacks that hindtrace cannot unwind; "
			    "perf inject --convert-callchain may",
			    recording->name);
	return 0;
}

int inject_write(const struct recording *recording, const struct inject_options *options,
		 struct output *output, struct hind_error *err, struct tally *tally)
{
	TRY(check_input(recording, options, err));

	AUTO_SAMPLE_SOURCE struct sample_source *source = NULL;
	struct source_options sampling = { .itrace = options->itrace,
					   .progress = options->progress,
					   .chains = options->chains };
	sampling.chains.keeps_lbr = true;
	TRY(sample_source_open(recording, &sampling, err, &source));

	AUTO(injector_free)
	struct injector injector = { .options = options,
				     .unwinds = !options->chains.keeps_copied_stacks };
	TRY(prepare_events(&injector, &source->events, err));
	TRY(perf_writer_open(output, options->form, injector.events, source->events.count, err,
			     &injector.writer));
	write_features(&injector, perf_file_header(recording->file));

	const struct item *item;
	int status;
	while ((status = source->next(source, err, &item)) > 0)
		TRY(write_item(&injector, item, err));
	TRY(status);
	TRY(sample_source_finish(source, recording, err, tally));
	return perf_writer_finish(injector.writer, err);
}
