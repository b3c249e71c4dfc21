#include "profile/quantiles.h"
#include "support/spe.h"

#define MEASURES \
	"samples,loads,stores,l1_misses,llc_misses,tlb_misses,branch_misses,latency,p50,p90,p99,max\n"

static int by_value(const void *left, const void *right)
{
	return compare_u64(*(const uint32_t *)left, *(const uint32_t *)right);
}

static void percentiles_are_exact(void **state)
{
	enum { GROUPS = 3, EACH = 10000 };
	static uint32_t values[GROUPS][EACH];
	AUTO(quantiles_free) struct quantiles quantiles = { 0 };
	uint64_t seed = 1;
	size_t cursor = 0;

	for (size_t i = 0; i < EACH; i++)
		for (uint32_t group = 0; group < GROUPS; group++) {
			values[group][i] = random_below(&seed, 10 << 5 * group);
			assert_true(quantiles_add(&quantiles, 2 * group, values[group][i]));
		}
	quantiles_settle(&quantiles);
	for (uint32_t group = 0; group < GROUPS; group++) {
		struct distribution found = quantiles_of(&quantiles, 2 * group, &cursor);
		qsort(values[group], EACH, sizeof(uint32_t), by_value);
		for (unsigned percent = 1; percent <= 100; percent++)
			assert_int_equal(distribution_percentile(&found, percent),
					 values[group][EACH / 100 * percent - 1]);
		assert_int_equal(quantiles_of(&quantiles, 2 * group + 1, &cursor).count, 0);
	}
}

/* 100 loads from L1 with latencies 1 to 100, one from DRAM, a store and a mispredicted branch. */
static const char *mixed_recording(void)
{
	struct text trace = { 0 };

	for (unsigned i = 1; i <= 100; i++)
		put_load(&trace, SPE_STORY_TEXT, 0x7000 + i % 64, i, 10 + i);
	put_packet(&trace, 0xb0, AT_EL0 | 0x900000);
	put_packet(&trace, 0xb2, 0x3300000000007040);
	append_hex(&trace, "49 00  52 3e 03  98 e8 03  43 0e  01");
	put_packet(&trace, 0xb0, AT_EL0 | 0x900000);
	put_packet(&trace, 0xb2, 0xff800000001008);
	append_hex(&trace, "49 01  52 1e 00  98 07 00  01");
	put_packet(&trace, 0xb0, AT_EL0 | 0x900000);
	append_hex(&trace, "4a 01  42 82  98 14 00  01");
	return spe_recording_of(&trace);
}

static void operations_are_grouped_by_each_key(void **state)
{
	const char *report = format("hindtrace report --csv -i %s", mixed_recording());

	assert_same_lines(run_ok("%s --mem", report),
			  "function,dso," MEASURES
			  "[unknown],first,100,100,0,0,0,0,0,5050,50,90,99,100\n"
			  "[unknown],[unknown],3,1,1,2,1,1,1,1027,20,1000,1000,1000\n");
	assert_same_lines(run_ok("%s --mem=source --sort max", report),
			  "source," MEASURES "dram,1,1,0,1,1,1,0,1000,1000,1000,1000,1000\n"
			  "l1,100,100,0,0,0,0,0,5050,50,90,99,100\n"
			  "unknown,1,0,1,1,0,0,0,7,7,7,7,7\n");
	assert_same_lines(run_ok("%s --mem=page | cut -d, -f1-3", report),
			  "page,pid,samples\n0x7000,100,101\n0xffff800000001000,kernel,1\n");
	assert_same_lines(run_ok("%s --mem=cacheline --limit 2 | cut -d, -f1-3", report),
			  "cacheline,pid,samples\n0x7000,100,100\n0x7040,100,1\n");
	assert_same_lines(run_ok("%s --mem --tid 5", report), "function,dso," MEASURES);
	assert_int_equal(run("%s --mem=colour", report).status, 2);
}

static void code_is_grouped_by_function_and_line(void **state)
{
	AUTO_TEXT struct text trace = { 0 };

	need_heavy_program("aarch64-linux-gnu-gcc");
	run_ok("printf 'int one(int *p) { return *p; }\\nint two(int *p) { return p[1]; }\\n' >loads.c && "
	       "aarch64-linux-gnu-gcc -g -O1 loads.c -nostdlib -static -Wl,-e,one,-Ttext=0x500000 -o loads");
	put_load(&trace, 0x500000, 8, 5, 10);
	put_load(&trace, 0x500008, 8, 30, 11);
	put_load(&trace, 0x500000, 8, 6, 12);
	write_file(scratch("loads.spe"), trace.bytes, trace.size);

	const char *report = "hindtrace report --csv --raw loads.spe --image loads";
	assert_same_lines(run_ok("%s --mem | cut -d, -f1-3", report),
			  "function,dso,samples\ntwo,loads,1\none,loads,2\n");
	assert_same_lines(run_ok("%s --mem=line | cut -d, -f1-3 | sed 's|.*/||'", report),
			  "line,function,samples\nloads.c:2,two,1\nloads.c:1,one,2\n");
}

static void pebs_samples_are_counted(void **state)
{
	const char *path = shared_file("recordings/container/pebs-mem-weight-struct-perf5.17.data");

	assert_same_lines(run_ok("hindtrace report --mem=source --csv -i %s", path),
			  "source," MEASURES "fill-buffer,5,5,0,5,0,0,0,729,96,249,249,249\n"
			  "l3,4,4,0,4,0,1,0,507,80,240,240,240\n"
			  "l1,4,4,0,0,0,0,0,412,81,168,168,168\n"
			  "l2,1,1,0,1,0,0,0,77,77,77,77,77\n");
}

static void other_samples_are_refused(void **state)
{
	struct story story;
	struct perf_event event = story_event();

	story_begin(&story, &event);
	story_sample(&story, (struct perf_sample){ .ip = 1 });
	struct outcome outcome = run("hindtrace report --mem -i %s", story_end(&story));
	assert_int_equal(outcome.status, 1);
	assert_contains(outcome.err, "has no memory samples");

	AUTO_TEXT struct text psb = { 0 };
	for (int i = 0; i < 8; i++)
		append_hex(&psb, "02 82");
	write_file(scratch("trace.pt"), psb.bytes, psb.size);
	assert_contains(run_expecting(1, "hindtrace report --mem --raw trace.pt").err,
			"has no memory samples");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(percentiles_are_exact),
		cmocka_unit_test(operations_are_grouped_by_each_key),
		cmocka_unit_test(code_is_grouped_by_function_and_line),
		cmocka_unit_test(pebs_samples_are_counted),
		cmocka_unit_test(other_samples_are_refused),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
