/* The fields, filters and other records of `script`, on made-up recordings. */
#include "script/format.h"
#include "support/beside_perf.h"
#include "support/story.h"

#define KERNEL 0xffffffff81000000

static const char *write_recording(const char *comm)
{
	static const uint64_t chain[] = { CONTEXT_KERNEL, KERNEL + 8, CONTEXT_USER, 0x1010,
					  0x9000 };
	struct perf_event event = story_event();
	event.attr.sample_type |= SAMPLE_CALLCHAIN;

	struct story story;
	story_begin(&story, &event);
	story_at(&story, 0, 0, -1, 0);
	story_mmap(&story, KERNEL, 0x1000, "[kernel.kallsyms]_text");
	story_at(&story, 1000000000, 1, 7, 7);
	story_exec(&story, comm);
	story_mmap(&story, 0x1000, 0x1000, "/no/program");
	story_fork(&story, 7, 8);
	story_at(&story, 1500000999, 2, 7, 8);
	story_sample(&story, (struct perf_sample){ .ip = KERNEL + 8,
						   .period = 42,
						   .callchain = chain,
						   .callchain_count = COUNT_OF(chain) });
	return story_end(&story);
}

static void expect_text(const char *options, const char *expected)
{
	assert_same_lines(run_ok("hindtrace script -i %s %s", write_recording("prog"), options),
			  expected);
}

static void a_sample_has_perfs_columns(void **state)
{
	(void)state;
	expect_text("", "prog     8 [002]     1.500000:         42 cycles: \n"
			"\tffffffff81000008 [unknown] ([kernel.kallsyms])\n"
			"\t              10 [unknown] (/no/program)\n"
			"\t            9000 [unknown] ([unknown])\n\n");
	expect_text("-G --ns -F +pid,+misc,-dso,-period",
		    "            prog     7/8     [002] K         1.500000999: cycles:  "
		    "ffffffff81000008 [unknown]\n");
	expect_text("-F ip --max-stack 2", "\n\tffffffff81000008\n\t              10\n\n");
}

static void filters_drop_samples_but_not_sideband(void **state)
{
	(void)state;
	expect_text("-F tid --pid 7 --tid 8 -C 2 --time 1.5,1.6 -c prog", "    8 \n");
	expect_text("-F tid --tid 7 --show-task-events", "    7 PERF_RECORD_COMM exec: prog:7/7\n"
							 "    7 PERF_RECORD_FORK(7:8):(7:7)\n");
}

static void a_name_cannot_control_the_terminal(void **state)
{
	(void)state;
	assert_string_equal(run_ok("hindtrace script -i %s -F comm", write_recording("a\033[2J\n")),
			    "    a\\x1b[2J\\x0a \n");
}

static void wrong_fields_are_explained(void **state)
{
	(void)state;
	static const struct {
		const char *fields;
		int status;
		const char *message;
	} cases[] = {
		{ "comm,peroid", 2, "did you mean 'period'" },
		{ "comm,+pid", 2, "either a whole list" },
		{ "cache:comm", 2, "unknown event type 'cache'" },
		{ "hw:trace", 2, "only tracepoints" },
		{ "tod", 2, "'tod' is not supported" },
		{ "+addr", 1, "event 'cycles' was recorded without the field 'addr'" },
	};
	const char *path = write_recording("prog");
	for (size_t at = 0; at < COUNT_OF(cases); at++) {
		struct outcome outcome =
			run("hindtrace script -i %s -F %s", path, cases[at].fields);
		assert_int_equal(outcome.status, cases[at].status);
		assert_contains(outcome.err, cases[at].message);
		assert_string_equal(outcome.out, "");
	}
}

/* The line of a branch from 0x10 to 0x20 under -F @fields. */
static const char *branch_line(const char *fields, uint32_t flags)
{
	struct perf_event branches = { .attr = { .type = EVENT_HARDWARE,
						 .config = 4,
						 .sample_period = 1,
						 .sample_type =
							 SAMPLE_IP | SAMPLE_TID | SAMPLE_ADDR },
				       .name = "branches:u" };
	struct hind_error err;
	struct script_style style = { .fields = script_default_fields(0) };
	assert_ok(script_fields_parse(&style.fields, fields, &err), &err);
	struct system *system;
	assert_ok(system_build_fixed("raw", NULL, 0, &err, &system), &err);
	AUTO_FREE struct script_format *layout = NULL;
	assert_ok(script_format_create(&style, &(struct recording){ .system = system },
				       &(struct sample_events){ .list = &branches, .count = 1 },
				       &err, &layout),
		  &err);

	AUTO_TEXT struct text text = { 0 };
	script_head_who(layout->synthesized,
			&(struct script_who){ .comm = "raw", .pid = 1, .tid = 2, .cpu = -1 },
			&text);
	script_head_time(layout->synthesized, 0, &text);
	script_trace_tail(layout->synthesized, &(struct space){ 0 }, 0x10, 0x20,
			  &(struct sample_detail){ .flags = flags }, &text);
	system_destroy(system);
	return format("%s", text_terminated(&text));
}

static void a_branch_shows_its_target_unless_fields_were_chosen(void **state)
{
	(void)state;
	assert_string_equal(branch_line("-flags", 1),
			    "             raw     2          1 branches:u:                10 "
			    "[unknown] ([unknown]) =>               20 [unknown] ([unknown])\n");
	assert_string_equal(branch_line("ip", 1), "               10\n");
	assert_string_equal(branch_line("addr", 1), " =>               20\n");
}

static void flags_have_perfs_names(void **state)
{
	(void)state;
	static const struct {
		uint32_t flags;
		const char *words;
	} cases[] = {
		{ 0x0, "" },
		{ 0x9, "jcc" },
		{ 0x63, "hw int" },
		{ 0x101, "tr strt" },
		{ 0x213, "tr end  syscall" },
		{ 0x403, "call              (x)" },
		{ 0x2601, "tr end           (xD)" },
		{ 0x301, "tr strt tr end" },
		{ 0x407, "bcrx" },
	};
	for (size_t at = 0; at < COUNT_OF(cases); at++) {
		assert_string_equal(branch_line("tid,flags", cases[at].flags),
				    format("    2   %-21s \n", cases[at].words));
	}
}

static void an_error_has_perfs_line(void **state)
{
	(void)state;
	AUTO_TEXT struct text text = { 0 };
	script_error_line(&(struct perf_auxtrace_error){ .type = 1,
							 .code = 5,
							 .cpu = 3,
							 .pid = 7,
							 .tid = 8,
							 .ip = 0x10,
							 .time = 2000000001,
							 .message = "No code" },
			  &text);
	script_error_line(&(struct perf_auxtrace_error){ .type = 1,
							 .code = 8,
							 .cpu = -1,
							 .pid = 7,
							 .tid = 8,
							 .ip = 0,
							 .time = 0,
							 .message = "Lost" },
			  &text);
	assert_same_lines(text_terminated(&text),
			  " instruction trace error type 1 time 2.000000001 cpu 3 pid 7 tid 8 "
			  "ip 0x10 code 5: No code\n"
			  " instruction trace error type 1 time 0 cpu -1 pid 7 tid 8 "
			  "ip 0 code 8: Lost\n");
}

static void shares_of_time_need_no_span_in_the_header(void **state)
{
	(void)state;
	struct perf_event event = story_event();
	struct story story;

	story_begin(&story, &event);
	for (uint64_t ip = 1; ip <= 5; ip++) {
		story_at(&story, 9000 + ip * 1000, 0, 100, 100);
		story_sample(&story, (struct perf_sample){ .ip = ip });
	}
	const char *script = format("hindtrace script -F ip -i %s --time", story_end(&story));
	assert_string_equal(run_ok("%s 50%%/1 | xargs", script), "1 2\n");
	assert_string_equal(run_ok("%s 70%%-100%% | xargs", script), "4 5\n");
}

static const char *record_rare_records(void)
{
	static const struct {
		uint32_t type;
		uint64_t words[3];
	} records[] = {
		{ RECORD_LOST, { 0, 12 } },
		{ RECORD_CGROUP, { 5, '/' } },
		{ RECORD_BPF_EVENT, { 1 | 9ULL << 32 } },
		{ RECORD_KSYMBOL, { 0xffffffffc0000000, 64 | 2ULL << 32, 'k' } },
		{ RECORD_TEXT_POKE, { 0xffffffff81000000, 2 | 1 << 16 | 0xcc9066ULL << 32 } },
	};
	struct perf_event event = story_event();
	struct story story;

	story_begin(&story, &event);
	for (size_t i = 0; i < COUNT_OF(records); i++) {
		story_at(&story, 1000 * (i + 1), 0, 1, 1);
		perf_write_sideband(story.writer, &story.origin, records[i].type, MISC_KERNEL,
				    records[i].words, sizeof(records[i].words));
		perf_write_finished_round(story.writer);
	}
	return story_end(&story);
}

static void rare_records_have_their_documented_keys(void **state)
{
	(void)state;
	assert_same_lines(
		run_ok("hindtrace script -i %s --json --show-lost-events --show-cgroup-events "
		       "--show-bpf-events --show-text-poke-events | sed 's/.*\"data\"://'",
		       record_rare_records()),
		"{\"count\":12}}\n{\"id\":5,\"path\":\"/\"}}\n{}}\n"
		"{\"start\":\"0xffffffffc0000000\",\"length\":\"0x40\",\"name\":\"k\",\"removed\":false}}\n"
		"{\"start\":\"0xffffffff81000000\",\"old\":\"6690\",\"new\":\"cc\"}}\n");
}

static void rare_records_print_as_in_perf_and_losses_give_a_warning(void **state)
{
	(void)state;
	const char *path = record_rare_records();
	assert_contains(run_expecting(0, "hindtrace script -i %s", path).err,
			"dropped records in 1 place");
	expect_script_as_perf(
		format("-i %s --symfs . --show-lost-events --show-cgroup-events "
		       "--show-bpf-events --show-text-poke-events --show-round-events",
		       path));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_sample_has_perfs_columns),
		cmocka_unit_test(filters_drop_samples_but_not_sideband),
		cmocka_unit_test(a_name_cannot_control_the_terminal),
		cmocka_unit_test(wrong_fields_are_explained),
		cmocka_unit_test(a_branch_shows_its_target_unless_fields_were_chosen),
		cmocka_unit_test(flags_have_perfs_names),
		cmocka_unit_test(an_error_has_perfs_line),
		cmocka_unit_test(shares_of_time_need_no_span_in_the_header),
		cmocka_unit_test(rare_records_have_their_documented_keys),
		cmocka_unit_test(rare_records_print_as_in_perf_and_losses_give_a_warning),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
