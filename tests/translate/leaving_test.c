/* What cannot be translated runs natively, and the warning has the true reason. */
#include "support/reported.h"
#include "support/translation.h"

static void check_warning(const char *command, const char *warning)
{
	struct outcome native = run("%s", command), recorded = run(TRANSLATE " -- %s", command);
	assert_same_lines(recorded.out, native.out);
	assert_int_equal(recorded.status, native.status);
	assert_contains(recorded.err, warning);
	assert_decodes();
}

static void leaves_in_mid_run(void **state)
{
	static const char *const scenes[][2] = {
		{ "gs", "it uses the %gs register" },
		{ "gs_prefix", "it uses the %gs register" },
		{ "far_branch", "it makes a far branch" },
		{ "single_steps", "it single-steps itself" },
		{ "seccomp", "it filters its system calls" },
		{ "debugged", "it asks to be traced by a debugger" },
		{ "execute_only", "it runs code that cannot be read" },
		{ "no_writable_code", "it forbids writable code" },
		{ "no_memory", "it cannot map more memory" },
	};
	need_subject("leaving");
	for (size_t i = 0; i < COUNT_OF(scenes); i++) {
		const char *warning = format(
			"/leaving was traced only in part, and ran on untraced: %s", scenes[i][1]);
		check_warning(format("./leaving %s", scenes[i][0]), warning);
		assert_int_equal(reported_sum("", "main", "calls"), 1);
		check_warning(format("env THREADS=1 ./leaving %s", scenes[i][0]), warning);
	}
	check_warning("./leaving debugged", "warning: a child of /");
}

static void a_program_overwrites_the_translators_tables(void **state)
{
	need_subject("leaving");
	check_warning("./leaving overwrites_table", "it has overwritten the translator's memory");
}

static void a_32_bit_program_runs_untraced(void **state)
{
	need_translation();
	write_text("narrow.s", ".globl _start\n_start: mov $1, %eax; mov $5, %ebx; int $0x80\n");
	if (run("cc -m32 -nostdlib -static -o narrow narrow.s && ./narrow").status != 5)
		skip_test("32-bit programs do not run here");
	check_warning("sh -c './narrow; echo $?'", "/narrow ran untraced: it is 32-bit code");
	const char *info = run_ok("hindtrace info");
	assert_contains(info, "Health\n  partly untraced: ");
	assert_null(strstr(info, "no gaps"));
	assert_contains(run_ok("hindtrace info --json"), "\"partly_untraced\": true");
	assert_contains(run_ok("hindtrace report"), "It is partly untraced");
	assert_contains(run_expecting(0, "hindtrace report --json").err, "is partly untraced");
	check_warning("./narrow", "/narrow ran untraced: it is 32-bit code");
}

static void a_set_user_id_program_gets_its_user(void **state)
{
	need_translation();
	if (run("cp /usr/bin/id other && chown 12345 other && chmod 4755 other && ./other -u | grep -x 12345")
		    .status)
		skip_test("a set-user-ID program cannot be made here");
	check_warning("env ./other -u", "./other ran untraced: it is set-user-ID");
	check_warning("./other -u", "./other ran untraced: it is set-user-ID");
	run_ok("printf '#!%%s -u\\n' $PWD/other >script && chmod +x script");
	check_warning("env ./script", "./script ran untraced: its interpreter is set-user-ID");
}

/* LeakSanitizer needs ptrace too. */
#define WITHOUT_PTRACE "ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=0 ./sandbox 101 fails "

static void without_ptrace_it_says_so_and_emulates(void **state)
{
	need_subject("sandbox");
	struct outcome outcome = run(WITHOUT_PTRACE "hindtrace record --translate touch ran");
	assert_int_equal(outcome.status, 1);
	assert_contains(outcome.err, "cannot translate: ptrace is forbidden");
	assert_int_not_equal(run("test -e ran").status, 0);

	need_emulation();
	run_ok("mkdir -p no-pt/devices/system/cpu && echo 0 >no-pt/devices/system/cpu/online");
	outcome = run_expecting(0, "SYSFS_PATH=no-pt " WITHOUT_PTRACE "hindtrace record echo ran");
	assert_string_equal(outcome.out, "ran\n");
	assert_contains(outcome.err,
			"recording by emulation: cannot translate: ptrace is forbidden");
	assert_contains(run_ok("hindtrace info"), "hindtrace emulator");
	outcome = run_expecting(0, "SYSFS_PATH=no-pt hindtrace record echo ran");
	assert_contains(outcome.err, "recording by translation: ");
	assert_contains(run_ok("hindtrace info"), "hindtrace translator");
}

static void a_missing_program_disturbs_nothing(void **state)
{
	need_translation();
	run_ok("echo kept >perf.data; rm -f perf.data.old; printf '#!/no/such/shell\\n' >broken; chmod +x broken");
	assert_contains(run_expecting(1, TRANSLATE " ./broken").err,
			"cannot run ./broken: No such file");
	assert_contains(run_expecting(1, TRANSLATE " ./absent").err, "absent");
	assert_contains(run_expecting(1, TRANSLATE " -o no/folder touch started").err, "no/folder");
	assert_string_equal(run_ok("cat perf.data*; test ! -e started"), "kept\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(leaves_in_mid_run),
		cmocka_unit_test(a_program_overwrites_the_translators_tables),
		cmocka_unit_test(a_32_bit_program_runs_untraced),
		cmocka_unit_test(a_set_user_id_program_gets_its_user),
		cmocka_unit_test(without_ptrace_it_says_so_and_emulates),
		cmocka_unit_test(a_missing_program_disturbs_nothing),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
