#include "export/html/html.h"
#include "support/story.h"
#include "support/subjects.h"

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

/* Each sample has a path of its own, through names that take six bytes a letter in JSON. */
static void the_page_stays_under_ten_megabytes(void **state)
{
	enum { FUNCTIONS = 3000, SAMPLES = 6000, DEPTH = 40, NAME_LENGTH = 900 };
	const uint64_t kernel = 0xffffffff81000000;
	AUTO_TEXT struct text symbols = { 0 };
	struct perf_event event = story_event();
	uint64_t seed = 1, chain[DEPTH] = { CONTEXT_KERNEL };
	struct story story;
	size_t size;

	text_string(&symbols, "ffffffff81000000 T _text\n");
	for (unsigned i = 1; i <= FUNCTIONS; i++) {
		text_printf(&symbols, "ffffffff81%06x T f%u", 16 * i, i);
		text_repeat(&symbols, '<', NAME_LENGTH);
		text_char(&symbols, '\n');
	}
	write_file(scratch("many"), symbols.bytes, symbols.size);
	event.attr.sample_type |= SAMPLE_CALLCHAIN;
	story_begin(&story, &event);
	story_at(&story, 0, 0, -1, 0);
	story_mmap(&story, kernel, 1 << 20, "[kernel.kallsyms]_text");
	story_at(&story, 5, 0, 7, 7);
	for (int i = 0; i < SAMPLES; i++) {
		for (int depth = 1; depth < DEPTH; depth++)
			chain[depth] = kernel + 16 * random_below(&seed, FUNCTIONS) + 8;
		story_sample(&story, (struct perf_sample){ .ip = chain[1],
							   .period = 1ULL << 40,
							   .callchain = chain,
							   .callchain_count = DEPTH });
	}

	run_ok("hindtrace export -i '%s' --kallsyms many -o big.html", story_end(&story));
	read_file(scratch("big.html"), &size);
	assert_in_range(size, HTML_FUNCTION_BYTES + HTML_PATH_BYTES,
			10000000 - HTML_CALL_BYTES - HTML_TRACK_BYTES - HTML_GAP_BYTES -
				HTML_HEALTH_BYTES);
}

/* What page_driver.js saw. Chromium's sandbox does not start as root, as in a container. */
static const char *browse(const char *subject)
{
	need_heavy_program("chromium");
	return run_ok("hindtrace export %s -o page.html && "
		      "{ echo '<script>'; cat '%s'; echo '</script>'; } >>page.html && "
		      "timeout 300 chromium --headless --no-sandbox --disable-gpu "
		      "--disable-background-networking --window-size=1200,800 --dump-dom page.html",
		      subject, SOURCE_DIR "/tests/export/page_driver.js");
}

static void a_trace_can_be_explored(void **state)
{
	const char *seen = browse(subject_requests());

	assert_contains(seen, "|No gaps\nhealth: no gaps");
	assert_contains(strstr(seen, "threads: All threads|requests "), "|requests ");
	assert_contains(seen, " · --time ");
	assert_contains(seen, "timeline zoom: redrawn\nweight: By instructions\n");
	assert_contains(seen, "search: redrawn\n");
	assert_contains(seen, "found: descend|serve|rebuild\nby name: descend|rebuild|serve\n"
			      "histograms: 3\n");
	assert_contains(seen, "&lt;/script&gt;&lt;img src=x&gt;;\"&amp;");
	assert_contains(seen, "images: 0\ntheme: redrawn\n");
}

static void a_trace_without_times_shows_its_gap(void **state)
{
	const char *seen = browse(subject_with_gap());

	assert_contains(seen, "totals: 6|3|3|1 gap\n");
	assert_contains(seen, "processor overflow");
	assert_contains(seen, "flame: middle · nest · instructions 4 (66.67%) · 1 call\n"
			      "zoom: redrawn\nclicked: outer · nest · instructions 6 (100.00%)");
	assert_contains(seen, "timeline: gap: processor overflow");
	assert_contains(seen, "matches: Matches: 66.67% of instructions\n");
}

static void samples_have_no_timeline(void **state)
{
	const char *seen = browse(subject_sampled());

	assert_contains(seen, "totals: 4|2\n");
	assert_contains(seen, "threads: \nflame: serve · [kernel.kallsyms] · samples 3 (75.00%) · "
			      "period 30 (30.00%)\n");
	assert_contains(seen, "weight: By period\nfirst: main|serve\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_page_needs_nothing_else),
		cmocka_unit_test(the_page_stays_under_ten_megabytes),
		cmocka_unit_test(a_trace_can_be_explored),
		cmocka_unit_test(a_trace_without_times_shows_its_gap),
		cmocka_unit_test(samples_have_no_timeline),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
