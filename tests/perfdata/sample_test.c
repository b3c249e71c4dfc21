/* A random sample is spelled out field by field in both byte orders, as the kernel's
 * perf_event.h lays it out, together with the structure that it should parse to. */
#include "support/forge.h"

enum { MOST = 5 };

struct example {
	uint64_t seed;
	struct perf_event event;
	struct perf_sample sample;
	struct forge forms[2]; /* little- and big-endian */
	uint64_t read[3 * MOST], chain[MOST], counters[MOST], registers[2][64];
	struct perf_branch branches[MOST];
	uint8_t raw[4 + 8 * MOST], stack[8 * MOST], aux[8 * MOST];
};

static uint64_t put(struct example *example, const char *width, uint64_t value)
{
	for (int i = 0; i < 2; i++) {
		if (*width == '8')
			forge_put(&example->forms[i], width, value);
		else
			forge_put(&example->forms[i], width, (unsigned)value);
	}
	return value;
}

static uint64_t word_if(struct example *example, uint64_t present)
{
	return present ? put(example, "8", random_next(&example->seed)) : 0;
}

static const uint64_t *words(struct example *example, uint64_t *store, size_t count)
{
	for (size_t i = 0; i < count; i++)
		store[i] = word_if(example, true);
	return count ? store : NULL;
}

static const uint8_t *bytes(struct example *example, uint8_t *store, size_t count)
{
	for (size_t i = 0; i < count; i++)
		store[i] = put(example, "1", random_next(&example->seed));
	return count ? store : NULL;
}

static uint64_t few(struct example *example)
{
	return random_below(&example->seed, MOST + 1);
}

static void add_fixed_fields(struct example *example, uint64_t fields, struct perf_sample *sample)
{
	sample->id = word_if(example, fields & SAMPLE_IDENTIFIER);
	sample->ip = word_if(example, fields & SAMPLE_IP);
	sample->pid = fields & SAMPLE_TID ? (int32_t)put(example, "4", 100 + few(example)) : -1;
	sample->tid = fields & SAMPLE_TID ? (int32_t)put(example, "4", few(example) - 1) : -1;
	sample->time = word_if(example, fields & SAMPLE_TIME);
	sample->addr = word_if(example, fields & SAMPLE_ADDR);
	if (fields & SAMPLE_ID)
		sample->id = put(example, "8", sample->id ? sample->id : 42);
	sample->stream_id = word_if(example, fields & SAMPLE_STREAM_ID);
	sample->cpu = fields & SAMPLE_CPU ? (int32_t)put(example, "4", few(example)) : -1;
	if (fields & SAMPLE_CPU)
		put(example, "4", 0);
	sample->period = fields & SAMPLE_PERIOD ? word_if(example, true) : 4000;
}

static void add_read(struct example *example, uint64_t layout, struct perf_sample *sample)
{
	sample->read.count = layout & READ_GROUP ? put(example, "8", few(example)) : 1;
	sample->read.single.value = word_if(example, !(layout & READ_GROUP));
	sample->read.time_enabled = word_if(example, layout & READ_TIME_ENABLED);
	sample->read.time_running = word_if(example, layout & READ_TIME_RUNNING);
	if (layout & READ_GROUP) {
		size_t each = 1 + __builtin_popcountll(layout & (READ_ID | READ_LOST));
		sample->read.group = words(example, example->read, sample->read.count * each);
		return;
	}
	sample->read.single.id = word_if(example, layout & READ_ID);
	sample->read.single.lost = word_if(example, layout & READ_LOST);
}

static void add_branches(struct example *example, uint64_t type, struct perf_sample *sample)
{
	sample->branch_count = put(example, "8", few(example));
	sample->branch_hw_index = word_if(example, type & BRANCH_SAMPLE_HW_INDEX);
	for (size_t i = 0; i < sample->branch_count; i++) {
		uint64_t missed = few(example) & 1, cycles = 1000 * few(example),
			 kind = few(example);
		struct perf_branch *branch = &example->branches[i];
		*branch = (struct perf_branch){
			.mispredicted = missed, .cycles = cycles, .type = kind, .privilege = 1
		};
		branch->from = word_if(example, true);
		branch->to = word_if(example, true);
		forge_put(&example->forms[0], "8",
			  missed | cycles << 4 | kind << 20 | U64(1) << 30);
		forge_put(&example->forms[1], "8",
			  missed << 63 | cycles << 44 | kind << 40 | U64(1) << 31);
		sample->branches = example->branches;
	}
	if (type & BRANCH_SAMPLE_COUNTERS || example->event.group_counts_branches)
		sample->branch_counters = words(example, example->counters, sample->branch_count);
}

static struct perf_registers registers(struct example *example, uint64_t *store, uint64_t mask)
{
	if (!put(example, "8", few(example) % 2 * 2))
		return (struct perf_registers){ 0 };
	return (struct perf_registers){
		.abi = 2, .mask = mask, .values = words(example, store, __builtin_popcountll(mask))
	};
}

static void add_arrays(struct example *example, uint64_t fields, struct perf_sample *sample)
{
	const struct perf_attr *attr = &example->event.attr;
	if (fields & SAMPLE_READ)
		add_read(example, attr->read_format, sample);
	if (fields & SAMPLE_CALLCHAIN)
		sample->callchain_count = put(example, "8", few(example));
	sample->callchain = words(example, example->chain, sample->callchain_count);
	if (fields & SAMPLE_RAW)
		sample->raw_size = put(example, "4", 4 + 8 * few(example));
	sample->raw = bytes(example, example->raw, sample->raw_size);
	if (fields & SAMPLE_BRANCH_STACK)
		add_branches(example, attr->branch_sample_type, sample);
	if (fields & SAMPLE_REGS_USER)
		sample->user_registers =
			registers(example, example->registers[0], attr->sample_regs_user);
	if (fields & SAMPLE_STACK_USER)
		sample->stack_size = put(example, "8", 8 * few(example));
	sample->stack = bytes(example, example->stack, sample->stack_size);
	if (sample->stack_size)
		sample->stack_used = put(example, "8", sample->stack_size - few(example));
}

static void add_late_fields(struct example *example, uint64_t fields, struct perf_sample *sample)
{
	if (fields & SAMPLE_WEIGHT_STRUCT) {
		sample->weight = 70000 + few(example);
		sample->weight2 = 2;
		sample->weight3 = 3;
		forge_put(&example->forms[0], "422", (unsigned)sample->weight, 2, 3);
		forge_put(&example->forms[1], "224", 3, 2, (unsigned)sample->weight);
	} else {
		sample->weight = word_if(example, fields & SAMPLE_WEIGHT);
	}
	sample->data_src = word_if(example, fields & SAMPLE_DATA_SRC);
	sample->transaction = word_if(example, fields & SAMPLE_TRANSACTION);
	if (fields & SAMPLE_REGS_INTR)
		sample->interrupt_registers = registers(example, example->registers[1],
							example->event.attr.sample_regs_intr);
	sample->phys_addr = word_if(example, fields & SAMPLE_PHYS_ADDR);
	sample->cgroup = word_if(example, fields & SAMPLE_CGROUP);
	sample->data_page_size = word_if(example, fields & SAMPLE_DATA_PAGE_SIZE);
	sample->code_page_size = word_if(example, fields & SAMPLE_CODE_PAGE_SIZE);
	if (fields & SAMPLE_AUX)
		sample->aux_size = put(example, "8", 8 * few(example));
	sample->aux = bytes(example, example->aux, sample->aux_size);
}

static void make_example(struct example *example, uint64_t seed)
{
	*example = (struct example){ .seed = seed, .forms[1].big_endian = true };
	struct perf_attr *attr = &example->event.attr;
	attr->sample_period = 4000;
	attr->sample_type = random_below(&example->seed, 2 * SAMPLE_WEIGHT_STRUCT);
	attr->read_format = random_below(&example->seed, 2 * READ_LOST);
	attr->branch_sample_type = random_next(&example->seed);
	attr->sample_regs_user = random_next(&example->seed);
	attr->sample_regs_intr = few(example);
	example->event.group_counts_branches = !few(example);
	example->sample = (struct perf_sample){ .event = &example->event, .misc = MISC_EXACT_IP };

	for (int i = 0; i < 2; i++)
		forge_begin(&example->forms[i], RECORD_SAMPLE, MISC_EXACT_IP);
	add_fixed_fields(example, attr->sample_type, &example->sample);
	add_arrays(example, attr->sample_type, &example->sample);
	add_late_fields(example, attr->sample_type, &example->sample);
	for (int i = 0; i < 2; i++)
		forge_end(&example->forms[i]);
}

#define SAME(member) assert_int_equal(a->member, b->member)
#define SAME_ARRAY(member, count)                  \
	(assert_int_equal(!a->member, !b->member), \
	 assert_memory_equal(a->member, b->member, a->member ? (count) * sizeof(*a->member) : 0))

static void expect_same_sample(const struct perf_sample *a, const struct perf_sample *b)
{
	SAME(misc), SAME(pid), SAME(tid), SAME(cpu), SAME(ip), SAME(time), SAME(addr), SAME(id);
	SAME(stream_id), SAME(period), SAME(weight), SAME(weight2), SAME(weight3), SAME(data_src);
	SAME(transaction), SAME(phys_addr), SAME(cgroup), SAME(data_page_size),
		SAME(code_page_size);
	SAME(read.time_enabled), SAME(read.time_running), SAME(read.count);
	for (size_t i = 0; i < a->read.count; i++) {
		struct perf_read_value values[] = { perf_sample_read_value(a, i),
						    perf_sample_read_value(b, i) };
		assert_memory_equal(&values[0], &values[1], sizeof(values[0]));
	}
	SAME(callchain_count), SAME_ARRAY(callchain, a->callchain_count);
	SAME(raw_size), SAME_ARRAY(raw, a->raw_size);
	SAME(branch_count), SAME(branch_hw_index), SAME_ARRAY(branches, a->branch_count);
	SAME_ARRAY(branch_counters, a->branch_count);
	SAME(user_registers.abi), SAME(user_registers.mask);
	SAME_ARRAY(user_registers.values, __builtin_popcountll(a->user_registers.mask));
	SAME(interrupt_registers.abi), SAME(interrupt_registers.mask);
	SAME_ARRAY(interrupt_registers.values, __builtin_popcountll(a->interrupt_registers.mask));
	SAME(stack_size), SAME(stack_used), SAME_ARRAY(stack, a->stack_size);
	SAME(aux_size), SAME_ARRAY(aux, a->aux_size);
}

static void parsing_copying_and_encoding_agree(void **state)
{
	(void)state;
	for (uint64_t seed = 0; seed < 3000; seed++) {
		struct example example;
		make_example(&example, seed);
		AUTO_TEXT struct text little = example.forms[0].text, big = example.forms[1].text;
		const size_t size = little.size;

		assert_true(perf_sample_swap(&example.event, big.bytes, size));
		assert_memory_equal(big.bytes, little.bytes, size);

		struct perf_sample parsed;
		assert_false(perf_sample_parse(&example.event, big.bytes,
					       random_below(&example.seed, size), &parsed));
		assert_true(perf_sample_parse(&example.event, big.bytes, size, &parsed));
		expect_same_sample(&parsed, &example.sample);

		AUTO_FREE struct perf_sample *copy = perf_sample_copy(&parsed);
		memset(big.bytes, 0xee, size);
		expect_same_sample(copy, &example.sample);

		assert_int_equal(perf_sample_encode(copy, big.bytes, size - 1), 0);
		assert_int_equal(perf_sample_encode(copy, big.bytes, size), size);
		assert_memory_equal(big.bytes, little.bytes, size);
	}
}

static void encoding_pads_and_refuses_what_no_record_can_hold(void **state)
{
	(void)state;
	static uint64_t record[10000], stack[8192];
	struct perf_event event = { .attr.sample_type = SAMPLE_RAW | SAMPLE_STACK_USER };
	struct perf_sample sample = { .event = &event,
				      .raw = (const uint8_t *)"hello",
				      .raw_size = 5 };
	assert_int_equal(perf_sample_encode(&sample, record, sizeof(record)), 32);
	assert_memory_equal(&record[1], "\x0c\0\0\0hello\0\0\0\0\0\0", 16);

	sample.stack = (const uint8_t *)stack;
	sample.stack_size = sizeof(stack);
	assert_int_equal(perf_sample_encode(&sample, record, sizeof(record)), 0);
}

static void a_count_that_overflows_is_refused(void **state)
{
	(void)state;
	struct perf_event event = { .attr.sample_type = SAMPLE_BRANCH_STACK };
	const uint64_t record[] = { 0, UINT64_MAX / 3 + 1, 0, 0 };
	struct perf_sample sample;
	assert_false(perf_sample_parse(&event, record, sizeof(record), &sample));
}

static void trailers_have_the_fields_of_their_event(void **state)
{
	(void)state;
	const struct perf_sample_id id = {
		.pid = 1, .tid = 2, .cpu = 3, .time = 4, .id = 5, .stream_id = 6
	};
	uint64_t trailer[SAMPLE_ID_MAX_SIZE / 8], seed = 3;
	struct perf_attr attr = { .sample_type = UINT64_MAX };
	assert_int_equal(perf_sample_id_encode(&attr, &id, trailer), 0);
	attr.sample_id_all = true;
	assert_int_equal(perf_sample_id_encode(&attr, &id, trailer), sizeof(trailer));
	assert_memory_equal(trailer, ((uint64_t[]){ 0x200000001, 4, 5, 6, 3, 5 }), sizeof(trailer));

	for (int i = 0; i < 500; i++) {
		uint64_t fields = attr.sample_type = random_next(&seed);
		size_t size = perf_sample_id_encode(&attr, &id, trailer);
		assert_int_equal(size, perf_sample_id_size(&attr));
		struct perf_sample_id back =
			perf_sample_id_parse(&attr, span_of(trailer, size, false));
		assert_int_equal(back.tid, fields & SAMPLE_TID ? 2 : -1);
		assert_int_equal(back.cpu, fields & SAMPLE_CPU ? 3 : -1);
		assert_int_equal(back.time, fields & SAMPLE_TIME ? 4 : 0);
		assert_int_equal(back.id, fields & (SAMPLE_ID | SAMPLE_IDENTIFIER) ? 5 : 0);
		assert_int_equal(back.stream_id, fields & SAMPLE_STREAM_ID ? 6 : 0);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(parsing_copying_and_encoding_agree),
		cmocka_unit_test(encoding_pads_and_refuses_what_no_record_can_hold),
		cmocka_unit_test(a_count_that_overflows_is_refused),
		cmocka_unit_test(trailers_have_the_fields_of_their_event),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
