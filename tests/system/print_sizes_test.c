#include "support/story.h"

#define FIELDS                                                    \
	"\tfield:int n;\toffset:4;\tsize:4;\tsigned:1;\n"         \
	"\tfield:char bytes[4];\toffset:8;\tsize:4;\tsigned:0;\n" \
	"\tfield:__data_loc char[] rest;\toffset:12;\tsize:4;\tsigned:0;\n"

/* What script prints for a sample whose n is @first, and then for one where it is 2. */
static const char *printed(const char *expressions, uint32_t first)
{
	struct perf_event event = story_tracepoint();
	struct story story;

	story_begin(&story, &event);
	write_tracepoint_format(story.writer, format(FIELDS "\nprint fmt: %s\n", expressions));
	for (int i = 0; i < 2; i++) {
		const uint32_t raw[] = { 300, i ? 2 : first, 0x636261, 2 << 16 | 8, 0 };
		story_at(&story, 1 + i, 0, 1, 1);
		story_sample(&story, (struct perf_sample){ .raw = (const uint8_t *)raw,
							   .raw_size = sizeof(raw) });
	}
	return run_ok("ulimit -t 20; hindtrace script -F trace -i '%s'", story_end(&story));
}

static void a_huge_size_costs_only_the_form_of_its_sample(void **state)
{
	static const char *const cases[][2] = {
		{ "\"<%s>\", __print_hex(REC->bytes, REC->n)", "<61 62>" },
		{ "\"<%s>\", __print_hex_str(REC->bytes, REC->n - 1)", "<61>" },
		{ "\"<%s>\", REC->n ? __print_hex(REC->bytes, REC->n + 1) : \"\"", "<61 62 63>" },
		{ "\"<%s>\", __print_array(REC->bytes, REC->n / 2, 2)", "25185" },
		{ "\"<%d%%%*d>\", 1, REC->n, 7", "<1% 7>" },
		{ "\"<%*d>\", 1 << REC->n, 7", "<   7>" },
		{ "\"<%.*d>\", (int)REC->n * 1, 7", "<07>" },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		const char *lines = printed(cases[i][0], 1 << 30);
		assert_contains(lines, "n=1073741824 bytes=abc");
		assert_contains(strchr(lines, '\n'), cases[i][1]);
	}
}

static void a_huge_number_that_is_no_size_is_printed(void **state)
{
	assert_contains(printed("\"<%*d %s>\", 1, REC->n, __print_hex(__get_dynamic_array(rest), "
				"__get_dynamic_array_len(rest))",
				1 << 30),
			"<1073741824 61 62>");
}

static void the_buffer_of_a_system_call_is_printed(void **state)
{
	assert_contains(printed("\"(%s) %d\", __print_dynamic_array(rest, 1), REC->n", 5),
			"({0x61,0x62}) 5");
	assert_contains(printed("\"%s\", __print_dynamic_array(absent, 1)", 5), "n=5 bytes=abc");
	assert_null(strchr(printed("\"%s\", hindtrace_print_bytes(1, 1)", 5), '{'));
}

/* The operators of sys_enter_openat in Linux 7.2. */
static void the_flags_of_a_system_call_are_printed(void **state)
{
	const char *flags =
		"\"<%s%s 0%03o>\", (REC->n & ~3) && !(REC->n & 3) ? \"READ|\" : \"\",  REC->n ? "
		"__print_flags(REC->n, \"|\", { 0x1, \"WRITE\" }, { 0x2, \"BOTH\" }, "
		"{ 0x40, \"NEW\" }) : \"READ\",  ((unsigned long)(REC->n))";

	assert_contains(printed(flags, 0), "<READ 0000>");
	assert_contains(printed(flags, 0x40), "<READ|NEW 0100>");
	assert_contains(printed(flags, 0x41), "<WRITE|NEW 0101>");
}

static void a_huge_width_in_the_format_is_not_obeyed(void **state)
{
	assert_contains(printed("\"%999999999d\", REC->n", 5), "n=5 bytes=abc");
}

static void a_dynamic_field_with_no_room_for_its_length_costs_its_format(void **state)
{
	const uint32_t raw[] = { 300, 7, 0x7000 };
	struct perf_event event = story_tracepoint();
	struct story story;

	story_begin(&story, &event);
	write_tracepoint_format(story.writer,
				"\tfield:int n;\toffset:4;\tsize:4;\tsigned:1;\n"
				"\tfield:__data_loc char[] rest;\toffset:8;\tsize:2;\tsigned:0;\n"
				"\nprint fmt: \"%d\", 1 / REC->n\n");
	story_at(&story, 1, 0, 1, 1);
	story_sample(&story,
		     (struct perf_sample){ .raw = (const uint8_t *)raw, .raw_size = sizeof(raw) });
	assert_string_equal(
		run_ok("hindtrace script -F tid,trace -i '%s' >lines && tr -d ' ' <lines",
		       story_end(&story)),
		"1\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_huge_size_costs_only_the_form_of_its_sample),
		cmocka_unit_test(a_huge_number_that_is_no_size_is_printed),
		cmocka_unit_test(a_dynamic_field_with_no_room_for_its_length_costs_its_format),
		cmocka_unit_test(the_buffer_of_a_system_call_is_printed),
		cmocka_unit_test(the_flags_of_a_system_call_are_printed),
		cmocka_unit_test(a_huge_width_in_the_format_is_not_obeyed),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
