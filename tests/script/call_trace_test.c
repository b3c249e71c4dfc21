/* script --call-trace and --call-ret-trace with --stacks exact. */
#include "support/rare_trace.h"
#include "support/translation.h"

#define CALLS "hindtrace script --stacks exact --call-trace "
#define RETURNS "hindtrace script --stacks exact --call-ret-trace "
#define CROWD BUILD_DIR "/bench/crowd"
/* Leaves the indentation, and one space between the other words. */
#define SQUEEZED " | sed -E 's/([^ ]) +/\\1 /g'"

#define FUNCTION(name, code) \
	".type " #name ", @function; " #name ": " code "; .size " #name ", . - " #name "; "

/* f calls g, and then jumps to h, which calls g. The clock moves by 1 us for each instruction. */
static void record_tail_call(void)
{
	rare_trace_write(&(struct rare_trace){
		.code = "call f; call g; syscall; " FUNCTION(f, "call g; jmp h") FUNCTION(g, "ret")
			FUNCTION(h, "call g; ret"),
		.packets = "psb tsc:3e8 mode.64 psbend pge:401000 tsc:fa0 tnt:T tsc:1b58 tnt:T "
			   "tsc:1f40 tnt:T tsc:2710 tnt:T tsc:2af8 pgd" });
}

static void a_tail_call_takes_its_callers_place(void **state)
{
	record_tail_call();
	assert_same_lines(run_ok(CALLS "-F time,callindent | cut -c6-" SQUEEZED),
			  ".000001000: _start 10.000 us [no return]\n"
			  ".000002000: f 3.000 us\n"
			  ".000003000: g 1.000 us\n"
			  ".000005000: h 3.000 us [tail call]\n"
			  ".000006000: g 1.000 us\n"
			  ".000009000: g 1.000 us\n");
	assert_same_lines(run_ok(CALLS "-F callindent" SQUEEZED " | sed 's/ [0-9].*//'"),
			  "_start\n    f\n        g\n    h\n        g\n    g\n");
	assert_same_lines(run_ok(RETURNS "-F time,flags,sym --deltatime | cut -c12-" SQUEEZED),
			  "0000: call _start 10.000 us [no return]\n"
			  "1000: call f 3.000 us\n"
			  "1000: call g 1.000 us\n"
			  "1000: return g 1.000 us\n"
			  "1000: jmp f 3.000 us\n"
			  "0000: tail call h 3.000 us [tail call]\n"
			  "1000: call g 1.000 us\n"
			  "1000: return g 1.000 us\n"
			  "1000: return h 3.000 us [tail call]\n"
			  "1000: call g 1.000 us\n"
			  "1000: return g 1.000 us\n"
			  "1000: no return _start 10.000 us [no return]\n");
}

static void the_layout_is_perfs_up_to_the_name(void **state)
{
	record_tail_call();
	for (int returns = 0; returns < 2; returns++) {
		const char *option = returns ? "--call-ret-trace" : "--call-trace";
		const char *f = "grep -m1 -o '.*  f ' | tr 0-9 N";
		assert_string_equal(run_ok("hindtrace script %s --stacks exact | %s", option, f),
				    run_ok("hindtrace script %s | %s", option, f));
		run_ok("cmp <(hindtrace script %s --stacks perf) <(hindtrace script %s)", option,
		       option);
	}
}

static const char *names(const char *options)
{
	return run_ok(CALLS "-F sym %s | cut -d' ' -f1 | xargs", options);
}

static void filters_choose_calls(void **state)
{
	record_tail_call();
	assert_string_equal(names("--graph-function f"), "f g h g\n");
	assert_string_equal(names("--graph-function h"), "h g\n");
	assert_string_equal(names("--graph-function f -S g"), "g g\n");
	assert_string_equal(names("--dsos rare --tid 7 --pid 7 --comms rare --cpu 0"),
			    "_start f g h g g\n");
	static const char *const others[] = { "--dsos x", "--tid 8", "--pid 8", "--comms x",
					      "--cpu 1" };
	for (size_t i = 0; i < COUNT_OF(others); i++)
		assert_string_equal(names(others[i]), "\n");
	assert_string_equal(
		run_ok(RETURNS "--graph-function h -F sym -F -flags | cut -d' ' -f1 | xargs"),
		"h g g h\n");
	assert_same_lines(run_ok(CALLS "--time 0.000006, -F callindent" SQUEEZED),
			  "_start 4.000 us [no call, no return]\n"
			  "    h 1.000 us [no call]\n"
			  "    g 1.000 us\n");
	assert_contains(run_expecting(0, CALLS "--graph-function k").err, "no function 'k' ran");
}

static void json_has_the_same_lines(void **state)
{
	record_tail_call();
	assert_string_equal(
		run_ok(RETURNS "--json -S h -F -dso"),
		"{\"version\":1,\"type\":\"call\",\"comm\":\"rare\",\"pid\":7,\"tid\":7,\"cpu\":0,"
		"\"time_ns\":5000,\"duration_ns\":3000,\"sym\":\"h\",\"depth\":1,\"flags\":\"tail call\","
		"\"id\":4,\"instructions\":3,\"marks\":[\"tail call\"]}\n"
		"{\"version\":1,\"type\":\"return\",\"comm\":\"rare\",\"pid\":7,\"tid\":7,\"cpu\":0,"
		"\"time_ns\":8000,\"duration_ns\":3000,\"sym\":\"h\",\"depth\":1,\"flags\":\"return\","
		"\"id\":4,\"instructions\":3,\"marks\":[\"tail call\"]}\n");
}

/* g returns, and the trace overflows in f. It goes on in h, which then returns to _start. */
static void a_gap_has_a_line_between_the_calls_that_it_parts(void **state)
{
	rare_trace_write(&(struct rare_trace){
		.code = "call f; call h; syscall; " FUNCTION(f, "call g; jz 1f; 1: jz 2f; 2: ret")
			FUNCTION(g, "ret") FUNCTION(h, "nop; ret"),
		.packets = "psb tsc:3e8 mode.64 psbend pge:401000 tnt:TN ovf tsc:1388 fup:401018 "
			   "tip:40100a pgd" });
	const char *expected = "call _start [inferred, no return]\n"
			       "call f [no return]\n"
			       "call g\n"
			       "return g\n"
			       "gap -- gap: processor overflow --\n"
			       "no return f [no return]\n"
			       "no call h [no call]\n"
			       "return h [no call]\n"
			       "no return _start [inferred, no return]\n";

	assert_same_lines(run_ok(RETURNS "-F flags,sym | cut -c3-" SQUEEZED
					 " | sed -E 's/( of)? [0-9.]+ us//'"),
			  expected);
	assert_contains(run_ok(CALLS "--json"), "\"cause\":\"processor overflow\"}\n");
	assert_contains(run_ok(CALLS "-S g | tail -1"), "0.000005000: -- gap of ");
}

static void what_cannot_be_done_is_refused(void **state)
{
	static const char *const cases[][2] = {
		{ "--itrace=b", "--itrace" },
		{ "--insn-trace", "--insn-trace" },
		{ "--no-itrace", "--no-itrace" },
		{ "-D", "--dump-raw-trace" },
		{ "--show-switch-events", "--show-KIND-events" },
		{ "--dlfilter x.so", "--dlfilter" },
		{ "--inline", "--inline" },
		{ "--max-stack 3", "--max-stack" },
		{ "-F +ip", "the fields are comm," },
		{ "-F sw:comm", "without a type" },
	};

	record_tail_call();
	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_contains(run_expecting(2, CALLS "%s", cases[i][0]).err, cases[i][1]);
	assert_contains(run_expecting(2, "hindtrace script --stacks exact").err,
			"only with --call-trace");
	assert_contains(run_expecting(1, CALLS "-F +ipc").err, "no counts of cycles");

	write_file(scratch("trace"),
		   "\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82", 16);
	assert_contains(run_expecting(1, CALLS "--raw trace --cpu 0").err, "leave out --cpu");
	rare_trace_write(&(struct rare_trace){
		.code = "syscall", .packets = "psb psbend", .config = RARE_NO_TNT });
	assert_contains(run_expecting(1, CALLS).err, "lacks the branches");
}

/* From the lines of -F tid,dso,callindent: the stack at each call of probe. */
static const char stacks_at_probe[] =
	"{ split($1, head, \" \"); tid = head[1]; depth = (match($2, /[^ ]/) - 1) / 4\n"
	"  split($2, words, \" \"); stack[tid, depth] = head[2] ~ /subject/ ? words[1] : \"-\" }\n"
	"words[1] == \"probe\" { line = tid\n"
	"  for (i = 0; i <= depth; i++) line = line \" \" stack[tid, i]\n"
	"  print line }\n";

static void expect_backtraces(const char *recorder, const char *flags)
{
	write_text("stacks.awk", stacks_at_probe);
	run_ok("g++ %s -rdynamic -pthread -fno-reorder-blocks-and-partition -o subject '" SOURCE_DIR
	       "/tests/programs/backtraces.cc' && %s ./subject >truth",
	       flags, recorder);
	/* A handler and a coroutine return to code of the C library that never called them. */
	const char *truth = run_ok("sed -E 's/ - (handler|red|green|blue)/ \\1/g' truth | "
				   "sort -snk1,1 | cut -d' ' -f2-");

	assert_contains(truth, " handler wander catches ");
	assert_contains(truth, "\nblue wander yields probe\n");
	assert_same_lines(
		run_ok(RETURNS
		       "-F tid,flags,dso,callindent | grep -E '^ *[0-9]+ +(call|tail call|resume|no call) ' | "
		       "sed -E 's/ +[a-z ]+\\(/ (/' | awk -F'\\t' -f stacks.awk | "
		       "sort -snk1,1 | cut -d' ' -f2-"),
		truth);
}

static const char *marks_of(const char *function)
{
	return run_ok(CALLS "-F sym -S %s | sed 's/.* us *//' | LC_ALL=C sort -u", function);
}

static void stacks_are_those_that_backtrace_finds(void **state)
{
	need_translation();
	need_program("g++");
	expect_backtraces(TRANSLATE, "-O0");
	assert_string_equal(marks_of("throws,leaps"), "[unwound]\n");
	assert_string_equal(marks_of("catches,lands,probe"), "\n");
	assert_string_equal(marks_of("yields"), "[resumed, inferred]\n[suspended]\n");

	expect_backtraces(TRANSLATE, "-O2");
	assert_contains(marks_of("wander"), "[tail call]\n");
}

/* Checks that times rise, and that each thread's lines nest. Prints each call as the table
 * has it. */
static const char nested_calls[] =
	"function value(key) { match($0, \"\\\"\" key \"\\\":[0-9]+\")\n"
	"  return substr($0, RSTART + length(key) + 3, RLENGTH - length(key) - 3) }\n"
	"{ time = value(\"time_ns\"); tid = value(\"tid\"); id = value(\"id\"); depth = value(\"depth\")\n"
	"  if (time + 0 < last) print \"out of order: \" $0; last = time + 0 }\n"
	"/\"type\":\"call\"/ { if (depth + 0 != open[tid]++) print \"wrong depth: \" $0\n"
	"  ids[tid, depth] = id; starts[tid, depth] = time; next }\n"
	"{ if (depth + 0 != --open[tid] || ids[tid, depth] != id) print \"wrong return: \" $0\n"
	"  print id, value(\"cpu\"), tid, depth, starts[tid, depth], time, value(\"duration_ns\") }\n";

static void expect_calls_of_table(const char *filter)
{
	write_text("nested.awk", nested_calls);
	run_ok("hindtrace export --format csv --table calls %s | awk -F, 'NR == 1 { "
	       "for (i = 1; i <= NF; i++) at[$i] = i; next } { print $at[\"id\"], $at[\"cpu\"], "
	       "$at[\"tid\"], $at[\"depth\"], $at[\"call_time\"], $at[\"return_time\"], "
	       "$at[\"duration_ns\"] }' | sort -n >table && test -s table",
	       filter);
	assert_same_lines(
		run_ok(RETURNS "--json -F tid,cpu,time,callindent %s | awk -f nested.awk | sort -n",
		       filter),
		run_ok("cat table"));
}

static void make_crowd(const char *options)
{
	if (access(CROWD, X_OK))
		skip_test("the benchmark's programs are not built");
	run_ok("'" CROWD "' -o perf.data %s", options);
}

static void threads_on_many_cpus_come_in_order_of_time(void **state)
{
	make_crowd("--cpus 8 --threads 50 --mappings 20 --switches 1000 --steps 100");
	expect_calls_of_table("");
	expect_calls_of_table("--cpu 1,2 --time 20%-40%,60%-70%");
	run_ok("cmp <(" RETURNS "-j 1) <(" RETURNS "-j 5)");
	/* A call's line has the CPU on which it began. */
	assert_string_equal(
		run_ok(CALLS "-F tid,cpu | awk '{ print $1, $2 }' | sort -u"),
		run_ok("hindtrace script --itrace=c -F tid,cpu | awk '/^ *[0-9]+ \\[/ { print $1, $2 }' | sort -u"));
}

static void a_deep_recursion_waits_in_a_temporary_file(void **state)
{
	make_crowd("--cpus 2 --threads 2 --depth 80000 --switches 30 --steps 10000");
	expect_calls_of_table("");
	assert_contains(run_expecting(1, "TMPDIR=/none " CALLS).err, "set TMPDIR");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_tail_call_takes_its_callers_place),
		cmocka_unit_test(the_layout_is_perfs_up_to_the_name),
		cmocka_unit_test(filters_choose_calls),
		cmocka_unit_test(json_has_the_same_lines),
		cmocka_unit_test(a_gap_has_a_line_between_the_calls_that_it_parts),
		cmocka_unit_test(what_cannot_be_done_is_refused),
		cmocka_unit_test(stacks_are_those_that_backtrace_finds),
		cmocka_unit_test(threads_on_many_cpus_come_in_order_of_time),
		cmocka_unit_test(a_deep_recursion_waits_in_a_temporary_file),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
