/* The formats that have a weight for each call path: pprof and folded. */
#include <inttypes.h>

#include "base/text.h"
#include "support/rare_trace.h"
#include "support/reported.h"
#include "support/subjects.h"

#define FLAMEGRAPH "/usr/share/perl5/Devel/NYTProf/flamegraph.pl"

/* Each function's flat and cumulative value, and its name. */
static const char *pprof_top(const char *subject, const char *options)
{
	need_heavy_program("go");
	return run_ok("hindtrace export %s -o t.pb.gz && GOCACHE='%s/go-cache' CGO_ENABLED=0 "
		      "go tool pprof -top -nodefraction=0 %s t.pb.gz >top && "
		      "awk '$2 ~ /%%$/ && $1 != \"flat\" { print $1, $4, $6 }' top",
		      subject, BUILD_DIR, options);
}

static void pprof_is_gzip_with_each_name_once(void **state)
{
	need_program("gzip");
	assert_string_equal(run_ok("hindtrace export --format pprof %s | gzip -d | "
				   "grep -a -o -E 'instructions|nanoseconds|rebuild'",
				   subject_requests()),
			    "instructions\nnanoseconds\nrebuild\n");
}

static void pprof_sees_what_report_does(void **state)
{
	const char *subject = subject_requests();
	const char *instructions = pprof_top(subject, "");

	assert_contains(instructions, format("\n%" PRIu64 " %" PRIu64 " serve\n",
					     reported_sum(subject, "serve", "self_instructions"),
					     reported_sum(subject, "serve", "total_instructions")));
	assert_contains(instructions,
			format(" %" PRIu64 " descend\n",
			       reported_sum(subject, "descend", "total_instructions")));
	assert_contains(
		pprof_top(subject, "-sample_index=time -unit=ns"),
		format(" %" PRIu64 "ns serve\n", reported_sum(subject, "serve", "total_ns")));
}

static void pprof_sees_samples_and_periods(void **state)
{
	assert_same_lines(pprof_top(subject_sampled(), "-sample_index=samples"),
			  "3 3 serve\n1 4 main\n");
	assert_same_lines(pprof_top(subject_sampled(), ""), "70 100 main\n30 30 serve\n");
}

/* Its call paths are from 1 to @depth deep. */
static struct outcome export_recursion(unsigned depth)
{
	AUTO_TEXT struct text packets = { 0 };

	text_string(&packets, "psb tsc:1000 mode.64 psbend pge:401000");
	for (unsigned level = 1; level < depth; level++)
		text_string(&packets, " tnt:N");
	text_string(&packets, " tnt:T pgd");
	rare_trace_write(&(struct rare_trace){ .code = "jz 1f; call _start; hlt; 1: syscall",
					       .packets = text_terminated(&packets) });
	return run("hindtrace export --format pprof | gzip -d | wc -c");
}

static void pprof_shortens_paths_until_they_fit(void **state)
{
	need_program("gzip");
	assert_null(strstr(export_recursion(2048).err, "middle"));
	assert_contains(export_recursion(2050).err, " 2 call paths are over 2048 deep");

	struct outcome deep = export_recursion(40000);
	assert_contains(deep.err, " 38976 call paths are over 1024 deep");
	assert_in_range(strtoull(deep.out, NULL, 10), 32 << 20, 64 << 20);
}

static void flamegraph_draws_folded_paths(void **state)
{
	const char *subject = subject_with_gap();

	need_full_run();
	if (access(FLAMEGRAPH, R_OK))
		skip_test("flamegraph.pl is not installed");
	assert_same_lines(run_ok("hindtrace export --format folded %s | perl " FLAMEGRAPH
				 " | grep -o '<title>[^,]*' | sort",
				 subject),
			  "<title>all (6 samples\n<title>inner (2 samples\n"
			  "<title>middle (4 samples\n<title>outer (6 samples\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(pprof_is_gzip_with_each_name_once),
		cmocka_unit_test(pprof_sees_what_report_does),
		cmocka_unit_test(pprof_sees_samples_and_periods),
		cmocka_unit_test(pprof_shortens_paths_until_they_fit),
		cmocka_unit_test(flamegraph_draws_folded_paths),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
