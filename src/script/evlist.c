#include "script/evlist.h"

#include <inttypes.h>

#include "base/escape.h"
#include "script/attr_text.h"
#include "system/tracepoints.h"

void evlist_group_text(const struct perf_header *header, const struct perf_group *group,
		       struct text *text)
{
	size_t end = min_u64((uint64_t)group->leader + group->member_count, header->events.count);

	text_name(text, strcmp(group->name, "{anon_group}") == 0 ? "" : group->name, 0);
	text_char(text, '{');
	for (size_t i = group->leader; i < end; i++) {
		text_string(text, i == group->leader ? "" : ",");
		text_name(text, header->events.items[i]->name, 0);
	}
	text_char(text, '}');
}

static void add_groups(const struct perf_header *header, struct text *text)
{
	const struct perf_group *group = header->groups.items;

	for (size_t at = 0, left = header->groups.count; at < header->events.count;) {
		for (; left && (group->leader < at || group->member_count < 2); left--)
			group++;
		if (left && group->leader == at) {
			evlist_group_text(header, group, text);
			at += group->member_count;
		} else {
			text_name(text, header->events.items[at++]->name, 0);
		}
		text_char(text, '\n');
	}
}

static void add_trace_fields(const struct tracepoints *tracepoints, const struct perf_event *event,
			     struct text *text)
{
	size_t start = text->size;

	text_string(text, ", trace_fields: ");
	if (event->attr.type == EVENT_TRACEPOINT &&
	    tracepoints_list_fields(tracepoints, event, text))
		return;
	text->size = start;
	text_string(text, event->attr.type == EVENT_TRACEPOINT ? ", (no trace field)"
							       : ", (not a tracepoint)");
}

static void add_event(const struct perf_file *file, const struct evlist_options *options,
		      const struct tracepoints *tracepoints, const struct perf_event *event,
		      struct text *text)
{
	text_name(text, event->name, 0);
	size_t details = text->size;

	if (options->settings)
		attr_text(file, event, ": ", text);
	else if (options->frequencies)
		text_printf(text, ", sample_%s=%" PRIu64, event->attr.freq ? "freq" : "period",
			    event->attr.sample_period);
	if (options->trace_fields)
		add_trace_fields(tracepoints, event, text);
	if (text->size > details)
		text->bytes[details] = ':';
	text_char(text, '\n');
}

static void add_tips(const struct perf_file *file, const struct evlist_options *options,
		     struct text *text)
{
	const struct perf_header *header = perf_file_header(file);
	bool has_tracepoints = false, has_groups = false;

	vec_for_each(event, &header->events)
		has_tracepoints |= (*event)->attr.type == EVENT_TRACEPOINT;
	vec_for_each(group, &header->groups)
		has_groups |= group->member_count > 1;
	if (has_tracepoints && !options->trace_fields)
		text_string(
			text,
			"# Tip: use 'perf evlist --trace-fields' to show fields for tracepoint events\n");
	if (has_groups && !options->groups && (perf_file_changes(file) & CHANGE_GROUP_TIP))
		text_string(text, "# Tip: use 'perf evlist -g' to show group information\n");
}

int evlist_text(const struct perf_file *file, const struct evlist_options *options,
		struct text *text, struct hind_error *err)
{
	const struct perf_header *header = perf_file_header(file);
	struct tracepoints *tracepoints = NULL;

	if (options->trace_fields)
		TRY(tracepoints_load(header, err, &tracepoints));
	if (options->groups)
		add_groups(header, text);
	else
		vec_for_each(event, &header->events)
			add_event(file, options, tracepoints, *event, text);
	add_tips(file, options, text);
	tracepoints_destroy(tracepoints);
	return 0;
}
