/* An input is the settings that shape a sample, and then the sample after its header. */
#include "dump/sample.h"
#include "fuzz/target.h"
#include "support/forge.h"

enum { HEADER_SIZE = 8 };

static void prepare_sample(seed_list *seeds)
{
	for (uint64_t seed = 0; seed < 32; seed++) {
		AUTO_FORGE struct forge input = { 0 };
		uint64_t state = seed;
		forge_put(&input, "414888", (int)random_below(&state, 1 << 25),
			  (int)random_below(&state, 32), (int)random_below(&state, 1 << 20), U64(5),
			  U64(3), U64(0));
		/* Small numbers make valid counts and sizes. */
		for (int word = 0; word < 60; word++)
			forge_put(&input, "8", 4 * random_below(&state, 3));
		seed_bytes(seeds, 0, input.text.bytes, input.text.size);
	}
}

static struct perf_event read_event(struct span *input)
{
	struct perf_event event = { .name = "event" };

	event.attr.sample_type = span_u32(input);
	event.attr.read_format = span_u8(input);
	event.attr.branch_sample_type = span_u32(input);
	event.attr.sample_regs_user = span_u64(input);
	event.attr.sample_regs_intr = span_u64(input);
	event.group_counts_branches = event.attr.branch_sample_type & BRANCH_SAMPLE_COUNTERS;
	return event;
}

/* What is read can be copied and written, and then reads as the same. */
static void check_round_trip(const struct perf_sample *sample)
{
	static uint64_t first[RECORD_MAX_SIZE / 8 + 1], second[COUNT_OF(first)];
	AUTO_FREE struct perf_sample *copy = perf_sample_copy(sample);
	AUTO_TEXT struct text text = { 0 };
	struct perf_sample again;

	dump_sample(&text, copy);
	size_t size = perf_sample_encode(copy, first, sizeof(first));
	if (!size)
		return;
	promise(perf_sample_parse(sample->event, first, size, &again));
	promise(perf_sample_encode(&again, second, sizeof(second)) == size);
	promise(memcmp(first, second, size) == 0);
}

static void run_sample(struct span input)
{
	struct perf_event event = read_event(&input);
	size_t size = HEADER_SIZE + min_u64(input.left, RECORD_MAX_SIZE - HEADER_SIZE);
	AUTO_FREE uint8_t *record = calloc(1, size);
	struct perf_sample sample;

	promise(record);
	if (input.at && input.left)
		memcpy(record + HEADER_SIZE, input.at, size - HEADER_SIZE);
	struct perf_sample_id id;
	perf_sample_peek(&event, record, size, &id);
	if (perf_sample_parse(&event, record, size, &sample)) {
		promise(id.time == sample.time && id.tid == sample.tid && id.cpu == sample.cpu);
		check_round_trip(&sample);
	}
	if (perf_sample_swap(&event, record, size) &&
	    perf_sample_parse(&event, record, size, &sample))
		check_round_trip(&sample);
}

const struct fuzz_target sample_target = { .name = "sample",
					   .prepare = prepare_sample,
					   .run = run_sample };
