#include "record/live/held_snapshots.h"

struct held_snapshot *held_snapshots_add(struct held_snapshots *held, size_t rings)
{
	if (!vec_push(&held->all, (struct held_snapshot){ .number = ++held->taken, .users = 1 }))
		return NULL;
	struct held_snapshot *snapshot = vec_last(&held->all);
	return vec_extend_to(&snapshot->traces, rings) ? snapshot : NULL;
}

bool held_trace_fill(struct held_trace *trace, const struct text *bytes, uint64_t end)
{
	if (bytes->failed || !bytes->size)
		return !bytes->failed;
	uint8_t *copy = malloc(bytes->size);
	if (copy)
		*trace = (struct held_trace){ .bytes = memcpy(copy, bytes->bytes, bytes->size),
					      .size = bytes->size,
					      .end = end };
	return copy;
}

static struct held_snapshot *find(const struct held_snapshots *held, uint64_t number)
{
	vec_for_each(snapshot, &held->all)
		if (snapshot->number == number)
			return snapshot;
	return NULL;
}

static void free_snapshot(struct held_snapshot *snapshot)
{
	vec_for_each(trace, &snapshot->traces)
		free(trace->bytes);
	vec_free(&snapshot->traces);
}

void held_snapshots_retain(struct held_snapshots *held, uint64_t number)
{
	struct held_snapshot *snapshot = find(held, number);
	if (snapshot)
		snapshot->users++;
}

void held_snapshots_release(struct held_snapshots *held, uint64_t number)
{
	struct held_snapshot *snapshot = find(held, number);
	if (!snapshot || --snapshot->users)
		return;
	free_snapshot(snapshot);
	memmove(snapshot, snapshot + 1, (vec_last(&held->all) - snapshot) * sizeof(*snapshot));
	held->all.count--;
}

void held_snapshots_free(struct held_snapshots *held)
{
	vec_for_each(snapshot, &held->all)
		free_snapshot(snapshot);
	vec_free(&held->all);
}
