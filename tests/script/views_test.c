/* The views of a trace that script has besides plain lines. */
#include "arch/disassemble.h"
#include "callchain/chain.h"
#include "support/beside_perf.h"
#include "support/images.h"
#include "support/rare_trace.h"
#include "support/story.h"

/* _start calls f twice and then g; f calls g. */
static void record_calls(void **state)
{
	(void)state;
	rare_trace_write(&(struct rare_trace){
		.code = "call f; call f; call g; syscall; .type f, @function; f: call g; jmp 1f; 1: ret;"
			".type g, @function; g: ret",
		.packets = "psb tsc:1000 cbr:a mode.64 psbend pge:401000 tnt:TTTTT pgd ovf" });
}

static void call_traces_have_perfs_layout(void **state)
{
	record_calls(state);
	expect_script_as_perf("--call-trace");
	expect_script_as_perf("--call-ret-trace");
	expect_script_as_perf("--call-trace --graph-function g,none -S _start");
	expect_script_as_perf("--insn-trace");
	expect_script_as_perf(
		"--ns --itrace=bep -F pid,tid,time,flags,ip,addr,sym,symoff,synth,dso,event,period");
}

static void graph_function_shows_each_call_whole(void **state)
{
	record_calls(state);
	const char *command = "hindtrace script --itrace=e-o --graph-function f";

	assert_string_equal(run_ok("%s --call-trace -F callindent | xargs", command), "f g f g\n");
	assert_string_equal(run_ok("%s --call-ret-trace -F callindent | xargs", command),
			    "call f call g return g return f call f call g return g return f\n");
}

static void deep_calls_have_a_number_in_place_of_more_indentation(void **state)
{
	(void)state;
	rare_trace_write(&(struct rare_trace){
		.code = "call f; hlt; .type f, @function; f: .rept 299; call 1f; hlt; 1: ; .endr; syscall",
		.packets = "psb tsc:1000 mode.64 psbend pge:401000 pgd" });
	const char *lines = run_ok("hindtrace script --call-trace -F callindent");

	assert_contains(lines, format("\n%*sf ", 4 * 256, ""));
	assert_contains(lines, format("\n%*s[257] f ", 4 * 256, ""));
	assert_contains(lines, format("\n%*s[300] f ", 4 * 256, ""));
}

static void disassembly_names_the_targets_of_branches(void **state)
{
	record_calls(state);
	if (!can_disassemble())
		skip_test("built without Zydis");
	assert_contains(run_ok("hindtrace script --insn-trace=disasm -F +dsoff"),
			"rare+0x1000)\t\tcall f+0x0\n");
	assert_contains(run_ok("hindtrace script --itrace=i5il -F ip,brstackdisasm"),
			"\tf:\n\t0000000000401011\tcall g+0x0");
}

static void json_has_an_object_for_each_line(void **state)
{
	record_calls(state);
	const char *command = "hindtrace script --itrace=ci3igl2pe --show-mmap-events --json";

	assert_contains(
		run_ok("%s -F event,ip,sym,addr,flags,callindent,insn", command),
		"{\"version\":1,\"type\":\"sample\",\"event\":\"branches:u\",\"ip\":\"0x401011\","
		"\"sym\":\"f\",\"addr\":\"0x401019\",\"addr_sym\":\"g\",\"flags\":\"call\","
		"\"flag_bits\":3,\"depth\":2,\"insn\":\"e803000000\"}\n");
	need_program("python3");
	assert_string_equal(
		run_ok("%s | python3 -c 'import json, sys; all = [json.loads(line) for line in sys.stdin]\n"
		       "first = next(one for one in all if one.get(\"event\") == \"instructions:u\")\n"
		       "print(all[0][\"data\"][\"start\"], all[-1][\"code\"], first[\"brstack\"][0][\"to_sym\"],"
		       " *(frame[\"sym\"] for frame in first[\"callchain\"]))'",
		       command),
		"0x401000 7 g g f _start\n");
}

static void a_filter_built_for_perf_keeps_the_same_samples(void **state)
{
	record_calls(state);
	/* Like magic-trace's, it drops the branches that stay in one function. */
	write_text(
		"filter.c",
		"#include <string.h>\n"
		"struct function_range { unsigned size, offset; const char *name; };\n"
		"struct { struct function_range *(*ip)(void *), *(*addr)(void *); void *more[126]; } perf_dlfilter_fns;\n"
		"int filter_event_early(void *data, void *sample, void *context) {\n"
		"  struct function_range *from = perf_dlfilter_fns.ip(context), *to = perf_dlfilter_fns.addr(context);\n"
		"  return from && to && from->name && to->name && !strcmp(from->name, to->name); }\n");
	run_ok("cc -shared -fPIC -o filter.so filter.c");

	assert_contains(run_ok("hindtrace script --itrace=b -F flags,ip"), "jmp");
	assert_null(strstr(run_ok("hindtrace script --itrace=b -F flags,ip --dlfilter filter.so"),
			   "jmp"));
	assert_contains(run_expecting(1, "hindtrace script --dlfilter absent.so").err, "absent.so");
	expect_script_as_perf("--itrace=bp --dlfilter ./filter.so");
}

static void the_log_has_packets_blocks_and_errors(void **state)
{
	record_calls(state);
	const char *log = run_ok("hindtrace script --itrace=d && cat intel_pt.log");

	assert_contains(log, "TNT TTTTT (5)");
	assert_contains(log, "ran 0x401000 to 0x401000 instructions 1 taken\n");
	assert_contains(log, "PERF_RECORD_MMAP2");
	const char *before_error = run_ok("hindtrace script --itrace=d+o+e-a");
	assert_contains(before_error, "Overflow packet\n");
	assert_null(strstr(before_error, "PERF_RECORD"));
}

static void source_lines_and_inlined_functions_come_from_dwarf(void **state)
{
	(void)state;
	rare_trace_write(&(struct rare_trace){
		.code = "nop", .packets = "psb tsc:1000 mode.64 psbend pge:401000 pgd" });
	write_text("rare.c", "volatile int sink;\n"
			     "static inline void inner(void) { sink = 1; }\n"
			     "void _start(void)\n{\n\tinner();\n\t__asm__(\"syscall\");\n}\n");
	run_ok("cc -g -O2 -nostdlib -static -no-pie -Wl,-Ttext=0x401000,--build-id=none -o rare rare.c");

	assert_contains(run_ok("hindtrace script --itrace=i1ig -F ip,sym,srcline --inline"),
			" inner\n  rare.c:2 (inlined)\n\t            1000 _start\n  rare.c:5\n");
	need_program("addr2line");
	expect_script_as_perf("--itrace=i1ib -F +srcline");
	expect_script_as_perf("--itrace=i1ig --no-inline");
}

static void the_mark_of_an_estimate_has_no_inlined_functions(void **state)
{
	(void)state;
	const uint64_t chain[] = { CONTEXT_USER, ESTIMATE_MARK };
	struct perf_event event = story_event();
	struct story story;

	event.attr.sample_type |= SAMPLE_CALLCHAIN;
	story_begin(&story, &event);
	story_at(&story, 1000, 0, 1, 1);
	story_sample(&story, (struct perf_sample){ .callchain = chain,
						   .callchain_count = COUNT_OF(chain) });
	assert_contains(run_ok("hindtrace script --inline -F ip,sym -i %s", story_end(&story)),
			" " ESTIMATE_NAME "\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(call_traces_have_perfs_layout),
		cmocka_unit_test(graph_function_shows_each_call_whole),
		cmocka_unit_test(deep_calls_have_a_number_in_place_of_more_indentation),
		cmocka_unit_test(disassembly_names_the_targets_of_branches),
		cmocka_unit_test(json_has_an_object_for_each_line),
		cmocka_unit_test(a_filter_built_for_perf_keeps_the_same_samples),
		cmocka_unit_test(the_log_has_packets_blocks_and_errors),
		cmocka_unit_test(source_lines_and_inlined_functions_come_from_dwarf),
		cmocka_unit_test(the_mark_of_an_estimate_has_no_inlined_functions),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
