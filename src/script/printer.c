#include "script/printer.h"

#include <stdio.h>

#include "script/json.h"
#include "system/tracepoints.h"

static bool is_in_function(struct function_choice *choice, const struct script_line *line,
			   const struct resolved_addr *location)
{
	uint64_t distance;
	return function_choice_has_code(choice, location->mapping ? location->mapping->image : NULL,
					location->offset,
					location_symbol(line, location, &distance));
}

static bool is_in_chosen_code(const struct script_options *options, const struct script_line *line)
{
	if (!options->symbols && !options->images)
		return true;

	struct resolved_addr location = locate_ip(line);
	return location.mapping &&
	       (!options->symbols || is_in_function(options->symbols, line, &location)) &&
	       script_shows_image(options, location.mapping->image);
}

/* 1 if the sample is a call of one of the graphed functions, or lies within one. */
static int is_in_graph(struct script_printer *printer, const struct script_line *line,
		       const struct thread *thread, struct hind_error *err)
{
	enum { OUTSIDE = 1 };
	const struct sample_detail *detail = line->detail;
	bool opens_call = (detail->flags & BRANCH_CALL) && line->sample->addr && detail->depth;
	uint64_t caller_depth = script_call_level(detail) - opens_call;

	struct table_entry *entry =
		table_insert(&printer->graphed, thread->index, thread->tid ? 0 : line->sample->cpu);
	if (!entry)
		return fail_memory(err);
	if (entry->number > OUTSIDE && caller_depth >= entry->number - OUTSIDE)
		return 1;

	struct resolved_addr called = locate_called(line);
	bool named = is_in_function(printer->options->graph_functions, line, &called);
	entry->number = OUTSIDE + (named && opens_call ? detail->depth : 0);
	return named;
}

static uint64_t shown_time(struct script_printer *printer, uint64_t time)
{
	return script_shown_time(printer->options->clock, &printer->time_origin, time);
}

static struct script_line line_of(struct script_printer *printer, const struct item *item)
{
	return (struct script_line){ .event = &printer->format->events[item->sample.event->index],
				     .space = &item->context.space,
				     .sample = &item->sample,
				     .detail = &item->detail,
				     .text = printer->text,
				     .memory = &printer->memory };
}

/* 1 if it is, 0 if not, or a failure. */
static int is_wanted(struct script_printer *printer, const struct item *item,
		     const struct script_line *line, struct hind_error *err)
{
	int wanted = is_in_chosen_code(printer->options, line);

	if (wanted && printer->options->graph_functions)
		wanted = is_in_graph(printer, line, item->context.thread, err);
	if (wanted > 0 && printer->dlfilter)
		wanted = dlfilter_keeps(printer->dlfilter, DLFILTER_LATE, line, item->context.comm,
					err);
	return wanted > 0 ? line->event->fields || printer->take_sample : wanted;
}

static int print_sample(void *context, const struct item *item, struct hind_error *err)
{
	struct script_printer *printer = context;
	const struct perf_sample *sample = &item->sample;
	struct script_line line = line_of(printer, item);
	int wanted = is_wanted(printer, item, &line, err);
	if (wanted <= 0)
		return wanted;
	if (printer->take_sample)
		return printer->take_sample(printer->taker, &line, item, err);

	if (line_shows(&line, FIELD_TRACE) && !printer->memory.tracepoints)
		TRY(tracepoints_load(perf_file_header(printer->recording->file), err,
				     &printer->memory.tracepoints));
	if (printer->format->style.json) {
		script_json_sample(&line, item->context.comm);
		return 0;
	}

	struct script_who who = { .comm = item->context.comm,
				  .pid = sample->pid,
				  .tid = sample->tid,
				  .cpu = sample->cpu,
				  .misc = item->record ? sample->misc : 0,
				  .record_type = RECORD_SAMPLE };
	script_head_who(line.event, &who, line.text);
	script_head_time(line.event, shown_time(printer, sample->time), line.text);
	script_tail(line.event, line.space, sample, line.detail, &printer->memory, line.text);
	return 0;
}

static void print_sideband(struct script_printer *printer, const struct perf_record *record)
{
	const struct perf_event *event =
		record->type < RECORD_FIRST_USER_TYPE ? record->event : NULL;
	struct perf_sample_id id = { .pid = -1, .tid = -1, .cpu = -1 };
	struct context context = { 0 };
	char number[sizeof(":-2147483648")];

	if (event) {
		struct perf_sample_id subject = sideband_subject(record);
		id = event->attr.sample_id_all ? record->id : subject;
		/* perf shows its mark for "no time" as if it were one. */
		if (event->attr.sample_id_all && !(event->attr.sample_type & SAMPLE_TIME))
			id.time = END_OF_TIME;
		context = record_context(printer->recording, record, subject.tid,
					 printer->in_file_order);
		if (context.thread->tid != subject.tid) {
			snprintf(number, sizeof(number), ":%d", subject.tid);
			context.comm = number;
		}
	}
	if (!filter_accepts_cpu(printer->sample_filter.filter, id.cpu))
		return;

	struct script_who who = { .comm = context.comm,
				  .pid = id.pid,
				  .tid = id.tid,
				  .cpu = id.cpu,
				  .misc = record->misc,
				  .record_type = record->type };
	if (printer->format->style.json) {
		script_json_record(record, &who, id.time, printer->text);
		return;
	}
	if (event) {
		const struct script_event *layout = &printer->format->events[event->index];
		script_head_who(layout, &who, printer->text);
		script_head_time(layout, shown_time(printer, id.time), printer->text);
	}
	sideband_text(record, &context.space, printer->text);
}

static void print_trace_error(const struct script_printer *printer,
			      struct perf_auxtrace_error error)
{
	if (printer->format->style.json)
		script_json_error(&error, printer->text);
	else
		script_error_line(&error, printer->text);
}

static int offer_sample(struct script_printer *printer, const struct item *item,
			struct hind_error *err)
{
	if (printer->dlfilter) {
		struct script_line line = line_of(printer, item);
		int kept = dlfilter_keeps(printer->dlfilter, DLFILTER_EARLY, &line,
					  item->context.comm, err);
		if (kept <= 0)
			return kept;
	}
	return sample_filter_add(&printer->sample_filter, item, err);
}

static int note_cgroup(struct script_memory *memory, const struct perf_record *record,
		       struct hind_error *err)
{
	struct perf_cgroup cgroup = perf_record_cgroup(record);
	char *path = arena_string(&memory->cgroup_paths, cgroup.path);
	struct table_entry *entry = path ? table_insert(&memory->cgroups, cgroup.id, 0) : NULL;

	if (!entry)
		return fail_memory(err);
	entry->pointer = path;
	return 0;
}

static bool names_shown_cgroup(const struct script_printer *printer,
			       const struct perf_record *record)
{
	return record->type == RECORD_CGROUP &&
	       script_fields_include(&printer->format->style.fields, FIELD_CGROUP);
}

static int print_item(struct script_printer *printer, const struct item *item, struct text *text,
		      struct hind_error *err)
{
	printer->text = text;
	if (item->kind == ITEM_SAMPLE)
		return offer_sample(printer, item, err);
	if (item->kind == ITEM_RECORD && names_shown_cgroup(printer, item->record))
		TRY(note_cgroup(&printer->memory, item->record, err));

	if (item->kind == ITEM_ERROR)
		print_trace_error(printer, item->error);
	else if (item->record->type == RECORD_AUXTRACE_ERROR)
		print_trace_error(printer, perf_record_auxtrace_error(item->record));
	else if (sideband_is_shown(&printer->options->shown, item->record->type))
		print_sideband(printer, item->record);
	return 0;
}

bool script_may_print(const struct script_printer *printer, const struct perf_record *record)
{
	return record->type == RECORD_SAMPLE || record->type == RECORD_AUXTRACE_ERROR ||
	       names_shown_cgroup(printer, record) ||
	       sideband_is_shown(&printer->options->shown, record->type);
}

int script_print_item(struct script_printer *printer, const struct item *item, struct text *text,
		      struct hind_error *err)
{
	if (text_cache_is_full(printer->memory.texts))
		text_cache_clear(printer->memory.texts);
	return print_item(printer, item, text, err);
}

int script_print_record(struct script_printer *printer, const struct perf_record *record,
			struct text *text, struct hind_error *err)
{
	struct item item;

	item_from_record(printer->recording, printer->sample_filter.events, record, &item);
	if (item.kind == ITEM_SAMPLE && printer->in_file_order)
		item.context = record_context(printer->recording, record, item.sample.tid, true);
	if (item.kind == ITEM_SAMPLE)
		TRY(chains_complete(printer->chains, record->sequence, item.context.thread,
				    &item.sample, err));
	return print_item(printer, &item, text, err);
}

int script_printer_init(struct script_printer *printer, const struct recording *recording,
			const struct script_options *options, const struct sample_events *events,
			const struct filter *filter, struct hind_error *err)
{
	*printer = (struct script_printer){
		.recording = recording,
		.options = options,
		.sample_filter = { .file = recording->file,
				   .events = events,
				   .filter = filter,
				   .visit = print_sample,
				   .context = printer },
		.in_file_order = script_in_file_order(recording, options),
		.memory = { .texts = text_cache_create() },
	};
	if (!printer->memory.texts)
		return fail_memory(err);
	TRY(script_format_create(&options->style, recording, events, err, &printer->format));
	return options->dlfilter.path ? dlfilter_open(&options->dlfilter, err, &printer->dlfilter)
				      : 0;
}

void script_printer_share(struct script_printer *copy, const struct script_printer *original)
{
	*copy = *original;
	copy->sample_filter.context = copy;
	copy->is_copy = true;
}

void script_printer_free(struct script_printer *printer)
{
	dlfilter_close(printer->dlfilter);
	script_memory_free(&printer->memory);
	sample_filter_free(&printer->sample_filter);
	table_free(&printer->graphed);
	chains_close(printer->chains);
	if (printer->is_copy)
		return;
	text_cache_destroy(printer->memory.texts);
	free(printer->format);
}
