/* Snapshots of a ring that is overwritten, against a record of all that was written. */
#include "record/ring.h"

#include "support/test.h"

static void check_snapshots(uint64_t size, bool head_counts_laps)
{
	struct perf_event_mmap_page page = { 0 };
	AUTO_FREE uint8_t *trace = calloc(1, size);
	struct ring_pair ring = { .page = &page, .trace = trace, .trace_size = size };
	AUTO_TEXT struct text written = { 0 }, snapshot = { 0 };
	uint64_t seed = size;
	for (int round = 0; round < 100; round++) {
		/* Whole laps, and nearly whole ones, leave the head about where it was. */
		const uint64_t amounts[] = { random_below(&seed, size / 2), 0,	      size,
					     random_below(&seed, 3 * size), size + 1, size - 100 };
		uint64_t amount = amounts[round ? random_below(&seed, COUNT_OF(amounts)) : 0];
		uint64_t most = random_below(&seed, 2) ? size : size / 3;
		written.size = 0;
		for (uint64_t i = 0; i < amount; i++) {
			uint8_t byte = random_next(&seed);
			trace[page.aux_head++ % size] = byte;
			text_bytes(&written, &byte, 1);
		}
		if (!head_counts_laps)
			page.aux_head %= size;

		uint64_t before = ring.position;
		ring_take_snapshot(&ring, most, false, &snapshot);
		assert_true(ring.position - snapshot.size >= before);
		assert_int_equal(snapshot.size, min_u64(amount, most));
		if (snapshot.size)
			assert_memory_equal(snapshot.bytes, written.bytes + amount - snapshot.size,
					    snapshot.size);
	}
	text_free(&ring.witness);
}

static void laps_are_found_from_the_contents(void **state)
{
	check_snapshots(4096, false);
	check_snapshots(128 << 10, false);
}

static void a_head_that_counts_laps_works_too(void **state)
{
	check_snapshots(4096, true);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(laps_are_found_from_the_contents),
		cmocka_unit_test(a_head_that_counts_laps_works_too),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
