#include "decode/spe_ahead.h"

enum { USUAL_RECORD_SIZE = 64 };

void spe_ahead_free(struct spe_ahead *ahead)
{
	if (ahead->task.run)
		pool_withdraw(ahead->pool, &ahead->task);
	for (size_t i = 0; i < COUNT_OF(ahead->blocks); i++) {
		free(ahead->blocks[i].records);
		text_free(&ahead->blocks[i].bytes);
	}
	*ahead = (struct spe_ahead){ 0 };
}

static bool has_ended(const struct spe_block *block)
{
	return block->status < 0 || block->records[block->count - 1].place.found == SPE_SCAN_END;
}

static void scan_block(struct task *task, unsigned worker)
{
	(void)worker;
	struct spe_ahead *ahead =
		(struct spe_ahead *)((char *)task - offsetof(struct spe_ahead, task));
	/* Copies, since the originals share cache lines with what the reader writes. */
	struct spe_scanner scanner = *ahead->scanner;
	struct spe_block block = ahead->blocks[ahead->filling];
	size_t most = ahead->block_records;
	bool keeps_bytes = ahead->keeps_bytes;

	block.count = block.bytes.size = 0;
	do {
		struct spe_scanned *scanned = &block.records[block.count];
		struct spe_record *record = &scanned->record;
		if ((block.status =
			     spe_scanner_next(&scanner, &ahead->err, &scanned->place, record)) < 0)
			break;
		block.count++;
		if (scanned->place.found == SPE_SCAN_END)
			break;
		if (keeps_bytes && record->size) {
			record->bytes = memcpy(block.bytes.bytes + block.bytes.size, record->bytes,
					       record->size);
			block.bytes.size += record->size;
		} else {
			record->bytes = NULL;
		}
	} while (block.count < most && block.bytes.size < most * USUAL_RECORD_SIZE);

	block.bytes_read = scanner.bytes_read;
	ahead->blocks[ahead->filling] = block;
	*ahead->scanner = scanner;
}

static int start(struct spe_ahead *ahead, struct hind_error *err)
{
	size_t most_bytes = ahead->block_records * USUAL_RECORD_SIZE + SPE_LONGEST_RECORD;

	for (size_t i = 0; i < COUNT_OF(ahead->blocks); i++) {
		struct spe_block *block = &ahead->blocks[i];
		block->records = malloc(ahead->block_records * sizeof(*block->records));
		if (!block->records ||
		    (ahead->keeps_bytes && !text_grow(&block->bytes, most_bytes)))
			return fail_memory(err);
	}
	ahead->task.run = scan_block;
	pool_submit(ahead->pool, &ahead->task);
	return 0;
}

int spe_ahead_take_block(struct spe_ahead *ahead, struct hind_error *err)
{
	if (!ahead->task.run)
		TRY(start(ahead, err));
	pool_wait(ahead->pool, &ahead->task);

	struct spe_block *block = &ahead->blocks[ahead->filling];
	if (!block->count) {
		if (err)
			*err = ahead->err;
		return block->status;
	}
	ahead->next = block->records;
	ahead->end = block->records + block->count;
	ahead->bytes_read = block->bytes_read;
	if (has_ended(block)) {
		block->count = 0; /* so that a failure comes next */
	} else {
		ahead->filling = !ahead->filling;
		pool_submit(ahead->pool, &ahead->task);
	}
	return 0;
}
