#include "record/id_list.h"

#include <ctype.h>

#include "record/settings.h"

enum { LONGEST_RANGE = 1 << 16 };

static int compare_ids(const void *a, const void *b)
{
	int32_t first = *(const int32_t *)a, second = *(const int32_t *)b;
	return (first > second) - (first < second);
}

static void settle(id_list *list)
{
	vec_sort(list, compare_ids);
	size_t kept = 0;
	vec_for_each(id, list)
		if (!kept || *id != list->items[kept - 1])
			list->items[kept++] = *id;
	list->count = kept;
}

static bool take_id(const char **text, int64_t *id)
{
	if (!isdigit((unsigned char)**text))
		return false;
	*id = strtoll(*text, (char **)text, 10);
	return *id <= INT32_MAX;
}

static bool take_range(const char **text, int64_t *first, int64_t *last)
{
	if (!take_id(text, first))
		return false;
	*last = *first;
	if (**text != '-')
		return true;
	++*text;
	return take_id(text, last) && *first <= *last && *last - *first < LONGEST_RANGE;
}

int id_list_parse(id_list *list, const char *text, struct hind_error *err)
{
	const char *at = text;
	do {
		int64_t first, last;
		if (!take_range(&at, &first, &last) || (*at && *at != ','))
			return fail(err, HIND_ERR_ARGUMENT,
				    "'%s' is not a list of numbers, such as 1,4-6", text);
		for (int64_t id = first; id <= last; id++)
			if (!vec_push(list, id))
				return fail_memory(err);
	} while (*at++);
	settle(list);
	return 0;
}

int id_list_read_folder(id_list *list, const char *folder, struct hind_error *err)
{
	AUTO_LISTING struct listing listing = { 0 };
	TRY(listing_read(folder, err, &listing));
	for (int i = 0; i < listing.count; i++) {
		const char *name = listing.entries[i]->d_name;
		int64_t id;
		if (take_id(&name, &id) && !*name && !vec_push(list, id))
			return fail_memory(err);
	}
	settle(list);
	return 0;
}

ptrdiff_t id_list_find(const id_list *list, int32_t id)
{
	const int32_t *found =
		list->count ? bsearch(&id, list->items, list->count, sizeof(id), compare_ids)
			    : NULL;
	return found ? found - list->items : -1;
}
