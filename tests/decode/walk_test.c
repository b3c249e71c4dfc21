/* Random programs on a made-up machine: both paths of the decoder must give the walk that
 * was made. */

#include "base/table.h"
#include "decode/decoder.h"
#include "support/machine.h"

struct digest {
	uint64_t instructions, branches, branch_sum; /* in the terms of a walker */
	uint64_t timed_path; /* every block and event in order, with its time and thread */
};

static void mix(struct digest *digest, uint64_t what, uint64_t time)
{
	digest->timed_path = hash_pair(hash_pair(what, time), digest->timed_path);
}

/* The two paths cut straight code into different blocks, so only branches count. */
static void digest_visit(struct digest *digest, const struct run_visit *visit, uint64_t time_before,
			 uint64_t destination)
{
	const struct run *run = visit->run;

	for (unsigned i = 0; i < run->count; i++) {
		const struct block *block = run->blocks[i];
		digest->instructions += block->instructions;
		if (!(run->taken >> i & 1))
			continue;
		uint64_t to = i + 1 < run->count ? run->blocks[i + 1]->ip : destination;
		digest->branches++;
		digest->branch_sum += branch_number(block_last_ip(block), to);
		mix(digest, block_last_ip(block), i < run->timed_block ? time_before : visit->time);
	}
}

static int digest_trail(void *context, unsigned worker, const struct chunk *chunk,
			const struct trail *trail, struct hind_error *err)
{
	struct digest *digest = context;
	uint64_t time = 0;
	size_t next = 0;

	vec_for_each(event, &trail->events) {
		for (; next < event->visits; next++) {
			const struct run_visit *visit = &trail->visits.items[next];
			digest_visit(digest, visit, time, visit_destination(trail, visit, event));
			time = visit->time;
		}
		time = event->time;
		if (event->kind != TRAIL_MARK) {
			mix(digest, event->ip + event->kind, time);
			mix(digest, event->context.thread->tid, event->estimate);
		}
	}
	return 0;
}

static struct digest decode(bool plain, size_t fewest_chunks)
{
	struct recording_options options = { .path = scratch("perf.data"),
					     .search.build_id_cache = scratch("cache"),
					     .jobs = 1 };
	struct trail_wants wants = { .visits = true, .precise_time = true, .plain = plain };
	struct digest digest = { 0 };
	struct hind_error err;

	AUTO_RECORDING struct recording *recording = NULL;
	assert_ok(recording_open(&options, &err, &recording), &err);
	assert_true(recording->chunks.count >= fewest_chunks);
	AUTO(decoder_deinit) struct decoder decoder = { 0 };
	assert_ok(decoder_init(&decoder, recording, NULL, wants, &err), &err);
	assert_ok(decoder_visit_all(&decoder, digest_trail, &digest, (struct progress){ 0 }, &err),
		  &err);
	return digest;
}

static void expect_both_paths(const struct machine *machine, size_t fewest_chunks)
{
	struct digest tuned = decode(false, fewest_chunks), plain = decode(true, fewest_chunks);
	struct digest truth = { 0 };

	for (size_t i = 0; i < machine->walker_count; i++) {
		truth.instructions += machine->walkers[i].instructions;
		truth.branches += machine->walkers[i].branches;
		truth.branch_sum += machine->walkers[i].branch_sum;
	}
	assert_int_equal(plain.instructions, truth.instructions);
	assert_int_equal(plain.branches, truth.branches);
	assert_int_equal(plain.branch_sum, truth.branch_sum);
	assert_memory_equal(&tuned, &plain, sizeof(plain));
}

/* Records end at any byte, even inside a packet. */
static void save_some(struct machine *machine, unsigned index, uint64_t *seed)
{
	const struct machine_cpu *cpu = &machine->cpus[index];
	machine_save(machine, index, cpu->saved,
		     cpu->saved + 1 + random_below(seed, cpu->encoder.out.size - cpu->saved));
}

static void random_walks_are_decoded_exactly(void **state)
{
	for (uint64_t round = 0; round < 6; round++) {
		uint64_t seed = round;
		struct program programs[2];
		program_write("first", random_next(&seed), &programs[0]);
		program_write("second", random_next(&seed), &programs[1]);

		AUTO_MACHINE struct machine machine;
		machine_begin(&machine,
			      (struct machine_options){ .seed = round,
							.cpus = 1 + round % 4,
							.switches = round % 3,
							.cyc = round % 2,
							.no_return_compression = round == 4,
							.psb_period = 128 << 2 * (round % 5) });
		machine_fork(&machine, machine_spawn(&machine, "first", &programs[0]), true);
		machine_spawn(&machine, "second", &programs[1]);
		for (unsigned slice = 0; slice < 300; slice++) {
			unsigned cpu = random_below(&seed, machine.options.cpus);
			machine_run(&machine, cpu, &machine.walkers[random_below(&seed, 3)],
				    random_below(&seed, 3000));
			if (slice % 8 == 0)
				save_some(&machine, cpu, &seed);
		}
		machine_save_and_end(&machine);

		expect_both_paths(&machine, 6);
		machine_expect_decoded(&machine);
	}
}

static void a_trace_with_one_psb_is_decoded_in_several_windows(void **state)
{
	AUTO_MACHINE struct machine machine;
	machine_begin_walk(&machine, (struct machine_options){ .cyc = true, .psb_period = 1 << 30 },
			   500000);
	machine_save_and_end(&machine);

	assert_true(machine.cpus[0].saved > 512 << 10);
	expect_both_paths(&machine, 1);
	machine_expect_decoded(&machine);
}

static void code_follows_fork_exec_and_mmap(void **state)
{
	struct program shell, tool, plugin;
	program_write("shell", 1, &shell);
	program_write("tool", 2, &tool);
	program_write("plugin", 3, &plugin);

	for (int switches = SWITCHES_CPU_WIDE; switches <= SWITCHES_SAMPLED; switches++) {
		AUTO_MACHINE struct machine machine;
		machine_begin(&machine,
			      (struct machine_options){ .cpus = 2, .switches = switches });
		struct walker *parent = machine_spawn(&machine, "shell", &shell);
		machine_run(&machine, 0, parent, 500);
		struct walker *child = machine_fork(&machine, parent, false);
		machine_map(&machine, parent, &plugin);
		machine_run(&machine, 0, parent, 500);
		machine_run(&machine, 0, child, 500);
		machine_exec(&machine, child, "tool", &tool);
		machine_run(&machine, 1, child, 500);
		machine_map(&machine, parent, &shell);
		machine_run(&machine, 1, parent, 500);
		machine_run(&machine, 0, child, 500);
		machine_save_and_end(&machine);

		expect_both_paths(&machine, 2);
		machine_expect_decoded(&machine);
		assert_same_lines(
			run_ok("hindtrace script --itrace=b -F hw:comm,ip,dso --tid 101 | "
			       "awk '/\\// { sub(/.*\\//, \"\", $NF); print $1, $NF }' | uniq"),
			"shell shell)\ntool tool)\n");
	}
}

static void cpus_are_merged_in_order_of_time(void **state)
{
	enum { CPUS = 256 };
	struct program program;
	program_write("program", 1, &program);
	AUTO_MACHINE struct machine machine;
	machine_begin(&machine, (struct machine_options){ .cpus = CPUS });
	for (unsigned cpu = 0; cpu < CPUS; cpu++) {
		struct walker *walker = machine_spawn(&machine, "busy", &program);
		machine_run(&machine, cpu, walker, 50000);
		text_free(&walker->path);
	}
	machine_save_and_end(&machine);

	/* perf's guess of the time at which tracing resumes can be later than what follows. */
	assert_string_equal(
		run_ok("hindtrace script --itrace=b --ns -F cpu,time --time ,1.00002 | "
		       "awk '{ late += $2 + 1e-6 < last; last = $2 + 0; cpus += !seen[$1]++ } "
		       "END { print cpus, late }'"),
		"256 0\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(random_walks_are_decoded_exactly),
		cmocka_unit_test(a_trace_with_one_psb_is_decoded_in_several_windows),
		cmocka_unit_test(code_follows_fork_exec_and_mmap),
		cmocka_unit_test(cpus_are_merged_in_order_of_time),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
