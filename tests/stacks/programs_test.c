/* Real programs, compiled in several ways, against the call paths that their comments expect. */
#include <fnmatch.h>
#include <stdio.h>

#include "support/emulation.h"
#include "support/ptgen.h"

#define PROGRAMS SOURCE_DIR "/tests/programs/stacks/"

enum { MOST_EXPECTED = 16 };

struct expected {
	char path[256];
	unsigned long wanted, seen;
};

static size_t read_expected(const char *source, struct expected *list)
{
	size_t count = 0;

	for (const char *at = read_file(format(PROGRAMS "%s", source), NULL);
	     (at = strstr(at, "// expect ")); at++) {
		struct expected *next = &list[count++];
		int length = 0;
		assert_true(count <= MOST_EXPECTED);
		assert_int_equal(sscanf(at, "// expect %255s%n", next->path, &length), 1);
		next->wanted = strtoul(at + length, NULL, 10);
		next->seen = 0;
	}
	assert_true(count > 0);
	return count;
}

/* What comes before main is the C library's. */
static const char *from_main(const char *path)
{
	const char *main_frame = strstr(path, ";main;");
	bool is_clean = main_frame && strncmp(path, "_start;", 7) == 0 &&
			!strstr(main_frame + 1, "_start;");
	return is_clean ? main_frame + 1 : path;
}

static void assert_paths(const char *source, const char *how)
{
	struct expected list[MOST_EXPECTED];
	size_t count = read_expected(source, list);
	const char *folded = run_ok("hindtrace export --format folded -j 3");
	assert_same_lines(run_ok("hindtrace export --format folded -j 1"), folded);

	for (const char *line = folded; *line; line = strchr(line, '\n') + 1) {
		const char *space = memrchr(line, ' ', strcspn(line, "\n"));
		const char *path = format("%.*s", (int)(space - line), line);
		if (strstr(path, "thunk") || strstr(path, "retpoline") || strstr(path, ".cold") ||
		    strstr(path, "@plt;"))
			fail_test("%s, %s: a frame too many in %s", source, how, path);
		if (fnmatch("*[;.]mark_*", path, 0) != 0)
			continue;

		size_t i = 0;
		while (i < count && fnmatch(list[i].path, from_main(path), 0) != 0)
			i++;
		if (i == count)
			fail_test("%s, %s: unexpected %s", source, how, path);
		list[i].seen += strtoul(space, NULL, 10);
	}
	for (size_t i = 0; i < count; i++)
		if (list[i].seen != list[i].wanted)
			fail_test("%s, %s: %s %lu times, not %lu", source, how, list[i].path,
				  list[i].seen, list[i].wanted);
}

static void check(const char *compiler, const char *source, const char *flags)
{
	need_emulation();
	need_program(compiler);
	run_ok("%s %s -o program " PROGRAMS "%s && " RECORD " ./program", compiler, flags, source);
	assert_paths(source, format("%s %s", compiler, flags));
}

static void check_builds(const char *source, const char *flags)
{
	bool is_c = !strstr(source, ".cc");

	for (int level = 0; level <= 2; level += 2)
		check(is_c ? "gcc" : "g++", source, format("-O%d %s", level, flags));
	check(is_c ? "gcc" : "g++", source, format("-O2 -static %s", flags));
	for (int level = 0; level <= 2; level += 2)
		check(is_c ? "clang" : "clang++", source, format("-O%d %s", level, flags));
}

static void calls_tail_calls_and_cold_parts(void **state)
{
	check_builds("plain.c", "-Wl,-z,lazy");
	check("gcc", "plain.c", "-O2 -fcf-protection -Wl,-z,ibtplt,-z,lazy");
}

static void lazy_binding_does_not_call_init(void **state)
{
	check("gcc", "plain.c", "-O2 -Wl,-z,lazy");
	assert_same_lines(run_ok("hindtrace report --csv | grep ^_init,program, | cut -d, -f3"),
			  "1\n");
}

static void thunks_leave_no_frame(void **state)
{
	for (int level = 0; level <= 2; level += 2) {
		check("gcc", "thunks.c",
		      format("-O%d -fcf-protection=none -mindirect-branch=thunk -mfunction-return=thunk",
			     level));
		check("gcc", "thunks.c",
		      format("-O%d -fcf-protection=none -mindirect-branch=thunk-inline -mfunction-return=thunk-inline",
			     level));
	}
	check("gcc", "plain.c",
	      "-O2 -fcf-protection=none -mindirect-branch=thunk -mfunction-return=thunk");
	check("clang", "thunks.c", "-O2 -mretpoline");
}

static void longjmp_ends_the_frames_that_it_skips(void **state)
{
	check_builds("jumps.c", "");
	check("gcc", "jumps.c", "-O2 -D_FORTIFY_SOURCE=2");
}

static void handlers_hang_under_what_they_interrupt(void **state)
{
	check_builds("signals.c", "");
}

static void each_context_keeps_its_own_frames(void **state)
{
	check_builds("contexts.c", "");
	assert_contains(run_ok("hindtrace report --function yield"), "call that was suspended");
	assert_null(strstr(run_ok("hindtrace report --function mark_work"), "suspended"));
}

static void so_does_a_hand_written_coroutine(void **state)
{
	check_builds("switches.c", "");
	check_builds("switches.c", "-DBY_RETURN");
}

static void any_load_of_the_stack_pointer_can_switch(void **state)
{
	for (int way = 1; way <= 7; way++)
		check("gcc", "inline_switches.c", format("-O2 -DWAY=%d", way));
}

static void a_variable_array_is_no_switch(void **state)
{
	check("clang", "arrays.c", "-O0");
	check("clang", "arrays.c", "-O2");
}

static void setjmp_is_known_without_its_name(void **state)
{
	need_emulation();
	run_ok("gcc -O2 -static -o program " PROGRAMS "jumps.c && "
	       "strip -w -N '*setjmp*' -N '*longjmp*' program && " RECORD " ./program");
	assert_paths("jumps.c", "with setjmp stripped");
}

static void threads_children_and_exec(void **state)
{
	check_builds("processes.c", "-pthread");
}

static void exceptions_land_in_the_right_frame(void **state)
{
	check_builds("exceptions.cc", "");
}

static void so_do_rust_panics(void **state)
{
	/* One from rustup cannot start in the tests' empty home folder. */
	check("/usr/bin/rustc", "panics.rs", "-C opt-level=0");
	check("/usr/bin/rustc", "panics.rs", "-C opt-level=2");
}

static void goroutines_keep_their_own_frames(void **state)
{
	need_emulation();
	need_heavy_program("go");
	run_ok("CGO_ENABLED=0 go build -o program " PROGRAMS "goroutines.go");
	/* Go would otherwise interrupt a goroutine, even in a mark, when the machine is slow. */
	assert_int_equal(setenv("GODEBUG", "asyncpreemptoff=1", true), 0);
	run_ok("GOMAXPROCS=1 " RECORD " ./program");
	assert_paths("goroutines.go", "one processor");
	run_ok("GOMAXPROCS=4 " RECORD " ./program");
	assert_paths("goroutines.go", "four processors");
}

static void stacks_carry_over_chunks_and_cpus(void **state)
{
	static const char *const sources[] = { "jumps.c", "contexts.c", "switches.c",
					       "exceptions.cc" };
	const char *ptgen = need_ptgen();

	for (size_t i = 0; i < COUNT_OF(sources); i++) {
		run_ok("%s -O2 -o program " PROGRAMS "%s",
		       strstr(sources[i], ".cc") ? "g++" : "gcc", sources[i]);
		run_ok("%s --cpus 600 --slice 1 --irq 300 --psb 128 --cyc --defer -- ./program",
		       ptgen);
		assert_paths(sources[i], "ptgen on many cpus");
		run_ok("%s --timeless -- ./program", ptgen);
		assert_paths(sources[i], "ptgen without times");
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(calls_tail_calls_and_cold_parts),
		cmocka_unit_test(lazy_binding_does_not_call_init),
		cmocka_unit_test(thunks_leave_no_frame),
		cmocka_unit_test(longjmp_ends_the_frames_that_it_skips),
		cmocka_unit_test(handlers_hang_under_what_they_interrupt),
		cmocka_unit_test(each_context_keeps_its_own_frames),
		cmocka_unit_test(so_does_a_hand_written_coroutine),
		cmocka_unit_test(any_load_of_the_stack_pointer_can_switch),
		cmocka_unit_test(a_variable_array_is_no_switch),
		cmocka_unit_test(setjmp_is_known_without_its_name),
		cmocka_unit_test(threads_children_and_exec),
		cmocka_unit_test(exceptions_land_in_the_right_frame),
		cmocka_unit_test(so_do_rust_panics),
		cmocka_unit_test(goroutines_keep_their_own_frames),
		cmocka_unit_test(stacks_carry_over_chunks_and_cpus),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
