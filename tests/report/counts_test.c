/* What a sample counts for: its period, its event, its callers, and the samples that
 * are missing. */
#include "support/chains.h"
#include "support/spe.h"
#include "support/story.h"

#define INPUT " -i story.data --symfs root"
#define FOLDED "hindtrace export --format folded"

/* Functions f0 to f3 adjoin, and their mapping ends with the last. */
static void begin(struct story *story, const struct perf_event *events, size_t count)
{
	run_ok("mkdir -p root/tmp && printf '1%%d00 100 f%%d\\n' 0 0 1 1 2 2 3 3 >root/tmp/perf-100.map");
	story_begin_several(story, events, count);
	story_at(story, 1, 0, 100, 100);
	story_mmap(story, 0x1000, 0x400, "//anon");
}

static void add_chain(struct story *story, uint64_t period, const uint64_t *chain, size_t count)
{
	story_sample(story, (struct perf_sample){ .ip = chain[1],
						  .period = period,
						  .callchain = chain,
						  .callchain_count = count });
}

static struct perf_event event_with_chains(void)
{
	struct perf_event event = story_event();
	event.attr.sample_type |= SAMPLE_CALLCHAIN;
	return event;
}

static void shares_follow_periods(void **state)
{
	struct perf_event event = event_with_chains();
	struct story story;
	begin(&story, &event, 1);
	for (int i = 0; i < 9; i++)
		add_chain(&story, 1, (uint64_t[]){ CONTEXT_USER, 0x1110, 0x1010 }, 3);
	add_chain(&story, 9991, (uint64_t[]){ CONTEXT_USER, 0x1210, 0x1010 }, 3);
	story_end(&story);

	assert_string_equal(
		run_ok("hindtrace report --tree" INPUT " | awk '/ f[0-9]$/ { print $NF, $4 }'"),
		"f0 100.00%\nf2 99.91%\n");
	assert_string_equal(run_ok("hindtrace report --tree --csv" INPUT " | cut -d, -f4 | xargs"),
			    "function f0 f2 f1\n");
	assert_string_equal(run_ok("hindtrace report --function f0" INPUT
				   " | awk '/ f[12]$/ { print $NF, $3 }'"),
			    "f2 99.91%\nf1 0.09%\n");
	assert_string_equal(run_ok(FOLDED INPUT), "f0;f2 9991\nf0;f1 9\n");
	assert_string_equal(run_ok(FOLDED " --weight samples" INPUT), "f0;f2 1\nf0;f1 9\n");
}

/* Event N has one sample, in function N. */
static void tell_of_events(const char *const *names, const uint32_t *pmus, size_t count)
{
	static const uint64_t ids[] = { 1, 2, 3, 4 };
	struct perf_event events[COUNT_OF(ids)];
	struct story story;

	for (size_t i = 0; i < count; i++) {
		events[i] = story_event();
		events[i].name = names[i];
		events[i].ids = &ids[i];
		events[i].attr.config = (uint64_t)pmus[i] << 32;
		events[i].attr.sample_type |= SAMPLE_IDENTIFIER;
	}
	begin(&story, events, count);
	for (size_t i = 0; i < count; i++)
		story_sample(&story, (struct perf_sample){ .event = &events[i],
							   .id = ids[i],
							   .ip = 0x1000 + 0x100 * i,
							   .period = 7 });
	story_end(&story);
}

static const char *rows(const char *options)
{
	return run_ok("hindtrace report --csv %s" INPUT " | cut -d, -f1,2 | sed 1d | xargs",
		      options);
}

static void the_parts_of_a_hybrid_event_are_one(void **state)
{
	const uint32_t pmus[] = { 10, 4, 10, 4 };

	tell_of_events((const char *[]){ "cpu_atom/cycles/P", "cpu_core/cycles/P",
					 "cpu_atom/branches:u/", "cpu_core/branches:u/" },
		       pmus, 4);
	assert_string_equal(rows(""), "cycles:P,f0 cycles:P,f1 branches:u,f2 branches:u,f3\n");
	assert_string_equal(rows("-e branches"), "branches:u,f2 branches:u,f3\n");
	assert_string_equal(rows("-e cpu_core/cycles"), "cpu_core/cycles/P,f1\n");

	tell_of_events((const char *[]){ "cycles", "cycles", "cycles", "cycles" }, pmus, 4);
	assert_string_equal(run_ok(FOLDED INPUT " | sort"), "f0 1\nf1 1\n");

	tell_of_events((const char *[]){ "armv8_cortex_a53/cycles/", "armv8_cortex_a72/cycles/" },
		       (uint32_t[]){ 0, 0 }, 2);
	assert_string_equal(rows(""), "cycles,f0 cycles,f1\n");
	assert_null(strstr(run(FOLDED INPUT).err, "another event"));

	tell_of_events((const char *[]){ "cpu_atom/cycles/u", "cpu_core/cycles/k" }, pmus, 2);
	assert_string_equal(rows(""), "cpu_atom/cycles/u,f0 cpu_core/cycles/k,f1\n");
}

static void a_return_address_stands_for_its_call(void **state)
{
	struct perf_event event = event_with_chains();
	struct story story;
	begin(&story, &event, 1);
	add_chain(&story, 1, (uint64_t[]){ CONTEXT_USER, 0x1200, 0x1100, 0x1400 }, 4);
	story_end(&story);

	assert_string_equal(run_ok(FOLDED INPUT), "f3;f0;f2 1\n");
	assert_contains(run_ok("hindtrace export --format csv --table samples" INPUT), ",f2;f0;f3");
	assert_contains(run_ok("hindtrace script --json -F ip,sym,symoff" INPUT),
			"{\"ip\":\"0x1100\",\"sym\":\"f0\",\"symoff\":256}");
	assert_string_equal(chains_of("hindtrace script -F ip,sym" INPUT), "f2 f1 [unknown]\n");
	assert_string_equal(
		run_ok("hindtrace export -o chains.db" INPUT " && python3 -c \"import sqlite3; "
		       "print(*(row[0] for row in sqlite3.connect('chains.db').execute('select name from call_paths "
		       "join symbols on symbols.id = symbol_id where symbol_id order by call_paths.id')))\""),
		"f3 f0 f2\n");
}

static void an_interrupted_function_made_no_call(void **state)
{
	const uint64_t text = UINT64_C(0xffffffff81000000);
	struct perf_event event = event_with_chains();
	struct story story;

	write_text("kallsyms",
		   "ffffffff81000000 T _text\nffffffff81000100 T asm_exc_page_fault\n"
		   "ffffffff81000200 T copy\nffffffff81000300 T fail\nffffffff81000400 T _etext\n");
	begin(&story, &event, 1);
	story_at(&story, 1, 0, -1, 0);
	story_mmap(&story, text, 0x1000, "[kernel.kallsyms]_text");
	story_at(&story, 2, 0, 100, 100);
	add_chain(&story, 1,
		  (uint64_t[]){ CONTEXT_KERNEL, text + 0x110, text + 0x200, text + 0x400,
				CONTEXT_USER, 0x1100 },
		  6);
	story_end(&story);
	assert_string_equal(run_ok(FOLDED " --kallsyms kallsyms" INPUT),
			    "f1;fail;copy;asm_exc_page_fault 1\n");
}

/* Each function starts right after the one before, of which only the last ends with a call. */
static void nor_did_one_that_a_signal_came_to(void **state)
{
	need_program("cc");
	if (strcmp(run_ok("uname -m"), "x86_64\n") != 0)
		skip_test("the assembler is not for x86-64");
	write_text("signal.s", ".macro function name; .type \\name, @function; \\name:; .endm\n"
			       "function handler; .fill 16, 1, 0x90\n"
			       "function restorer; .fill 16, 1, 0x90\n"
			       "function faults; .fill 16, 1, 0x90\n"
			       "function calls; .fill 11, 1, 0x90; call faults\n"
			       "function after; ret\n");
	uint64_t start =
		strtoull(
			run_ok("mkdir -p root && cc -nostdlib -shared signal.s -o root/signal.so && "
			       "nm root/signal.so | grep handler"),
			NULL, 16) +
		0x10000;
	struct perf_event event = event_with_chains();
	struct story story;
	story_begin(&story, &event);
	story_at(&story, 1, 0, 100, 100);
	story_mmap(&story, 0x10000, 0x10000, "/signal.so");
	add_chain(&story, 1,
		  (uint64_t[]){ CONTEXT_USER, start, start + 16, start + 32, start + 64 }, 5);
	story_end(&story);

	assert_string_equal(run_ok(FOLDED INPUT), "calls;faults;restorer;handler 1\n");
}

static void every_command_warns(const char *warning)
{
	static const char *const commands[] = { "info",
						"info --header",
						"report",
						"script",
						"dump",
						"evlist",
						"buildid-list",
						"export --format folded",
						"archive -o out.tar.zst",
						"inject --itrace -o out.data" };

	for (size_t i = 0; i < COUNT_OF(commands); i++)
		assert_contains(run("hindtrace %s -i story.data", commands[i]).err, warning);
}

static void given_trace_of(uint32_t type)
{
	struct perf_event event = story_event();
	struct story story;
	story_begin(&story, &event);
	perf_write_auxtrace_info(story.writer, type, (uint64_t[]){ 0 }, 1);
	perf_write_auxtrace(story.writer, &(struct perf_auxtrace){ .size = 8 }, "12345678");
	story_end(&story);
}

static void a_trace_that_is_not_decoded_gets_a_warning(void **state)
{
	given_trace_of(AUXTRACE_CS_ETM);
	every_command_warns("story.data has a CoreSight trace, which hindtrace does not decode");
	assert_contains(run_ok("hindtrace info --json -i story.data"), "\"undecoded_trace\": true");
	given_trace_of(AUXTRACE_INTEL_BTS);
	every_command_warns("story.data has an Intel BTS trace, which hindtrace does not decode");
}

static void so_do_stacks_that_are_not_unwound(void **state)
{
	struct perf_event event = story_event();
	struct story story;
	event.attr.sample_type |= SAMPLE_CALLCHAIN | SAMPLE_STACK_USER;
	event.attr.exclude_callchain_user = 1;
	story_begin(&story, &event);
	story_end(&story);

	every_command_warns("story.data has copies of stacks, which hindtrace does not unwind");
}

static void lost_samples_and_collisions_get_a_warning(void **state)
{
	struct story story;
	spe_story_begin(&story, NEOVERSE_N1, NULL, 0);
	perf_write_sideband(story.writer, &story.origin, RECORD_LOST, 0, (uint64_t[]){ 1, 12 }, 16);
	perf_write_sideband(story.writer, &story.origin, RECORD_LOST_SAMPLES, 0, (uint64_t[]){ 3 },
			    8);
	perf_write_sideband(story.writer, &story.origin, RECORD_LOST_SAMPLES, MISC_LOST_SAMPLES_BPF,
			    (uint64_t[]){ 50 }, 8);
	perf_write_aux(story.writer, &story.origin,
		       &(struct perf_aux){ .flags = AUX_FLAG_COLLISION });
	story_end(&story);

	every_command_warns("dropped records in 1 place of story.data");
	every_command_warns("story.data has 3 lost samples");
	every_command_warns("story.data has sample collisions in 1 place");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(shares_follow_periods),
		cmocka_unit_test(the_parts_of_a_hybrid_event_are_one),
		cmocka_unit_test(a_return_address_stands_for_its_call),
		cmocka_unit_test(an_interrupted_function_made_no_call),
		cmocka_unit_test(nor_did_one_that_a_signal_came_to),
		cmocka_unit_test(a_trace_that_is_not_decoded_gets_a_warning),
		cmocka_unit_test(so_do_stacks_that_are_not_unwound),
		cmocka_unit_test(lost_samples_and_collisions_get_a_warning),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
