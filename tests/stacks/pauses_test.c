/* A pause of the translator changes no call, count or stack, wherever it falls. */
#include "support/emulation.h"
#include "support/machine.h"
#include "support/retrace.h"

#define PROGRAMS SOURCE_DIR "/tests/programs/"

#define CALLS_WITHOUT_TIMES                                                        \
	"calls() { hindtrace export --format csv --table calls -j 2 -i $1 -o - | " \
	"sed 's/\"[^\"]*\"/name/g' | cut -d, -f4,5,7-10,15,16,18 | sort | uniq -c; }; calls"

/* @view is a command that gets the recording as its last word, and prints nothing about time. */
static void expect_same(const char *view, const char *what)
{
	struct outcome outcome = run(
		"%s perf.data >plain.txt 2>/dev/null && %s paused.data >paused.txt && test -s plain.txt && "
		"diff plain.txt paused.txt",
		view, view);
	if (outcome.status || *outcome.err)
		fail_test("%s, %s:\n%s%.3000s", what, view, outcome.err, outcome.out);
}

/* First before every block, and then at random, also within blocks. */
static void pause_in_round(uint64_t round)
{
	struct retrace_options options = { .seed = round + 1,
					   .keeps_clock = true,
					   .pause_one_in = round ? 1 + round / 2 % 8 : 1,
					   .pauses_in_blocks = round };
	AUTO_RETRACED retraced = retrace("perf.data", "paused.data", options);
	assert_true(retraced.pauses > 200);
}

static void check(const char *compiler, const char *source, const char *flags)
{
	need_emulation();
	need_program(compiler);
	run_ok("%s -O2 %s -o program " PROGRAMS "stacks/%s && " RECORD " ./program", compiler,
	       flags, source);
	for (uint64_t round = 0; round < rounds_or(2); round++) {
		pause_in_round(round);
		const char *what = format("%s %s, round %d", source, flags, (int)round);
		expect_same("hindtrace export --format folded -j 3 -i", what);
		expect_same(CALLS_WITHOUT_TIMES, what);
		expect_same("hindtrace report --branches --csv -i", what);
	}
}

static void tail_calls_and_lazy_binding(void **state)
{
	check("gcc", "plain.c", "-Wl,-z,lazy");
}

static void thunks(void **state)
{
	check("gcc", "thunks.c",
	      "-static -fcf-protection=none -mindirect-branch=thunk -mfunction-return=thunk");
	check("gcc", "thunks.c",
	      "-static -fcf-protection=none -mindirect-branch=thunk-inline -mfunction-return=thunk-inline");
}

static void longjmp_and_exceptions(void **state)
{
	check("gcc", "jumps.c", "-static");
	check("g++", "exceptions.cc", "-static");
}

static void signal_handlers(void **state)
{
	check("gcc", "signals.c", "-static");
}

static void coroutines(void **state)
{
	check("gcc", "contexts.c", "-static");
	check("gcc", "switches.c", "-static");
	check("gcc", "switches.c", "-static -DBY_RETURN");
	for (int way = 1; way <= 7; way++)
		check("gcc", "inline_switches.c", format("-static -DWAY=%d", way));
	check("clang", "arrays.c", "-static");
}

static void threads_children_and_exec(void **state)
{
	check("gcc", "processes.c", "-static -pthread");
}

static void inlined_functions_coverage_and_profiles_for_compilers(void **state)
{
	need_emulation();
	run_ok("cc -O2 -g -o program " PROGRAMS "profiled.c && " RECORD " -q ./program");
	for (uint64_t round = 0; round < rounds_or(2); round++) {
		pause_in_round(round);
		expect_same("hindtrace export --format lcov --binary program -i", "coverage");
		expect_same("hindtrace export --format bolt --binary program -i", "BOLT");
		expect_same("hindtrace export --format folded --inline -i", "inlined");
	}
}

static void the_stacks_of_tracepoints(void **state)
{
	need_emulation();
	run_ok("cc -O0 -static -pthread -o program " PROGRAMS "writers.c && " RECORD
	       " -e syscalls:sys_enter_write,syscalls:sys_exit_write ./program");
	assert_contains(run_ok("hindtrace script --itrace=e -F tid,ip,sym"), " handler\n");
	for (uint64_t round = 0; round < rounds_or(2); round++) {
		pause_in_round(round);
		expect_same("hindtrace script --itrace=e -F tid,ip,sym -i", "tracepoints");
	}
}

static uint64_t first_block_with(const struct program *program, enum block_ending ending)
{
	const struct program_block *block = program->blocks;
	while (block->ending != ending)
		block++;
	return block->first;
}

/* Generated code is saved when it is translated, and so after the call to it. */
static void a_call_reaches_code_that_is_mapped_during_the_pause(void **state)
{
	AUTO_MACHINE struct machine machine;
	struct program caller, callee;

	machine_begin(&machine, (struct machine_options){ 0 });
	perf_write_string_feature(machine.writer, FEATURE_CPUDESC, TRANSLATOR_DESCRIPTION " 1");
	program_write("caller", 1, &caller);
	program_write("callee", 2, &callee);
	struct walker *walker = machine_spawn(&machine, "jit", &caller);
	struct pt_encoder *encoder = &machine.cpus[0].encoder;
	uint64_t start = walker->base + first_block_with(&caller, ENDS_INDIRECT_CALL);
	uint64_t target = (walker->base *= 2) + first_block_with(&callee, ENDS_SYSCALL);

	machine_map(&machine, walker, &caller); /* what the address held before */
	struct perf_origin origin = machine_origin(&machine, 0, walker);
	perf_write_switch(machine.writer, &origin, RECORD_SWITCH_CPU_WIDE,
			  &(struct perf_switch){ 0 });
	pt_encode_timestamp(encoder, walker->now + 100);
	pt_encode_enable(encoder, start);
	pt_encode_indirect(encoder, target);
	pt_encode_interrupt(encoder, target);
	machine_map(&machine, walker, &callee);
	pt_encode_timestamp(encoder, walker->now + 100);
	pt_encode_enable(encoder, target);
	pt_encode_disable(encoder);
	machine_save_and_end(&machine);

	assert_string_equal(run_ok("hindtrace report --tree --csv | cut -d, -f3,5,10"),
			    "depth,dso,calls\n1,caller,0\n2,callee,1\n");
	assert_contains(run_ok("hindtrace report --branches --csv | grep caller"), "callee");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(tail_calls_and_lazy_binding),
		cmocka_unit_test(thunks),
		cmocka_unit_test(longjmp_and_exceptions),
		cmocka_unit_test(signal_handlers),
		cmocka_unit_test(coroutines),
		cmocka_unit_test(threads_children_and_exec),
		cmocka_unit_test(inlined_functions_coverage_and_profiles_for_compilers),
		cmocka_unit_test(the_stacks_of_tracepoints),
		cmocka_unit_test(a_call_reaches_code_that_is_mapped_during_the_pause),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
