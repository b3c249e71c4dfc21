/* Edge and range counts from PT, against ptgen's truth. */
#include "arch/x86/decode.h"
#include "samples/branch_counts.h"
#include "support/ptgen.h"
#include "support/test.h"

struct counted {
	struct recording *recording;
	struct edge_counts counts;
	struct tally tally;
};

static void counted_free(struct counted *counted)
{
	edge_counts_free(&counted->counts);
	tally_free(&counted->tally);
	recording_close(counted->recording);
}

static struct counted count_sample(const char *options, unsigned jobs)
{
	struct hind_error err;
	struct counted counted = { 0 };
	const struct filter everything = { 0 };

	ptgen_sample(options);
	struct recording_options opening = { .path = scratch("sample.data"), .jobs = jobs };
	assert_ok(recording_open(&opening, &err, &counted.recording), &err);
	assert_ok(branch_counts_take(counted.recording, &everything, (struct progress){ 0 }, &err,
				     &counted.counts, &counted.tally),
		  &err);
	return counted;
}

static struct image_offset site_of(const struct system *system, uint64_t address)
{
	for (size_t at = 0; at < system_mapping_count(system); at++) {
		const struct mapping *mapping = system_mapping_at(system, at);
		if (address >= mapping->start && address < mapping->end)
			return image_offset_of(mapping, address);
	}
	fail_test("nothing is mapped at %#llx", (unsigned long long)address);
}

static void edges_are_the_true_branches(void **state)
{
	AUTO(counted_free) struct counted counted = count_sample("--list --cpus 3 --psb 2048", 3);
	AUTO(edge_counts_free) struct edge_counts truth = { 0 };
	const struct system *system = counted.recording->system;

	char *line = (char *)run_ok("cat sample.data.*.branches | sort | uniq -c");
	for (uint64_t count; (count = strtoull(line, &line, 10));) {
		struct link edge = { .from = site_of(system, strtoull(line, &line, 16)),
				     .count = count };
		edge.to = site_of(system, strtoull(line, &line, 16));
		assert_true(links_add(&truth.edges, &edge));
	}
	edge_counts_sort(&truth);
	assert_true(truth.edges.list.count > 1000);
	assert_int_equal(counted.counts.edges.list.count, truth.edges.list.count);
	assert_memory_equal(counted.counts.edges.list.items, truth.edges.list.items,
			    truth.edges.list.count * sizeof(struct link));
}

static uint64_t instructions_in(const struct link *range)
{
	struct insn instruction = { 0 };
	uint64_t count = 0, offset = range->from.offset;

	for (; offset <= range->to.offset; offset += instruction.length, count++) {
		size_t size;
		const uint8_t *code = image_code(range->from.image, offset, &size);
		assert_true(x86_decode(code, size, CODE_MODE_64, &instruction));
	}
	assert_int_equal(offset - instruction.length, range->to.offset);
	return count;
}

static void ranges_hold_every_instruction_once(void **state)
{
	static const char *const encodings[] = { "--cpus 4 --slice 20 --irq 500", "--ovf 20000",
						 "--timeless --noretcomp", "--snapshot 8192" };
	for (size_t at = 0; at < COUNT_OF(encodings); at++) {
		AUTO(counted_free) struct counted counted = count_sample(encodings[at], 2);
		uint64_t instructions = 0;
		vec_for_each(range, &counted.counts.ranges.list)
			instructions += range->count * instructions_in(range);
		assert_true(instructions > 0);
		assert_int_equal(instructions, counted.tally.instructions);
	}
}

static void chunks_and_interrupts_do_not_cut_ranges(void **state)
{
	ptgen_sample("--per-thread --irq 0 --psb 67108864");
	const char *whole = run_ok("hindtrace report --branches --csv -j1 -i sample.data");
	ptgen_sample("--per-thread --irq 300 --psb 2048");
	assert_same_lines(run_ok("hindtrace report --branches --csv -j3 -i sample.data"), whole);
}

static uint64_t branches_with(const char *filter)
{
	return strtoull(run_ok("hindtrace report --branches -i sample.data %s | head -1 | "
			       "cut -d' ' -f2 | tr -d ,",
			       filter),
			NULL, 10);
}

static void filters_share_out_the_branches(void **state)
{
	ptgen_sample("--list --cpus 2 --slice 20");
	uint64_t all = branches_with(""), first = branches_with("--cpu 0");
	assert_in_range(first, 1, all - 1);
	assert_int_equal(first + branches_with("--cpu 1"), all);

	long tid = strtol(run_ok("ls sample.data.*.branches | tail -1 | cut -d. -f3"), NULL, 10);
	assert_int_equal(branches_with(format("--tid %ld", tid)),
			 strtoull(run_ok("wc -l <sample.data.%ld.branches", tid), NULL, 10));

	const char *time = run_ok("hindtrace script -i sample.data --itrace=b -F time --ns | "
				  "sed -n 50000p | tr -d ' :\n'");
	first = branches_with(format("--time ,%s", time));
	assert_in_range(first, 40000, 60000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(edges_are_the_true_branches),
		cmocka_unit_test(ranges_hold_every_instruction_once),
		cmocka_unit_test(chunks_and_interrupts_do_not_cut_ranges),
		cmocka_unit_test(filters_share_out_the_branches),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
