#include "report/info.h"

#include "report/death_report.h"
#include "report/health.h"

/* Later versions only add keys. */
enum { INFO_SCHEMA_VERSION = 1 };

static void add_header(const struct perf_header *header, const struct sample_counts *samples,
		       struct json *json)
{
	json_string(json, "hostname", header->hostname);
	json_string(json, "os_release", header->os_release);
	json_string(json, "perf_version", header->perf_version);
	json_string(json, "arch", header->arch);
	json_string(json, "cpu_description", header->cpu_description);
	json_string(json, "cpuid", header->cpuid);
	json_number(json, "cpus", header->cpus_available);

	json_open(json, "command_line", '[');
	vec_for_each(word, &header->command_line)
		json_string(json, NULL, *word);
	json_close(json, ']');

	json_open(json, "events", '[');
	for (size_t i = 0; i < header->events.count; i++) {
		json_open(json, NULL, '{');
		json_string(json, "name", header->events.items[i]->name);
		if (samples)
			json_number(json, "samples",
				    i < samples->by_event.count ? samples->by_event.items[i] : 0);
		json_close(json, '}');
	}
	json_close(json, ']');
}

static void add_threads(const struct recording *recording, const struct tally *tally,
			const struct sample_counts *samples, struct json *json)
{
	thread_totals rows = { 0 };

	json->text->failed |= !thread_totals_list(recording, tally, samples, &rows);
	json_open_block(json, "threads", '[');
	vec_for_each(row, &rows) {
		json_open(json, NULL, '{');
		json_signed(json, "pid", row->thread->pid);
		json_signed(json, "tid", row->thread->tid);
		json_string(json, "comm", row->comm);
		json_number(json, "instructions", row->instructions);
		json_number(json, "branches", row->branches);
		json_number(json, "samples", row->samples);
		json_close(json, '}');
	}
	json_close(json, ']');
	vec_free(&rows);
}

static void add_deaths(const struct perf_file *file, struct json *json)
{
	size_t count;
	const struct death *deaths = perf_file_deaths(file, &count);
	if (!count)
		return;

	json_open_block(json, "deaths", '[');
	for (size_t i = 0; i < count; i++)
		death_json(json, NULL, &deaths[i]);
	json_close(json, ']');
}

static void add_spe_counts(const struct spe_counts *counts, struct json *json)
{
	json_number(json, "spe_records", counts->records);
	json_number(json, "spe_loads", counts->loads);
	json_number(json, "spe_stores", counts->stores);
	json_number(json, "spe_branches", counts->branches);
	if (counts->last_time) {
		json_number(json, "first_time_ns", counts->first_time);
		json_number(json, "last_time_ns", counts->last_time);
	}
}

static void add_totals(const struct recording *recording, const struct tally *tally,
		       const struct sample_counts *samples, struct json *json)
{
	json_number(json, "samples", samples->total);
	json_number(json, "instructions", tally->instructions);
	json_number(json, "branches", tally->branches);
	json_number(json, "trace_starts", tally->trace_starts);
	if (tally->last_time && !recording->trace.timeless) {
		json_number(json, "first_time_ns",
			    trace_time(&recording->trace, tally->first_time));
		json_number(json, "last_time_ns", trace_time(&recording->trace, tally->last_time));
	}
	if (trace_times_pauses(&recording->trace)) {
		json_number(json, "recorder_ns", tally->paused.recorder);
		json_number(json, "off_cpu_ns", tally->paused.off_cpu);
	}
	if (recording->has_spe)
		add_spe_counts(&samples->spe, json);
	add_threads(recording, tally, samples, json);
	health_json(json, "health", recording, tally);
}

void info_json(const struct recording *recording, const struct tally *tally,
	       const struct sample_counts *samples, struct text *text)
{
	const struct hind_error *damage = recording_damage(recording);
	struct json *json = &(struct json){ .text = text, .spaced = true };

	json_open_block(json, NULL, '{');
	json_number(json, "version", INFO_SCHEMA_VERSION);
	json_string(json, "input", recording->name);
	json_string(json, "damage", damage ? damage->message : NULL);
	if (recording->file)
		add_header(perf_file_header(recording->file), samples, json);
	json_string(json, "trace", info_trace_kind(recording));
	json_number(json, "trace_bytes", recording->streams.size);
	json_string(json, "clock", info_clock_kind(recording));
	if (recording->trace.is_translated)
		json_flag(json, "translated", true);
	add_deaths(recording->file, json);
	if (tally)
		add_totals(recording, tally, samples, json);
	json_close(json, '}');
	text_char(text, '\n');
}
