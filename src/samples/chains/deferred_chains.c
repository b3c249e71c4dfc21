#include "samples/chains/deferred_chains.h"

#include "callchain/chain.h"
#include "perfdata/cursor.h"

bool has_deferred_chains(const struct perf_file *file)
{
	if (!file)
		return false;
	vec_for_each(event, &perf_file_header(file)->events)
		if ((*event)->attr.defer_callchain)
			return true;
	return perf_file_record_count(file, RECORD_CALLCHAIN_DEFERRED);
}

bool chain_key_of_sample(const struct perf_sample *sample, struct chain_key *out)
{
	size_t marker = chain_kernel_length(sample);
	if (marker + 1 >= sample->callchain_count ||
	    sample->callchain[marker] != CONTEXT_USER_DEFERRED)
		return false;

	/* Without sample_id_all, the record will not name its thread. */
	*out = (struct chain_key){ .tid = sample->event->attr.sample_id_all ? sample->tid : -1,
				   .cookie = sample->callchain[marker + 1] };
	return true;
}

bool chain_key_of_record(const struct perf_record *record, struct chain_key *out)
{
	if (record->type != RECORD_CALLCHAIN_DEFERRED)
		return false;
	struct perf_deferred_chain chain = perf_record_deferred_chain(record);
	*out = (struct chain_key){ .tid = record->id.tid, .cookie = chain.cookie };
	return !chain.frames.overrun;
}

const struct deferred_chain *deferred_chains_find(const struct deferred_chains *chains,
						  struct chain_key key)
{
	return table_pointer(&chains->by_key, key.cookie, key.tid);
}

/* With its share of the table. */
static size_t bytes_of(const struct deferred_chain *chain)
{
	return sizeof(*chain) + chain->count * sizeof(uint64_t) + 2 * sizeof(struct table_entry);
}

bool deferred_chains_add(struct deferred_chains *chains, const struct perf_record *record)
{
	struct chain_key key;
	if (!chain_key_of_record(record, &key) || deferred_chains_find(chains, key))
		return true;

	struct span frames = perf_record_deferred_chain(record).frames;
	struct deferred_chain *chain = malloc(sizeof(*chain) + frames.left);
	struct table_entry *entry =
		chain ? table_insert(&chains->by_key, key.cookie, key.tid) : NULL;
	if (!entry) {
		free(chain);
		return false;
	}
	*chain = (struct deferred_chain){ .key = key, .sequence = record->sequence };
	while (frames.left)
		chain->frames[chain->count++] = span_u64(&frames);
	entry->pointer = chain;
	chains->bytes += bytes_of(chain);
	return true;
}

void deferred_chains_drop(struct deferred_chains *chains, const struct deferred_chain *chain)
{
	chains->bytes -= bytes_of(chain);
	table_remove(&chains->by_key, chain->key.cookie, chain->key.tid);
	free((void *)chain);
}

void deferred_chains_free(struct deferred_chains *chains)
{
	for (struct table_entry *entry = NULL; (entry = table_next(&chains->by_key, entry));)
		free(entry->pointer);
	table_free(&chains->by_key);
	chains->bytes = 0;
}

/* A thread has one cookie at a time. */
struct awaited_chain {
	uint64_t cookie, first_sequence;
	bool is_awaited;
};

struct awaited_chains {
	struct table numbers; /* by thread id */
	VEC(struct awaited_chain) list;
};

static void awaited_chains_free(struct awaited_chains *awaited)
{
	table_free(&awaited->numbers);
	vec_free(&awaited->list);
}

static bool has_key(const struct perf_record *record, struct chain_key *out)
{
	if (record->type != RECORD_SAMPLE)
		return chain_key_of_record(record, out);
	struct perf_sample sample;
	perf_record_sample(record, &sample);
	return chain_key_of_sample(&sample, out);
}

int deferred_chains_add_late(struct deferred_chains *chains, const struct perf_file *file,
			     uint64_t distance, size_t budget, struct hind_error *err)
{
	AUTO(awaited_chains_free) struct awaited_chains awaited = { 0 };
	AUTO_PERF_CURSOR struct perf_cursor *cursor = NULL;
	TRY(perf_cursor_open(file, PERF_TIME_ORDER, err, &cursor));

	const struct perf_record *record;
	int status = 0;
	while (chains->bytes < budget && (status = perf_cursor_next(cursor, err, &record)) > 0) {
		struct chain_key key;
		if (!has_key(record, &key))
			continue;
		uint64_t number = table_intern(&awaited.numbers, key.tid, 0);
		if (!number || !vec_extend_to(&awaited.list, number) || !awaited.list.items)
			return fail_memory(err);

		struct awaited_chain *latest = &awaited.list.items[number - 1];
		bool is_latest = latest->is_awaited && latest->cookie == key.cookie;
		if (record->type == RECORD_SAMPLE && !is_latest)
			*latest = (struct awaited_chain){ key.cookie, record->sequence, true };
		else if (is_latest && record->sequence - latest->first_sequence >= distance &&
			 !deferred_chains_add(chains, record))
			return fail_memory(err);
	}
	return status < 0 ? status : 0;
}
