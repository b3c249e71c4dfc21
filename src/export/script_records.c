#include "export/script_records.h"

#include <inttypes.h>
#include <sys/mman.h>

#include "base/escape.h"
#include "perfdata/cursor.h"
#include "system/tracepoints.h"

void script_printer_free(struct script_printer *printer)
{
	tracepoints_destroy(printer->memory.tracepoints);
	branch_texts_free(&printer->memory.branches);
	table_free(&printer->counts);
}

static int print_sample(struct script_printer *printer, const struct perf_record *record,
			const struct perf_sample *sample, struct text *text, struct hind_error *err)
{
	const struct script_event *event = &printer->format->recorded[sample->event->index];
	if (!event->fields || !filter_accepts_time(printer->filter, sample->time) ||
	    !filter_accepts_cpu(printer->filter, sample->cpu))
		return 0;
	struct context context = system_context(printer->system, sample->tid, record->sequence);
	if (!filter_accepts_thread(printer->filter, context.thread->pid, sample->tid, context.comm))
		return 0;
	if ((event->fields & FIELD_TRACE) && !printer->memory.tracepoints)
		TRY(tracepoints_load(perf_file_header(printer->file), err,
				     &printer->memory.tracepoints));

	struct script_who who = { context.comm, sample->pid,  sample->tid,
				  sample->cpu,	sample->misc, RECORD_SAMPLE };
	script_head_who(event, &who, text);
	script_head_time(event, sample->time, text);
	script_tail(event, &context.space, sample, 0, &printer->memory, text);
	return 0;
}

/* A sample that reads counters stands for one sample of each counter that has moved. */
static int print_counters(struct script_printer *printer, const struct perf_record *record,
			  const struct perf_sample *sample, struct text *text,
			  struct hind_error *err)
{
	for (size_t at = 0; at < sample->read.count; at++) {
		struct perf_read_value counter = perf_sample_read_value(sample, at);
		struct perf_sample member = *sample;
		member.event = perf_file_event_by_id(printer->file, counter.id);
		if (!member.event || counter.value == UINT64_MAX)
			continue;

		struct table_entry *last = table_insert(&printer->counts, counter.id, 0);
		if (!last)
			return fail_memory(err);
		member.period = counter.value - (last->number ? last->number - 1 : 0);
		last->number = counter.value + 1;
		if (member.period)
			TRY(print_sample(printer, record, &member, text, err));
	}
	return 0;
}

/* Starts the line of a record about thread @pid/@tid. False if the record is filtered out. */
static bool start_line(const struct script_printer *printer, const struct perf_record *record,
		       int32_t pid, int32_t tid, uint64_t time, struct text *text)
{
	struct perf_sample_id id = record->id;
	if (!record->event->attr.sample_id_all)
		id = (struct perf_sample_id){ .pid = pid, .tid = tid, .time = time };
	else if (!(record->event->attr.sample_type & SAMPLE_TIME))
		id.time = UINT64_MAX; /* perf shows its mark for "no time" as if it were one */
	if (!filter_accepts_cpu(printer->filter, id.cpu))
		return false;

	const struct script_event *event = &printer->format->recorded[record->event->index];
	const char *comm = system_context(printer->system, tid, record->sequence).comm;
	struct script_who who = { comm, id.pid, id.tid, id.cpu, record->misc, record->type };
	script_head_who(event, &who, text);
	script_head_time(event, id.time, text);
	text_string(text, "PERF_RECORD_");
	text_string(text, perf_record_name(record->type));
	return true;
}

static void print_mmap2_details(const struct perf_record *record, const struct perf_mmap *mmap,
				struct text *text)
{
	if (record->misc & MISC_MMAP_BUILD_ID) {
		text_string(text, " <");
		for (size_t at = 0; at < mmap->build_id.size; at++)
			text_printf(text, "%02x", mmap->build_id.bytes[at]);
		text_char(text, '>');
	} else {
		text_printf(text, " %02x:%02x %" PRIu64 " %" PRIu64, mmap->major, mmap->minor,
			    mmap->inode, mmap->inode_generation);
	}
	text_printf(text, "]: %c%c%c%c ", mmap->prot & PROT_READ ? 'r' : '-',
		    mmap->prot & PROT_WRITE ? 'w' : '-', mmap->prot & PROT_EXEC ? 'x' : '-',
		    mmap->flags & MAP_SHARED ? 's' : 'p');
}

static void print_mmap(const struct script_printer *printer, const struct perf_record *record,
		       struct text *text)
{
	struct perf_mmap mmap = perf_record_mmap(record);
	if (!start_line(printer, record, mmap.pid, mmap.tid, 0, text))
		return;
	text_printf(text, " %d/%d: [%#" PRIx64 "(%#" PRIx64 ") @ %#" PRIx64, mmap.pid, mmap.tid,
		    mmap.start, mmap.length, mmap.offset);
	if (record->type == RECORD_MMAP2)
		print_mmap2_details(record, &mmap, text);
	else
		text_string(text, mmap.executable ? "]: x " : "]: r ");
	text_name(text, mmap.path, 0);
	text_char(text, '\n');
}

static void print_comm(const struct script_printer *printer, const struct perf_record *record,
		       struct text *text)
{
	struct perf_comm comm = perf_record_comm(record);
	if (!start_line(printer, record, comm.pid, comm.tid, 0, text))
		return;
	text_string(text, comm.exec ? " exec: " : ": ");
	text_name(text, comm.name, 0);
	text_printf(text, ":%d/%d\n", comm.pid, comm.tid);
}

static void print_task(const struct script_printer *printer, const struct perf_record *record,
		       struct text *text)
{
	struct perf_task task = perf_record_task(record);
	if (start_line(printer, record, task.pid, task.tid, task.time, text))
		text_printf(text, "(%d:%d):(%d:%d)\n", task.pid, task.tid, task.parent_pid,
			    task.parent_tid);
}

static void print_switch(const struct script_printer *printer, const struct perf_record *record,
			 struct text *text)
{
	struct perf_switch change = perf_record_switch(record);
	if (!start_line(printer, record, record->id.pid, record->id.tid, 0, text))
		return;
	if (change.out)
		text_string(text, change.preempted ? " OUT preempt" : " OUT        ");
	else
		text_string(text, " IN         ");
	if (record->type == RECORD_SWITCH_CPU_WIDE) {
		text_string(text, change.out ? "  next pid/tid: " : "  prev pid/tid: ");
		text_signed(text, change.other_pid, 5);
		text_char(text, '/');
		text_signed(text, change.other_tid, -5);
	}
	text_char(text, '\n');
}

static void print_sideband(const struct script_printer *printer, const struct perf_record *record,
			   struct text *text)
{
	const struct script_shown *shown = &printer->shown;
	uint32_t type = record->type;

	if (shown->mmaps && (type == RECORD_MMAP || type == RECORD_MMAP2)) {
		print_mmap(printer, record, text);
	} else if (shown->tasks && type == RECORD_COMM) {
		print_comm(printer, record, text);
	} else if (shown->tasks && (type == RECORD_FORK || type == RECORD_EXIT)) {
		print_task(printer, record, text);
	} else if (shown->switches && (type == RECORD_SWITCH || type == RECORD_SWITCH_CPU_WIDE)) {
		print_switch(printer, record, text);
	} else if (shown->losses && type == RECORD_LOST) {
		if (start_line(printer, record, record->id.pid, record->id.tid, 0, text))
			text_printf(text, " lost %" PRIu64 "\n", perf_record_lost(record).count);
	} else if (type == RECORD_AUXTRACE_ERROR) {
		struct perf_auxtrace_error error = perf_record_auxtrace_error(record);
		script_error_line(&error, text);
	}
}

int script_print_record(struct script_printer *printer, const struct perf_record *record,
			struct text *text, struct hind_error *err)
{
	if (record->type != RECORD_SAMPLE) {
		print_sideband(printer, record, text);
		return 0;
	}
	struct perf_sample sample;
	perf_record_sample(record, &sample);
	const struct perf_attr *attr = &sample.event->attr;
	if ((attr->sample_type & SAMPLE_READ) && (attr->read_format & READ_ID))
		return print_counters(printer, record, &sample, text, err);
	return print_sample(printer, record, &sample, text, err);
}

int script_print_records(struct script_printer *printer, struct output *output,
			 struct hind_error *err)
{
	AUTO_PERF_CURSOR struct perf_cursor *cursor = NULL;
	TRY(perf_cursor_open(printer->file, PERF_TIME_ORDER, err, &cursor));

	AUTO_TEXT struct text text = { 0 };
	const struct perf_record *record;
	int status;
	while ((status = perf_cursor_next(cursor, err, &record)) > 0) {
		TRY(script_print_record(printer, record, &text, err));
		TRY(output_drain(output, &text, err));
	}
	TRY(status);
	return output_flush(output, &text, err);
}
