#include "api/flow.h"

#include "flow/packed_branches.h"

int merge_open_for(const struct request *request, struct merge_options options,
		   bool packed_branches, struct hind_error *err, struct feed **feed,
		   struct merge **merge)
{
	struct feed_options feeding = {
		.wants = { .visits = true,
			   .annotator =
				   packed_branches ? branch_packer : (struct run_annotator){ 0 },
			   .precise_time = true,
			   .quick = request->recording->trace.omits_outcomes },
		.filter = &request->filter,
		.session = &request->handle->flow_code,
		.progress = handle_progress(request->handle),
	};

	/* A reader can stop anywhere, so there is no need to cut slices short. */
	options.most_samples = UINT32_MAX;
	TRY(feed_open(request->recording, &feeding, err, feed));
	return merge_open(request->recording, *feed, options, err, merge);
}

int flow_reader_open(struct flow_reader *reader, const struct flow_kind *kind,
		     const struct request *request, struct hind_error *err)
{
	reader->kind = kind;
	reader->traits = &request->recording->trace;
	reader->start = request->start;
	reader->spare = calloc(kind->most_in_visit, kind->item_size);
	if (!reader->spare)
		return fail_memory(err);
	return merge_open_for(
		request, (struct merge_options){ .every_instruction = kind->every_instruction },
		!kind->every_instruction, err, &reader->feed, &reader->merge);
}

void flow_reader_close(void *flow_reader)
{
	struct flow_reader *reader = flow_reader;

	merge_close(reader->merge);
	feed_close(reader->feed);
	free(reader->spare);
}

static void enter(struct flow_reader *reader, const struct trail_context *context, uint64_t tsc)
{
	reader->pid = context->thread->pid;
	reader->tid = context->thread->tid;
	reader->cpu = reader->merged.decoded->chunk->part.cpu;
	reader->flags = context->flags;
	flow_reader_set_time(reader, tsc);
}

/* Takes the next slice, or gives the item of the next event in `spare`. 0 at the end. */
static int advance(struct flow_reader *reader, struct hind_error *err)
{
	const struct merged *merged = &reader->merged;
	int status = merge_next(reader->merge, err, &reader->merged);
	if (status <= 0)
		return status;

	if (merged->kind == MERGED_SLICE) {
		enter(reader, &merged->slice.next[-1].context, merged->slice.time);
		reader->visit = merged->slice.first;
		reader->stop = slice_stop(&merged->slice);
	} else if (merged->kind == MERGED_EVENT && merged->event->kind == TRAIL_BRANCH) {
		enter(reader, &merged->event->context, merged->time);
		reader->spare_at = reader->spare;
		reader->spare_end = reader->kind->add_event(reader, merged->event, reader->spare);
	}
	return 1;
}

/* Gives the size of what it put in the @room bytes at @out, which may be nothing. */
static size_t give(struct flow_reader *reader, uint8_t *out, size_t room)
{
	const struct flow_kind *kind = reader->kind;
	size_t visit_size = kind->most_in_visit * kind->item_size;

	if (reader->spare_at == reader->spare_end) {
		if (room >= visit_size)
			return (uint8_t *)kind->expand(reader, out, out + room) - out;
		reader->spare_at = reader->spare;
		reader->spare_end = kind->expand(reader, reader->spare, reader->spare + visit_size);
	}
	size_t size = min_u64(room, reader->spare_end - reader->spare_at);
	memcpy(out, reader->spare_at, size);
	reader->spare_at += size;
	return size;
}

_Static_assert(offsetof(struct hind_branch, time) == 0, "an item starts with its time");
_Static_assert(offsetof(struct hind_instruction, time) == 0, "an item starts with its time");

/* Gives the size of what is left. Times rise within a slice, but may fall after perf's guesses. */
static size_t drop_early_items(const struct flow_reader *reader, uint8_t *items, size_t size)
{
	size_t early = 0;

	while (early < size && load_u64(items + early) < reader->start)
		early += reader->kind->item_size;
	if (early)
		memmove(items, items + early, size - early);
	return size - early;
}

ptrdiff_t flow_reader_read(void *flow_reader, void *items, size_t count, struct hind_error *err)
{
	struct flow_reader *reader = flow_reader;
	size_t size = 0;

	while (!size) {
		if (reader->visit == reader->stop && reader->spare_at == reader->spare_end) {
			int status = advance(reader, err);
			if (status <= 0)
				return status;
			continue;
		}
		size = give(reader, items, count * reader->kind->item_size);
		if (reader->start)
			size = drop_early_items(reader, items, size);
	}
	return (ptrdiff_t)(size / reader->kind->item_size);
}
