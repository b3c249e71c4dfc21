/* What a page says of its recording as a whole: its filter, its threads and its health. */
#include "base/quantity.h"
#include "export/html/html.h"
#include "profile/sum/sum.h"
#include "report/health.h"
#include "report/info.h"

enum { LONGEST_COMM = 64, LONGEST_ESCAPE = sizeof("\\u0000") - 1, LONGEST_FILTER = 1000 };

#define ESTIMATES_NOTE "These are samples, so every share is an estimate.\n"

static bool has_extent(const struct track_summary *track)
{
	return track->first <= track->last;
}

uint64_t page_origin(const struct overview *overview)
{
	uint64_t origin = END_OF_TIME;

	for (size_t i = 0; i < overview_track_count(overview); i++)
		origin = min_u64(origin, overview_track(overview, i)->first);
	return origin == END_OF_TIME ? 0 : origin;
}

void page_add_time(struct json *json, const char *key, uint64_t time)
{
	json_key(json, key);
	text_char(json->text, '"');
	text_unsigned(json->text, time, 0);
	text_char(json->text, '"');
}

static void format_seconds(struct text *text, uint64_t time)
{
	if (time && time != END_OF_TIME)
		text_decimal(text, time, 9);
}

static void format_ids(struct text *text, const char *option, const struct range_set *set)
{
	vec_for_each(range, &set->ranges) {
		text_string(text, range == set->ranges.items ? option : ",");
		text_unsigned(text, range->first, 0);
		if (range->last != range->first) {
			text_char(text, '-');
			text_unsigned(text, range->last, 0);
		}
	}
}

/* As options, each after a space. Shares of time differ between recordings, so a sum gives its
 * @typed_times. */
static void format_filter(struct text *text, const struct filter *filter, const char *typed_times)
{
	if (typed_times)
		text_printf(text, " --time %.*s", LONGEST_FILTER, typed_times);
	vec_for_each(range, &filter->times.ranges) {
		if (typed_times)
			break;
		text_string(text, range == filter->times.ranges.items ? " --time " : " ");
		format_seconds(text, range->first);
		text_char(text, ',');
		format_seconds(text, range->last);
	}
	format_ids(text, " --cpu ", &filter->cpus);
	format_ids(text, " --pid ", &filter->pids);
	format_ids(text, " --tid ", &filter->tids);
	if (filter->comms)
		text_printf(text, " --comms %.*s", LONGEST_FILTER, filter->comms);
}

static uint64_t own_gap_count(const struct overview *overview)
{
	uint64_t gaps = 0;

	for (size_t i = 0; overview && i < overview_track_count(overview); i++)
		gaps += overview_track(overview, i)->gaps;
	return gaps;
}

/* A tally is of all that was decoded, and so says too much under a filter. */
static void format_health(const struct page_contents *contents, bool is_filtered, struct text *text)
{
	const struct tally *tally = &contents->profile->tally;
	AUTO_TEXT struct text section = { 0 };

	if (!contents->overview) {
		text_string(text, ESTIMATES_NOTE);
		health_warnings(contents->recording, tally, text);
	} else if (!contents->is_partial && (!is_filtered || own_gap_count(contents->overview))) {
		if (is_filtered)
			text_string(text, "In all that was decoded, also outside the filter: ");
		health_text(contents->recording, tally, &section);
		/* The page has its own title for the section. */
		const char *lines = text_terminated(&section);
		lines += strcspn(lines, "\n");
		text_string(text, lines + strspn(lines, "\n "));
		text->failed |= section.failed;
	}
	health_file_warnings(contents->recording->file, text);
	text->size = min_u64(text->size, HTML_HEALTH_BYTES / LONGEST_ESCAPE);
}

static void add_health(const struct page_contents *contents, bool is_filtered, struct json *json)
{
	const struct perf_file *file = contents->recording->file;
	bool counts_own = contents->overview && (is_filtered || contents->is_partial);
	AUTO_TEXT struct text text = { 0 };

	json_open(json, "health", '{');
	json_number(json, "gaps",
		    counts_own ? own_gap_count(contents->overview)
			       : tally_gap_count(&contents->profile->tally));
	json_number(json, "lost_samples", file ? perf_file_lost_samples(file) : 0);
	json_number(json, "record_losses", file ? perf_file_record_count(file, RECORD_LOST) : 0);
	json_flag(json, "partly_untraced", recording_is_partly_untraced(contents->recording));
	const struct hind_error *damage = recording_damage(contents->recording);
	json_string(json, "damage", damage ? damage->message : NULL);
	format_health(contents, is_filtered, &text);
	json_take_text(json, "text", &text);
	json_close(json, '}');
}

static void add_health_of_sum(const struct page_contents *contents, struct json *json)
{
	const struct sum_health *health = &contents->recording->sum->health;
	const struct hind_error *damage = recording_damage(contents->recording);
	AUTO_TEXT struct text text = { 0 };

	json_open(json, "health", '{');
	json_number(json, "gaps", health->gaps);
	json_number(json, "lost_samples", health->lost_samples);
	json_number(json, "record_losses", health->record_losses);
	json_flag(json, "partly_untraced", health->is_partly_untraced);
	json_string(json, "damage", damage ? damage->message : NULL);
	text_string(&text, "This is a sum of recordings, and so has no timeline.\n");
	text_string(&text, contents->profile->event ? ESTIMATES_NOTE : "");
	text_bytes(&text, health->warnings.bytes, health->warnings.size);
	json_take_text(json, "text", &text);
	json_close(json, '}');
}

static int by_falling_calls(const void *left, const void *right)
{
	const struct track_summary *a = left, *b = right;
	int order = compare_u64(b->calls, a->calls);

	order = order ? order : compare_u64(a->thread->index, b->thread->index);
	return order ? order : (a->cpu > b->cpu) - (a->cpu < b->cpu);
}

void page_add_thread(const struct track_summary *track, const char *comm, struct json *json)
{
	AUTO_TEXT struct text name = { 0 };

	json_open(json, NULL, '{');
	json_signed(json, "pid", track->thread->pid);
	json_signed(json, "tid", track->thread->tid);
	json_signed(json, "cpu", track->cpu);
	text_printf(&name, "%.*s", LONGEST_COMM, comm);
	json_take_text(json, "name", &name);
	json_number(json, "depth", track->depth);
	json_number(json, "calls", track->calls);
	json_number(json, "gaps", track->gaps);
	json_number(json, "gap_time", track->gap_time);
	json_close(json, '}');
}

static int add_threads(const struct page_contents *contents, size_t bytes, struct json *json,
		       struct hind_error *err)
{
	const struct overview *overview = contents->overview;
	size_t count = 0, end = json->text->size + bytes;
	uint64_t origin = page_origin(overview), last = origin, until;
	AUTO_FREE struct track_summary *tracks =
		calloc(overview_track_count(overview) + 1, sizeof(*tracks));
	if (!tracks)
		return fail_memory(err);

	for (size_t i = 0; i < overview_track_count(overview); i++) {
		if (has_extent(overview_track(overview, i))) {
			tracks[count] = *overview_track(overview, i);
			last = max_u64(last, tracks[count++].last);
		}
	}
	qsort(tracks, count, sizeof(*tracks), by_falling_calls);
	page_add_time(json, "origin", origin);
	json_number(json, "extent", last - origin);
	json_number(json, "thread_count", count);
	json_open(json, "threads", '[');
	for (size_t i = 0; i < count && json->text->size < end; i++)
		page_add_thread(&tracks[i],
				system_comm(contents->recording->system, tracks[i].thread,
					    END_OF_TIME, &until),
				json);
	json_close(json, ']');
	return 0;
}

int page_add_summary(const struct page_contents *contents, size_t thread_bytes, struct json *json,
		     struct hind_error *err)
{
	const struct recording_sum *sum = contents->recording->sum;
	AUTO_TEXT struct text filter = { 0 };

	page_add_name(json, "name", contents->recording->name);
	json_string(json, "clock", info_clock_kind(contents->recording));
	json_flag(json, "traced", contents->overview);
	json_flag(json, "pauses",
		  contents->overview && trace_times_pauses(&contents->recording->trace));
	if (contents->filter)
		format_filter(&filter, contents->filter, sum ? sum->options.filter.time : NULL);
	page_add_name(json, "filter", text_terminated(&filter) + (filter.size > 0));
	json->text->failed |= filter.failed;
	if (sum)
		add_health_of_sum(contents, json);
	else
		add_health(contents, filter.size > 0, json);
	return contents->overview ? add_threads(contents, thread_bytes, json, err) : 0;
}
