#include "stacks/latency.h"

#include "base/search.h"

enum { FIRST_SORTING = 4096 };

void latencies_free(struct latencies *latencies)
{
	vec_free(&latencies->by_function);
	vec_free(&latencies->rows);
	vec_free(&latencies->owners);
	vec_free(&latencies->listed);
	*latencies = (struct latencies){ 0 };
}

static uint64_t key_of(uint32_t function, unsigned number)
{
	return (uint64_t)function * MOST_BUCKETS + number;
}

static void merge_bucket(struct latency_bucket *sum, struct latency_bucket part)
{
	sum->shortest = min_u64(sum->shortest, part.shortest);
	sum->longest = max_u64(sum->longest, part.longest);
	sum->calls += part.calls;
}

static int by_key(const void *left, const void *right)
{
	return compare_u64(((const struct listed_bucket *)left)->key,
			   ((const struct listed_bucket *)right)->key);
}

void latencies_finish(struct latencies *latencies)
{
	struct listed_bucket *listed = latencies->listed.items;
	size_t kept = 0;

	vec_sort(&latencies->listed, by_key);
	for (size_t i = 0; i < latencies->listed.count; i++) {
		if (kept && listed[kept - 1].key == listed[i].key)
			merge_bucket(&listed[kept - 1].bucket, listed[i].bucket);
		else
			listed[kept++] = listed[i];
	}
	latencies->sorted = latencies->listed.count = kept;
}

static void list_bucket(struct latencies *latencies, uint64_t key, struct latency_bucket bucket)
{
	if (latencies->listed.count && vec_last(&latencies->listed)->key == key) {
		merge_bucket(&vec_last(&latencies->listed)->bucket, bucket);
		return;
	}
	if (latencies->listed.count >= 2 * latencies->sorted + FIRST_SORTING)
		latencies_finish(latencies);
	latencies->failed |= !vec_push(&latencies->listed,
				       (struct listed_bucket){ .key = key, .bucket = bucket });
}

static struct latency_bucket bucket_of_cell(struct latency_cell cell, unsigned number)
{
	unsigned shift = number < BUCKETS_IN_ROW ? 0 : number / BUCKETS_IN_ROW - 1;
	uint64_t start = (uint64_t)(number - shift * BUCKETS_IN_ROW) << shift;

	return (struct latency_bucket){ .shortest = start + (uint16_t)~cell.inverted_shortest,
					.longest = start + cell.longest,
					.calls = cell.calls };
}

/* NULL when out of memory. */
static struct latency_cell *cells_of(struct latencies *latencies, struct row_owner owner)
{
	if (!vec_extend_to(&latencies->by_function, owner.function + 1ULL))
		return NULL;
	uint32_t *number = &latencies->by_function.items[owner.function].numbers[owner.row];
	if (!*number) {
		if (!vec_reserve(&latencies->rows, 1) || !vec_push(&latencies->owners, owner))
			return NULL;
		latencies->rows.items[latencies->rows.count++] = (struct latency_row){ 0 };
		*number = latencies->rows.count;
	}
	return latencies->rows.items[*number - 1].cells;
}

/* From the start of its bucket. */
static ALWAYS_INLINE uint16_t offset_of(uint64_t nanoseconds)
{
	return nanoseconds & ((1ULL << latency_shift(nanoseconds)) - 1);
}

static ALWAYS_INLINE void add_to_cell(struct latency_cell *cell, uint16_t offset)
{
	uint16_t inverted = ~offset;

	cell->calls++;
	cell->inverted_shortest = max_u64(cell->inverted_shortest, inverted);
	cell->longest = max_u64(cell->longest, offset);
}

void latencies_add(struct latencies *latencies, uint32_t function, uint64_t nanoseconds)
{
	unsigned number = latency_bucket_number(nanoseconds);
	struct row_owner owner = { .function = function, .row = number / BUCKETS_IN_ROW };
	struct latency_cell *cells = owner.row < LATENCY_ROWS ? cells_of(latencies, owner) : NULL;

	if (cells && cells[number % BUCKETS_IN_ROW].calls < UINT32_MAX)
		add_to_cell(&cells[number % BUCKETS_IN_ROW], offset_of(nanoseconds));
	else
		list_bucket(latencies, key_of(function, number),
			    (struct latency_bucket){
				    .shortest = nanoseconds, .longest = nanoseconds, .calls = 1 });
}

/* Counting from that of row 1. Under BUCKETS_IN_ROW if there is none yet. */
static ALWAYS_INLINE size_t cell_number(const struct latencies *latencies,
					struct call_length length)
{
	unsigned number = latency_bucket_number(length.nanoseconds);
	if (UNLIKELY(length.function >= latencies->by_function.count ||
		     number >= LATENCY_ROWS * BUCKETS_IN_ROW))
		return 0;
	size_t row = latencies->by_function.items[length.function].numbers[number / BUCKETS_IN_ROW];
	return row * BUCKETS_IN_ROW + number % BUCKETS_IN_ROW;
}

void latencies_add_all(struct latencies *latencies, const struct call_length *lengths, size_t count)
{
	size_t numbers[LENGTHS_AT_ONCE];
	uint16_t offsets[LENGTHS_AT_ONCE];

	if (!vec_reserve(&latencies->rows, 1)) {
		latencies->failed = true;
		return;
	}
	for (size_t i = 0; i < count; i++) {
		numbers[i] = cell_number(latencies, lengths[i]);
		offsets[i] = offset_of(lengths[i].nanoseconds);
		__builtin_prefetch((struct latency_cell *)latencies->rows.items +
				   (max_u64(numbers[i], BUCKETS_IN_ROW) - BUCKETS_IN_ROW));
	}
	for (size_t i = 0; i < count; i++) {
		struct latency_cell *cells = (struct latency_cell *)latencies->rows.items;
		if (LIKELY(numbers[i] >= BUCKETS_IN_ROW &&
			   cells[numbers[i] - BUCKETS_IN_ROW].calls < UINT32_MAX))
			add_to_cell(&cells[numbers[i] - BUCKETS_IN_ROW], offsets[i]);
		else
			latencies_add(latencies, lengths[i].function, lengths[i].nanoseconds);
	}
}

static void absorb_row(struct latencies *latencies, struct row_owner owner,
		       const struct latency_cell *part)
{
	struct latency_cell *cells = cells_of(latencies, owner);

	latencies->failed |= !cells;
	for (unsigned i = 0; cells && i < BUCKETS_IN_ROW; i++) {
		unsigned number = owner.row * BUCKETS_IN_ROW + i;
		if (UNLIKELY(part[i].calls > UINT32_MAX - cells[i].calls)) {
			list_bucket(latencies, key_of(owner.function, number),
				    bucket_of_cell(part[i], number));
			continue;
		}
		cells[i].calls += part[i].calls;
		cells[i].inverted_shortest =
			max_u64(cells[i].inverted_shortest, part[i].inverted_shortest);
		cells[i].longest = max_u64(cells[i].longest, part[i].longest);
	}
}

void latencies_absorb(struct latencies *latencies, struct latencies *part)
{
	for (size_t i = 0; i < part->rows.count; i++) {
		struct row_owner owner = part->owners.items[i];
		absorb_row(latencies, owner, part->rows.items[i].cells);
		part->by_function.items[owner.function].numbers[owner.row] = 0;
	}
	vec_for_each(listed, &part->listed)
		list_bucket(latencies, listed->key, listed->bucket);
	part->rows.count = part->owners.count = part->listed.count = part->sorted = 0;
	latencies->failed |= part->failed;
}

/* The first listed bucket whose key is @key or more. */
static size_t listed_from(const struct latencies *latencies, uint64_t key)
{
	return PARTITION_POINT(at, latencies->sorted, latencies->listed.items[at].key < key);
}

static void add_to_histogram(struct histogram *histogram, struct latency_bucket bucket)
{
	size_t at = histogram->count;
	unsigned number = latency_bucket_number(bucket.shortest);

	while (at && latency_bucket_number(histogram->buckets[at - 1].shortest) > number)
		at--;
	histogram->calls += bucket.calls;
	if (at && latency_bucket_number(histogram->buckets[at - 1].shortest) == number) {
		merge_bucket(&histogram->buckets[at - 1], bucket);
		return;
	}
	memmove(&histogram->buckets[at + 1], &histogram->buckets[at],
		(histogram->count++ - at) * sizeof(bucket));
	histogram->buckets[at] = bucket;
}

void histogram_add(struct histogram *sum, const struct histogram *part)
{
	for (size_t i = 0; i < part->count; i++)
		add_to_histogram(sum, part->buckets[i]);
}

void latencies_of(const struct latencies *latencies, const struct function *function,
		  struct histogram *out)
{
	uint32_t index = function->index;

	out->count = out->calls = 0;
	for (unsigned row = 0; index < latencies->by_function.count && row < LATENCY_ROWS; row++) {
		uint32_t number = latencies->by_function.items[index].numbers[row];
		for (unsigned i = 0; number && i < BUCKETS_IN_ROW; i++) {
			struct latency_cell cell = latencies->rows.items[number - 1].cells[i];
			if (cell.calls)
				out->buckets[out->count++] =
					bucket_of_cell(cell, row * BUCKETS_IN_ROW + i);
			out->calls += cell.calls;
		}
	}
	size_t end = listed_from(latencies, key_of(index, MOST_BUCKETS));
	for (size_t i = listed_from(latencies, key_of(index, 0)); i < end; i++)
		add_to_histogram(out, latencies->listed.items[i].bucket);
}

void latencies_add_histogram(struct latencies *latencies, uint32_t function,
			     const struct histogram *histogram)
{
	for (size_t i = 0; i < histogram->count; i++) {
		struct latency_bucket bucket = histogram->buckets[i];
		list_bucket(latencies, key_of(function, latency_bucket_number(bucket.shortest)),
			    bucket);
	}
}

uint64_t histogram_percentile(const struct histogram *histogram, unsigned percent)
{
	uint64_t rank = max_u64((histogram->calls * percent + 99) / 100, 1);

	for (size_t i = 0; i < histogram->count; rank -= histogram->buckets[i++].calls) {
		const struct latency_bucket *bucket = &histogram->buckets[i];
		if (rank == bucket->calls)
			return bucket->longest;
		if (rank < bucket->calls)
			return rank == 1 ? bucket->shortest
					 : bucket->shortest +
						   (bucket->longest - bucket->shortest) / 2;
	}
	return 0;
}
