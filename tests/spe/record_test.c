#include "perfdata/data_source.h"
#include "spe/fields.h"
#include "spe/source.h"
#include "support/spe.h"

static struct spe_record parse(struct text *trace, const char *hex, enum spe_verdict verdict)
{
	struct spe_record record;
	trace->size = 0;
	append_hex(trace, hex);
	assert_int_equal(spe_record_parse((uint8_t *)trace->bytes, trace->size, &record), verdict);
	return record;
}

static const char *fields_of(const char *hex, uint32_t midr)
{
	AUTO_TEXT struct text trace = { 0 }, text = { 0 };
	spe_fields_text(
		&(struct spe_payload){ .record = parse(&trace, hex, SPE_WHOLE), .midr = midr },
		&text);
	return format("%s", text_terminated(&text));
}

static void both_parsers_agree_on_every_header(void **state)
{
	uint8_t bytes[SPE_LONGEST_PACKET] = { 0, 0, 3, 4, 5, 6, 7, 8, 9, 10 };

	for (unsigned header = 0; header <= UINT16_MAX; header++) {
		bytes[0] = header >> 8;
		bytes[1] = header;
		struct spe_packet fast = spe_packet_parse(bytes, sizeof(bytes));
		struct spe_packet exact = spe_packet_parse_slowly(bytes, sizeof(bytes));
		assert_true(fast.type == exact.type && fast.index == exact.index &&
			    fast.size == exact.size && fast.payload == exact.payload);
		if (fast.size > 1)
			assert_int_equal(spe_packet_parse(bytes, fast.size - 1).type,
					 SPE_CUT_SHORT);
	}
}

static void extended_headers_keep_the_parser_in_step(void **state)
{
	assert_int_equal(spe_packet_parse((const uint8_t[]){ 0x21, 0x99, 7, 0 }, 4).size, 4);
	assert_int_equal(spe_packet_parse((const uint8_t[10]){ 0x23, 0xb7 }, 10).size, 10);
	assert_string_equal(
		fields_of("21 99 07 00  23 b7 34 12 00 00 00 00 00 00  20 98 05 00  9b 02 00 "
			  "66 09 00 00 00  71 e8 03 00 00 00 00 00 00",
			  0),
		" total_lat=5 timestamp=1000"
		" other_packets=counter9:7|address31:0x1234|counter3:2|context2:0x9");
}

static void a_tagged_kernel_address_gets_its_top_byte(void **state)
{
	assert_string_equal(fields_of("b2 08 00 00 00 00 00 f0 5a  01", 0),
			    " vaddr=0xfff0000000000008 vaddr_tag=0x5a");
	assert_string_equal(fields_of("b2 08 00 00 00 ff ff 0f f7  01", 0),
			    " vaddr=0xfffff00000008 vaddr_tag=0xf7");
}

static void every_field_has_its_name(void **state)
{
	assert_string_equal(
		fields_of("b0 00 10 00 00 00 80 ff c0  64 0b 00 00 00  65 0c 00 00 00  4a 0b "
			  "62 82 10 08 00  98 09 00  99 08 00  9a 07 00  9c 06 00  53 0e 00 "
			  "b1 00 20 00 00 00 00 00 90  b2 00 30 00 00 00 00 00 03 "
			  "b3 00 40 00 00 00 00 00 c5  b4 00 50 00 00 00 00 00 60 "
			  "71 01 00 00 00 00 00 00 00",
			  0x410fd4f0),
		" pc=0xffff800000001000 el=2 op=branch events=0x81082 total_lat=9 issue_lat=8"
		" xlat_lat=7 vaddr=0x3000 paddr=0x4000 source=14 target=0x2000 subclass=0xb"
		" op_names=B|COND|IND|CR-BL event_names=RETIRED|MISPRED|BIT12|L2D-ACCESS"
		" source_name=dram alt_issue_lat=6 context_el1=11 context_el2=12 timestamp=1"
		" ns=1 nse=0 vaddr_tag=0x3 paddr_ns=1 paddr_nse=0 paddr_checked=1 paddr_tag=0x5"
		" target_el=0 target_ns=1 target_nse=1 prev_target=0x5000 prev_target_el=3"
		" prev_target_ns=0 prev_target_nse=0 midr=0x410fd4f0");
}

static void a_source_means_what_the_processor_says(void **state)
{
	enum { N1 = 0x413fd0c1, HIP12 = 0x480fd060, UNKNOWN = 0x460f0010 };
	const uint32_t ampere_one = 0xc00fac40;
	AUTO_TEXT struct text trace = { 0 };
	struct spe_record load = parse(&trace, "49 00  52 1e 00  43 08  01", SPE_WHOLE);

	assert_string_equal(spe_source_name(&load, N1), "l2");
	assert_string_equal(spe_source_name(&load, ampere_one), "l1");
	assert_string_equal(spe_source_name(&load, HIP12), "dram");
	assert_null(spe_source_name(&load, UNKNOWN));
	assert_int_equal((union data_source){ .value = spe_data_source(&load, UNKNOWN) }.level,
			 LEVEL_L1 | SOURCE_MISS);

	load = parse(&trace, "49 00  73 08 00 00 00 00 00 00 01  01", SPE_WHOLE);
	assert_null(spe_source_name(&load, N1));
	load = parse(&trace, "49 00  52 1e 00  01", SPE_WHOLE);
	assert_int_equal((union data_source){ .value = spe_data_source(&load, N1) }.level,
			 LEVEL_L1 | SOURCE_MISS);
	struct spe_record vector = parse(&trace, "48 08  01", SPE_WHOLE);
	assert_int_equal(spe_data_source(&vector, N1), 0);
}

static void damage_is_told_from_a_missing_end(void **state)
{
	AUTO_TEXT struct text trace = { 0 };

	parse(&trace, "49 00  98 05", SPE_INCOMPLETE);
	assert_int_equal(parse(&trace, "49 00  ff  01", SPE_DAMAGED).size, 2);
	assert_int_equal(parse(&trace, "49 00  21 49 00  01", SPE_DAMAGED).size, 2);
	assert_int_equal(parse(&trace, "b0 00 00 00 00 00 00 00 80  b0 00 00 00 00 00 00 00 80  01",
			       SPE_DAMAGED)
				 .size,
			 9);
}

static void a_payload_is_padded_and_reads_back(void **state)
{
	for (uint64_t seed = 1; seed < 200; seed++) {
		AUTO_TEXT struct text trace = { 0 };
		struct spe_payload payload = { .midr = 7, .number = seed << 40 }, copy;
		uint8_t raw[SPE_LONGEST_PAYLOAD];

		put_random_record(&trace, &(uint64_t){ seed }, seed);
		assert_int_equal(
			spe_record_parse((uint8_t *)trace.bytes, trace.size, &payload.record),
			SPE_WHOLE);
		struct perf_sample sample = { .raw = raw,
					      .raw_size = spe_payload_encode(&payload, raw) };
		assert_int_equal((sample.raw_size + 4) % 8, 0);
		assert_memory_equal(raw, "ASPE\1\0\x18\0", 8);
		assert_memory_equal(raw + 24, trace.bytes, trace.size);

		assert_true(spe_payload_parse(&sample, &copy));
		assert_true(copy.midr == 7 && copy.number == seed << 40 &&
			    copy.record.timestamp == seed);
		sample.raw_size = 24 + trace.size - 1;
		assert_false(spe_payload_parse(&sample, &copy));
	}
}

static void expect_both_ways_to_agree(const uint8_t *bytes, size_t size)
{
	struct spe_record fast, slow;

	assert_int_equal(spe_record_parse(bytes, size, &fast),
			 spe_record_parse_slowly(bytes, size, &slow));
	assert_ptr_equal(fast.bytes, slow.bytes);
	assert_int_equal(fast.size, slow.size);
	assert_int_equal(fast.has, slow.has);
	assert_int_equal(fast.class, slow.class);
	assert_memory_equal(fast.slots, slow.slots, sizeof(fast.slots));
}

/* Each byte in turn takes the place of one of a record, which is also cut short and padded. */
static void the_short_way_reads_records_as_the_long_one_does(void **state)
{
	uint64_t seed = 1;

	for (uint64_t round = 0; round < rounds_or(100000); round++) {
		AUTO_TEXT struct text trace = { 0 };
		put_random_record(&trace, &seed, round);
		if (!random_below(&seed, 4)) {
			trace.size -= min_u64(trace.size, 1 + sizeof(uint64_t));
			text_repeat(&trace, 0, random_below(&seed, 30));
			put_packet(&trace, random_below(&seed, 2) ? 0x71 : 0x01, round);
		}
		size_t first_size = trace.size;
		put_random_record(&trace, &seed, round);
		expect_both_ways_to_agree((uint8_t *)trace.bytes, trace.size);

		trace.bytes[random_below(&seed, first_size)] = (char)round;
		size_t size = 1 + random_below(&seed, trace.size);
		AUTO_FREE uint8_t *exact = malloc(size);
		assert_non_null(exact);
		expect_both_ways_to_agree(memcpy(exact, trace.bytes, size), size);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(both_parsers_agree_on_every_header),
		cmocka_unit_test(the_short_way_reads_records_as_the_long_one_does),
		cmocka_unit_test(extended_headers_keep_the_parser_in_step),
		cmocka_unit_test(a_tagged_kernel_address_gets_its_top_byte),
		cmocka_unit_test(every_field_has_its_name),
		cmocka_unit_test(a_source_means_what_the_processor_says),
		cmocka_unit_test(damage_is_told_from_a_missing_end),
		cmocka_unit_test(a_payload_is_padded_and_reads_back),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
