#include "base/quantity.h"
#include "view/viewer.h"

int query_number(const struct query *query, const char *name, struct hind_error *err, uint64_t *out)
{
	const char *text = query_string(query, name);

	if (text && parse_number(text, NULL, out) < 0)
		return fail(err, HIND_ERR_ARGUMENT, "%s needs a whole number, and '%.40s' is none",
			    name, text);
	return 0;
}

int query_ids(const struct query *query, const char *name, struct hind_error *err, id_list *out)
{
	char *end;

	for (const char *at = query_string(query, name); at; at = *end ? end + 1 : NULL) {
		long id = strtol(at, &end, 10);
		if (end == at || (*end && *end != ',') || id < -1 || id > INT32_MAX)
			return fail(err, HIND_ERR_ARGUMENT, "%s needs numbers, as in 12 or 12,34",
				    name);
		if (!vec_push(out, (int32_t)id))
			return fail_memory(err);
	}
	return 0;
}

bool id_list_accepts(const id_list *list, int32_t id)
{
	vec_for_each(listed, list)
		if (*listed == id)
			return true;
	return !list->count;
}

int query_window(const struct query *query, struct hind_error *err, struct time_window *out)
{
	*out = (struct time_window){ .to = END_OF_TIME,
				     .progress = handle_progress(query->viewer->handle) };
	TRY(query_number(query, "from", err, &out->from));
	TRY(query_number(query, "to", err, &out->to));
	return out->from <= out->to ? 0 : fail(err, HIND_ERR_ARGUMENT, "to is before from");
}

/* A page knows a very long name only as page_name() has cut it. */
static bool is_called(const char *name, const char *asked, struct text *room)
{
	enum { ALWAYS_KEPT = 256 };

	if (strncmp(name, asked, ALWAYS_KEPT) != 0)
		return false;
	room->size = 0;
	page_name(room, name);
	return strcmp(name, asked) == 0 || strcmp(text_terminated(room), asked) == 0;
}

int query_function(const struct query *query, const function_totals *functions,
		   struct hind_error *err, const struct function_total **out)
{
	const char *name = query_string(query, "function"), *dso = query_string(query, "dso");
	AUTO_TEXT struct text room = { 0 };

	if (!name)
		return fail(err, HIND_ERR_ARGUMENT, "give the parameter function");
	*out = NULL;
	vec_for_each(total, functions)
		if (is_called(total->function->name, name, &room) &&
		    (!dso || is_called(total->function->dso, dso, &room)) &&
		    (!*out || total->total.count > (*out)->total.count))
			*out = total;
	return *out ? 0 : fail(err, HIND_ERR_ARGUMENT, "no function '%.200s' ran here", name);
}
