/* To keep the order, all that follows a waiting sample waits behind it. A thread may sleep for
 * longer than any queue could last, so when this one is full, a pass over the file fetches the
 * chains that are that late. */
#include "samples/chains/deferred_source.h"

#include "callchain/chain.h"
#include "samples/chains/deferred_chains.h"

enum { QUEUE_BUDGET = 16 << 20, LATE_CHAINS_BUDGET = 64 << 20 };

/* An item that borrows nothing from its source. */
struct queued_item {
	struct queued_item *next;
	size_t weight; /* about its size */
	struct item item;
	struct perf_sample *sample; /* has the arrays of the item's */
	struct perf_record record;
	uint64_t bytes[]; /* of its record, its code or its message */
};

struct deferred_source {
	struct sample_source source; /* its events are those of `inner` */
	struct sample_source *inner;
	const struct recording *recording;
	bool has_read_all;
	uint64_t latest_sequence;

	struct queued_item *first, *last, *given;
	size_t weight;

	/* Those of the records in the queue, and each thread's last before them: the kernel may
	 * take another sample between the record and user mode. */
	struct deferred_chains near;
	struct table last_by_tid;

	struct deferred_chains late;
	uint64_t late_distance; /* from which those are complete; UINT64_MAX at first */

	chain_entries chain; /* of the sample that was given */
	struct chain_counts counts;
};

static void queued_item_free(struct queued_item *queued)
{
	if (queued)
		free(queued->sample);
	free(queued);
}

static struct span borrowed_bytes(const struct item *item)
{
	if (item->kind == ITEM_ERROR)
		return span_of(item->error.message, strlen(item->error.message) + 1, false);
	if (item->record)
		return span_of(item->record->bytes, item->record->size, false);
	return span_of(item->detail.code, item->detail.code ? item->detail.code_size : 0, false);
}

/* NULL when out of memory. */
static struct queued_item *copy_item(const struct item *item)
{
	struct span bytes = borrowed_bytes(item);
	struct queued_item *queued = malloc(sizeof(*queued) + bytes.left);
	if (!queued)
		return NULL;
	*queued = (struct queued_item){ .item = *item, .weight = sizeof(*queued) + bytes.left };
	const void *copy = bytes.left ? memcpy(queued->bytes, bytes.at, bytes.left) : NULL;

	if (item->kind == ITEM_ERROR) {
		queued->item.error.message = copy;
		queued->item.record = NULL;
	} else if (item->record) {
		queued->record = *item->record;
		queued->record.bytes = copy;
		queued->item.record = &queued->record;
	} else {
		queued->item.detail.code = copy;
	}
	if (item->kind != ITEM_SAMPLE)
		return queued;

	const struct perf_sample *sample = &item->sample;
	if (!(queued->sample = perf_sample_copy(sample))) {
		free(queued);
		return NULL;
	}
	queued->item.sample = *queued->sample;
	queued->weight += sizeof(*sample) + sample->callchain_count * sizeof(*sample->callchain) +
			  sample->branch_count * sizeof(*sample->branches) + sample->raw_size +
			  sample->stack_size + sample->aux_size;
	return queued;
}

static bool has_cookie(const struct item *item, struct chain_key *key)
{
	return item->kind == ITEM_SAMPLE && item->record && chain_key_of_sample(&item->sample, key);
}

static const struct deferred_chain *find_chain(const struct deferred_source *deferred,
					       struct chain_key key)
{
	const struct deferred_chain *chain = deferred_chains_find(&deferred->near, key);
	return chain ? chain : deferred_chains_find(&deferred->late, key);
}

/* Gives 1 and an item that need not wait, or 0 once the next is queued or there is none. */
static int read_item(struct deferred_source *deferred, struct hind_error *err,
		     const struct item **out)
{
	int status = deferred->inner->next(deferred->inner, err, out);
	deferred->has_read_all = !status;
	if (status <= 0)
		return status;

	const struct item *item = *out;
	struct chain_key key;
	if (item->kind != ITEM_ERROR && item->record) {
		deferred->latest_sequence = item->record->sequence;
		if (!deferred_chains_add(&deferred->near, item->record))
			return fail_memory(err);
	}
	if (!deferred->first && !has_cookie(item, &key))
		return 1;

	struct queued_item *queued = copy_item(item);
	if (!queued)
		return fail_memory(err);
	*(deferred->first ? &deferred->last->next : &deferred->first) = queued;
	deferred->last = queued;
	deferred->weight += queued->weight;
	return 0;
}

/* The records of a thread's earlier chains have been given, and so have their samples. */
static int forget_chains(struct deferred_source *deferred, const struct item *item,
			 struct hind_error *err)
{
	if (item->kind != ITEM_RECORD)
		return 0;
	struct chain_key key = { .tid = item->record->id.tid };
	const struct deferred_chain *chain = NULL;
	if (chain_key_of_record(item->record, &key))
		chain = deferred_chains_find(&deferred->near, key);
	if (!chain && item->record->type != RECORD_EXIT)
		return 0;

	const struct deferred_chain *last = table_pointer(&deferred->last_by_tid, key.tid, 0);
	if (last && last != chain) {
		deferred_chains_drop(&deferred->near, last);
		table_remove(&deferred->last_by_tid, key.tid, 0);
	}
	struct table_entry *entry = chain ? table_insert(&deferred->last_by_tid, key.tid, 0) : NULL;
	if (entry)
		entry->pointer = (void *)chain;
	return chain && !entry ? fail_memory(err) : 0;
}

/* Makes sure that the chain of the first sample is among the late ones, if it ever comes. */
static int fetch_late_chains(struct deferred_source *deferred, struct hind_error *err)
{
	uint64_t distance = deferred->latest_sequence - deferred->first->record.sequence;
	if (distance >= deferred->late_distance)
		return 0;

	/* With room to spare, since the queue does not always hold the same number. */
	deferred->late_distance = distance / 2;
	return deferred_chains_add_late(&deferred->late, deferred->recording->file,
					deferred->late_distance, LATE_CHAINS_BUDGET, err);
}

/* @chain is NULL if it never came. False when out of memory. */
static bool join(struct deferred_source *deferred, struct item *item,
		 const struct deferred_chain *chain)
{
	struct perf_sample *sample = &item->sample;
	chain_entries *entries = &deferred->chain;
	uint64_t ip = sample_user_ip(sample);

	entries->count = 0;
	bool fits = chain_add_kernel(entries, sample);
	if (chain) {
		for (size_t i = 0; i < chain->count; i++)
			fits = fits && vec_push(entries, chain->frames[i]);
		/* After an exec, the frames are in code that was not yet mapped at the sample. */
		if (chain->sequence > item->record->sequence)
			item->context.space.user = system_context(deferred->recording->system,
								  sample->tid, chain->sequence)
							   .space.user;
	} else {
		fits = fits && (!ip || vec_push(entries, ip)) && vec_push(entries, TRUNCATION_MARK);
	}
	sample->callchain = entries->items;
	sample->callchain_count = entries->count;
	deferred->counts.deferred++;
	deferred->counts.never_came += !chain;
	return fits;
}

/* Gives 1 and the first item of the queue, or 0 if that has to wait. */
static int take_first(struct deferred_source *deferred, struct hind_error *err,
		      const struct item **out)
{
	struct queued_item *first = deferred->first;
	struct chain_key key;

	if (has_cookie(&first->item, &key)) {
		if (!find_chain(deferred, key) && !deferred->has_read_all) {
			if (deferred->weight < QUEUE_BUDGET)
				return 0;
			TRY(fetch_late_chains(deferred, err));
		}
		if (!join(deferred, &first->item, find_chain(deferred, key)))
			return fail_memory(err);
	}
	deferred->first = first->next;
	deferred->weight -= first->weight;
	deferred->given = first;
	*out = &first->item;
	return 1;
}

static int next_item(struct sample_source *source, struct hind_error *err, const struct item **out)
{
	struct deferred_source *deferred = (struct deferred_source *)source;
	int status = 0;

	queued_item_free(deferred->given);
	deferred->given = NULL;
	while (!status && (deferred->first || !deferred->has_read_all)) {
		status = deferred->first ? take_first(deferred, err, out) : 0;
		if (!status)
			status = read_item(deferred, err, out);
	}
	if (status > 0)
		TRY(forget_chains(deferred, *out, err));
	return status;
}

static int add_to_tally(struct sample_source *source, struct hind_error *err, struct tally *tally)
{
	struct deferred_source *deferred = (struct deferred_source *)source;

	chain_counts_add(&tally->chains, deferred->counts);
	return deferred->inner->tally ? deferred->inner->tally(deferred->inner, err, tally) : 0;
}

static void close_source(struct sample_source *source)
{
	struct deferred_source *deferred = (struct deferred_source *)source;

	queued_item_free(deferred->given);
	for (struct queued_item *queued = deferred->first, *next; queued; queued = next) {
		next = queued->next;
		queued_item_free(queued);
	}
	deferred_chains_free(&deferred->near);
	deferred_chains_free(&deferred->late);
	table_free(&deferred->last_by_tid);
	vec_free(&deferred->chain);
	sample_source_close(deferred->inner);
	source->events = (struct sample_events){ 0 };
}

int deferred_source_wrap(const struct recording *recording, struct hind_error *err,
			 struct sample_source **source)
{
	struct deferred_source *deferred = malloc(sizeof(*deferred));
	if (!deferred)
		return fail_memory(err);

	*deferred = (struct deferred_source){ .source = { .events = (*source)->events,
							  .next = next_item,
							  .tally = add_to_tally,
							  .close = close_source },
					      .inner = *source,
					      .recording = recording,
					      .late_distance = UINT64_MAX };
	*source = &deferred->source;
	return 0;
}
