/* Turns a recording's samples and records into calls of a script's functions. */
#include "script/code.h"
#include "script/printer.h"
#include "script/python/state.h"

/* A few hundred calls, whose objects stay in the cache. */
enum { BATCH_BYTES = 32 << 10 };

/* What perf has for a process that is on no guest. */
enum { HOST_PID = -1, NO_GUEST = 0, NO_GUEST_CPU = -1 };

struct python_feed {
	struct python_script *script;
	struct script_printer printer;
	struct table last_cpus; /* by tid: two more than the CPU that it last came in on */
	struct text lines, words;
};

void python_start_call(struct pickle *pickle, const char *function)
{
	pickle_start_tuple(pickle);
	pickle_name(pickle, function);
	pickle_none(pickle);
	pickle_start_tuple(pickle);
}

void python_end_call(struct pickle *pickle)
{
	pickle_end_tuple(pickle);
	pickle_end_tuple(pickle);
}

void python_pickle_place(const struct python_sample *sample)
{
	const struct script_line *line = &sample->line;
	struct resolved_addr location = locate_ip(line);

	if (location.mapping)
		pickle_unsigned(sample->pickle, location.mapping->index);
	else
		pickle_none(sample->pickle);
	pickle_unsigned(sample->pickle, location.address);

	/* Only a trace knows the mode that its code ran in. Other code is asked for if needed. */
	struct machine_code code =
		line->detail->code_size ? line_instruction(line) : (struct machine_code){ 0 };
	if (code.decoded.length)
		pickle_bytes(sample->pickle, code.bytes, code.decoded.length);
	else
		pickle_none(sample->pickle);
}

/* A trace of one thread has no CPU, and perf takes the one that the thread last came in on. */
static int32_t cpu_in_perf(const struct python_feed *feed, const struct item *item)
{
	if (item->sample.cpu != -1 || item->record || !feed->script->recording->has_flow)
		return item->sample.cpu;
	uint64_t known = table_number(&feed->last_cpus, (uint32_t)item->sample.tid, 0);
	return known ? (int32_t)(known - 2) : -1;
}

static int note_cpu(struct python_feed *feed, int32_t tid, int32_t cpu, struct hind_error *err)
{
	struct table_entry *entry = table_insert(&feed->last_cpus, (uint32_t)tid, 0);
	if (!entry)
		return fail_memory(err);
	entry->number = (uint64_t)(uint32_t)cpu + 2;
	return 0;
}

static int add_sample(void *context, const struct script_line *line, const struct item *item,
		      struct hind_error *err)
{
	struct python_feed *feed = context;
	struct pickle *pickle = &feed->script->calls;
	struct python_sample sample = {
		.line = *line, .item = item, .cpu = cpu_in_perf(feed, item), .pickle = pickle
	};

	sample.line.text = &feed->words;
	if (item->sample.event->attr.type == EVENT_TRACEPOINT)
		return python_add_tracepoint(feed->script, &sample, err);
	if (!feed->script->processes_events)
		return 0;

	pickle_start_tuple(pickle);
	pickle_name(pickle, "process_event");
	pickle_start_tuple(pickle);
	python_pickle_place(&sample);
	pickle_end_tuple(pickle);
	pickle_start_tuple(pickle);
	pickle_sample_dict(&sample);
	python_end_call(pickle);
	return 0;
}

static void pickle_who(struct pickle *pickle, int32_t cpu, int32_t pid, int32_t tid)
{
	pickle_signed(pickle, cpu);
	pickle_signed(pickle, pid);
	pickle_signed(pickle, tid);
}

static void add_error(struct python_script *script, struct perf_auxtrace_error error, uint16_t misc)
{
	struct pickle *pickle = &script->calls;
	if (!script->follows_errors)
		return;

	python_start_call(pickle, "auxtrace_error");
	pickle_unsigned(pickle, error.type);
	pickle_unsigned(pickle, error.code);
	pickle_who(pickle, error.cpu, error.pid, error.tid);
	pickle_unsigned(pickle, error.ip);
	pickle_unsigned(pickle, error.time);
	pickle_escaped(pickle, error.message);
	pickle_unsigned(pickle, misc & MISC_CPUMODE_MASK);
	pickle_signed(pickle, NO_GUEST);
	pickle_signed(pickle, 0);
	python_end_call(pickle);
}

static int add_switch(struct python_feed *feed, const struct perf_record *record,
		      struct hind_error *err)
{
	struct pickle *pickle = &feed->script->calls;
	struct perf_switch change = perf_record_switch(record);
	const struct perf_sample_id *id = &record->id;

	if (feed->script->follows_switches &&
	    filter_accepts_cpu(feed->printer.sample_filter.filter, id->cpu)) {
		python_start_call(pickle, "context_switch");
		pickle_unsigned(pickle, id->time);
		pickle_who(pickle, id->cpu, id->pid, id->tid);
		pickle_signed(pickle, change.other_pid);
		pickle_signed(pickle, change.other_tid);
		pickle_signed(pickle, HOST_PID);
		pickle_bool(pickle, change.out);
		pickle_bool(pickle, change.out && change.preempted);
		pickle_signed(pickle, NO_GUEST);
		pickle_signed(pickle, NO_GUEST_CPU);
		python_end_call(pickle);
	}
	return change.out ? 0 : note_cpu(feed, id->tid, id->cpu, err);
}

static void add_throttle(struct python_script *script, const struct perf_record *record)
{
	const char *function = record->type == RECORD_THROTTLE ? "throttle" : "unthrottle";
	struct perf_throttle throttle = perf_record_throttle(record);
	struct pickle *pickle = &script->calls;
	if (python_parameter_count(script, function) == NOT_DEFINED)
		return;

	python_start_call(pickle, function);
	pickle_unsigned(pickle, throttle.time);
	pickle_unsigned(pickle, throttle.id);
	pickle_unsigned(pickle, throttle.stream_id);
	pickle_who(pickle, record->id.cpu, record->id.pid, record->id.tid);
	python_end_call(pickle);
}

static int add_record(struct python_feed *feed, const struct perf_record *record,
		      struct hind_error *err)
{
	switch (record->type) {
	case RECORD_SWITCH:
	case RECORD_SWITCH_CPU_WIDE:
		return add_switch(feed, record, err);
	case RECORD_ITRACE_START:
		return note_cpu(feed, perf_record_itrace_start(record).tid, record->id.cpu, err);
	case RECORD_THROTTLE:
	case RECORD_UNTHROTTLE:
		add_throttle(feed->script, record);
		return 0;
	case RECORD_STAT:
		return fail(
			err, HIND_ERR_UNSUPPORTED,
			"%s has the counts of perf stat, which no script is given; use perf script",
			feed->script->recording->name);
	default:
		return 0;
	}
}

static int add_item(struct python_feed *feed, const struct item *item, struct hind_error *err)
{
	struct python_script *script = feed->script;

	if (item->kind == ITEM_ERROR) {
		add_error(script, item->error, 0);
		return 0;
	}
	if (item->kind == ITEM_RECORD && item->record->type == RECORD_AUXTRACE_ERROR) {
		add_error(script, perf_record_auxtrace_error(item->record), item->record->misc);
		return 0;
	}
	if (item->kind == ITEM_RECORD)
		TRY(add_record(feed, item->record, err));

	/* The lines of --show-KIND-events go through the script's process, to keep their place. */
	TRY(script_print_item(&feed->printer, item, &feed->lines, err));
	if (feed->lines.size) {
		python_start_call(&script->calls, "__hindtrace_print__");
		pickle_bytes(&script->calls, feed->lines.bytes, feed->lines.size);
		python_end_call(&script->calls);
		feed->lines.size = 0;
	}
	return feed->lines.failed || script->calls.bytes.failed ? fail_memory(err) : 0;
}

static void start_batch(struct python_feed *feed)
{
	pickle_start(&feed->script->calls);
	pickle_start_list(&feed->script->calls);
}

/* The script makes these calls while the next are got ready. */
static int send_when_asked(struct python_script *script, struct hind_error *err)
{
	TRY(python_serve(script, err));
	script->awaits_calls = false;
	return python_send(script, &script->calls, err);
}

static int send_batch(struct python_feed *feed, struct hind_error *err)
{
	pickle_end_list(&feed->script->calls);
	TRY(send_when_asked(feed->script, err));
	start_batch(feed);
	return 0;
}

static int add_items(struct python_feed *feed, struct sample_source *source,
		     struct progress progress, struct hind_error *err)
{
	struct python_script *script = feed->script;
	const struct item *item;
	int status = 0;

	start_batch(feed);
	while (!script->has_left && (status = source->next(source, err, &item)) > 0) {
		TRY(add_item(feed, item, err));
		if (script->calls.bytes.size < BATCH_BYTES)
			continue;
		TRY(send_batch(feed, err));
		TRY(progress_report(progress, 0, 0, err));
	}
	TRY(status);
	return send_batch(feed, err);
}

/* Its trace_end() may still ask about the last sample, until it leaves. */
static int send_end(struct python_script *script, struct hind_error *err)
{
	pickle_start(&script->calls);
	pickle_none(&script->calls);
	TRY(send_when_asked(script, err));
	return python_serve(script, err);
}

static void python_feed_free(struct python_feed *feed)
{
	feed->script->format = NULL;
	script_printer_free(&feed->printer);
	table_free(&feed->last_cpus);
	text_free(&feed->lines);
	text_free(&feed->words);
}

int python_script_run(struct python_script *script, const struct recording *recording,
		      const struct script_options *options, const struct source_options *sampling,
		      struct hind_error *err, struct tally *tally)
{
	if (script->has_left)
		return 0;
	script->recording = recording;
	script->processes_events = python_parameter_count(script, "process_event") != NOT_DEFINED;
	script->follows_switches = python_parameter_count(script, "context_switch") != NOT_DEFINED;
	script->follows_errors = python_parameter_count(script, "auxtrace_error") != NOT_DEFINED;

	struct source_options detailed = *sampling;
	detailed.wants_code = detailed.wants_ipc = true;
	AUTO_SAMPLE_SOURCE struct sample_source *source = NULL;
	TRY(sample_source_open(recording, &detailed, err, &source));
	AUTO(python_feed_free) struct python_feed feed = { .script = script };
	TRY(script_printer_init(&feed.printer, recording, options, &source->events,
				sampling->filter, err));
	feed.printer.take_sample = add_sample;
	feed.printer.taker = &feed;
	script->format = feed.printer.format;

	int status = add_items(&feed, source, options->progress, err);
	if (!status && !script->has_left)
		status = sample_source_finish(source, recording, err, tally);
	if (!status || status == HIND_ERR_CANCELLED)
		TRY(send_end(script, err));
	return status;
}
