/* Symbols that come as text: the kernel's kallsyms and a JIT compiler's perf map. */
#include <sys/utsname.h>

#include "base/build_id.h"
#include "base/text.h"
#include "image/files.h"
#include "support/images.h"
#include "support/subjects.h"

#define ID "0123456789abcdef0123456789abcdef01234567"
#define CACHE_ENTRY ".debug/.build-id/01/23456789abcdef0123456789abcdef01234567"
#define TEXT 0xffffffff81000000

static const char kallsyms[] = "0000000000000000 A fixed_percpu_data\n"
			       "ffffffff81000000 T _text\n"
			       "ffffffff81000000 T startup_64\n"
			       "ffffffff81000100 t helper\n"
			       "ffffffff81000180 r constant\n"
			       "ffffffff81000200 W last\n"
			       "ffffffffc0002040 t ext4_read\t[ext4]\n"
			       "ffffffffc0009000 t other\t[snd_hda]\n"
			       "ffffffffc0002000 t ext4_open\t[ext4]\n";

static struct image *given_kernel(const char *list, const char *build_id, uint64_t text)
{
	fresh_images((struct image_search){ .kallsyms = list ? scratch(list) : NULL });
	struct image *kernel = add_image(IMAGE_KERNEL, "[kernel.kallsyms]", build_id);
	image_anchor(kernel, "_text", text);
	return kernel;
}

static void expect_names(struct image *kernel, uint64_t text)
{
	assert_string_equal(symbol_text(kernel, text - 1), "[unknown]");
	assert_string_equal(symbol_text(kernel, text), "startup_64+0x0");
	assert_string_equal(symbol_text(kernel, text + 0x1ff), "helper+0xff");
	assert_string_equal(symbol_text(kernel, text + 0x208), "last+0x8");
	assert_string_equal(symbol_text(kernel, text + 0x2000), "[unknown]");
	assert_int_equal(image_state(kernel), IMAGE_FOUND);

	struct image *module = add_image(IMAGE_MODULE, "/lib/modules/ext4.ko.xz", NULL);
	image_anchor(module, NULL, text == TEXT ? 0xffffffffc0002000 : 0xffffffffc0555000);
	assert_string_equal(symbol_text(module, 0x3f), "ext4_open+0x3f");
	assert_string_equal(symbol_text(module, 0x48), "ext4_read+0x8");
}

static void names_the_kernel_and_modules(void **state)
{
	write_text("kallsyms", kallsyms);
	expect_names(given_kernel("kallsyms", NULL, TEXT), TEXT);
	struct image *absent = add_image(IMAGE_MODULE, "[xfs]", NULL);
	assert_null(image_symbol_at(absent, 0));
	assert_contains(image_problem(absent), "[xfs]");
}

static void relocates_a_list_from_another_boot(void **state)
{
	write_text("kallsyms", kallsyms);
	run_ok("install -D kallsyms " CACHE_ENTRY "/kallsyms");
	expect_names(given_kernel(NULL, ID, TEXT + 0x1e00000), TEXT + 0x1e00000);
	run_ok("rm -r .debug && install -D kallsyms " CACHE_ENTRY);
	expect_names(given_kernel(NULL, ID, TEXT - 0x200000), TEXT - 0x200000);
	run_ok("rm -r .debug");
}

static void reads_a_list_that_an_editor_saved(void **state)
{
	write_text("plain", strchr(kallsyms, '\n') + 1);
	run_ok("printf '\\357\\273\\277%%s' \"$(sed 's/\\t/   /; s/$/ \\r/' plain)\" >kallsyms");
	expect_names(given_kernel("kallsyms", NULL, TEXT), TEXT);
}

static const char *kernel_problem(const char *list, const char *build_id)
{
	struct image *kernel = given_kernel(list, build_id, TEXT);
	assert_null(image_symbol_at(kernel, TEXT + 0x100));
	assert_non_null(image_problem(kernel));
	return image_problem(kernel);
}

static void never_names_another_kernel_from_this_one(void **state)
{
	assert_contains(kernel_problem(NULL, ID), ID);
	assert_contains(kernel_problem(NULL, NULL), "--kallsyms");
}

static void names_the_running_kernel(void **state)
{
	AUTO_TEXT struct text notes = { 0 };
	struct outcome text = run("grep -m1 ' _text$' /proc/kallsyms | grep -v '^0* '");
	if (text.status || read_regular("/sys/kernel/notes", &notes))
		skip_test("needs the running kernel's addresses and build id");
	struct build_id id = build_id_in_notes(span_of(notes.bytes, notes.size, false), 4);
	uint64_t schedule = strtoull(run_ok("grep -m1 ' T schedule$' /proc/kallsyms"), NULL, 16);
	struct image *kernel = given_kernel(NULL, build_id_text(&id).digits, TEXT);
	assert_string_equal(symbol_text(kernel, schedule - strtoull(text.out, NULL, 16) + TEXT + 4),
			    "schedule+0x4");
}

static void explains_a_useless_list(void **state)
{
	write_text("hidden", "0000000000000000 T _text\n0000000000000000 t helper\n");
	write_text("partial", "ffffffff81000100 t helper\n");
	run_ok("mkfifo fifo");
	assert_contains(kernel_problem("hidden", NULL), "no symbols with addresses");
	assert_contains(kernel_problem("partial", NULL), "lacks _text");
	assert_contains(kernel_problem("absent", NULL), "No such file");
	assert_contains(kernel_problem("fifo", NULL), "not a regular file");
}

static void every_command_names_a_given_list_that_is_useless(void **state)
{
	static const char *const commands[] = { "report", "script", "info",
						"export --format folded" };
	static const char *const lists[][2] = { { "absent", "No such file" },
						{ "zeros", "no symbols with addresses" },
						{ "packed", "compressed" } };
	const char *subject = subject_sampled();

	run_ok("sed 's/^[0-9a-f]*/0000000000000000/' kallsyms >zeros && gzip <kallsyms >packed");
	for (size_t i = 0; i < COUNT_OF(commands); i++) {
		const char *command = format("hindtrace %s %s", commands[i], subject);
		assert_string_equal(run_expecting(0, "%s", command).err, "");
		for (size_t k = 0; k < COUNT_OF(lists); k++) {
			const char *err =
				run_expecting(0, "%s --kallsyms %s", command, lists[k][0]).err;
			assert_contains(err, format("cannot use %s (", lists[k][0]));
			assert_contains(err, lists[k][1]);
		}
	}
}

static uint64_t live_address(const char *name)
{
	return strtoull(run("grep -m1 ' %s$' /proc/kallsyms", name).out, NULL, 16);
}

static bool is_named_without_build_id(const char *host, const char *release, uint64_t text,
				      uint64_t end)
{
	struct image_set *set = fresh_images((struct image_search){ 0 });
	assert_true(image_set_describe_machine(
		set, &(struct recorded_machine){ .hostname = host, .release = release }));
	struct image *kernel = add_image(IMAGE_KERNEL, "[kernel.kallsyms]", NULL);
	image_anchor(kernel, "_text", text);
	image_mark_end(kernel, end);
	return image_symbol_at(kernel, text + 0x1000);
}

static void names_the_kernel_of_this_boot_without_a_build_id(void **state)
{
	uint64_t text = live_address("_text"), end = live_address("_etext");
	struct utsname host;
	if (!text || !end || uname(&host))
		skip_test("needs the running kernel's addresses and build id");

	assert_true(is_named_without_build_id(host.nodename, host.release, text, 0));
	assert_true(is_named_without_build_id("a container", host.release, text, end));
	assert_false(is_named_without_build_id("another host", host.release, text, end + 1));
	assert_false(is_named_without_build_id(host.nodename, "another release", text, end));
	assert_false(is_named_without_build_id(host.nodename, host.release, text + 0x200000, end));
}

static struct image *given_perf_map(const char *contents)
{
	run_ok("mkdir -p root/tmp");
	write_text("root/tmp/perf-77.map", contents);
	fresh_images((struct image_search){ .symfs = scratch("root") });
	return add_image(IMAGE_ANONYMOUS, "/tmp/perf-77.map", NULL);
}

static void names_compiled_code_from_a_perf_map(void **state)
{
	struct image *image = given_perf_map("7f0000002000 20 LazyCompile:*run app.js:3\r\n"
					     "\n"
					     "not a line\n"
					     "0x7f0000001000 0x10 old\n"
					     "7f0000003000 10\n"
					     "7f0000001000 18 new");
	assert_string_equal(symbol_text(image, 0x7f0000001004), "new+0x4");
	assert_string_equal(symbol_text(image, 0x7f0000001018), "[unknown]");
	assert_string_equal(symbol_text(image, 0x7f000000201f), "LazyCompile:*run app.js:3+0x1f");
	assert_string_equal(symbol_text(image, 0x7f0000003000), "[unknown]");
	assert_null(image_problem(image));

	size_t size;
	assert_null(image_code(image, 0x7f0000001004, &size));
	assert_contains(image_problem(image), "no file behind it");
}

static void an_address_belongs_to_the_last_line_that_has_it(void **state)
{
	enum { LINES = 12, SPACE = 128 };
	uint64_t seed = 3;

	for (size_t round = 0; round < 30; round++) {
		AUTO_TEXT struct text text = { 0 };
		const char *expected[2 * SPACE] = { 0 };
		for (size_t line = 0; line < LINES; line++) {
			/* Each line has its own start. */
			size_t start = random_below(&seed, SPACE / LINES) * LINES + line;
			size_t size = 1 + random_below(&seed, SPACE / 2);
			text_printf(&text, "%zx %zx f%zu\n", start, size, line);
			for (size_t at = 0; at < size; at++)
				expected[start + at] = format("f%zu+0x%zx", line, at);
		}
		struct image *image = given_perf_map(text_terminated(&text));
		for (size_t at = 0; at < COUNT_OF(expected); at++)
			assert_string_equal(symbol_text(image, at),
					    expected[at] ? expected[at] : "[unknown]");
	}
}

static void any_text_gives_ordered_symbols(void **state)
{
	static const char *const pieces[] = { "ffffffffffffffff",
					      "1",
					      "0x",
					      "a0",
					      " ",
					      " ",
					      " ",
					      "\t",
					      "\n",
					      "\r",
					      "T",
					      " t ",
					      "[m]",
					      "-",
					      "\xef" };
	uint64_t seed = 5;
	for (size_t round = 0; round < 40; round++) {
		AUTO_TEXT struct text text = { 0 };
		for (size_t i = 0; i < 20000; i++)
			text_string(&text, pieces[random_below(&seed, COUNT_OF(pieces))]);
		write_text("kallsyms", text_terminated(&text));
		struct image *image =
			round % 2 ? given_kernel("kallsyms", NULL, 0) : given_perf_map(text.bytes);
		size_t count;
		const struct symbol *symbols = image_symbols(image, &count);
		assert_true(count > 0);
		for (size_t i = 1; i < count; i++)
			assert_true(symbols[i - 1].start < symbols[i].start &&
				    symbols[i].start <= symbols[i].end);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(names_the_kernel_and_modules),
		cmocka_unit_test(relocates_a_list_from_another_boot),
		cmocka_unit_test(reads_a_list_that_an_editor_saved),
		cmocka_unit_test(never_names_another_kernel_from_this_one),
		cmocka_unit_test(names_the_running_kernel),
		cmocka_unit_test(explains_a_useless_list),
		cmocka_unit_test(names_compiled_code_from_a_perf_map),
		cmocka_unit_test(an_address_belongs_to_the_last_line_that_has_it),
		cmocka_unit_test(every_command_names_a_given_list_that_is_useless),
		cmocka_unit_test(names_the_kernel_of_this_boot_without_a_build_id),
		cmocka_unit_test(any_text_gives_ordered_symbols),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
