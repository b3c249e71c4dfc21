/* Finding the right file, and refusing the wrong one. */

#include "image/binary.h"
#include "support/images.h"
#include "support/test.h"

#define ID "0123456789abcdef0123456789abcdef01234567"
#define ID_PATH ".build-id/01/23456789abcdef0123456789abcdef01234567"
#define OTHER_ID "ffeeddccbbaa99887766554433221100ffeeddcc"

/* Empties the scratch folder, and makes `full`, and from it `stripped` and `full.debug`. They do
 * not hold the folder's random name, so that seeded damage is the same each time. */
static void given_program(const char *build_id)
{
	need_program("gcc");
	run_ok("rm -rf ./* .debug");
	write_text("p.c", "static int helper(void) { return 1; }\n"
			  "int main(void) { return helper(); }\n");
	run_ok("gcc -g -ffile-prefix-map=\"$PWD\"=/src p.c -Wl,--build-id=%s -o full && "
	       "objcopy --only-keep-debug full full.debug && strip full -o stripped",
	       build_id);
}

static void copy(const char *from, const char *to)
{
	run_ok("install -D %s '%s'", from, to);
}

static struct image *look_up(const char *symfs, const char *path, const char *build_id)
{
	fresh_images((struct image_search){ .symfs = symfs ? scratch(symfs) : NULL });
	struct image *image = add_image(IMAGE_FILE, path, build_id);
	assert_int_equal(image_state(image), IMAGE_UNTOUCHED);
	size_t size;
	bool has_code = image_code(image, 0, &size);
	assert_int_equal(has_code, image_state(image) == IMAGE_FOUND);
	assert_int_equal(has_code, !image_problem(image));
	return image;
}

static size_t symbol_count(struct image *image)
{
	size_t count;
	image_symbols(image, &count);
	return count;
}

static void gives_the_bytes_of_a_file(void **state)
{
	given_program("0x" ID);
	size_t file_size, size;
	const char *bytes = read_file(scratch("full"), &file_size);
	struct image *image = look_up(NULL, scratch("full"), ID);
	assert_memory_equal(image_code(image, 100, &size), bytes + 100, file_size - 100);
	assert_int_equal(size, file_size - 100);
	assert_null(image_code(image, file_size, &size));
	assert_null(image_code(image, UINT64_MAX, &size));
}

static void code_need_not_be_elf(void **state)
{
	write_text("flat", "\x90\xc3");
	struct image *image = look_up(NULL, scratch("flat"), NULL);
	assert_int_equal(image_state(image), IMAGE_FOUND);
	assert_int_equal(symbol_count(image), 0);
	assert_int_equal(image_source_at(image, 0, &(struct source_frame){ 0 }, 1), 0);
}

static void refuses_another_build(void **state)
{
	given_program("0x" OTHER_ID);
	struct image *image = look_up(NULL, scratch("full"), ID);
	assert_int_equal(image_state(image), IMAGE_OTHER_BUILD);
	assert_contains(image_problem(image), "has build id " OTHER_ID);
	assert_contains(image_problem(image), "needs " ID);
	assert_contains(image_problem(image), "--symfs");
	assert_int_equal(symbol_count(image), 0);

	given_program("none");
	assert_contains(image_problem(look_up(NULL, scratch("full"), ID)), "has no build id");
}

static void accepts_an_id_padded_by_an_old_perf(void **state)
{
	given_program("0x0102030405060708");
	const char *padded = "0102030405060708000000000000000000000000";
	symbol_named(look_up(NULL, scratch("full"), padded), "helper");
}

static void reads_both_layouts_of_the_cache(void **state)
{
	given_program("0x" ID);
	assert_contains(image_problem(look_up(NULL, "/no/such/file", ID)), ID);
	copy("full", ".debug/" ID_PATH);
	symbol_named(look_up(NULL, "/no/such/file", ID), "helper");

	run_ok("rm -r .debug");
	copy("stripped", ".debug/" ID_PATH "/elf");
	copy("full.debug", ".debug/" ID_PATH "/debug");
	symbol_named(look_up(NULL, "/no/such/file", ID), "helper");
}

static void reads_the_cache_that_perf_writes(void **state)
{
	need_program("perf");
	given_program("0x" ID);
	run_ok("perf buildid-cache --add full && rm full && cp /bin/true full");
	symbol_named(look_up(NULL, scratch("full"), ID), "helper");
}

static void looks_under_symfs(void **state)
{
	given_program("0x" ID);
	copy("full", "root/opt/app");
	symbol_named(look_up("root", "/opt/app", NULL), "helper");
	/* Outside the root, or in another folder, only a build id shows that a file is the one. */
	assert_int_equal(image_state(look_up("root", scratch("full"), NULL)), IMAGE_MISSING);
	symbol_named(look_up("root", scratch("full"), ID), "helper");
	assert_int_equal(image_state(look_up("root/opt", "/usr/bin/app", NULL)), IMAGE_MISSING);
	symbol_named(look_up("root/opt", "/usr/bin/app", ID), "helper");
}

static void a_deleted_file_needs_its_build_id(void **state)
{
	given_program("0x" ID);
	symbol_named(look_up(NULL, scratch("full (deleted)"), ID), "helper");
	assert_int_equal(image_state(look_up(NULL, scratch("full (deleted)"), NULL)),
			 IMAGE_MISSING);
}

static void finds_a_debug_file_in_each_place(void **state)
{
	static const char *const places[] = {
		("usr/lib/debug/" ID_PATH ".debug"),
		"usr/lib/debug/opt/app.debug",
		"usr/lib/debug/opt/app",
		"usr/lib/debug/opt/full.debug",
		"opt/full.debug",
		"opt/.debug/full.debug",
	};
	given_program("0x" ID);
	run_ok("objcopy --add-gnu-debuglink=full.debug stripped");
	uint64_t helper = symbol_named(scratch_image("full"), "helper")->start;
	for (size_t i = 0; i < COUNT_OF(places); i++) {
		run_ok("rm -rf root");
		copy("stripped", "root/opt/app");
		assert_string_equal(symbol_text(look_up("root", "/opt/app", ID), helper),
				    "[unknown]");
		copy("full.debug", format("root/%s", places[i]));
		assert_string_equal(symbol_text(look_up("root", "/opt/app", ID), helper),
				    "helper+0x0");
	}
}

static void refuses_the_debug_file_of_another_build(void **state)
{
	static const char *const build_ids[] = { "sha1", "none" };
	for (size_t i = 0; i < COUNT_OF(build_ids); i++) {
		given_program(build_ids[i]);
		run_ok("objcopy --add-gnu-debuglink=full.debug stripped");
		uint64_t helper = symbol_named(scratch_image("stripped"), "helper")->start;
		run_ok("gcc -g -Dhelper=other p.c -Wl,--build-id=%s -o full.debug", build_ids[i]);
		assert_string_equal(symbol_text(scratch_image("stripped"), helper), "[unknown]");
	}
}

static void explains_unusable_files(void **state)
{
	given_program("0x" ID);
	run_ok("mkfifo fifo && mkdir folder && head -c 40 full >cut");
	assert_contains(image_problem(look_up(NULL, scratch("fifo"), ID)), "not a regular file");
	assert_contains(image_problem(look_up(NULL, scratch("folder"), ID)), "not a regular file");
	assert_contains(image_problem(look_up(NULL, "/dev/zero", NULL)), "not a regular file");
	assert_contains(image_problem(look_up(NULL, scratch("full.debug"), ID)), "no code");
	assert_contains(image_problem(look_up(NULL, scratch("cut"), NULL)), "damaged");
	assert_int_equal(image_state(look_up(NULL, scratch("cut"), NULL)), IMAGE_UNUSABLE);
	run_ok("head -c -1 full >short");
	assert_contains(image_problem(look_up(NULL, scratch("short"), ID)), "cut short");
}

static void survives_damage(void **state)
{
	given_program("0x" ID);
	size_t size, usable = 0;
	const char *bytes = read_file(scratch("full"), &size);
	AUTO_FREE uint8_t *damaged = malloc(size);
	uint64_t seed = 3;
	for (size_t round = 0; round < 2000; round++) {
		memcpy(damaged, bytes, size);
		/* The tables are at both ends, with padding between. */
		for (size_t hits = 1 + random_below(&seed, 30); hits; hits--)
			damaged[(size - 6000 + random_below(&seed, 8000)) % size] =
				random_next(&seed);
		write_file(scratch("damaged"), damaged,
			   round % 8 ? size : random_below(&seed, size));

		struct image *image = look_up(NULL, scratch("damaged"), NULL);
		size_t count;
		const struct symbol *symbols = image_symbols(image, &count);
		for (size_t i = 0; i < count; i++) {
			assert_true(i == 0 || symbols[i - 1].start < symbols[i].start);
			assert_true(*image_symbol_name(image, &symbols[i]));
			image_source_at(image, symbols[i].start, &(struct source_frame){ 0 }, 1);
		}
		usable += count > 0;
	}
	assert_true(usable > 1000);
}

static void keeps_no_descriptor_open(void **state)
{
	given_program("0x" ID);
	run_ok("objcopy --add-gnu-debuglink=full.debug stripped");
	int lowest_free = dup(STDERR_FILENO);
	close(lowest_free);
	struct image *image = scratch_image("stripped");
	uint64_t helper = symbol_named(image, "helper")->start;
	assert_int_equal(image_source_at(image, helper, &(struct source_frame){ 0 }, 1), 1);
	AUTO_CLOSE int next = dup(STDERR_FILENO);
	assert_int_equal(next, lowest_free);
}

static void uses_our_own_vdso_only_for_its_build_id(void **state)
{
	fresh_images((struct image_search){ 0 });
	struct binary own;
	if (binary_open_own_vdso(&own) || !own.build_id.size)
		skip_test("needs a vdso with a build id");
	struct build_id_text id = build_id_text(&own.build_id);
	binary_close(&own);

	size_t size;
	struct image *same = add_image(IMAGE_VDSO, "[vdso]", id.digits);
	assert_non_null(image_code(same, 0, &size));
	assert_true(symbol_count(same) > 2);
	struct image *other = add_image(IMAGE_VDSO, "[vdso]", ID);
	assert_null(image_code(other, 0, &size));
	assert_contains(image_problem(other), ID);
}

static void reads_a_vdso_from_the_cache(void **state)
{
	given_program("0x" ID);
	copy("full", ".debug/" ID_PATH "/vdso");
	fresh_images((struct image_search){ 0 });
	symbol_named(add_image(IMAGE_VDSO, "[vdso]", ID), "helper");
}

static const char *short_name(enum image_kind kind, const char *path)
{
	return image_describe(add_image(kind, path, NULL))->short_name;
}

static void tells_images_apart(void **state)
{
	struct image_set *set = fresh_images((struct image_search){ 0 });
	struct image *first = add_image(IMAGE_FILE, "/bin/a", ID);
	assert_ptr_equal(add_image(IMAGE_FILE, "/bin/a", ID), first);
	assert_ptr_not_equal(add_image(IMAGE_FILE, "/bin/a", OTHER_ID), first);
	assert_ptr_equal(add_image(IMAGE_FILE, "/bin/a", "0000"),
			 add_image(IMAGE_FILE, "/bin/a", NULL));
	assert_ptr_not_equal(add_image(IMAGE_ANONYMOUS, "/bin/a", ID), first);
	assert_int_equal(image_set_count(set), 4);
	assert_int_equal(image_describe(image_set_at(set, 3))->index, 3);

	assert_string_equal(short_name(IMAGE_FILE, "/lib/libc.so.6"), "libc.so.6");
	assert_string_equal(short_name(IMAGE_MODULE, "/lib/modules/snd-hda.ko.xz"), "[snd_hda]");
	assert_string_equal(short_name(IMAGE_ANONYMOUS, "/tmp/perf-12.map"), "[JIT] tid 12");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(gives_the_bytes_of_a_file),
		cmocka_unit_test(code_need_not_be_elf),
		cmocka_unit_test(refuses_another_build),
		cmocka_unit_test(accepts_an_id_padded_by_an_old_perf),
		cmocka_unit_test(reads_both_layouts_of_the_cache),
		cmocka_unit_test(reads_the_cache_that_perf_writes),
		cmocka_unit_test(looks_under_symfs),
		cmocka_unit_test(a_deleted_file_needs_its_build_id),
		cmocka_unit_test(finds_a_debug_file_in_each_place),
		cmocka_unit_test(refuses_the_debug_file_of_another_build),
		cmocka_unit_test(explains_unusable_files),
		cmocka_unit_test(survives_damage),
		cmocka_unit_test(keeps_no_descriptor_open),
		cmocka_unit_test(uses_our_own_vdso_only_for_its_build_id),
		cmocka_unit_test(reads_a_vdso_from_the_cache),
		cmocka_unit_test(tells_images_apart),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
