#include "export/html/html.h"
#include "support/long_traces.h"
#include "support/story.h"
#include "support/subjects.h"
#include "support/translation.h"

static void the_page_needs_nothing_else(void **state)
{
	const char *page = run_ok("hindtrace export --format html %s", subject_requests());

	assert_contains(page, "default-src 'none'");
	assert_contains(page, "\"name\":\"rebuild\"");
	assert_null(strstr(page, "://"));
	assert_null(strstr(page, "<img"));
	assert_string_equal(page,
			    run_ok("hindtrace export --format html -j1 %s", subject_requests()));
}

/* Each sample has a path of its own, through names that end in @padding letters which take six
 * bytes each in JSON. Two long names differ only in their middle, and some code is not mapped. */
static void write_many_paths(const char *name, size_t padding, int samples)
{
	enum { FUNCTIONS = 3000, DEPTH = 40, ARGUMENTS = 60 };
	const uint64_t kernel = 0xffffffff81000000;
	AUTO_TEXT struct text symbols = { 0 };
	struct perf_event event = story_event();
	uint64_t seed = 1, chain[DEPTH] = { CONTEXT_KERNEL };
	struct story story;

	text_string(&symbols, "ffffffff81000000 T _text\n");
	for (unsigned i = 1; i <= FUNCTIONS; i++) {
		text_printf(&symbols, "ffffffff81%06x T ", 16 * i);
		if (i <= 2) {
			text_string(&symbols, "std::vector<");
			for (unsigned k = 0; k < ARGUMENTS; k++)
				text_printf(&symbols, "std::pair<t%u>,",
					    k == ARGUMENTS / 2 ? i : 0);
			text_string(&symbols, "int>::push_back(int)");
		} else {
			text_printf(&symbols, "f%u", i);
		}
		text_repeat(&symbols, '<', padding);
		text_char(&symbols, '\n');
	}
	write_file(scratch("many"), symbols.bytes, symbols.size);
	event.attr.sample_type |= SAMPLE_CALLCHAIN;
	story_begin(&story, &event);
	story_at(&story, 0, 0, -1, 0);
	story_mmap(&story, kernel, 1 << 20, "[kernel.kallsyms]_text");
	story_at(&story, 5, 0, 7, 7);
	for (int i = 0; i < samples; i++) {
		for (int depth = 1; depth < DEPTH; depth++)
			chain[depth] = kernel + 16 * (1 + random_below(&seed, FUNCTIONS - 1)) + 8;
		if (i % 50 == 0)
			chain[DEPTH - 1] = kernel + 16 + 8;
		if (i % 20 == 1)
			chain[1] = kernel + (2 << 20);
		story_sample(&story, (struct perf_sample){ .ip = chain[1],
							   .period = 1ULL << 40,
							   .callchain = chain,
							   .callchain_count = DEPTH });
	}
	perf_write_sideband(story.writer, &story.origin, RECORD_LOST_SAMPLES, 0, (uint64_t[]){ 7 },
			    sizeof(uint64_t));
	run_ok("mv '%s' %s", story_end(&story), name);
}

static void the_page_stays_under_ten_megabytes(void **state)
{
	size_t size;

	write_many_paths("big.data", 900, 6000);
	run_ok("hindtrace export -i big.data --kallsyms many -o big.html");
	read_file(scratch("big.html"), &size);
	assert_in_range(size, HTML_FUNCTION_BYTES + HTML_PATH_BYTES,
			10000000 - HTML_TIMELINE_BYTES - HTML_THREAD_BYTES - HTML_HEALTH_BYTES);
}

/* The workers join short calls by a length that the stitcher raises meanwhile. */
static void a_timeline_that_is_cut_is_the_same_for_any_jobs(void **state)
{
	need_translation();
	run_ok("cc -O1 -o dense '" SOURCE_DIR "/bench/workloads/calls.c' && " TRANSLATE
	       " -o dense.data ./dense 1 && hindtrace export -i dense.data -j1 -o one.html && "
	       "hindtrace export -i dense.data -j4 -o four.html && cmp one.html four.html");
	assert_string_not_equal(run_ok("grep -o '\"resolution\":[0-9]*' one.html"),
				"\"resolution\":0\n");
}

static void a_person_can_use_the_page(void **state)
{
	need_heavy_program("chromium");
	need_program("python3");
	subject_requests();
	subject_with_gap();
	write_long_ptgen("--cpus 2 --slice 200 --ovf 60000");
	run_ok("mv perf.data gaps.data && cp \"$(echo %s | cut -d' ' -f2)\" sampled.data",
	       subject_sampled());
	write_many_paths("many.data", 0, 4000);
	run_ok("timeout 900 python3 -B '" TOOLS_DIR "/check_page.py'");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_page_needs_nothing_else),
		cmocka_unit_test(the_page_stays_under_ten_megabytes),
		cmocka_unit_test(a_timeline_that_is_cut_is_the_same_for_any_jobs),
		cmocka_unit_test(a_person_can_use_the_page),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
