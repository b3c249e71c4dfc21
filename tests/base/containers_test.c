/* Vectors, tables, arenas and spans. */
#include "base/arena.h"
#include "base/pages.h"
#include "base/span.h"
#include "base/table.h"
#include "base/vec.h"
#include "support/test.h"

static void a_vector_keeps_its_items_as_it_grows(void **state)
{
	VEC(uint32_t) numbers = { 0 };
	for (uint32_t i = 1; i <= 1000; i++)
		assert_true(vec_push(&numbers, i));
	assert_true(vec_extend_to(&numbers, 5000));
	assert_true(vec_extend_to(&numbers, 10));
	assert_false(vec_reserve(&numbers, SIZE_MAX - 1));

	assert_int_equal(numbers.count, 5000);
	vec_for_each(number, &numbers) {
		size_t place = number - numbers.items + 1;
		assert_int_equal(*number, place <= 1000 ? place : 0);
	}
	vec_free(&numbers);
}

static void removing_hides_no_other_entry(void **state)
{
	AUTO(table_free) struct table table = { 0 };
	uint64_t values[100] = { 0 }, seed = 1;
	for (uint64_t round = 1; round < 5000; round++) {
		uint64_t key = random_below(&seed, COUNT_OF(values));
		values[key] = random_below(&seed, 3) ? round : 0;
		if (values[key])
			table_insert(&table, key, 0)->number = round;
		else
			table_remove(&table, key, 0);
		size_t count = 0;
		for (key = 0; key < COUNT_OF(values); key++) {
			assert_int_equal(table_number(&table, key, 0), values[key]);
			count += values[key] != 0;
		}
		assert_int_equal(table.count, count);
	}
}

/* Enough entries for the table to move to huge pages. */
static void a_table_agrees_with_an_array(void **state)
{
	enum { KEYS = 1000, SUBKEYS = 100 };
	static uint64_t expected[KEYS][SUBKEYS];
	struct table table = { 0 };
	uint64_t seed = 1, count = 0, sum = 0;

	assert_int_equal(table_number(&table, 0, 0), 0);
	for (; sum < 150000; sum++) {
		uint64_t key = random_below(&seed, KEYS), subkey = random_below(&seed, SUBKEYS);
		table_insert(&table, key << 40, subkey)->number++;
		count += !expected[key][subkey]++;
	}
	assert_int_equal(table.count, count);
	assert_true(table.room * sizeof(*table.entries) > HUGE_PAGE_SIZE);
	for (uint64_t key = 0; key < KEYS; key++)
		for (uint64_t subkey = 0; subkey < SUBKEYS; subkey++)
			assert_int_equal(table_number(&table, key << 40, subkey),
					 expected[key][subkey]);
	for (struct table_entry *entry = NULL; (entry = table_next(&table, entry));)
		sum -= entry->number;
	assert_int_equal(sum, 0);

	table_clear(&table);
	assert_null(table_next(&table, NULL));
	table_free(&table);
}

static void arena_blocks_are_zeroed_aligned_and_apart(void **state)
{
	enum { COUNT = 250 };
	struct arena arena = { 0 };
	uint8_t *blocks[COUNT];
	size_t sizes[COUNT];
	uint64_t seed = 1;

	for (size_t i = 0; i < COUNT; i++) {
		sizes[i] = i == 100 ? HUGE_PAGE_SIZE + 1 : random_below(&seed, 1 << i % 16);
		blocks[i] = arena_alloc(&arena, sizes[i]);
		assert_non_null(blocks[i]);
		assert_int_equal((uintptr_t)blocks[i] % 8, 0);
		for (size_t at = 0; at < sizes[i]; at++)
			blocks[i][at] += i;
	}
	for (size_t i = 0; i < COUNT; i++)
		for (size_t at = 0; at < sizes[i]; at++)
			assert_int_equal(blocks[i][at], i);

	assert_string_equal(arena_copy(&arena, "abcdef", 3), "abc");
	assert_null(arena_alloc(&arena, SIZE_MAX));
	arena_free(&arena);
}

static void a_span_reads_either_byte_order_and_never_past_its_end(void **state)
{
	static const uint8_t bytes[] = { 1, 2, 3, 4, 5, 6, 'a', 0, 'b' };
	struct span little = span_of(bytes, sizeof(bytes), false);
	struct span big = span_of(bytes, sizeof(bytes), true);

	assert_int_equal(span_u16(&little), 0x0201);
	assert_int_equal(span_u32(&little), 0x06050403);
	assert_string_equal(span_string(&little), "a");
	assert_false(little.overrun);
	assert_string_equal(span_string(&little), "");
	assert_true(little.overrun);

	assert_int_equal(span_u32(&big), 0x01020304);
	assert_null(span_array(&big, 1ULL << 63, 2));
	assert_int_equal(span_u8(&big), 0);
	assert_true(span_take(&big, 0).overrun);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_vector_keeps_its_items_as_it_grows),
		cmocka_unit_test(a_table_agrees_with_an_array),
		cmocka_unit_test(removing_hides_no_other_entry),
		cmocka_unit_test(arena_blocks_are_zeroed_aligned_and_apart),
		cmocka_unit_test(a_span_reads_either_byte_order_and_never_past_its_end),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
