/* Names for saved pages, in made-up recordings of a compiler. Samples stand in for the trace. */
#include <inttypes.h>

#include "support/forge.h"
#include "support/story.h"

enum { PID = 4999999, PAGE = 4096, PAGES = 3, COPY_SIZE = PAGE + 16, HEADER_SIZE = 32 };
static const uint64_t region = 0x7f0000000000;

#define CODE_FILE "story.data.0123abcd.code"
#define JITDUMP "jit-4999999.dump"
#define PERF_MAP "perf-4999999.map"

/* A process, with a recorder that makes a new copy of a page when bytes that ran have changed. */
struct scene {
	struct story story;
	uint64_t time;
	bool saves_whole_pages; /* or else only the bytes that ran */
	uint8_t memory[PAGES * PAGE];
	bool has_run[PAGES * PAGE];
	size_t copies[PAGES]; /* offsets in `code`, or 0 */
	struct text code, map, expected;
	struct forge dump;
	uint64_t loads;
};

static void map_file(struct scene *scene, uint64_t start, uint64_t offset, const char *path)
{
	struct perf_mmap map = { .pid = PID,
				 .tid = PID,
				 .start = start,
				 .length = PAGE,
				 .offset = offset,
				 .prot = 5,
				 .executable = true,
				 .path = path };
	story_at(&scene->story, ++scene->time, 0, PID, PID);
	perf_write_mmap(scene->story.writer, &scene->story.origin, MISC_USER, &map);
}

static struct scene *begin(bool saves_whole_pages)
{
	static const char header[HEADER_SIZE] = "hindtrace generated code 1\n";
	struct scene *scene = calloc(1, sizeof(*scene));
	struct perf_event event = story_event();

	assert_non_null(scene);
	scene->saves_whole_pages = saves_whole_pages;
	story_begin(&scene->story, &event);
	text_bytes(&scene->code, header, sizeof(header));
	forge_put(&scene->dump, "44444488", 0x4a695444, 1, 40, 62, 0, PID, U64(0), U64(0));
	return scene;
}

/* Its time is of no use. */
static void log_function(struct scene *scene, const char *name, size_t start, size_t size)
{
	text_printf(&scene->map, "%" PRIx64 " %zx %s\n", region + start, size, name);
	forge_put(&scene->dump, "448448888", 0, (int)(56 + strlen(name) + 1 + size), U64(1), PID,
		  PID, region + start, region + start, U64(size), scene->loads++);
	text_bytes(&scene->dump.text, name, strlen(name) + 1);
	text_bytes(&scene->dump.text, scene->memory + start, size);
}

static void compile(struct scene *scene, const char *name, size_t start, size_t size, uint64_t seed)
{
	for (size_t i = 0; i < size; i++)
		scene->memory[start + i] = 1 + random_below(&seed, 200);
	if (name)
		log_function(scene, name, start, size);
}

static void save_page(struct scene *scene, size_t page, size_t start, size_t end)
{
	static const char zeros[COPY_SIZE];
	const uint8_t *bytes = scene->memory + page * PAGE;
	bool *has_run = scene->has_run + page * PAGE, is_stale = !scene->copies[page];

	for (size_t i = 0; !is_stale && i < PAGE; i++)
		is_stale = has_run[i] &&
			   (uint8_t)scene->code.bytes[scene->copies[page] + i] != bytes[i];
	if (is_stale) {
		scene->copies[page] = scene->code.size;
		text_bytes(&scene->code, zeros, sizeof(zeros));
		memset(has_run, false, PAGE);
		map_file(scene, region + page * PAGE, scene->copies[page], "/gone/" CODE_FILE);
	}
	memset(has_run + start, true, end - start);
	if (scene->saves_whole_pages)
		memcpy(scene->code.bytes + scene->copies[page], bytes, PAGE);
	else
		memcpy(scene->code.bytes + scene->copies[page] + start, bytes + start, end - start);
}

/* Runs these bytes, with a sample at the first of them in each page. */
static void execute(struct scene *scene, const char *name, size_t start, size_t size)
{
	for (size_t at = start, end; at < start + size; at = end) {
		end = min_u64(start + size, at - at % PAGE + PAGE);
		save_page(scene, at / PAGE, at % PAGE, end - at + at % PAGE);
		story_at(&scene->story, ++scene->time, 0, PID, PID);
		story_sample(&scene->story, (struct perf_sample){ .ip = region + at, .period = 1 });
		text_printf(&scene->expected, name ? "%s+0x%zx\n" : "%s\n",
			    name ? name : "[unknown]", at - start);
	}
}

static const char *names(void)
{
	return run_ok(
		"hindtrace script -i story.data -F ip,sym,symoff >lines && awk '{ print $2 }' lines");
}

enum list { JITDUMP_ANNOUNCED, JITDUMP_UNANNOUNCED, ONLY_PERF_MAP };

/* Gives the names that the samples should have. */
static const char *end(struct scene *scene, enum list list)
{
	const char *expected = format("%s", text_terminated(&scene->expected));

	if (list == JITDUMP_ANNOUNCED)
		map_file(scene, 0x10000, 0, "/gone/" JITDUMP);
	story_end(&scene->story);
	run_ok("rm -f " JITDUMP " " PERF_MAP);
	write_file(scratch(CODE_FILE), scene->code.bytes, scene->code.size);
	if (list == ONLY_PERF_MAP)
		write_text(PERF_MAP, text_terminated(&scene->map));
	else
		write_file(scratch(JITDUMP), scene->dump.text.bytes, scene->dump.text.size);
	text_free(&scene->code);
	text_free(&scene->map);
	text_free(&scene->expected);
	forge_free(&scene->dump);
	free(scene);
	return expected;
}

static void check(struct scene *scene, enum list list)
{
	const char *expected = end(scene, list);
	assert_same_lines(names(), expected);
}

struct live_function {
	const char *name;
	size_t start, size;
};

/* Functions come at random places, in place of any that they overlap. Some are patched, some run
 * only in part, and some never run. */
static void jitdump_names_a_busy_code_heap(void **state)
{
	enum { MOST_LIVE = 64, UNIT = 64 };

	for (uint64_t round = 0; round < rounds_or(20); round++) {
		struct live_function live[MOST_LIVE] = { 0 };
		struct scene *scene = begin(round % 2);
		uint64_t seed = round + 1;

		for (unsigned step = 0; step < 1500; step++) {
			struct live_function *one = &live[random_below(&seed, MOST_LIVE)];
			uint64_t choice = random_below(&seed, 10);
			if (choice < 3) {
				size_t size = UNIT * (1 + random_below(&seed, 12));
				size_t start =
					UNIT * random_below(&seed, (PAGES * PAGE - size) / UNIT);
				for (size_t i = 0; i < MOST_LIVE; i++)
					if (live[i].start < start + size &&
					    start < live[i].start + live[i].size)
						live[i].name = NULL;
				*one = (struct live_function){ .name = format("f%u", step),
							       .start = start,
							       .size = size };
				compile(scene, one->name, start, size, random_next(&seed));
			} else if (one->name && choice == 3) {
				compile(scene, NULL,
					one->start + random_below(&seed, one->size - 4), 4,
					random_next(&seed));
			} else if (one->name) {
				execute(scene, one->name, one->start,
					choice % 2 ? one->size : UNIT);
			}
		}
		check(scene, round % 4 < 2 ? JITDUMP_ANNOUNCED : JITDUMP_UNANNOUNCED);
	}
}

static void perf_map_tells_patches_from_new_functions(void **state)
{
	for (int whole = 0; whole < 2; whole++) {
		struct scene *scene = begin(whole);
		for (unsigned i = 0; i < 5; i++) {
			const char *name = format("f%u", i);
			size_t start = PAGE - 100 + (i == 3 ? 30 : 0);
			compile(scene, name, start, 200, i + 1);
			for (unsigned patches = 0; patches <= i; patches++) {
				execute(scene, name, start, 200);
				compile(scene, NULL, start + 40 * patches, 5,
					10 * i + patches + 10);
			}
		}
		check(scene, ONLY_PERF_MAP);
		assert_contains(run_expecting(0, "hindtrace report -i story.data").err,
				"names may be wrong");
	}
}

/* A function that never ran has split the range, and one part is the same in both. */
static void functions_from_one_template_stay_whole(void **state)
{
	struct scene *scene = begin(true);

	for (uint8_t i = 0; i < 2; i++) {
		const char *name = i ? "new" : "old";
		compile(scene, NULL, PAGE - 200, 400, 1);
		scene->memory[PAGE + 150] = 1 + i;
		scene->memory[PAGE - 10] = 1 + i;
		log_function(scene, name, PAGE - 200, 400);
		execute(scene, name, PAGE - 200, 400);
	}
	compile(scene, "unused", PAGE + 100, 300, 2);
	check(scene, JITDUMP_ANNOUNCED);
	assert_string_equal(run_expecting(0, "hindtrace report -i story.data").err, "");
}

/* The JVM lists only what is alive at its exit. */
static void code_that_was_replaced_does_not_take_its_successors_name(void **state)
{
	for (enum list list = JITDUMP_ANNOUNCED; list <= ONLY_PERF_MAP; list++) {
		struct scene *scene = begin(false);
		compile(scene, NULL, 0, 100, 1);
		execute(scene, NULL, 0, 100);
		compile(scene, "survivor", 0, 100, 2);
		compile(scene, "neighbour", 200, 100, 3);
		execute(scene, "survivor", 0, 100);
		check(scene, list);
	}
}

static void function_that_moves_keeps_its_name(void **state)
{
	struct scene *scene = begin(false);

	compile(scene, "mover", 0, 100, 1);
	execute(scene, "mover", 0, 100);
	compile(scene, NULL, PAGE, 100, 1);
	forge_put(&scene->dump, "4484488888", 1, 64, U64(1), PID, PID, region + PAGE, region,
		  region + PAGE, U64(100), U64(0));
	execute(scene, "mover", PAGE, 100);
	check(scene, JITDUMP_ANNOUNCED);
}

static void dump_of_other_bytes_counts_only_if_it_was_announced(void **state)
{
	for (enum list list = JITDUMP_ANNOUNCED; list <= JITDUMP_UNANNOUNCED; list++) {
		struct scene *scene = begin(true);
		compile(scene, "logged", 0, 100, 1);
		compile(scene, NULL, 0, 100, 2);
		execute(scene, list == JITDUMP_ANNOUNCED ? "logged" : NULL, 0, 100);
		check(scene, list);
	}
}

static void unannounced_dump_travels_in_an_archive(void **state)
{
	struct scene *scene = begin(true);

	compile(scene, "old", 0, 100, 1);
	execute(scene, "old", 0, 100);
	end(scene, JITDUMP_UNANNOUNCED);
	struct outcome packing = run_expecting(0, "hindtrace archive -i story.data -o packed");
	assert_null(strstr(packing.err, "not packed"));
	run_ok("mv packed story.data && rm " JITDUMP " " CODE_FILE);
	assert_string_equal(names(), "old+0x0\n");
}

/* There are far more of them than one search may look through. */
static void thousands_of_like_functions_take_turns(void **state)
{
	uint64_t count = rounds_or(3000);

	for (enum list list = JITDUMP_UNANNOUNCED; list <= ONLY_PERF_MAP; list++) {
		struct scene *scene = begin(false);
		for (uint32_t i = 0; i < count; i++) {
			const char *name = format("f%" PRIu32, i);
			memcpy(scene->memory, (uint8_t[]){ 0xb8, i, i >> 8, i >> 16, 0, 0xc3 }, 6);
			log_function(scene, name, 0, 6);
			execute(scene, name, 0, 6);
		}
		check(scene, list);
	}
}

static void file_from_before_an_exec_is_not_patched(void **state)
{
	need_program("cc");
	run_ok("echo 'int main(void) { return 0; }' | cc -xc -o program -");
	const char *program = read_file(scratch("program"), NULL);

	for (int execs = 0; execs < 2; execs++) {
		struct scene *scene = begin(false);
		map_file(scene, region, 0, scratch("program"));
		if (execs)
			story_exec(&scene->story, "next");
		memcpy(scene->memory, program, 64);
		execute(scene, NULL, 0, 64);
		end(scene, ONLY_PERF_MAP);
		assert_contains(run_ok("hindtrace script -i story.data -F ip,dso"),
				execs ? CODE_FILE : "/program)");
	}
}

static void damaged_files_cost_only_names(void **state)
{
	struct scene *scene = begin(true);

	compile(scene, "kept", 0, 100, 1);
	execute(scene, "kept", 0, 100);
	text_string(&scene->map,
		    "0 ffffffffffffffff all\nffffffffffffffff 10 last\n1 ffffffff vast\n");
	check(scene, ONLY_PERF_MAP);
	run_ok("truncate -s 2000 " CODE_FILE);
	assert_string_equal(names(), "[unknown]\n");

	write_text(CODE_FILE, "hindtrace generated code 2\n");
	assert_contains(run_expecting(0, "hindtrace archive -i story.data -o newer").err,
			"a newer hindtrace");
}

static void dump_with_any_byte_changed_is_survived(void **state)
{
	struct scene *scene = begin(false);
	size_t size;

	for (unsigned i = 0; i < 3; i++) {
		compile(scene, "f", PAGE - 8 - i, 20, i + 1);
		execute(scene, "f", PAGE - 8 - i, 20);
	}
	end(scene, JITDUMP_ANNOUNCED);
	const char *dump = read_file(scratch(JITDUMP), &size);
	AUTO_FREE uint8_t *changed = malloc(size);
	assert_non_null(changed);
	for (uint64_t round = 0, seed = 1; round < rounds_or(60); round++) {
		memcpy(changed, dump, size);
		changed[random_below(&seed, size)] = random_next(&seed);
		write_file(scratch(JITDUMP), changed, size);
		assert_string_equal(
			run_ok("hindtrace script -i story.data -F ip,sym >lines && wc -l <lines"),
			"6\n");
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(jitdump_names_a_busy_code_heap),
		cmocka_unit_test(perf_map_tells_patches_from_new_functions),
		cmocka_unit_test(functions_from_one_template_stay_whole),
		cmocka_unit_test(code_that_was_replaced_does_not_take_its_successors_name),
		cmocka_unit_test(function_that_moves_keeps_its_name),
		cmocka_unit_test(dump_of_other_bytes_counts_only_if_it_was_announced),
		cmocka_unit_test(unannounced_dump_travels_in_an_archive),
		cmocka_unit_test(thousands_of_like_functions_take_turns),
		cmocka_unit_test(file_from_before_an_exec_is_not_patched),
		cmocka_unit_test(dump_with_any_byte_changed_is_survived),
		cmocka_unit_test(damaged_files_cost_only_names),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
