#include "report/record_stats.h"

#include "base/escape.h"
#include "perfdata/cursor.h"
#include "samples/samples.h"

struct event_stats {
	uint64_t samples, lost;
};

static int count_sample(void *context, const struct item *item, struct hind_error *err)
{
	(void)err;
	((struct event_stats *)context)[item->sample.event->index].samples++;
	return 0;
}

static int count_by_event(const struct recording *recording, struct event_stats *stats,
			  struct hind_error *err)
{
	AUTO(sample_events_free) struct sample_events events = { 0 };
	AUTO_PERF_CURSOR struct perf_cursor *cursor = NULL;
	const struct filter everything = { 0 };
	AUTO(sample_filter_free)
	struct sample_filter filter = { .file = recording->file,
					.events = &events,
					.filter = &everything,
					.visit = count_sample,
					.context = stats };
	TRY(sample_events_init(&events, recording, err));
	TRY(perf_cursor_open(recording->file, PERF_TIME_ORDER, err, &cursor));

	const struct perf_record *record;
	int status;
	while ((status = perf_cursor_next(cursor, err, &record)) > 0) {
		if (record->type == RECORD_LOST_SAMPLES)
			stats[record->event->index].lost += perf_record_lost(record).count;
		if (record->type != RECORD_SAMPLE)
			continue;
		struct item item;
		item_from_record(recording, &events, record, &item);
		TRY(sample_filter_add(&filter, &item, err));
	}
	return status;
}

static const struct column columns[] = {
	{ .name = "event", .type = DATUM_TEXT },
	{ .name = "record", .type = DATUM_TEXT },
	{ .name = "count", .type = DATUM_UNSIGNED },
	{ 0 },
};

static int add_count(struct grid *grid, const char *event, uint32_t type, uint64_t count,
		     struct hind_error *err)
{
	const struct datum row[] = { datum_string(event), datum_string(perf_record_name(type)),
				     datum_number(count) };
	return count ? grid_add_row(grid, row, err) : 0;
}

static int write_text(const struct recording *recording, const struct grid *grid,
		      struct output *output, struct hind_error *err)
{
	const struct perf_file *file = recording->file;
	int width = recording->changes & CHANGE_WIDE_IDS ? 20 : 16;
	AUTO_TEXT struct text text = { 0 };
	uint64_t total = perf_file_record_total(file);
	const char *last_event = NULL;

	text_printf(
		&text, "\nAggregated stats:%s\n%*s events: %10llu\n",
		perf_file_header(file)->features[FEATURE_AUXTRACE].at
			? " (excludes AUX area (e.g. instruction trace) decoded / synthesized events)"
			: "",
		width, "TOTAL", (unsigned long long)total);
	vec_for_each(row, &grid->rows) {
		const char *event = row->values[0].text;
		uint64_t count = row->values[2].number;
		if (*event && event != last_event) {
			text_name(&text, event, 0);
			text_string(&text, " stats:\n");
		}
		last_event = event;
		text_printf(&text, "%*s events: %10llu", width, row->values[1].text,
			    (unsigned long long)count);
		if (!*event)
			text_printf(&text, "  (%4.1f%%)", 100.0 * (double)count / (double)total);
		text_char(&text, '\n');
	}
	return output_flush(output, &text, err);
}

int report_record_stats(const struct recording *recording, enum grid_style style,
			struct output *output, struct hind_error *err)
{
	const struct perf_file *file = recording->file;
	const struct perf_header *header = perf_file_header(file);
	AUTO(grid_free) struct grid grid = { .columns = columns };
	AUTO_FREE struct event_stats *stats = calloc(header->events.count + 1, sizeof(*stats));
	if (!stats)
		return fail_memory(err);

	TRY(count_by_event(recording, stats, err));
	for (uint32_t type = 1; type < RECORD_TYPE_COUNT; type++)
		TRY(add_count(&grid, "", type, perf_file_record_count(file, type), err));
	for (size_t i = 0; i < header->events.count; i++) {
		const char *name = header->events.items[i]->name;
		TRY(add_count(&grid, name, RECORD_SAMPLE, stats[i].samples, err));
		TRY(add_count(&grid, name, RECORD_LOST_SAMPLES, stats[i].lost, err));
	}
	return style == GRID_TABLE ? write_text(recording, &grid, output, err)
				   : grid_write(&grid, style, 0, output, err);
}
