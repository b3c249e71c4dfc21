#include "script/spe_lines.h"

#define EVENT_FIELDS (FIELD_PERIOD | FIELD_EVENT | FIELD_FLAGS)
#define RECORD_FIELDS (FIELD_ADDR | FIELD_DATA_SRC | FIELD_WEIGHT | FIELD_PHYS_ADDR | FIELD_SPE)

_Static_assert((int)USUAL_PIECE <= (int)USUAL_CACHED_TEXT, "a cached text is a snippet");

int spe_layout_init(struct spe_layout *layout, const struct spe_sampler *sampler,
		    const struct script_format *format, struct hind_error *err)
{
	const struct spe_operation none = { 0 };

	/* All of the events are of one class, so they have the same fields. */
	*layout = (struct spe_layout){
		.sampler = sampler, .has_lines = sampler->event_count && format->synthesized->fields
	};
	if (!layout->has_lines)
		return 0;
	layout->rest = *format->synthesized;
	layout->rest.fields &= ~EVENT_FIELDS;
	layout->needs_records = layout->rest.fields & RECORD_FIELDS;

	for (size_t i = 0; i < sampler->event_count; i++) {
		struct script_event event = format->synthesized[i];
		struct text *label = &layout->labels[i];
		struct perf_sample sample;

		event.fields &= EVENT_FIELDS;
		spe_sampler_make(sampler, &none, i, &sample);
		script_tail(&event, &none.origin.context.space, &sample, NULL,
			    &(struct script_memory){ 0 }, label);
		label->size -= label->size > 0; /* the newline */
		if (!text_reserve(label, USUAL_PIECE) || label->failed)
			return fail_memory(err);
	}
	return 0;
}

void spe_layout_free(struct spe_layout *layout)
{
	for (size_t i = 0; i < SPE_MOST_EVENTS; i++)
		text_free(&layout->labels[i]);
}

void spe_writer_free(struct spe_writer *writer)
{
	text_free(&writer->time);
	text_free(&writer->scratch);
}

/* Passes a failure of @piece on to @text. */
static ALWAYS_INLINE struct snippet snippet_of(struct text *piece, struct text *text)
{
	static const char nothing[USUAL_PIECE];

	if (LIKELY(text_reserve(piece, USUAL_PIECE) && !piece->failed))
		return (struct snippet){ .bytes = piece->bytes, .size = piece->size };
	text->failed = true;
	return (struct snippet){ .bytes = nothing };
}

static ALWAYS_INLINE char *put(char *end, struct snippet snippet)
{
	if (LIKELY(snippet.size <= USUAL_PIECE))
		memcpy(end, snippet.bytes, USUAL_PIECE);
	else
		memcpy(end, snippet.bytes, snippet.size);
	return end + snippet.size;
}

static struct snippet time_snippet(struct spe_writer *writer, uint64_t time, struct text *text)
{
	if (time - writer->time_from >= writer->time_span) {
		writer->time_span = script_time_unit(writer->layout->rest.format);
		writer->time_from = time - time % writer->time_span;
		writer->time.size = 0;
		script_head_time(&writer->layout->rest, time, &writer->time);
	}
	return snippet_of(&writer->time, text);
}

/* Into `scratch`. */
static void format_rest(struct spe_writer *writer, const struct spe_operation *operation,
			const struct space *space, size_t event)
{
	const struct spe_layout *layout = writer->layout;
	uint8_t raw[SPE_LONGEST_PAYLOAD];
	struct perf_sample sample;

	spe_sampler_make(layout->sampler, operation, event, &sample);
	if (layout->rest.fields & FIELD_SPE) {
		sample.raw = raw;
		sample.raw_size = spe_payload_encode(&operation->payload, raw);
	}
	writer->scratch.size = 0;
	script_tail(&layout->rest, space, &sample, NULL, writer->memory, &writer->scratch);
	if (!layout->rest.fields)
		text_char(&writer->scratch, '\n');
}

static NEVER_INLINE struct snippet make_rest(struct spe_writer *writer,
					     const struct spe_lines *lines, struct text *text)
{
	struct spe_operation operation = { 0 };

	operation.payload.record.addresses[SPE_PC] = lines->pc;
	format_rest(writer, &operation, lines->space, 0);
	text_cache_offer(writer->memory->texts, writer->view, lines->pc, 0, &writer->scratch, 0);
	return snippet_of(&writer->scratch, text);
}

static struct snippet rest_of_pc(struct spe_writer *writer, const struct spe_lines *lines,
				 struct text *text)
{
	struct text_cache *texts = writer->memory->texts;
	const struct space *space = lines->space;

	if (UNLIKELY(!writer->view || space->user != writer->space.user ||
		     space->kernel != writer->space.kernel)) {
		writer->space = *space;
		writer->view = text_cache_view(texts, TEXT_OF_SPE_TAIL, writer->layout->rest.fields,
					       *space, 0);
	}
	const struct cached_text *rest = text_cache_find(texts, writer->view, lines->pc, 0);
	if (UNLIKELY(!rest))
		return make_rest(writer, lines, text);
	return (struct snippet){ .bytes = rest->bytes, .size = rest->size };
}

void spe_writer_add(struct spe_writer *writer, const struct spe_lines *lines, struct text *text)
{
	const struct spe_layout *layout = writer->layout;
	struct snippet who = lines->who, time = time_snippet(writer, lines->time, text), rest = who;
	unsigned outdating = 0; /* the events for which `rest` has to be formatted again */

	if (layout->needs_records)
		outdating = spe_sampler_changes(layout->sampler, lines->events);
	else
		rest = rest_of_pc(writer, lines, text);

	for (unsigned events = lines->events; events; events &= events - 1) {
		unsigned event = __builtin_ctz(events);
		if (outdating >> event & 1) {
			format_rest(writer, lines->operation, lines->space, event);
			rest = snippet_of(&writer->scratch, text);
		}

		struct snippet label = { layout->labels[event].bytes, layout->labels[event].size };
		size_t size = who.size + time.size + label.size + rest.size;
		char *line = text_reserve(text, size + USUAL_PIECE);
		if (UNLIKELY(!line))
			return;
		text->size += size;
		put(put(put(put(line, who), time), label), rest);
	}
}
