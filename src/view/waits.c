/* Waits are read once. If there are too many to keep, the shortest go. */
#include "profile/waits.h"

#include "view/viewer.h"

enum { MOST_WAITS = 1 << 20, BATCH = 256 };

static void drop_shortest(struct kept_waits *waits)
{
	size_t kept = 0;

	waits->shortest = max_u64(2 * waits->shortest, 1);
	vec_for_each(wait, &waits->list)
		if (wait->end_time - wait->time >= waits->shortest)
			waits->list.items[kept++] = *wait;
	waits->list.count = kept;
}

static bool keep_wait(struct kept_waits *waits, const struct hind_wait *wait)
{
	while (waits->list.count == MOST_WAITS)
		drop_shortest(waits);
	return wait->end_time - wait->time < waits->shortest || vec_push(&waits->list, *wait);
}

/* Without a trace, the timeline has only the threads and the time that the marks give it. A thread
 * that mostly waits may have no sample. */
static int make_room_for_waits(const struct kept_waits *waits, struct marks *marks,
			       struct hind_error *err)
{
	vec_for_each(wait, &waits->list) {
		if (!marks_note_thread(marks, wait->pid, wait->tid))
			return fail_memory(err);
		if (marks->seen)
			continue;
		marks->first_time =
			marks->last_time ? min_u64(marks->first_time, wait->time) : wait->time;
		marks->last_time = max_u64(marks->last_time, wait->end_time);
	}
	return 0;
}

int waits_read(struct viewer *viewer, struct hind_error *err)
{
	struct hind_cursor *cursor;
	struct hind_wait batch[BATCH];
	ptrdiff_t count = 1;

	if (viewer->recording->has_flow && viewer->recording->trace.timeless)
		return 0;
	TRY(hind_cursor_open(viewer->handle, HIND_WAITS, NULL, err, &cursor));
	while (count > 0) {
		count = hind_cursor_read(cursor, batch, BATCH, sizeof(*batch), err);
		for (ptrdiff_t i = 0; i < count; i++)
			if (!keep_wait(&viewer->waits, &batch[i]))
				count = fail_memory(err);
	}
	hind_cursor_close(cursor);
	TRY((int)count);
	return viewer->counts_calls ? 0 : make_room_for_waits(&viewer->waits, &viewer->marks, err);
}

static void add_wait(const struct query *query, const struct hind_wait *wait)
{
	struct json *json = query->json;
	uint64_t origin = query->viewer->origin;
	AUTO_TEXT struct text reason = { 0 };

	text_string(&reason,
		    wait->reason == HIND_WAIT_OTHER ? "blocked" : wait_reason_name(wait->reason));
	if (wait->system_call && strcmp(wait->system_call, wait_reason_name(wait->reason)) != 0)
		text_printf(&reason, " (%s)", wait->system_call);
	if (wait->flags & HIND_WAIT_ESTIMATED)
		text_string(&reason, ", estimated");
	if (wait->evidence == HIND_WAKER_GUESSED)
		text_string(&reason, ", with a guessed waker");
	json_open(json, NULL, '[');
	json_signed(json, NULL, wait->tid);
	json_signed(json, NULL, (int64_t)(wait->time - origin));
	json_number(json, NULL, wait->end_time - wait->time);
	json_take_text(json, NULL, &reason);
	json_signed(json, NULL, wait->evidence ? wait->waker_tid : -1);
	json_signed(json, NULL,
		    (int64_t)((wait->wake_time ? wait->wake_time : wait->end_time) - origin));
	json_close(json, ']');
}

int waits_add(const struct query *query, const struct box_request *request, struct hind_error *err)
{
	const struct time_window *window = &request->window;
	AUTO(table_free) struct table columns = { 0 };

	json_number(query->json, "shortest_wait", query->viewer->waits.shortest);
	json_open(query->json, "waits", '[');
	vec_for_each(wait, &query->viewer->waits.list) {
		if (wait->time > window->to || wait->end_time < window->from ||
		    !id_list_accepts(request->tids, wait->tid))
			continue;
		size_t known = columns.count;
		bool is_short = wait->end_time - wait->time < window->resolution;
		if (is_short && !table_intern(&columns, wait->tid, wait->time / window->resolution))
			return fail_memory(err);
		if (!is_short || columns.count > known)
			add_wait(query, wait);
	}
	json_close(query->json, ']');
	return 0;
}
