/* What happened at one moment: a sample, a tracepoint or a PTWRITE. They are read once. If there
 * are too many to keep, an even share stands for all, and a window that has few is read again. */
#include <inttypes.h>

#include "base/prefix.h"
#include "base/search.h"
#include "perfdata/data_source.h"
#include "view/viewer.h"

enum { MOST_MARKS = 1 << 20, MOST_READ_AGAIN = 20000, LONGEST_TEXT = 200, BATCH = 64 };

void marks_free(struct marks *marks)
{
	vec_for_each(mark, &marks->list)
		free(mark->text);
	vec_free(&marks->list);
	vec_free(&marks->threads);
	table_free(&marks->thread_numbers);
}

static void format_contents(const struct hind_sample *sample, struct text *text)
{
	const struct hind_field *fields = sample->fields;
	size_t start = text->size;

	/* Its raw data is a word of flags, and then the operand. */
	if (has_prefix(sample->event, "ptwrite") &&
	    sample->raw_size >= sizeof(uint32_t) + sizeof(uint64_t)) {
		uint64_t value = load_u64((const uint8_t *)sample->raw + sizeof(uint32_t));
		text_printf(text, "%#" PRIx64 " (%" PRIu64 ")", value, value);
	}
	for (size_t i = 0; i < sample->field_count; i++) {
		if (fields[i].type == HIND_FIELD_BYTES)
			continue;
		text_printf(text, "%s%s=", text->size > start ? " " : "", fields[i].name);
		if (fields[i].type == HIND_FIELD_STRING)
			text_string(text, fields[i].data);
		else if (fields[i].type == HIND_FIELD_SIGNED)
			text_signed(text, (int64_t)fields[i].number, 0);
		else
			text_printf(text, fields[i].number >> 32 ? "%#" PRIx64 : "%" PRIu64,
				    fields[i].number);
	}
	text->size = min_u64(text->size, start + LONGEST_TEXT);
}

static void thin_out(struct marks *marks)
{
	for (size_t i = 0; i < marks->list.count; i++) {
		if (i % 2)
			free(marks->list.items[i].text);
		else
			marks->list.items[i / 2] = marks->list.items[i];
	}
	marks->list.count = (marks->list.count + 1) / 2;
	marks->stride *= 2;
}

bool marks_note_thread(struct marks *marks, int32_t pid, int32_t tid)
{
	uint64_t number = table_intern(&marks->thread_numbers, tid, 0);
	if (!number || !vec_extend_to(&marks->threads, number))
		return false;
	marks->threads.items[number - 1] = (struct marked_thread){ pid, tid };
	return true;
}

/* False when out of memory. */
static bool take_sample(struct marks *marks, const struct hind_sample *sample, struct text *room)
{
	if (!marks_note_thread(marks, sample->pid, sample->tid))
		return false;
	marks->first_time = marks->seen ? min_u64(marks->first_time, sample->time) : sample->time;
	marks->last_time = max_u64(marks->last_time, sample->time);
	if (marks->list.count == MOST_MARKS)
		thin_out(marks);
	if (marks->seen++ % marks->stride)
		return true;

	room->size = 0;
	text_bytes(room, sample->event, strlen(sample->event) + 1);
	format_contents(sample, room);
	text_char(room, '\0');
	char *text = !room->failed && vec_reserve(&marks->list, 1) ? malloc(room->size) : NULL;
	if (text)
		marks->list.items[marks->list.count++] =
			(struct moment_mark){ .time = sample->time,
					      .ip = sample->ip,
					      .tid = sample->tid,
					      .text = memcpy(text, room->bytes, room->size) };
	return text;
}

static int by_time(const void *left, const void *right)
{
	return compare_u64(((const struct moment_mark *)left)->time,
			   ((const struct moment_mark *)right)->time);
}

static bool has_mark(const struct filter *filter, const struct hind_sample *sample)
{
	return sample->time && filter_accepts_time(filter, sample->time) &&
	       filter_accepts_cpu(filter, sample->cpu) &&
	       filter_accepts_thread(filter, sample->pid, sample->tid, sample->comm);
}

static int read_window(const struct viewer *viewer, uint64_t from, uint64_t to, struct marks *marks,
		       struct hind_error *err)
{
	struct hind_cursor_options options = {
		.size = sizeof(options), .itrace = marks->itrace, .start_time = from, .end_time = to
	};
	AUTO_TEXT struct text room = { 0 };
	struct hind_cursor *cursor;
	struct hind_sample batch[BATCH];
	ptrdiff_t count = 1;

	marks->stride = 1;
	TRY(hind_cursor_open(viewer->handle, HIND_SAMPLES, &options, err, &cursor));
	while (count > 0) {
		count = hind_cursor_read(cursor, batch, BATCH, sizeof(*batch), err);
		for (ptrdiff_t i = 0; i < count; i++) {
			union data_source source = { .value = batch[i].data_src };
			marks->has_accesses |=
				source.operation & (OPERATION_LOAD | OPERATION_STORE);
			if (has_mark(viewer->options.filter, &batch[i]) &&
			    !take_sample(marks, &batch[i], &room))
				count = fail_memory(err);
		}
	}
	hind_cursor_close(cursor);
	vec_sort(&marks->list, by_time);
	return (int)count;
}

/* Whether the processor was told to trace them, or some code has perf's stand-in for them. */
static bool may_have_ptwrites(const struct recording *recording)
{
	static const char stand_in[] = "\x0f\x0bperf,ptwrite";

	if (recording->trace.has_ptwrite)
		return true;
	for (size_t i = 0; i < image_set_count(recording->images); i++) {
		struct image *image = image_set_at(recording->images, i);
		size_t count = 0, size;
		const struct image_segment *segments =
			image_state(image) == IMAGE_FOUND ? image_segments(image, &count) : NULL;
		for (size_t k = 0; k < count; k++) {
			const uint8_t *code = segments[k].executable
						      ? image_code(image, segments[k].offset, &size)
						      : NULL;
			if (code && memmem(code, min_u64(size, segments[k].file_size), stand_in,
					   strlen(stand_in)))
				return true;
		}
	}
	return false;
}

int marks_read(struct viewer *viewer, struct hind_error *err)
{
	const struct trace_survey *survey = viewer->survey;
	bool has_values = survey->overview && may_have_ptwrites(viewer->recording);

	if (survey->overview &&
	    (viewer->recording->trace.timeless || !(has_values || survey->samples.total)))
		return 0;
	viewer->marks.itrace = has_values ? "w" : NULL;
	return read_window(viewer, 0, 0, &viewer->marks, err);
}

static size_t first_from(const struct marks *marks, uint64_t time)
{
	return PARTITION_POINT(at, marks->list.count, marks->list.items[at].time < time);
}

static int add_mark(const struct query *query, const struct moment_mark *mark, uint64_t count,
		    struct hind_error *err)
{
	struct json *json = query->json;
	const char *contents = mark->text + strlen(mark->text) + 1;
	struct hind_location place = { 0 };

	/* Looking up many would be slow, and the first says little of the rest. */
	if (!*contents && count == 1)
		TRY(hind_resolve(query->viewer->handle, mark->tid, mark->time, mark->ip, &place, 1,
				 sizeof(place), err));
	json_open(json, NULL, '[');
	json_signed(json, NULL, mark->tid);
	json_signed(json, NULL, (int64_t)(mark->time - query->viewer->origin));
	json_number(json, NULL, count);
	page_add_name(json, NULL, mark->text);
	page_add_name(json, NULL, place.symbol ? place.symbol : count == 1 ? contents : "");
	json_close(json, ']');
	return 0;
}

/* Those of a thread that lie within one resolution become one. */
static int add_marks(const struct query *query, const struct box_request *request,
		     const struct marks *marks, struct hind_error *err)
{
	AUTO(table_free) struct table counts = { 0 };
	const struct time_window *window = &request->window;
	uint64_t width = max_u64(window->resolution, 1);
	size_t first = first_from(marks, window->from), end = first;

	for (; end < marks->list.count && marks->list.items[end].time <= window->to; end++) {
		const struct moment_mark *mark = &marks->list.items[end];
		if (!id_list_accepts(request->tids, mark->tid))
			continue;
		struct table_entry *entry = table_insert(
			&counts, mark->tid, window->resolution ? mark->time / width : end);
		if (!entry)
			return fail_memory(err);
		entry->number += marks->stride;
	}
	for (size_t i = first; i < end && counts.count; i++) {
		const struct moment_mark *mark = &marks->list.items[i];
		uint64_t column = window->resolution ? mark->time / width : i;
		uint64_t count = table_number(&counts, mark->tid, column);
		if (!count)
			continue;
		table_remove(&counts, mark->tid, column);
		TRY(add_mark(query, mark, count, err));
	}
	return 0;
}

int marks_add(const struct query *query, const struct box_request *request, struct hind_error *err)
{
	const struct marks *kept = &query->viewer->marks;
	const struct time_window *window = &request->window;
	AUTO(marks_free) struct marks all = { .itrace = kept->itrace };
	uint64_t expected =
		(first_from(kept, window->to) - first_from(kept, window->from)) * kept->stride;
	bool reads_again = kept->stride > 1 && expected <= MOST_READ_AGAIN;

	if (reads_again)
		TRY(read_window(query->viewer, window->from, max_u64(window->to, 1), &all, err));
	json_open(query->json, "marks", '[');
	TRY(add_marks(query, request, reads_again ? &all : kept, err));
	json_close(query->json, ']');
	return 0;
}

void marks_add_threads(const struct viewer *viewer, struct json *json)
{
	const struct marks *marks = &viewer->marks;

	if (!viewer->has_calls) {
		page_add_time(json, "origin", viewer->origin);
		json_number(json, "extent", marks->last_time - marks->first_time);
	}
	json_open(json, "marked_threads", '[');
	vec_for_each(marked, &marks->threads) {
		const struct thread thread = { .pid = marked->pid, .tid = marked->tid };
		const char *name = hind_thread_name(viewer->handle, marked->tid, 0);
		page_add_thread(&(struct track_summary){ .thread = &thread, .cpu = -1 },
				name ? name : "[unknown]", json);
	}
	json_close(json, ']');
}
