#include "system/print_format.h"

#include "base/text.h"
#include "support/test.h"

static const char fields[] = "\tfield:char prev_comm[16];\toffset:8;\tsize:16;\tsigned:0;\n"
			     "\tfield:const void *ptr;\toffset:24;\tsize:8;\tsigned:0;\n"
			     "\tfield:__data_loc char[] name;\toffset:32;\tsize:4;\tsigned:0;\n";

static void what_kernels_write_is_safe(void **state)
{
	(void)state;
	assert_true(print_format_fields_are_safe(fields));
	assert_true(print_format_is_safe(fields, "\"%s/%p \\\"->x\", REC->prev_comm, REC->ptr\n"));
	assert_true(print_format_is_safe(fields, "\"%d%c\", REC->name / 1000L, '/'\n"));
	assert_true(print_format_is_safe(fields, "\"%d\", (REC->ptr % 64) / sizeof(u64)\n"));
	assert_true(print_format_is_safe(fields, "\"%s\", __print_hex(REC->prev_comm, 4)\n"));
	assert_true(print_format_is_safe(
		fields, "\"%s\", __print_array(__get_dynamic_array(name), 2, 4)\n"));
}

static void what_would_crash_the_library_is_not(void **state)
{
	(void)state;
	assert_false(print_format_fields_are_safe("\tfield:char[* name;\toffset:8;\n"));
	assert_false(print_format_fields_are_safe("\tfield:char name[\1];\toffset:8;\n"));
	assert_false(print_format_is_safe(fields, "\"%s\", __print_hex(REC5 > ptr, 4)\n"));
	assert_false(print_format_is_safe(fields, "\"%s\", __get_str(other)\n"));
	assert_false(print_format_is_safe(fields, "\"%s\", REC->ptr ? a : 1;\n b\n"));
	assert_false(print_format_is_safe(fields, "\"%s\"[ REC->ptr\n"));
	assert_false(print_format_is_safe(fields, "\"%s\", REC->comm\n"));
	assert_false(print_format_is_safe(fields, "\"%s\", REC->\n"));
	assert_false(print_format_is_safe(fields, "\"%d\", 1 / 0\n"));
	assert_false(print_format_is_safe(fields, "\"%d\", 1 / (1 - 1)\n"));
	assert_false(print_format_is_safe(fields, "\"%d\", 1 % REC->ptr\n"));
	assert_false(print_format_is_safe(fields, "\"%d\\"));
}

static const char *repeated(const char *piece, size_t count)
{
	AUTO_TEXT struct text text = { 0 };
	while (count--)
		text_string(&text, piece);
	return format("%s", text_terminated(&text));
}

static bool is_safe_around_one(const char *before, const char *after, size_t count)
{
	return print_format_is_safe(fields, format("\"%%d\", %s1%s\n", repeated(before, count),
						   repeated(after, count)));
}

static void long_lists_are_safe_but_deep_expressions_are_not(void **state)
{
	assert_true(is_safe_around_one("{ (1 << 2) | 1, \"A\" }, ", "", 5000));
	assert_true(is_safe_around_one("(1 + ", ")", 50));
	assert_false(is_safe_around_one("(", ")", 5000));
	assert_false(is_safe_around_one("!", "", 5000));
	assert_false(is_safe_around_one("", " + 1", 5000));
	assert_false(is_safe_around_one("f(", format("%s, 1)", repeated(" + 1", 500)), 10));
	assert_false(is_safe_around_one(")", "(", 1));
	assert_false(print_format_fields_are_safe(repeated(fields, 1000)));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(what_kernels_write_is_safe),
		cmocka_unit_test(what_would_crash_the_library_is_not),
		cmocka_unit_test(long_lists_are_safe_but_deep_expressions_are_not),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
