/* The names in ELF files: against perf, and for PLT stubs against objdump. */
#include <pthread.h>

#include "base/text.h"
#include "support/images.h"
#include "support/story.h"

static const char awkward_symbols[] =
	".macro function name, size\n .type \\name, %function\n .size \\name, \\size\n"
	"\\name:\n .endm\n"
	".text\n .balign 16\n"
	".weak weak_alias\n function weak_alias, 16\n function local_alias, 16\n .zero 16\n"
	".globl __strong\n function plain_local, 16\n function __strong, 16\n .zero 16\n"
	"function __long_name, 16\n function _name, 16\n function _longer, 16\n .zero 16\n"
	"function sizeless, 0\n .zero 32\n"
	"label:\n .zero 16\n"
	"function short_one, 4\n .zero 8\n .hidden hidden\n hidden:\n .zero 8\n"
	"function _ZN1a1bEiiiiii, 16\n function _ZN1a3bcdEv, 16\n .zero 16\n"
	"function _ZN3std2rt10lang_start17h0123456789abcdefE, 16\n .zero 16\n"
	"function _RNvNtCs1234_7mycrate3foo3bar, 16\n .zero 16\n"
	"function camlList__map_123, 16\n .zero 16\n"
	"function _Znot_mangled, 16\n .zero 16\n";

static void given_awkward_symbols(const char *toolchain, const char *assembler_options,
				  const char *linker_options)
{
	need_program(format("%sas", toolchain));
	write_text("awkward.s", awkward_symbols);
	run_ok("%sas %s awkward.s -o awkward.o && %sld %s -shared awkward.o -o awkward", toolchain,
	       assembler_options, toolchain, linker_options);
}

static void expect_awkward_names(void)
{
	static const char *const names[] = {
		"local_alias+0xc",
		"__strong+0xc",
		"_longer+0xc",
		"sizeless+0xc",
		"sizeless+0x1c",
		"label+0xc",
		"[unknown]",
		"a::bcd+0xc",
		"std::rt::lang_start+0xc",
		"mycrate::foo::bar+0xc",
		"List.map_123+0xc",
		"_Znot_mangled+0xc",
	};
	struct image *image = scratch_image("awkward");
	uint64_t start = symbol_named(image, "local_alias")->start;
	for (size_t i = 0; i < COUNT_OF(names); i++)
		assert_string_equal(symbol_text(image, start + 16 * i + 12), names[i]);
}

static void chooses_and_demangles_names(void **state)
{
	given_awkward_symbols("", "", "");
	expect_awkward_names();
	fresh_images((struct image_search){ .mangled = true });
	symbol_named(add_image(IMAGE_FILE, scratch("awkward"), NULL), "_ZN1a1bEiiiiii");
}

static void reads_32_bit_files(void **state)
{
	given_awkward_symbols("x86_64-linux-gnu-", "--32", "-m elf_i386");
	expect_awkward_names();
}

static void reads_big_endian_arm_files(void **state)
{
	given_awkward_symbols("aarch64-linux-gnu-", "-EB", "-EB");
	expect_awkward_names();
}

static void an_inner_symbol_leaves_the_rest_to_the_outer(void **state)
{
	need_program("gcc");
	write_text("nested.s", ".text\n outer: .zero 8\n inner: .zero 24\n"
			       ".size outer, 24\n .size inner, 8\n");
	run_ok("gcc -shared -nostdlib nested.s -o nested");
	struct image *image = scratch_image("nested");
	uint64_t start = symbol_named(image, "outer")->start;
	assert_string_equal(symbol_text(image, start + 15), "inner+0x7");
	assert_string_equal(symbol_text(image, start + 16), "outer+0x10");
	assert_string_equal(symbol_text(image, start + 24), "[unknown]");
}

/* Writes perf.data, which maps @path and has a sample at every @step bytes from @start to @end. */
static void write_samples(const char *path, uint64_t start, uint64_t end, uint64_t step)
{
	enum { BASE = 1 << 28 };
	struct perf_event event = story_event();
	struct story story;

	story_begin(&story, &event);
	story_at(&story, 1, 0, 1, 1);
	story_mmap(&story, BASE, end, path);
	for (uint64_t at = start; at < end; at += step)
		story_sample(&story, (struct perf_sample){ .ip = BASE + at, .period = 1 });
	run_ok("mv '%s' perf.data", story_end(&story));
}

static void expect_perfs_names_in_text(const char *path)
{
	need_program("perf");
	need_program("objdump");
	char *rest;
	const char *text = run_ok("objdump -h '%s' | awk '$2 == \".text\" { print $6, $3 }'", path);
	uint64_t start = strtoull(text, &rest, 16), end = start + strtoull(rest, NULL, 16);
	uint64_t step = 1 + (end - start) / 40000;
	write_samples(path, start, end, step);

	fresh_images((struct image_search){ 0 });
	struct image *image = add_image(IMAGE_FILE, path, NULL);
	AUTO_TEXT struct text ours = { 0 };
	for (uint64_t at = start; at < end; at += step)
		text_printf(&ours, "%s\n", symbol_text(image, at));
	assert_true(ours.size > 1000);
	assert_same_lines(
		text_terminated(&ours),
		run_ok("perf script -i perf.data -F ip,sym,symoff | sed 's/^ *[^ ]* //'"));
}

static void agrees_with_perf_on_awkward_symbols(void **state)
{
	given_awkward_symbols("", "", "");
	expect_perfs_names_in_text(scratch("awkward"));
}

static void agrees_with_perf_on_the_system_libraries(void **state)
{
	static const char *const libraries[] = { "libc.so.6", "libm.so.6", "libstdc++.so.6" };
	need_program("gcc");
	for (size_t i = 0; i < COUNT_OF(libraries); i++)
		expect_perfs_names_in_text(run_ok(
			"printf %%s \"$(realpath \"$(gcc -print-file-name=%s)\")\"", libraries[i]));
}

static void agrees_with_perf_on_a_rust_program(void **state)
{
	need_full_run();
	write_text("main.rs", "fn main() { println!(\"{:?}\", std::env::args()); }\n");
	if (run("RUSTUP_HOME=${RUSTUP_HOME:-%s/.rustup} rustc main.rs", getenv("HOME")).status)
		skip_test("needs rustc");
	expect_perfs_names_in_text(scratch("main"));
}

static const char callers[] = "void first(void), second(void), taken(void);\n"
			      "void *address(void) { return taken; }\n"
			      "void caller(void) { first(); second(); taken(); first(); }\n";

/* Each call in caller() must land on the first byte of the right stub. */
static void expect_stubs(const char *toolchain, const char *options)
{
	static const char *const names[] = { "first", "second", "taken", "first" };
	need_program(format("%sgcc", toolchain));
	write_text("callers.c", callers);
	run_ok("%sgcc -shared -fPIC -nostdlib %s callers.c -o callers", toolchain, options);
	const char *calls = run_ok("%sobjdump --disassemble=caller --no-show-raw-insn callers | "
				   "awk '$2 ~ /^(call|bl)$/ && !/thunk/ { print $3 }'",
				   toolchain);
	struct image *image = scratch_image("callers");
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		char *rest;
		uint64_t target = offset_of_address(image, strtoull(calls, &rest, 16));
		assert_string_equal(symbol_text(image, target), format("%s@plt+0x0", names[i]));
		calls = rest;
	}
}

static void names_x86_stubs(void **state)
{
	static const char *const options[] = { "", "-Wl,-z,now", "-fcf-protection -Wl,-z,ibtplt" };
	for (size_t i = 0; i < COUNT_OF(options); i++) {
		expect_stubs("x86_64-linux-gnu-", options[i]);
		expect_stubs("x86_64-linux-gnu-", format("-m32 %s", options[i]));
	}
}

static void names_the_stubs_of_lld(void **state)
{
	need_heavy_program("ld.lld");
	expect_stubs("x86_64-linux-gnu-", "-fuse-ld=lld");
	expect_stubs("x86_64-linux-gnu-", "-fuse-ld=lld -fcf-protection");
}

static void names_aarch64_stubs(void **state)
{
	expect_stubs("aarch64-linux-gnu-", "");
	expect_stubs("aarch64-linux-gnu-", "-mbranch-protection=standard -Wl,-z,pac-plt");
}

/* Here the linker orders the relocations differently from the stubs. */
static void names_the_stubs_of_indirect_functions(void **state)
{
	need_program("x86_64-linux-gnu-gcc");
	write_text("picked.c", "static void impl(void) {}\n"
			       "static void *resolve(void) { return impl; }\n"
			       "static void picked(void) __attribute__((ifunc(\"resolve\")));\n"
			       "void imported(void);\n"
			       "void caller(void) { picked(); imported(); }\n");
	run_ok("x86_64-linux-gnu-gcc -shared -fPIC -nostdlib -fcf-protection -Wl,-z,ibtplt picked.c "
	       "-o picked");
	struct image *image = scratch_image("picked");
	symbol_named(image, "resolve@plt");
	symbol_named(image, "imported@plt");
}

/* Wherever perf has a name in the .plt of @path, script must print the same. */
static void expect_perfs_names_in_stubs(const char *path)
{
	char *rest;
	const char *plt = run_ok("objdump -h '%s' | awk '$2 == \".plt\" { print $6, $3 }'", path);
	uint64_t start = strtoull(plt, &rest, 16);
	write_samples(path, start, start + strtoull(rest, NULL, 16), 2);

	const char *theirs = run_ok("perf script -F ip,sym,symoff | grep -v unknown | tee theirs");
	assert_contains(theirs, "+0x");
	assert_same_lines(run_ok("hindtrace script -F ip,sym,symoff | "
				 "awk 'NR == FNR { named[$1]; next } $1 in named' theirs -"),
			  theirs);
}

static void script_names_stubs_as_perf_does(void **state)
{
	static const char *const options[] = { "-DFEW", "", "-s -rdynamic", "-shared -fPIC" };
	need_perf();
	need_program("gcc");
	need_program("objdump");
	expect_perfs_names_in_stubs(
		run_ok("printf %%s \"$(realpath \"$(gcc -print-file-name=libc.so.6)\")\""));

	write_text("user.c", "#include <unistd.h>\n int main(void) { getpid(); getuid();\n"
			     "#ifndef FEW\n getgid(); getppid(); sync();\n #endif\n }\n");
	for (size_t i = 0; i < COUNT_OF(options); i++) {
		run_ok("gcc %s user.c -o user", options[i]);
		expect_perfs_names_in_stubs(scratch("user"));
		symbol_named(scratch_image("user"), "getpid@plt");
	}
}

static void demangles_a_stub(void **state)
{
	need_program("g++");
	write_text("user.cc", "namespace n { template <class T> void f(T); }\n"
			      "void user() { n::f(1); }\n");
	run_ok("g++ -shared -fPIC user.cc -o user");
	struct image *image = scratch_image("user");
	assert_true(symbol_named(image, "_init")->end <=
		    symbol_named(image, "n::f<int>@plt")->start);
}

static void *hash_name_addresses(void *image)
{
	size_t count;
	uintptr_t *hash = calloc(1, sizeof(*hash));
	const struct symbol *symbols = image_symbols(image, &count);
	for (size_t i = 0; i < count; i++)
		*hash = *hash * 31 + (uintptr_t)image_symbol_name(image, &symbols[i]);
	return hash;
}

static void threads_share_one_copy_of_each_name(void **state)
{
	fresh_images((struct image_search){ 0 });
	struct image *image = add_image(IMAGE_FILE, "/proc/self/exe", NULL);
	pthread_t threads[8];
	for (size_t i = 0; i < COUNT_OF(threads); i++)
		assert_int_equal(pthread_create(&threads[i], NULL, hash_name_addresses, image), 0);
	AUTO_FREE uintptr_t *expected = hash_name_addresses(image);
	assert_int_not_equal(*expected, 0);
	for (size_t i = 0; i < COUNT_OF(threads); i++) {
		AUTO_FREE void *hash = NULL;
		pthread_join(threads[i], &hash);
		assert_int_equal(*(uintptr_t *)hash, *expected);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(chooses_and_demangles_names),
		cmocka_unit_test(reads_32_bit_files),
		cmocka_unit_test(reads_big_endian_arm_files),
		cmocka_unit_test(an_inner_symbol_leaves_the_rest_to_the_outer),
		cmocka_unit_test(agrees_with_perf_on_awkward_symbols),
		cmocka_unit_test(agrees_with_perf_on_the_system_libraries),
		cmocka_unit_test(agrees_with_perf_on_a_rust_program),
		cmocka_unit_test(names_x86_stubs),
		cmocka_unit_test(names_the_stubs_of_lld),
		cmocka_unit_test(names_aarch64_stubs),
		cmocka_unit_test(names_the_stubs_of_indirect_functions),
		cmocka_unit_test(script_names_stubs_as_perf_does),
		cmocka_unit_test(demangles_a_stub),
		cmocka_unit_test(threads_share_one_copy_of_each_name),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
