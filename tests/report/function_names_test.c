/* Every option and library call takes a function under any of its names. */
#include "image/function_name.h"
#include "support/cursors.h"
#include "support/emulation.h"
#include "support/subjects.h"

static const struct {
	const char *typed, *shown;
	unsigned calls;
} names[] = {
	{ .typed = "plain", .shown = "a_longer_name", .calls = 3 },
	{ .typed = "aliases:plain", .shown = "a_longer_name", .calls = 3 },
	{ .typed = "db::get", .shown = "db::get", .calls = 5 },
	{ .typed = "db::get(int)", .shown = "db::get", .calls = 5 },
	{ .typed = "_ZN2db3getEi", .shown = "db::get", .calls = 5 },
	{ .typed = "pick", .shown = "chosen", .calls = 7 },
	{ .typed = "delegate", .shown = "chosen_by_helper", .calls = 2 },
};

static void record_aliases(void)
{
	need_emulation();
	run_ok("test -e perf.data || { cc -O0 -Wl,-z,now -o aliases '%s' && " RECORD
	       " -q -- ./aliases; }",
	       SOURCE_DIR "/tests/programs/aliases.c");
}

static void reports_take_any_name(void **state)
{
	record_aliases();
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		assert_contains(
			run_ok("hindtrace report --function '%s'", names[i].typed),
			format("%s in aliases\n  calls  %u\n", names[i].shown, names[i].calls));
		assert_string_equal(
			run_ok("hindtrace report --csv -S '%s' 2>&1 | sed 1d | cut -d, -f1,3",
			       names[i].typed),
			format("%s,%u\n", names[i].shown, names[i].calls));
	}
	assert_contains(run_ok("hindtrace report --function getppid@GLIBC_2.2.5"), "calls  1\n");
	assert_contains(run_ok("hindtrace report --function \"$(realpath aliases):plain\""),
			"calls  3\n");
}

static void script_takes_any_name(void **state)
{
	record_aliases();
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		const char *count = format("%u\n", names[i].calls);
		assert_string_equal(
			run_ok("hindtrace script --itrace=r -F ip,sym -S '%s' | grep -c ' %s$'",
			       names[i].typed, names[i].shown),
			count);
		assert_string_equal(
			run_ok("hindtrace script --itrace=c -F ip --graph-function '%s' | wc -l",
			       names[i].typed),
			count);
	}
	assert_string_equal(
		run_ok("hindtrace script --itrace=c -F ip,sym --graph-function getppid | "
		       "grep -c ' main$'"),
		"1\n");
}

static void the_library_takes_any_name(void **state)
{
	record_aliases();
	AUTO_OPENED *recording = open_recording(scratch("perf.data"), NULL);
	struct hind_call call;
	struct hind_error err;

	for (size_t i = 0; i < COUNT_OF(names); i++) {
		AUTO_CURSOR *cursor =
			open_cursor(recording, HIND_CALLS,
				    (struct hind_cursor_options){ .function = names[i].typed });
		AUTO_TEXT struct text calls = read_to_end(cursor, sizeof(call), 4);
		assert_int_equal(calls.size / sizeof(call), names[i].calls);
	}
	AUTO_CURSOR *idle = open_cursor(recording, HIND_CALLS,
					(struct hind_cursor_options){ .function = "never_called" });
	assert_int_equal(hind_cursor_read(idle, &call, 1, sizeof(call), &err), 0);
	AUTO_CURSOR *wrong = open_cursor(recording, HIND_CALLS,
					 (struct hind_cursor_options){ .function = "plian" });
	assert_int_equal(hind_cursor_read(wrong, &call, 1, sizeof(call), &err), HIND_ERR_ARGUMENT);
	assert_contains(err.message, "'plian'");
}

static void keep_warning(void *context, const char *line)
{
	*(const char **)context = format("%s", line);
}

static void the_library_tells_of_a_useless_kallsyms(void **state)
{
	const char *warning = "";

	record_aliases();
	write_text("zeros", "0000000000000000 T _text\n");
	hind_close(open_recording(scratch("perf.data"),
				  &(struct hind_options){ .size = sizeof(struct hind_options),
							  .kallsyms = scratch("zeros"),
							  .warn = keep_warning,
							  .context = &warning }));
	assert_contains(warning, format("cannot use %s", scratch("zeros")));
}

static void each_name_that_matches_nothing_is_told(void **state)
{
	static const char *const commands[] = { "report -S", "script --itrace=r -S",
						"script --itrace=c --graph-function" };

	record_aliases();
	for (size_t i = 0; i < COUNT_OF(commands); i++) {
		const char *err =
			run_expecting(0, "hindtrace %s 'plian,f(int, char),operator<,plain,idle'",
				      commands[i])
				.err;
		assert_contains(err, "no function 'plian' ran");
		assert_contains(err, "no function 'f(int, char)' ran");
		assert_contains(err, "no function 'operator<' ran");
		assert_contains(err, "only the resolver of the IFUNC 'idle' ran");
		assert_null(strstr(err, "'plain'"));
	}
	assert_contains(run_expecting(2, "hindtrace report --function idle").err, "is an IFUNC");
}

static void so_is_each_file(void **state)
{
	static const char *const commands[] = { "report", "script --itrace=r", "last" };

	record_aliases();
	for (size_t i = 0; i < COUNT_OF(commands); i++) {
		const char *err =
			run_expecting(0, "hindtrace %s --dsos libc.so.6,libc,aliases", commands[i])
				.err;
		assert_contains(err, "no file is called 'libc';");
		assert_null(strstr(err, "'libc.so.6'"));
		assert_null(strstr(err, "'aliases'"));
	}
}

static void so_is_each_thread(void **state)
{
	static const char *const commands[] = { "report", "report -i perf.data -i copy.data",
						"script --itrace=r", "export --format folded",
						"diff perf.data copy.data" };

	record_aliases();
	run_ok("cp perf.data copy.data");
	for (size_t i = 0; i < COUNT_OF(commands); i++) {
		const char *err =
			run_expecting(0, "hindtrace %s --comms aliases,alias", commands[i]).err;
		assert_contains(err, "no thread is called 'alias';");
		assert_null(strstr(err, "'aliases'"));
	}
}

static void a_name_may_be_typed_as_in_the_source(void **state)
{
	static const struct {
		const char *symbol, *typed, *other;
	} spellings[] = {
		{ "camlList__map_123", "List.map", "List.map_12" },
		{ "camlList.map_2_123", "List.map_2", "List.map" },
		{ "_ZN2db12_GLOBAL__N_13getEi", "db::get", "get" },
		{ "_ZN12_GLOBAL__N_13getEi", "get(int)", "get(long)" },
		{ "_RNvMCs1234_3appNtB2_3Map2at", "app::Map::at", "app::at" },
		{ "main.max[go.shape.[]int]", "main.max", "main.ma" },
		{ "main.(*Set[go.shape.int]).Add", "main.(*Set[...]).Add", "main.(*Set)" },
		{ "sum.ifunc", "sum", "sum.i" },
	};

	for (size_t i = 0; i < COUNT_OF(spellings); i++) {
		struct function_name typed = function_name_of(spellings[i].typed),
				     other = function_name_of(spellings[i].other);
		enum name_match right = function_name_match(&typed, spellings[i].symbol, NULL),
				wrong = function_name_match(&other, spellings[i].symbol, NULL);
		function_name_free(&typed);
		function_name_free(&other);
		if (right == NAME_DIFFERS || wrong != NAME_DIFFERS)
			fail_test("%s", spellings[i].symbol);
	}
}

static void the_kernel_has_aliases_and_odd_names_too(void **state)
{
	const char *subject = subject_sampled();

	run_ok("printf 'ffffffff81000200 t __serve\\nffffffff81000100 T odd,main\\n' >>kallsyms");
	struct outcome report =
		run_expecting(0, "hindtrace report %s --csv -S __serve,odd,main | wc -l", subject);
	assert_string_equal(report.out, "3\n");
	assert_string_equal(report.err, "");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(reports_take_any_name),
		cmocka_unit_test(script_takes_any_name),
		cmocka_unit_test(the_library_takes_any_name),
		cmocka_unit_test(the_library_tells_of_a_useless_kallsyms),
		cmocka_unit_test(each_name_that_matches_nothing_is_told),
		cmocka_unit_test(so_is_each_file),
		cmocka_unit_test(so_is_each_thread),
		cmocka_unit_test(a_name_may_be_typed_as_in_the_source),
		cmocka_unit_test(the_kernel_has_aliases_and_odd_names_too),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
