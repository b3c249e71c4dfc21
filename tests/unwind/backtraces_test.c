/* Programs that sample themselves, and write down what backtrace() says of each sample. That
 * reaches every instruction on x86-64, and aarch64 under QEMU. */
#include "support/test.h"

#define PROGRAMS "'" SOURCE_DIR "/tests/programs/unwind'/"
#define SAMPLER "-DSELF_SAMPLED -pthread " PROGRAMS "self_sampler.c "
#define CHAINS_OF(event)                                                                    \
	"hindtrace script -i self.data --no-inline -F event,ip | awk '/:/ { keep = /" event \
	"/; next } "                                                                        \
	"keep'"
#define PATHS "hindtrace export --format folded -i self.data -e cpu-clock"

static void need_x86(void)
{
#ifndef __x86_64__
	skip_test("the host is not x86-64");
#endif
	need_program("cc");
}

static void expect_backtraces(size_t least_samples)
{
	assert_same_lines(run_ok(CHAINS_OF("cpu-clock")), run_ok(CHAINS_OF("task-clock")));
	assert_in_range(strtoul(run_ok(CHAINS_OF("cpu-clock") " | grep -c '^$'"), NULL, 10),
			least_samples, SIZE_MAX);
}

static void every_instruction_has_its_backtrace(void **state)
{
	need_x86();
	static const char *const options[] = { "-O2", "-O0" };
	for (size_t i = 0; i < COUNT_OF(options); i++) {
		run_ok("cc %s " SAMPLER PROGRAMS "stepped.c -o stepped; STEP=1 ./stepped",
		       options[i]);
		expect_backtraces(500);
	}
	/* Its samples fill many batches. */
	assert_same_lines(run_ok("hindtrace script -i self.data -j 1"),
			  run_ok("cat self.data | hindtrace script -i - -j 7"));
}

/* backtrace() stops at such code. So the truth is that of a build with unwind information. */
static void so_has_every_instruction_of_code_with_only_frame_pointers(void **state)
{
	need_x86();
	/* Aligning the stack comes before the frame pointer, in instructions that tell nothing. */
	run_ok("cc -O0 -c '-D_Alignas(n)=' -fno-asynchronous-unwind-tables " PROGRAMS "stepped.c; "
	       "cc -Wl,-z,now " SAMPLER "stepped.o -o stepped; STEP=1 ./stepped");
	const char *paths = run_ok(PATHS " | sort");
	run_ok("cc -O0 -c '-D_Alignas(n)=' " PROGRAMS "stepped.c; "
	       "cc -Wl,-z,now " SAMPLER "stepped.o -o stepped; STEP=1 ./stepped");
	assert_same_lines(paths, run_ok(PATHS " -e task-clock | sort"));
}

static void a_sigreturn_needs_no_unwind_information(void **state)
{
	need_x86();
	run_ok("cc -O2 " SAMPLER PROGRAMS "scenes.c -o scenes; ./scenes f");
	assert_contains(run_ok(PATHS),
			";main;faults;faults_at_once;own_sigreturn;fault_handler;probe 1");
}

static void run_on_arm(const char *options, const char *scenes)
{
	need_heavy_program("aarch64-linux-gnu-gcc");
	need_program("qemu-aarch64");
	run_ok("aarch64-linux-gnu-gcc -static %s " SAMPLER PROGRAMS "scenes.c -o arm; "
	       "timeout 300 qemu-aarch64 ./arm %s",
	       options, scenes);
}

static void aarch64_has_its_backtraces(void **state)
{
	run_on_arm("-O2", "pfj");
	const char *paths = run_ok(PATHS);
	assert_contains(paths, ";main;faults;faults_at_once;own_sigreturn;fault_handler;probe 1");
	assert_contains(paths, ";main;runs_jit;[JIT] tid 100;[JIT] tid 100;inner;probe 1");
	assert_null(strstr(paths, "[truncated]"));

	/* Signed return addresses, and no frame pointers. */
	run_on_arm("-O2 -fomit-frame-pointer -mbranch-protection=standard", "p");
	assert_same_lines(run_ok(PATHS " | sort"), run_ok(PATHS " -e task-clock | sort"));
	assert_contains(run_ok(PATHS), ";main;aligned;grows;inner;probe 1");
	assert_contains(run_ok(PATHS), ";own_sigreturn;second_handler;probe 1");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_instruction_has_its_backtrace),
		cmocka_unit_test(so_has_every_instruction_of_code_with_only_frame_pointers),
		cmocka_unit_test(a_sigreturn_needs_no_unwind_information),
		cmocka_unit_test(aarch64_has_its_backtraces),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
