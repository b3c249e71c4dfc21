#include "report/info.h"

#include <inttypes.h>

#include "base/escape.h"
#include "report/health.h"

/* Later versions only add keys. */
enum { INFO_SCHEMA_VERSION = 1 };

static void add_string(struct text *text, const char *key, const char *value)
{
	text_printf(text, ",\n  \"%s\": ", key);
	if (value)
		text_json_string(text, value);
	else
		text_string(text, "null");
}

static void add_number(struct text *text, const char *key, uint64_t value)
{
	text_printf(text, ",\n  \"%s\": %" PRIu64, key, value);
}

static void add_header(const struct perf_header *header, const struct sample_counts *samples,
		       struct text *text)
{
	add_string(text, "hostname", header->hostname);
	add_string(text, "os_release", header->os_release);
	add_string(text, "perf_version", header->perf_version);
	add_string(text, "arch", header->arch);
	add_string(text, "cpu_description", header->cpu_description);
	add_string(text, "cpuid", header->cpuid);
	add_number(text, "cpus", header->cpus_available);

	text_string(text, ",\n  \"command_line\": [");
	vec_for_each(word, &header->command_line) {
		text_string(text, word == header->command_line.items ? "" : ", ");
		text_json_string(text, *word);
	}
	text_string(text, "],\n  \"events\": [");
	for (size_t i = 0; i < header->events.count; i++) {
		text_string(text, i ? ", {\"name\": " : "{\"name\": ");
		text_json_string(text, header->events.items[i]->name);
		if (samples)
			text_printf(text, ", \"samples\": %" PRIu64,
				    i < samples->by_event.count ? samples->by_event.items[i] : 0);
		text_char(text, '}');
	}
	text_char(text, ']');
}

static void add_threads(const struct recording *recording, const struct tally *tally,
			const struct sample_counts *samples, struct text *text)
{
	thread_rows rows = { 0 };

	text->failed |= !info_list_threads(recording, tally, samples, &rows);
	text_string(text, ",\n  \"threads\": [");
	vec_for_each(row, &rows) {
		text_printf(text, "%s\n    {\"pid\": %d, \"tid\": %d, \"comm\": ",
			    row == rows.items ? "" : ",", row->thread->pid, row->thread->tid);
		text_json_string(text, row->comm);
		text_printf(text,
			    ", \"instructions\": %" PRIu64 ", \"branches\": %" PRIu64
			    ", \"samples\": %" PRIu64 "}",
			    row->instructions, row->branches, row->samples);
	}
	text_string(text, rows.count ? "\n  ]" : "]");
	vec_free(&rows);
}

static void add_spe_counts(const struct spe_counts *counts, struct text *text)
{
	add_number(text, "spe_records", counts->records);
	add_number(text, "spe_loads", counts->loads);
	add_number(text, "spe_stores", counts->stores);
	add_number(text, "spe_branches", counts->branches);
	if (counts->last_time) {
		add_number(text, "first_time_ns", counts->first_time);
		add_number(text, "last_time_ns", counts->last_time);
	}
}

static void add_totals(const struct recording *recording, const struct tally *tally,
		       const struct sample_counts *samples, struct text *text)
{
	add_number(text, "samples", samples->total);
	add_number(text, "instructions", tally->instructions);
	add_number(text, "branches", tally->branches);
	add_number(text, "trace_starts", tally->trace_starts);
	if (tally->last_time && !recording->pt.timeless) {
		add_number(text, "first_time_ns", pt_setup_time(&recording->pt, tally->first_time));
		add_number(text, "last_time_ns", pt_setup_time(&recording->pt, tally->last_time));
	}
	if (pt_setup_times_pauses(&recording->pt)) {
		add_number(text, "recorder_ns", tally->paused.recorder);
		add_number(text, "off_cpu_ns", tally->paused.off_cpu);
	}
	if (recording->has_spe)
		add_spe_counts(&samples->spe, text);
	add_threads(recording, tally, samples, text);
	text_string(text, ",\n  \"health\": ");
	health_json(recording, tally, text);
}

void info_json(const struct recording *recording, const struct tally *tally,
	       const struct sample_counts *samples, struct text *text)
{
	const struct hind_error *damage = recording_damage(recording);

	text_printf(text, "{\n  \"version\": %d", INFO_SCHEMA_VERSION);
	add_string(text, "input", recording->name);
	add_string(text, "damage", damage ? damage->message : NULL);
	if (recording->file)
		add_header(perf_file_header(recording->file), samples, text);
	add_string(text, "trace", info_trace_kind(recording));
	add_number(text, "trace_bytes", recording->streams.size);
	add_string(text, "clock", info_clock_kind(recording));
	if (recording->pt.is_translated)
		text_string(text, ",\n  \"translated\": true");
	if (tally)
		add_totals(recording, tally, samples, text);
	text_string(text, "\n}\n");
}
