#include "script/batch_ring.h"

enum { LARGEST_BATCH = 1 << 20, BYTES_IN_ALL_BATCHES = 16 << 20, SPARE_BATCHES = 4 };

struct batches {
	const struct batch_ring *ring;
	struct batch *list[MOST_BATCHES];
	size_t count;
	uint64_t wanted_weight; /* adapted so that a batch gives its `wanted_size` */
};

static void format_batch(struct task *task, unsigned worker)
{
	struct batch *batch = (struct batch *)task;
	const struct batch_ring *ring = batch->ring;

	batch->status = ring->kind->format(ring->context, batch, worker, &batch->err);
}

static int create_batches(struct batches *batches, struct hind_error *err)
{
	const struct batch_ring *ring = batches->ring;
	size_t count = min_u64(min_u64(3 * ring->workers - 2, ring->workers + SPARE_BATCHES),
			       MOST_BATCHES);

	do {
		struct batch *batch = calloc(1, ring->kind->size);
		if (!batch)
			return fail_memory(err);
		batch->task.run = format_batch;
		batch->wanted_size = min_u64(BYTES_IN_ALL_BATCHES / count, LARGEST_BATCH);
		batch->ring = ring;
		batches->list[batches->count++] = batch;
	} while (batches->count < count);
	return 0;
}

static void free_batches(struct batches *batches)
{
	for (size_t i = 0; i < batches->count; i++) {
		struct batch *batch = batches->list[i];
		pool_withdraw(batches->ring->pool, &batch->task);
		batches->ring->kind->free(batch);
		text_free(&batch->lines);
		free(batch);
	}
}

static void make_room_for_texts(const struct batches *batches)
{
	const struct batch_ring *ring = batches->ring;

	if (!ring->texts || !text_cache_is_full(ring->texts))
		return;
	for (size_t i = 0; i < batches->count; i++)
		pool_wait(ring->pool, &batches->list[i]->task);
	text_cache_clear(ring->texts);
}

static int write_batch(struct batches *batches, struct batch *batch, struct hind_error *err)
{
	const struct batch_ring *ring = batches->ring;
	uint64_t size = 0;

	for (;; pool_submit(ring->pool, &batch->task)) {
		pool_wait(ring->pool, &batch->task);
		size += batch->lines.size;
		TRY(output_flush(ring->output, &batch->lines, err));
		if (batch->status <= 0)
			break;
	}
	if (batch->status < 0) {
		if (err)
			*err = batch->err;
		return batch->status;
	}

	if (batch->weight)
		batches->wanted_weight =
			min_u64(batch->weight * batch->wanted_size / (size + 1) + 1,
				ring->kind->most_weight);
	batch->weight = 0;
	ring->kind->empty(batch);
	return 0;
}

int batch_ring_write(const struct batch_ring *ring, struct hind_error *err)
{
	AUTO(free_batches)
	struct batches batches = { .ring = ring, .wanted_weight = ring->kind->first_weight };
	size_t next = 0;

	TRY(create_batches(&batches, err));
	for (int more = 1; more; next = (next + 1) % batches.count) {
		struct batch *batch = batches.list[next];
		TRY(write_batch(&batches, batch, err));
		make_room_for_texts(&batches);
		batch->wanted_weight = batches.wanted_weight;
		TRY(more = ring->kind->fill(ring->context, batch, err));
		pool_submit(ring->pool, &batch->task);
	}
	for (size_t i = 0; i < batches.count; i++)
		TRY(write_batch(&batches, batches.list[(next + i) % batches.count], err));
	return 0;
}
