/* Where QEMU differs from a real machine: the program does not notice, or the user is told why. */
#include <signal.h>

#include "support/emulation.h"

static void need_troubles(void)
{
	need_emulation();
	run_ok("test -e troubles || cc -O1 -pthread -o troubles '%s' -ldl",
	       SOURCE_DIR "/tests/programs/emulate_troubles.c");
}

static void need_qemu_7(void)
{
	if (run("\"${HINDTRACE_QEMU:-qemu-x86_64}\" --version | grep -q 'version 7'").status)
		skip_test("only QEMU 7.2 has this fault");
}

static void assert_as_natively(const char *before, const char *command)
{
	struct outcome outcome = run("%s " RECORD " -q %s", before, command);
	assert_string_equal(outcome.err, "");
	assert_int_equal(outcome.status, 0);
	assert_string_equal(outcome.out, run_ok("%s %s", before, command));
}

/* Returns the command's output. */
static const char *assert_warns(const char *command, int status, const char *warning)
{
	struct outcome outcome = run("ulimit -c 0; " RECORD " -q %s", command);
	assert_contains(outcome.err, warning);
	assert_int_equal(outcome.status, status);
	return outcome.out;
}

static void the_environment_is_the_programs_alone(void **state)
{
	const char *with =
		"env -i PATH=\"$PATH\" HINDTRACE_QEMU=\"$HINDTRACE_QEMU\" QEMU_VERSION=1 "
		"Z=1 QEMU_SET_ENV=A=1,B=2 QEMU_STRACE=1 G_DEBUG=help GNUTLS_DEBUG_LEVEL=9";
	need_troubles();
	assert_as_natively(with, "env");
	assert_as_natively(with, "env env");
	assert_as_natively(with, "sh -c 'tr \"\\0\" \"\\n\" </proc/$$/environ'");
	assert_as_natively("", "./troubles odd-environment /usr/bin/env");
	assert_as_natively("", "./troubles odd-environment /usr/bin/env /usr/bin/env");
}

static void a_sandbox_that_forbids_reading_processes_changes_nothing(void **state)
{
	need_troubles();
	run_ok("cc -o sandbox '%s'", SOURCE_DIR "/tests/programs/translate/sandbox.c");
	const char *sandbox = "./sandbox 310 fails"; /* process_vm_readv */
	if (run("%s true", sandbox).status)
		skip_test("there are no seccomp filters");
	assert_as_natively(sandbox, "./troubles odd-environment /usr/bin/env");
	assert_as_natively(sandbox, "./troubles handlers");
}

static void a_missing_instruction_is_named(void **state)
{
	need_troubles();
	assert_warns("./troubles avx512", 128 + SIGILL, "troubles died of SIGILL at an AVX-512");
	assert_warns("./troubles mask", 128 + SIGILL, "AVX-512");
	assert_warns("./troubles avx512-handled", SIGILL, "troubles got SIGILL at an AVX-512");
	assert_warns("sh -c './troubles avx512; true'", 0, "; use --translate");
	assert_warns("./troubles tile", 128 + SIGILL, "c4 e2 78 49 c0, which QEMU lacks");
}

static void a_programs_own_crash_is_not_blamed_on_qemu(void **state)
{
	need_troubles();
	const char *const scenes[] = { "trap", "raises", "crashes" };
	for (size_t i = 0; i < COUNT_OF(scenes); i++) {
		struct outcome outcome = run("ulimit -c 0; " RECORD " -q ./troubles %s", scenes[i]);
		assert_true(outcome.status > 128);
		assert_string_equal(outcome.err, "");
	}
}

static void handlers_get_an_aligned_stack(void **state)
{
	need_troubles();
	assert_as_natively("", "./troubles handlers");
	assert_decodes();
}

static void a_misaligned_stack_is_named(void **state)
{
	need_troubles();
	need_qemu_7();
	assert_warns("./troubles handler-ran-before", 128 + SIGSEGV, "a misaligned stack");
}

static void sanitizer_builds_run_untraced(void **state)
{
	const char *const builds[] = {
		"cc -fsanitize=address",   "cc -fsanitize=address -static-libasan -s",
		"cc -fsanitize=thread",	   "cc -fsanitize=leak",
		"clang -fsanitize=memory", "clang -fsanitize=thread -s",
	};
	need_emulation();
	write_text("hello.c", "#include <stdio.h>\n#include <stdlib.h>\n"
			      "int main(int n, char **a) { puts(a[0]); puts(a[1]); "
			      "puts(getenv(\"QEMU_X\")); return 5; }\n");
	size_t tried = 0;
	for (size_t i = 0; i < COUNT_OF(builds); i++) {
		/* Some runtimes are not installed, and some fail under a kernel's random layout. */
		if (run("%s -o hello hello.c && QEMU_X= setarch -R " OWN_SANITIZER "./hello a",
			builds[i])
			    .status != 5)
			continue;
		tried++;
		/* A short timeout keeps a failure of this test from taking all the memory. */
		struct outcome outcome =
			run("QEMU_X=x setarch -R timeout -s KILL 60 hindtrace record "
			    "--emulate sh -c 'echo first; " OWN_SANITIZER "./hello word'");
		assert_contains(outcome.err, "./hello ran untraced: it maps terabytes of shadow");
		assert_string_equal(outcome.out, "first\n./hello\nword\nx\n");
		assert_int_equal(outcome.status, 5);
		assert_decodes();
	}
	if (!tried)
		skip_test("no sanitizer works here");
}

static void a_program_that_has_written_does_not_start_again(void **state)
{
	need_troubles();
	need_qemu_7();
	assert_string_equal(assert_warns("./troubles terabytes", 1, "memory without end"),
			    "once\n");
}

static void untraced_programs_get_their_true_reason(void **state)
{
	need_troubles();
	assert_warns("./troubles memfd /bin/true", 0,
		     "/memfd:copy (deleted) ran untraced: it is in a memfd");
	run_ok("cp /bin/true gone");
	assert_warns("./troubles deleted gone", 0,
		     "gone (deleted) ran untraced: its file is deleted");

	/* An exec that fails has run nothing. */
	run_ok("echo true >bare && chmod +x bare");
	assert_as_natively("", "sh -c ./bare");
}

static void a_32_bit_program_runs_untraced(void **state)
{
	need_emulation();
	if (run("echo '.globl _start; _start: mov $1, %%eax; xor %%ebx, %%ebx; int $0x80' | "
		"cc -m32 -nostdlib -static -xassembler -o narrow - && ./narrow")
		    .status)
		skip_test("32-bit programs do not run here");
	assert_warns("sh -c './narrow; ./narrow'", 0,
		     "./narrow ran untraced: it is a 32-bit program (2 times)");
}

static void a_privileged_program_runs_untraced(void **state)
{
	need_emulation();
	if (run("cp /usr/bin/id other && chown 12345 other && chmod u+s other").status)
		skip_test("only root can give a file away");
	assert_string_equal(
		assert_warns("env ./other -u", 0, "other ran untraced: it is set-user-ID"),
		run_ok("./other -u"));
	assert_warns("./other", 0, "other ran without the privileges of its file");
}

static void a_new_ipc_namespace_runs_untraced(void **state)
{
	need_emulation();
	if (run("unshare -i true").status)
		skip_test("namespaces are forbidden");
	assert_warns("unshare -i true", 0, "true ran untraced: it is in a new IPC namespace");
}

static void the_stack_limit_is_obeyed(void **state)
{
	need_troubles();
	if (run("ulimit -s unlimited").status)
		skip_test("the stack has a hard limit");
	assert_as_natively("ulimit -s unlimited;", "./troubles deep");
	assert_as_natively("", "sh -c 'ulimit -s 65536; ulimit -s; ./troubles deep'");
	assert_as_natively("ulimit -c 0; ulimit -s 65536;",
			   "sh -c 'exec 2>&-; ulimit -s 1024; ./troubles deep; echo $?'");
	assert_as_natively("", "sh -c 'ulimit -s 64; /bin/echo small'");
}

static void a_library_loaded_after_the_first_thread_left_has_names(void **state)
{
	need_troubles();
	run_ok("echo 'void in_late(void) {}' | cc -shared -fPIC -xc -o late.so -");
	run_ok(RECORD " ./troubles loads-late");
	assert_contains(run_ok("hindtrace report --csv"), "\nin_late,late.so,1,");
}

static void qemu_11_is_accepted(void **state)
{
	need_emulation();
	for (int interface = 6; interface <= 7; interface++) {
		run_ok("cc -w -rdynamic -DINTERFACE=%d -o stand-in '%s' -ldl", interface,
		       SOURCE_DIR "/tests/programs/emulate_stand_in.c");
		run_ok("HINDTRACE_QEMU=./stand-in " RECORD " -e 'raw_syscalls:*' true");
		const char *samples = run_ok("hindtrace script --itrace=i1i");
		assert_contains(samples, " code+0x0 ");
		assert_contains(samples, "NR 110 (1, 2, 3, 4, 5, 6)");
		assert_contains(samples, "NR 110 = 4242");
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_environment_is_the_programs_alone),
		cmocka_unit_test(a_sandbox_that_forbids_reading_processes_changes_nothing),
		cmocka_unit_test(a_missing_instruction_is_named),
		cmocka_unit_test(a_programs_own_crash_is_not_blamed_on_qemu),
		cmocka_unit_test(handlers_get_an_aligned_stack),
		cmocka_unit_test(a_misaligned_stack_is_named),
		cmocka_unit_test(sanitizer_builds_run_untraced),
		cmocka_unit_test(a_program_that_has_written_does_not_start_again),
		cmocka_unit_test(untraced_programs_get_their_true_reason),
		cmocka_unit_test(a_32_bit_program_runs_untraced),
		cmocka_unit_test(a_privileged_program_runs_untraced),
		cmocka_unit_test(a_new_ipc_namespace_runs_untraced),
		cmocka_unit_test(the_stack_limit_is_obeyed),
		cmocka_unit_test(a_library_loaded_after_the_first_thread_left_has_names),
		cmocka_unit_test(qemu_11_is_accepted),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
