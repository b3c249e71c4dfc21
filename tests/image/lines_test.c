#include "support/images.h"
#include "support/test.h"

static const char source[] = "#define INLINE static inline __attribute__((always_inline))\n"
			     "INLINE void inner(void) {\n"
			     "	__asm__ volatile(\".globl mark\\nmark: nop\");\n"
			     "}\n"
			     "INLINE void middle(int n) {\n"
			     "	for (volatile int i = 0; i < n; i++)\n"
			     "		inner();\n"
			     "}\n"
			     "#ifdef __cplusplus\n"
			     "namespace space { void outer(int); }\n"
			     "#define outer space::outer\n"
			     "#endif\n"
			     "void outer(int n) {\n"
			     "	middle(n);\n"
			     "}\n";

static void given_library(const char *compiler, const char *options)
{
	need_program(compiler);
	write_text("a.c", "int first_unit(void) { return 1; }\n");
	write_text("b.c", source);
	run_ok("%s -shared -fPIC -nostdlib %s a.c b.c -o library", compiler, options);
}

static const char *frames_at_mark(size_t most)
{
	struct image *image = scratch_image("library");
	struct source_frame frames[8];
	size_t count = image_source_at(image, symbol_named(image, "mark")->start, frames, most);
	const char *text = "";
	for (const struct source_frame *frame = frames; frame < frames + count; frame++) {
		assert_string_equal(run_ok("realpath '%s'", frame->file), run_ok("realpath b.c"));
		assert_int_equal(*frame->file, '/');
		text = format("%s%s:%u ", text, frame->function ? frame->function : "?",
			      frame->line);
	}
	return text;
}

static void expect_inlined_frames(const char *compiler)
{
	static const char *const options[] = { "-g", "-g -O1", "-gdwarf-4 -O1", "-g -gz",
					       "-g -O1 -ffunction-sections" };
	for (size_t i = 0; i < COUNT_OF(options); i++) {
		given_library(compiler, options[i]);
		assert_string_equal(frames_at_mark(8), "inner:3 middle:7 outer:14 ");
	}
	assert_string_equal(frames_at_mark(2), "inner:3 middle:7 ");
	assert_string_equal(frames_at_mark(0), "");
}

static void follows_what_gcc_inlined(void **state)
{
	expect_inlined_frames("gcc");
}

static void follows_what_clang_inlined(void **state)
{
	expect_inlined_frames("clang");
}

static void names_a_function_within_a_namespace(void **state)
{
	given_library("clang", "-g -x c++");
	assert_string_equal(frames_at_mark(8), "inner:3 middle:7 space::outer:14 ");
}

static void reads_a_separate_debug_file(void **state)
{
	given_library("gcc", "-g");
	run_ok("objcopy --only-keep-debug --compress-debug-sections library library.debug && "
	       "objcopy --strip-all --add-gnu-debuglink=library.debug library");
	assert_string_equal(frames_at_mark(8), "inner:3 middle:7 outer:14 ");
}

static void reads_what_dwz_has_shared(void **state)
{
	need_heavy_program("dwz");
	given_library("gcc", "-gdwarf-4");
	run_ok("cp library twin && dwz -m shared.debug -M shared.debug library twin");
	assert_string_equal(frames_at_mark(8), "inner:3 middle:7 outer:14 ");
	run_ok("rm shared.debug && mkfifo shared.debug");
	assert_string_equal(frames_at_mark(8), "");
}

static void split_dwarf_gives_only_the_line(void **state)
{
	given_library("gcc", "-g -gsplit-dwarf");
	assert_string_equal(frames_at_mark(8), "?:3 ");
}

static void gives_nothing_without_debug_information(void **state)
{
	given_library("gcc", "");
	assert_string_equal(frames_at_mark(8), "");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(follows_what_gcc_inlined),
		cmocka_unit_test(follows_what_clang_inlined),
		cmocka_unit_test(names_a_function_within_a_namespace),
		cmocka_unit_test(reads_a_separate_debug_file),
		cmocka_unit_test(reads_what_dwz_has_shared),
		cmocka_unit_test(split_dwarf_gives_only_the_line),
		cmocka_unit_test(gives_nothing_without_debug_information),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
