/* The names of code in memory that has no real file behind it. */
#include "support/story.h"

enum { PID = 77, PAGE = 0x1000, HUGE_PAGE = 2 << 20 };
#define BASE 0x7f0000000000
/* The files below have `tick` here, in text that is mapped from BASE on. */
#define TICK (BASE + HUGE_PAGE + PAGE)

struct region {
	uint64_t start, length;
	const char *path;
};

/* The folded line of one sample at TICK, after these mappings. */
static const char *sampled_in(struct region first, struct region second)
{
	struct perf_event event = story_event();
	struct story story;

	story_begin(&story, &event);
	story_at(&story, 1, 0, PID, PID);
	story_mmap(&story, first.start, first.length, first.path);
	if (second.path)
		story_mmap(&story, second.start, second.length, second.path);
	story_sample(&story, (struct perf_sample){ .ip = TICK, .period = 1 });
	return run_ok("hindtrace export --format folded -i '%s'", story_end(&story));
}

static struct region given_text(const char *name, const char *options)
{
	need_program("cc");
	write_text("text.s", ".text\n.balign 0x200000\n.fill 0x1000\n.type tick,%function\n"
			     "tick: .fill 0x10\n.size tick,0x10\n.fill 0x300000\n");
	run_ok("rm -f perf-77.map; cc -nostdlib %s -Wl,-e,0,-z,noseparate-code -o %s text.s",
	       options, name);
	return (struct region){ .start = BASE, .length = 0x502000, .path = scratch(name) };
}

static struct region anonymous(uint64_t start, uint64_t length)
{
	return (struct region){ .start = start, .length = length, .path = "//anon" };
}

static void a_perf_map_names_any_memory_without_a_file(void **state)
{
	static const char *const paths[] = { "//anon", "/memfd:doublemapper (deleted)",
					     "[anon:jit]", "/dev/shm/code",
					     "/home/me/#12 (deleted)" };
	const struct region none = { 0 };
	struct region region = { .start = TICK, .length = PAGE };

	write_text("perf-77.map", "7f0000201000 20 compiled\n");
	for (size_t i = 0; i < COUNT_OF(paths); i++) {
		region.path = paths[i];
		assert_string_equal(sampled_in(region, none), "compiled 1\n");
	}
	run_ok("hindtrace archive -i story.data -o packed && rm perf-77.map");
	assert_string_equal(run_ok("hindtrace export --format folded -i packed"), "compiled 1\n");

	struct region library = given_text("lib.so", "-shared");
	write_text("perf-77.map", "7f0000201000 20 compiled\n");
	assert_string_equal(sampled_in(library, none), "tick 1\n");
}

static void a_programs_text_keeps_its_names_wherever_it_is_moved(void **state)
{
	struct region text = given_text("app", "-static");
	struct region huge = { .start = BASE + HUGE_PAGE,
			       .length = HUGE_PAGE,
			       .path = "/dev/hugepages/text (deleted)" };

	assert_string_equal(sampled_in(text, anonymous(TICK, PAGE)), "tick 1\n");
	assert_string_equal(sampled_in(text, anonymous(BASE - HUGE_PAGE, 0x800000)), "tick 1\n");
	assert_string_equal(sampled_in(text, huge), "tick 1\n");

	/* As /proc shows it to a recorder that attaches later. */
	text.length = TICK - BASE;
	assert_string_equal(sampled_in(text, anonymous(TICK, HUGE_PAGE)), "tick 1\n");
}

static void a_library_may_also_have_been_unloaded(void **state)
{
	struct region text = given_text("lib.so", "-shared");
	struct region huge = anonymous(BASE + HUGE_PAGE, HUGE_PAGE);

	assert_string_equal(sampled_in(text, anonymous(text.start, text.length)), "tick 1\n");
	assert_string_equal(sampled_in(text, huge), "tick 1\n");
	assert_string_equal(sampled_in(text, anonymous(TICK, PAGE)), "[JIT] tid 77 1\n");
	write_text("perf-77.map", "7f0000201000 20 compiled\n");
	assert_string_equal(sampled_in(text, huge), "compiled 1\n");
}

static void code_with_no_name_goes_by_its_file(void **state)
{
	struct region region = { .start = BASE, .length = 0x400000, .path = "/no/libz.so.1" };

	assert_string_equal(sampled_in(region, (struct region){ 0 }), "[libz.so.1] 1\n");
	run_ok("hindtrace export -i story.data --format pprof | gzip -d | grep -aqF '[libz.so.1]'");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_perf_map_names_any_memory_without_a_file),
		cmocka_unit_test(a_programs_text_keeps_its_names_wherever_it_is_moved),
		cmocka_unit_test(a_library_may_also_have_been_unloaded),
		cmocka_unit_test(code_with_no_name_goes_by_its_file),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
