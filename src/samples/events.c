#include "samples/events.h"

enum { SYNTHESIZED_ID_DISTANCE = 1000000000 };

struct synthesized_names {
	uint64_t ids[MOST_SYNTHESIZED_EVENTS];
	struct text texts[MOST_SYNTHESIZED_EVENTS];
	struct text of_event_without_ids;
};

int sample_events_init(struct sample_events *events, const struct recording *recording,
		       struct hind_error *err)
{
	const struct perf_header *header = recording_header(recording);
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
