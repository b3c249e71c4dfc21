/* The samples of one record differ in little but their event, so a line is put together from four
 * pieces that are each formatted as seldom as can be: who, when, which event, and the rest. */
#include "script/spe.h"

#include "base/arena.h"
#include "samples/spe/samples.h"
#include "script/printer.h"

enum {
	/* Copying this much whatever the size is faster than a loop that ends unpredictably. */
	USUAL_PIECE = 64,
	CACHE_BUDGET = 32 << 20,
};

#define EVENT_FIELDS (FIELD_PERIOD | FIELD_EVENT | FIELD_FLAGS)
/* With any of these, the rest of a line depends on more than the PC. */
#define RECORD_FIELDS (FIELD_ADDR | FIELD_DATA_SRC | FIELD_WEIGHT | FIELD_PHYS_ADDR | FIELD_SPE)

/* At least USUAL_PIECE bytes can be read, whatever the size. */
struct snippet {
	const char *bytes;
	size_t size;
};

static const char nothing[USUAL_PIECE];
static const struct snippet no_snippet = { .bytes = nothing };

struct cached_rest {
	const struct layout *kernel;
	struct snippet snippet;
};

/* The start of the lines of one queue. */
struct who {
	uint64_t generation;
	bool passes; /* the filter */
	struct text text;
};

struct spe_script {
	const struct filter *filter;
	struct script_printer *printer;
	const struct spe_sampler *sampler;
	bool shows_errors;
	struct script_event rest; /* prints all that follows the event's name */
	struct text lines;

	struct text labels[SPE_MOST_EVENTS];
	struct who *whos; /* by queue */
	size_t queue_count;
	struct text time;
	uint64_t time_from, time_span; /* what it holds for */

	struct table rests; /* by PC and user mappings */
	struct arena rest_bytes;
	struct text scratch;
};

static void spe_script_free(struct spe_script *script)
{
	for (size_t i = 0; i < SPE_MOST_EVENTS; i++)
		text_free(&script->labels[i]);
	for (size_t i = 0; i < script->queue_count; i++)
		text_free(&script->whos[i].text);
	free(script->whos);
	text_free(&script->lines);
	text_free(&script->time);
	text_free(&script->scratch);
	table_free(&script->rests);
	arena_free(&script->rest_bytes);
}

static ALWAYS_INLINE struct snippet snippet_of(struct spe_script *script, struct text *text)
{
	if (LIKELY(text_reserve(text, USUAL_PIECE) && !text->failed))
		return (struct snippet){ .bytes = text->bytes, .size = text->size };
	script->lines.failed = true;
	return no_snippet;
}

static ALWAYS_INLINE char *put(char *end, struct snippet snippet)
{
	if (LIKELY(snippet.size <= USUAL_PIECE))
		memcpy(end, snippet.bytes, USUAL_PIECE);
	else
		memcpy(end, snippet.bytes, snippet.size);
	return end + snippet.size;
}

static void make_labels(struct spe_script *script)
{
	const struct spe_operation none = { 0 };

	for (size_t i = 0; i < script->sampler->event_count; i++) {
		struct script_event event = script->printer->format->synthesized[i];
		struct text *label = &script->labels[i];
		struct perf_sample sample;

		event.fields &= EVENT_FIELDS;
		spe_sampler_make(script->sampler, &none, i, &sample);
		script_tail(&event, &none.origin.context.space, &sample, NULL,
			    &script->printer->memory, label);
		label->size -= label->size > 0; /* the newline */
	}
}

static struct who *find_who(struct spe_script *script, const struct spe_origin *origin)
{
	struct who *who = &script->whos[origin->queue];
	if (LIKELY(who->generation == origin->generation))
		return who;

	const char *comm = origin->context.comm;
	who->generation = origin->generation;
	who->passes = filter_accepts_cpu(script->filter, origin->cpu) &&
		      filter_accepts_thread(script->filter, origin->pid, origin->tid, comm);
	who->text.size = 0;
	script_head_who(
		&script->rest,
		&(struct script_who){
			.comm = comm, .pid = origin->pid, .tid = origin->tid, .cpu = origin->cpu },
		&who->text);
	return who;
}

static struct snippet time_snippet(struct spe_script *script, uint64_t time)
{
	if (time - script->time_from >= script->time_span) {
		script->time_span = script_time_unit(script->rest.format);
		script->time_from = time - time % script->time_span;
		script->time.size = 0;
		script_head_time(&script->rest, time, &script->time);
	}
	return snippet_of(script, &script->time);
}

static struct snippet format_rest(struct spe_script *script, const struct spe_operation *operation,
				  size_t event)
{
	uint8_t raw[SPE_LONGEST_PAYLOAD];
	struct perf_sample sample;

	spe_sampler_make(script->sampler, operation, event, &sample);
	if (script->rest.fields & FIELD_SPE) {
		sample.raw = raw;
		sample.raw_size = spe_payload_encode(&operation->payload, raw);
	}
	script->scratch.size = 0;
	script_tail(&script->rest, &operation->origin.context.space, &sample, NULL,
		    &script->printer->memory, &script->scratch);
	if (!script->rest.fields)
		text_char(&script->scratch, '\n');
	return snippet_of(script, &script->scratch);
}

static struct snippet cached_rest(struct spe_script *script, const struct spe_operation *operation)
{
	const struct space *space = &operation->origin.context.space;
	uint64_t pc = spe_address(&operation->payload.record, SPE_PC);
	struct cached_rest *rest = table_pointer(&script->rests, pc, (uintptr_t)space->user);
	if (LIKELY(rest && rest->kernel == space->kernel))
		return rest->snippet;

	if (script->rest_bytes.reserved > CACHE_BUDGET) {
		table_clear(&script->rests);
		arena_free(&script->rest_bytes);
	}
	struct snippet made = format_rest(script, operation, 0);
	rest = arena_alloc(&script->rest_bytes, sizeof(*rest) + max_u64(made.size, USUAL_PIECE));
	struct table_entry *entry =
		rest ? table_insert(&script->rests, pc, (uintptr_t)space->user) : NULL;
	if (entry) {
		*rest = (struct cached_rest){ .kernel = space->kernel,
					      .snippet = { .bytes = memcpy(rest + 1, made.bytes,
									   made.size),
							   .size = made.size } };
		entry->pointer = rest;
	}
	script->lines.failed |= !entry;
	return made;
}

static void add_lines(struct spe_script *script, const struct spe_operation *operation)
{
	unsigned events = spe_sampler_events_of(script->sampler, operation);
	if (!events)
		return;
	struct who *who = find_who(script, &operation->origin);
	if (!who->passes || !filter_accepts_time(script->filter, operation->time))
		return;

	struct snippet start = snippet_of(script, &who->text);
	struct snippet time = time_snippet(script, operation->time), rest = no_snippet;
	unsigned outdating = 0; /* the events for which `rest` has to be formatted again */
	if (script->rest.fields & RECORD_FIELDS)
		outdating = spe_sampler_changes(script->sampler, events);
	else
		rest = cached_rest(script, operation);

	for (; events; events &= events - 1) {
		unsigned event = __builtin_ctz(events);
		if (outdating >> event & 1)
			rest = format_rest(script, operation, event);

		struct snippet label = snippet_of(script, &script->labels[event]);
		size_t size = start.size + time.size + label.size + rest.size;
		char *line = text_reserve(&script->lines, size + USUAL_PIECE);
		if (UNLIKELY(!line))
			return;
		put(put(put(put(line, start), time), label), rest);
		script->lines.size += size;
	}
}

static int add_item(struct spe_script *script, const struct spe_item *item, bool shows_samples,
		    struct hind_error *err)
{
	if (item->kind == SPE_ITEM_RECORD)
		return script_print_record(script->printer, item->record, &script->lines, err);

	if (item->kind == SPE_ITEM_OPERATION && shows_samples) {
		add_lines(script, item->operation);
	} else if (item->kind == SPE_ITEM_DAMAGE && script->shows_errors) {
		struct perf_auxtrace_error error = spe_damage_error(item->operation);
		script_error_line(&error, &script->lines);
	}
	return 0;
}

static int write_lines(struct spe_script *script, struct spe_reader *reader, struct output *output,
		       struct hind_error *err)
{
	/* All of the events are of one class, so they have the same fields. */
	const struct script_event *first = script->printer->format->synthesized;
	bool shows_samples = script->sampler->event_count && first->fields;
	if (shows_samples) {
		script->rest = *first;
		script->rest.fields &= ~EVENT_FIELDS;
		make_labels(script);
	}

	struct spe_item item;
	int status;
	while ((status = spe_reader_next(reader, err, &item)) > 0) {
		TRY(add_item(script, &item, shows_samples, err));
		TRY(output_drain(output, &script->lines, err));
	}
	TRY(status);
	return output_flush(output, &script->lines, err);
}

int script_write_spe(const struct recording *recording, const struct script_options *options,
		     const struct filter *filter, struct output *output, struct hind_error *err,
		     struct tally *tally)
{
	AUTO(sample_events_free) struct sample_events all_events = { 0 };
	struct spe_sampler sampler;
	TRY(sample_events_init(&all_events, recording, err));
	TRY(spe_sampler_init(&sampler, recording, &options->itrace, &all_events, err));

	AUTO(script_printer_free) struct script_printer printer = { 0 };
	TRY(script_printer_init(&printer, recording, options, &all_events, filter, err));
	AUTO(spe_script_free)
	struct spe_script script = { .filter = filter,
				     .printer = &printer,
				     .sampler = &sampler,
				     .shows_errors = options->itrace.errors };
	script.whos = calloc(recording->streams.queue_count + 1, sizeof(*script.whos));
	if (!script.whos)
		return fail_memory(err);
	script.queue_count = recording->streams.queue_count;

	AUTO_SPE_READER struct spe_reader *reader = NULL;
	TRY(spe_reader_open(recording,
			    (struct spe_reader_options){ .progress = options->progress,
							 .tally = tally,
							 .filter = filter },
			    err, &reader));
	TRY(write_lines(&script, reader, output, err));
	return image_set_check(recording->images, err);
}
