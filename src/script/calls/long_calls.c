#include "script/calls/long_calls.h"

#include "base/input.h"

enum { CALLS_IN_PART = 64 << 10, CALLS_IN_READ = 128 };

#define FILE_NAME "the list of long calls"

static int compare_ids(const void *a, const void *b)
{
	return compare_u64(((const struct held_call *)a)->id, ((const struct held_call *)b)->id);
}

static int write_part(struct long_calls *calls, struct hind_error *err)
{
	size_t size = calls->newest.count * sizeof(struct held_call);
	struct sorted_calls part = { .position = calls->file_size, .end = calls->file_size + size };

	if (!vec_push(&calls->parts, part))
		return fail_memory(err);
	if (!calls->file_size)
		calls->fd = -1;
	calls->file_size = part.end;
	vec_sort(&calls->newest, compare_ids);
	calls->newest.count = 0;
	return spool_append(&calls->fd, FILE_NAME, calls->newest.items, size, err);
}

int long_calls_add(struct long_calls *calls, const struct held_call *call, struct hind_error *err)
{
	if (calls->newest.count == CALLS_IN_PART)
		TRY(write_part(calls, err));
	calls->count++;
	return vec_push(&calls->newest, *call) ? 0 : fail_memory(err);
}

int long_calls_finish(struct long_calls *calls, struct hind_error *err)
{
	vec_sort(&calls->newest, compare_ids);
	if (!vec_push(&calls->parts, (struct sorted_calls){ .loaded = calls->newest }))
		return fail_memory(err);
	calls->newest = (held_calls){ 0 };
	return 0;
}

static int load_more(const struct long_calls *calls, struct sorted_calls *part,
		     struct hind_error *err)
{
	size_t count =
		min_u64((part->end - part->position) / sizeof(struct held_call), CALLS_IN_READ);
	size_t size = count * sizeof(struct held_call);

	part->next = part->loaded.count = 0;
	if (!vec_reserve(&part->loaded, count))
		return fail_memory(err);
	TRY(read_exactly(calls->fd, FILE_NAME, part->position, part->loaded.items, size, err));
	part->loaded.count = count;
	part->position += size;
	return 0;
}

int long_calls_take(struct long_calls *calls, uint64_t last_id, struct hind_error *err,
		    struct held_call *out)
{
	for (; calls->next_part < calls->parts.count; calls->next_part++) {
		struct sorted_calls *part = &calls->parts.items[calls->next_part];
		if (part->next == part->loaded.count && part->position < part->end)
			TRY(load_more(calls, part, err));
		if (part->next < part->loaded.count &&
		    part->loaded.items[part->next].id <= last_id) {
			*out = part->loaded.items[part->next++];
			return 1;
		}
	}
	calls->next_part = 0;
	return 0;
}

void long_calls_free(struct long_calls *calls)
{
	if (calls->file_size)
		close_at_scope_end(&calls->fd);
	vec_for_each(part, &calls->parts)
		vec_free(&part->loaded);
	vec_free(&calls->parts);
	vec_free(&calls->newest);
	*calls = (struct long_calls){ 0 };
}
