/* Code that a program makes as it runs, and programs whose paths are a container's. */
#include "support/beside_perf.h"
#include "support/forge.h"
#include "support/images.h"
#include "support/kernel.h"
#include "support/packets.h"

#define ALL_FIELDS "--itrace=be --ns -F comm,tid,time,flags,ip,sym,symoff,dso,addr "
#define RETURNS "--itrace=re -F ip,sym,symoff "

enum { ENTRY_LOAD, ENTRY_MOVE, ENTRY_UNKNOWN = 99, COUNTS_TICKS = 1, X86_64 = 62 };
static const uint64_t region = 0x7f0000000000;

static void load(struct forge *dump, uint64_t time, uint64_t index, const char *name,
		 const char *hex)
{
	AUTO_TEXT struct text code = { 0 };
	append_hex(&code, hex);
	forge_put(dump, "448448888", ENTRY_LOAD, (int)(56 + strlen(name) + 1 + code.size), time,
		  FIRST_PID, FIRST_PID, region, region, U64(code.size), index);
	text_bytes(&dump->text, name, strlen(name) + 1);
	text_bytes(&dump->text, code.bytes, code.size);
}

/* Two functions at one address, of which the second then moves. */
static void write_dump(void)
{
	AUTO_FORGE struct forge dump = { 0 };
	forge_put(&dump, "44444488", 0x4a695444, 1, 40, X86_64, 0, FIRST_PID, U64(0x1100),
		  U64(COUNTS_TICKS));
	load(&dump, 0x1800, 1, "old", "90 c3");
	forge_put(&dump, "4488", ENTRY_UNKNOWN, 24, U64(0x1900), U64(0));
	load(&dump, 0x2800, 2, "new", "eb 01 f4 c3");
	forge_put(&dump, "4484488888", ENTRY_MOVE, 64, U64(0x3800), FIRST_PID, FIRST_PID,
		  region + 0x100, region, region + 0x100, U64(4), U64(2));
	write_file(scratch("jit-100.dump"), dump.text.bytes, dump.text.size);
}

static const char *call_at(unsigned time, unsigned offset)
{
	return format("tsc:%x pge:@at.call tip:7f0000000%03x tip:@at.called pgd ", time, offset);
}

static void record_jit(void)
{
	struct story story;
	kernel_begin(&story, (struct kernel_options){ .user_only = true });
	story_at(&story, 0x1100, 0, FIRST_PID, FIRST_PID);
	story_mmap(&story, region, 0x1000, "//anon");
	story_mmap(&story, 0x7f1000000000, 0x1000, scratch("jit-100.dump"));
	/* A compiler that keeps its code read-only makes it executable after each change. */
	story_at(&story, 0x2900, 0, FIRST_PID, FIRST_PID);
	story_mmap(&story, region, 0x1000, "//anon");
	kernel_trace(&story, format("psb tsc:1200 mode.64 psbend %s%s%s", call_at(0x2000, 0),
				    call_at(0x3000, 0), call_at(0x4000, 0x100)));
	kernel_end(&story);
	write_dump();
}

static const char returns[] = "7f0000000001 old+0x1, 7f0000000003 new+0x3, 7f0000000103 new+0x3";

static const char *jit_returns(const char *arguments)
{
	return run_ok("hindtrace script " RETURNS "%s >lines && awk '!/first|^ *0 / "
		      "{ $1 = $1; printf \"%%s%%s\", (count++ ? \", \" : \"\"), $0 }' lines",
		      arguments);
}

static void jitdump_gives_the_code_of_each_time(void **state)
{
	record_jit();
	assert_string_equal(jit_returns("-i story.data"), returns);
}

static void a_load_amid_many_samples_counts_from_its_time(void **state)
{
	struct perf_event event = story_event();
	struct story story;
	AUTO_FORGE struct forge dump = { 0 };

	forge_put(&dump, "44444488", 0x4a695444, 1, 40, X86_64, 0, FIRST_PID, U64(1), U64(0));
	load(&dump, 1000, 1, "old", "90 c3");
	load(&dump, 2000, 2, "new", "90 c3");
	write_file(scratch("jit-100.dump"), dump.text.bytes, dump.text.size);
	story_begin(&story, &event);
	story_at(&story, 1, 0, FIRST_PID, FIRST_PID);
	story_mmap(&story, region, 0x1000, "//anon");
	story_mmap(&story, 0x7f1000000000, 0x1000, scratch("jit-100.dump"));
	for (uint64_t time = 500; time < 3500; time++) {
		story_at(&story, time, 0, FIRST_PID, FIRST_PID);
		story_sample(&story, (struct perf_sample){ .ip = region, .period = 1 });
	}
	assert_string_equal(run_ok("hindtrace script -i '%s' -F ip,sym | awk '{ print $2 }' | "
				   "uniq -c | xargs",
				   story_end(&story)),
			    "500 [unknown] 1000 old 1500 new\n");
}

static void jitdump_travels_in_an_archive(void **state)
{
	record_jit();
	run_ok("hindtrace archive -i story.data -o packed && rm jit-100.dump");
	assert_string_equal(jit_returns("-i packed"), returns);
}

static void output_of_perf_inject_gives_the_same(void **state)
{
	need_perf();
	record_jit();
	if (run("perf inject --jit -i story.data -o injected.data").status)
		skip_test("this perf has no inject --jit");
	assert_string_equal(jit_returns("-i injected.data"), returns);
	expect_script_as_perf(ALL_FIELDS "-i injected.data");
	assert_same_lines(run_ok("hindtrace script " ALL_FIELDS "-i story.data"),
			  run_ok("perf script " ALL_FIELDS "-i injected.data"));
}

static void dump_that_is_cut_anywhere_counts_up_to_there(void **state)
{
	record_jit();
	size_t size;
	const char *dump = read_file(scratch("jit-100.dump"), &size);
	for (size_t kept = 0; kept < size; kept += 11) {
		write_file(scratch("jit-100.dump"), dump, kept);
		const char *lines = jit_returns("-i story.data");
		assert_contains(lines, "code 5");
		assert_int_equal(strstr(lines, "old+0x1") != NULL, kept >= 40 + 56 + 4 + 2);
	}
}

static void without_a_dump_each_visit_is_one_error_and_a_perf_map_names_it(void **state)
{
	record_jit();
	run_ok("rm jit-100.dump && mkdir -p root/tmp && install -D first root%s", scratch("first"));
	write_text("root/tmp/perf-100.map", "7f0000000000 10 hot\n");

	struct outcome script =
		run_expecting(0, "hindtrace script -i story.data --symfs root " ALL_FIELDS);
	assert_contains(script.out, "7f0000000000 hot+0x0 (/tmp/perf-100.map)");
	assert_contains(script.err, "missing code: 3");
	assert_contains(script.err, "/tmp/perf-100.map");
	assert_contains(script.err, "jitdump");
}

static void container_paths_are_found_by_root_or_build_id(void **state)
{
	struct story story;
	struct perf_file_build_id file = { .path = "/app/bin/server",
					   .id = { .bytes = { 0xab, 0xcd, 0xef, 0x01 }, .size = 4 },
					   .pid = -1,
					   .cpumode = MISC_USER };
	kernel_begin(&story, (struct kernel_options){ .user_only = true });
	perf_write_build_id(story.writer, &file);
	story_mmap(&story, 0x400000, 0x2000, file.path);
	kernel_trace(&story, "psb tsc:1200 mode.64 fup:@at.called psbend pgd");
	kernel_end(&story);
	run_ok("ld -e first --build-id=0xabcdef01 -o server first.o");

	const char *expected = "401006 first (/app/bin/server), 401000 first (/app/bin/server)";
	run_ok("install -D server image/app/bin/server");
	assert_string_equal(script_words("-i story.data --itrace=be -F ip,sym,dso --symfs image"),
			    expected);
	run_ok("install -D server .debug/.build-id/ab/cdef01/elf");
	assert_string_equal(script_words("-i story.data --itrace=be -F ip,sym,dso"), expected);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(jitdump_gives_the_code_of_each_time),
		cmocka_unit_test(a_load_amid_many_samples_counts_from_its_time),
		cmocka_unit_test(jitdump_travels_in_an_archive),
		cmocka_unit_test(output_of_perf_inject_gives_the_same),
		cmocka_unit_test(dump_that_is_cut_anywhere_counts_up_to_there),
		cmocka_unit_test(without_a_dump_each_visit_is_one_error_and_a_perf_map_names_it),
		cmocka_unit_test(container_paths_are_found_by_root_or_build_id),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
