#include "report/info.h"

#include "base/escape.h"
#include "report/death_report.h"
#include "report/health.h"
#include "report/units.h"

enum { LABEL_WIDTH = 15, MOST_THREADS = 30, MOST_DEATHS = 10 };

static void add_label(struct text *text, const char *label)
{
	text_printf(text, "  %-*s", LABEL_WIDTH, label);
}

static void add_name(struct text *text, const char *label, const char *value)
{
	if (!value || !*value)
		return;
	add_label(text, label);
	text_name(text, value, 0);
	text_char(text, '\n');
}

static void add_count(struct text *text, const char *label, uint64_t count)
{
	add_label(text, label);
	text_grouped(text, count, 0);
	text_char(text, '\n');
}

static void add_duration(struct text *text, const char *label, uint64_t nanoseconds)
{
	add_label(text, label);
	text_duration(text, nanoseconds, 0);
	text_char(text, '\n');
}

static void add_file_header(const struct perf_header *header, struct text *text)
{
	add_label(text, "form");
	text_string(text, header->directory ? "directory" : header->pipe ? "pipe" : "file");
	text_string(text, header->swapped ? ", big-endian" : "");
	text_string(text, header->compression.type ? ", compressed\n" : "\n");
	add_name(text, "host", header->hostname);
	add_name(text, "kernel", header->os_release);
	add_name(text, "writer", header->perf_version);
	add_name(text, "architecture", header->arch);
	add_name(text, "processor", header->cpu_description);
	add_name(text, "cpuid", header->cpuid);
	if (header->cpus_available)
		add_count(text, "cpus", header->cpus_available);

	vec_for_each(word, &header->command_line) {
		if (word == header->command_line.items)
			add_label(text, "command");
		text_name(text, *word, 0);
		text_char(text, word == vec_last(&header->command_line) ? '\n' : ' ');
	}
	vec_for_each(event, &header->events)
		add_name(text, event == header->events.items ? "events" : "", (*event)->name);
}

static void add_trace_header(const struct recording *recording, struct text *text)
{
	const struct trace_traits *traits = &recording->trace;
	uint32_t buffers = recording->streams.queue_count;

	add_label(text, "trace");
	if (!recording->has_flow && !recording->has_spe) {
		text_printf(text, "%s, which hindtrace does not decode\n",
			    info_trace_kind(recording));
		return;
	}
	text_string(text, recording->has_spe ? "Arm SPE, " : "Intel PT, ");
	text_grouped(text, recording->streams.size, 0);
	text_printf(text, " bytes in %u buffer%s%s\n", buffers, plural(buffers),
		    traits->is_snapshot ? ", as snapshots" : "");
	if (recording_is_emulated(recording))
		add_name(text, "clock", VIRTUAL_CLOCK_NOTE);
	else if (traits->timeless)
		add_name(text, "clock", "none: the trace has no times");
	else if (traits->is_translated)
		add_name(text, "clock", "real: the program ran on the processor, by translation");
	if (recording_has_unreal_order(recording))
		add_name(text, "order", UNREAL_ORDER_NOTE);
}

static void add_deaths(const struct perf_file *file, struct text *text)
{
	size_t count;
	const struct death *deaths = perf_file_deaths(file, &count);

	for (size_t i = 0; i < min_u64(count, MOST_DEATHS); i++) {
		add_label(text, i ? "" : "signals");
		death_text(&deaths[i], text);
		text_char(text, '\n');
	}
	if (count > MOST_DEATHS) {
		add_label(text, "");
		text_printf(text, "and %zu more, which --json lists\n", count - MOST_DEATHS);
	}
}

void info_header_text(const struct recording *recording, struct text *text)
{
	text_string(text, "Recording\n");
	add_name(text, "input", recording->name);
	if (recording->file)
		add_file_header(perf_file_header(recording->file), text);
	if (info_trace_kind(recording))
		add_trace_header(recording, text);
	add_deaths(recording->file, text);
}

static int by_work(const void *left, const void *right)
{
	const struct thread_total *a = left, *b = right;

	if (a->instructions != b->instructions)
		return compare_u64(b->instructions, a->instructions);
	return a->samples != b->samples ? compare_u64(b->samples, a->samples)
					: compare_u64(a->thread->index, b->thread->index);
}

static void add_threads(thread_totals *rows, bool traced, bool sampled, struct text *text)
{
	text_printf(text, "\nThreads\n%9s %8s%s%s  command\n", "pid", "tid",
		    traced ? "    instructions        branches" : "",
		    sampled ? "     samples" : "");
	vec_sort(rows, by_work);
	for (size_t i = 0; i < min_u64(rows->count, MOST_THREADS); i++) {
		const struct thread_total *row = &rows->items[i];
		text_printf(text, "%9d %8d", row->thread->pid, row->thread->tid);
		if (traced) {
			text_grouped(text, row->instructions, 16);
			text_grouped(text, row->branches, 16);
		}
		if (sampled)
			text_grouped(text, row->samples, 12);
		text_string(text, "  ");
		text_name(text, row->comm, 0);
		text_char(text, '\n');
	}
	if (rows->count > MOST_THREADS)
		text_printf(text, "  and %zu more, which --json lists\n",
			    rows->count - MOST_THREADS);
}

static void add_samples(const struct perf_header *header, const struct sample_counts *samples,
			struct text *text)
{
	add_count(text, "samples", samples->total);
	for (size_t i = 0; i < samples->by_event.count && header->events.count > 1; i++) {
		if (!samples->by_event.items[i])
			continue;
		text_grouped(text, samples->by_event.items[i], LABEL_WIDTH);
		text_string(text, "  ");
		text_name(text, header->events.items[i]->name, 0);
		text_char(text, '\n');
	}
}

static void add_spe_counts(const struct spe_counts *counts, struct text *text)
{
	add_count(text, "SPE records", counts->records);
	add_count(text, "loads", counts->loads);
	add_count(text, "stores", counts->stores);
	add_count(text, "branches", counts->branches);
	add_count(text, "others",
		  counts->records - counts->loads - counts->stores - counts->branches);
	if (counts->last_time)
		add_duration(text, "duration", counts->last_time - counts->first_time);
}

void info_totals_text(const struct recording *recording, const struct tally *tally,
		      const struct sample_counts *samples, struct text *text)
{
	const struct trace_traits *traits = &recording->trace;

	text_string(text, "\nTotals\n");
	if (recording->has_flow) {
		add_count(text, "instructions", tally->instructions);
		add_count(text, "branches", tally->branches);
		add_count(text, "trace starts", tally->trace_starts);
	}
	if (recording->has_flow && !traits->timeless)
		add_duration(text, "duration",
			     trace_time(traits, tally->last_time) -
				     trace_time(traits, tally->first_time));
	if (trace_times_pauses(traits)) {
		add_duration(text, "recorder", tally->paused.recorder);
		add_duration(text, "off CPU", tally->paused.off_cpu);
	}
	if (recording->has_spe)
		add_spe_counts(&samples->spe, text);
	if (samples->total || (!recording->has_flow && !recording->has_spe))
		add_samples(perf_file_header(recording->file), samples, text);

	thread_totals rows = { 0 };
	text->failed |= !thread_totals_list(recording, tally, samples, &rows);
	if (rows.count)
		add_threads(&rows, recording->has_flow, samples->total || samples->spe.records,
			    text);
	vec_free(&rows);

	if (recording->has_flow || recording->has_spe) {
		text_char(text, '\n');
		health_text(recording, tally, text);
	}
}
