/* A short seeded round of each fuzz target, for any compiler. Nothing guides the changes. */
#include "fuzz/target.h"

enum { CHANGED_INPUTS = 300 };

static void change(struct text *input, uint64_t *seed)
{
	static const uint64_t extremes[] = { 0, 1, INT32_MAX, UINT32_MAX, INT64_MAX, UINT64_MAX };
	size_t at = random_below(seed, input->size), from = random_below(seed, input->size);
	size_t length = min_u64(1 << random_below(seed, 4), input->size - max_u64(at, from));

	switch (random_below(seed, 8)) {
	case 0:
		input->size = at + 1;
		break;
	case 1:
	case 2:
		memmove(input->bytes + at, input->bytes + from, length);
		break;
	case 3:
	case 4:
		memcpy(input->bytes + at, &extremes[random_below(seed, COUNT_OF(extremes))],
		       length);
		break;
	default:
		input->bytes[at] = (char)random_next(seed);
	}
}

static void every_input_is_survived(void **state)
{
	const struct fuzz_target *target = *state;
	AUTO(seeds_free) seed_list seeds = { 0 };
	uint64_t seed = 1;

	fuzz_begin(target, &seeds);
	promise(seeds.count > 0);
	for (size_t round = 0; round < seeds.count + rounds_or(CHANGED_INPUTS); round++) {
		const struct text *valid = &seeds.items[round % seeds.count];
		AUTO_TEXT struct text input = { 0 };
		text_bytes(&input, valid->bytes, valid->size);
		promise(input.bytes);
		for (uint64_t left = round < seeds.count ? 0 : 1 + random_below(&seed, 4); left--;)
			change(&input, &seed);
		target->run(span_of(input.bytes, input.size, false));
	}
}

#define TEST(target) \
	{ #target, every_input_is_survived, .initial_state = (void *)&target##_target },

/* An argument names the only target to run. */
int main(int count, char **arguments)
{
	const struct CMUnitTest tests[] = { FUZZ_TARGETS(TEST) };
	if (count > 1)
		cmocka_set_test_filter(arguments[1]);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
