/* annotate on samples, branch stacks and Arm SPE, and on code that changes. */
#include <inttypes.h>

#include "arch/arm64/disassemble.h"
#include "support/annotations.h"
#include "support/kernel.h"
#include "support/spe.h"
#include "support/translation.h"

#define PROFILED "'" SOURCE_DIR "/tests/programs/profiled.c'"

static void samples_and_branch_stacks_have_perfs_counts(void **state)
{
	need_translation();
	need_perf();
	run_ok("cc -O2 -g -no-pie -o app " PROFILED " && " TRANSLATE " -o trace.data -- ./app && "
	       "hindtrace inject --itrace=i997il16 --strip -i trace.data -o perf.data");

	assert_same_lines(annotated("classify",
				    "(i[\"self_samples\"], i[\"address\"][2:]) "
				    "for i in a[\"instructions\"] if i[\"self_samples\"]"),
			  run_ok("perf script -F ip,sym | awk '$2 == \"classify\" { n[$1]++ } "
				 "END { for (k in n) print n[k], k }' | sort -k2"));
	assert_same_lines(
		annotated(
			"main",
			"(i[\"taken\"], i[\"address\"]) for i in a[\"instructions\"] if i[\"taken\"] > 99"),
		run_ok("perf script -F brstack | tr ' ' '\\n' | awk -F/ '$1 ~ /^0x4010/ { n[$1]++ } "
		       "END { for (k in n) if (n[k] > 99) print n[k], k }' | sort -k2"));
	assert_string_equal(
		run_ok("hindtrace report --sort srcline --csv | awk -F, '$5 == \"profiled.c:37\" { print $8 }'"),
		run_ok("perf script -F ip,srcline | grep -c 'profiled.c:37$'"));

	const char *text = run_ok("hindtrace annotate classify");
	assert_contains(text, "# taken 0 (0.00%)");
	assert_null(strstr(text, "never  "));
}

static void branch_stacks_give_mispredictions(void **state)
{
	need_program("ld");
	write_text("spin.s", ".globl spin; .type spin, @function\n"
			     "spin: dec %ecx; jz 1f; jmp spin; 1: ret\n.size spin, . - spin\n");
	run_ok("as -o spin.o spin.s && ld -e spin -Ttext=0x401000 -o spin spin.o");
	struct perf_event event = story_event();
	event.attr.sample_type |= SAMPLE_BRANCH_STACK;
	event.attr.branch_sample_type = BRANCH_SAMPLE_ANY;
	const struct perf_branch branches[] = {
		{ .from = 0x401002, .to = 0x401006, .mispredicted = true, .cycles = 20 },
		{ .from = 0x401004, .to = 0x401000, .predicted = true, .cycles = 3 },
		{ .from = 0x401004, .to = 0x401000, .predicted = true, .cycles = 1 },
	};
	struct story story;
	story_begin(&story, &event);
	story_at(&story, 1, 0, 100, 100);
	story_mmap(&story, 0x400000, 0x2000, scratch("spin"));
	story_sample(&story, (struct perf_sample){ .ip = 0x401006,
						   .period = 1,
						   .branches = branches,
						   .branch_count = COUNT_OF(branches) });
	story_end(&story);

	const char *text = run_ok("hindtrace annotate -i story.data");
	assert_contains(text, "# taken 1 (50.00%)  # 20.0 cycles since the last taken branch  "
			      "# 1 misprediction\n");
	assert_contains(text, "# 2.0 cycles since the last taken branch\n");
	assert_contains(run_ok("hindtrace report -i story.data --sort srcline --json"),
			"\"lbr_instructions\": 5, \"taken\": 3, \"mispredicted\": 1}");
}

static uint64_t address_of(const char *pattern)
{
	return strtoull(run_ok("aarch64-linux-gnu-objdump -d sum | grep -m1 -P '%s'", pattern),
			NULL, 16);
}

static void spe_gives_latency_and_misses_on_aarch64_code(void **state)
{
	need_heavy_program("aarch64-linux-gnu-gcc");
	write_text("sum.c", "long sum(long **items, long count) { long all = 0;\n"
			    "for (long i = 0; i < count; i++)\n"
			    "all += *items[i];\n"
			    "return all; }\n");
	run_ok("aarch64-linux-gnu-gcc -O1 -g -nostdlib -static -e sum -o sum sum.c");
	uint64_t load = address_of("\\tldr\\t"), branch = address_of("\\tb.ne\\t");

	struct story story;
	struct text trace = { 0 };
	spe_story_begin(&story, NEOVERSE_N1, NULL, 0);
	story_mmap(&story, 0x400000, 0x1000, scratch("sum"));
	for (unsigned i = 0; i < 4; i++) {
		put_packet(&trace, 0xb0, AT_EL0 | load);
		append_hex(&trace, i ? "49 00  52 16 00" : "49 00  52 1e 03");
		put_packet(&trace, 0x98, i ? 4 : 388);
		put_packet(&trace, 0x71, 100 + 2 * i);
		put_packet(&trace, 0xb0, AT_EL0 | branch);
		append_hex(&trace, i ? "4a 01  52 02 00" : "4a 01  52 c2 00");
		put_packet(&trace, 0x98, 2);
		put_packet(&trace, 0x71, 101 + 2 * i);
	}
	spe_story_trace(&story, 0, 100, 0, &trace);
	story_end(&story);

	const char *text = run_ok("hindtrace annotate -i story.data");
	assert_contains(text,
			"all += *items[i];  # mean latency 100.0  # 1 L1 miss  # 1 LLC miss\n");
	assert_contains(text, "# taken 3 (75.00%)  # mean latency 2.0  # 1 misprediction\n");
	assert_contains(text, "loop 1 at sum.c:2\n");
	assert_contains(run_ok("hindtrace report -i story.data --sort srcline --limit 1"),
			" sum.c:3 ");

	struct arm64_disassembler *capstone = arm64_disassembler_open();
	assert_contains(text, capstone ? format("b.ne #0x%" PRIx64, load) : ".inst 0x54ffff");
	arm64_disassembler_close(capstone);
}

static void a_kernel_that_patches_itself_shows_each_version(void **state)
{
#define SYSCALL "tip:@entry_SYSCALL_64 "
	struct story story;
	kernel_begin(&story, (struct kernel_options){ 0 });
	kernel_poke(&story, 0x1800, label("at.key"), "e9 03 00 00 00");
	kernel_trace(&story, "psb tsc:1000 mode.64 fup:@first psbend " SYSCALL "tip:@printk tnt:T "
			     "tnt:T tip:@at.first tnt:T tsc:2000 " SYSCALL "tnt:T tip:@at.first "
			     "tnt:T " SYSCALL "tnt:T tip:@at.first tnt:T");
	kernel_end(&story);

	assert_string_equal(
		annotated("-i with-kcore do_syscall_64",
			  "(i[\"executions\"], i[\"bytes\"], \"changed\" in i, "
			  "*(t[\"function\"] for t in i.get(\"branch\", {}).get(\"targets\", []))) "
			  "for i in a[\"instructions\"]"),
		"3 85c0 False\n2 e903000000 True tracepoint\n1 0f1f440000 True\n"
		"1 ffd3 False printk\n3 c3 False\n");
}

static void generated_code_has_its_versions_and_its_loops(void **state)
{
	need_translation();
	write_text("jit.c",
		   "#include <stdio.h>\n#include <string.h>\n#include <sys/mman.h>\n"
		   "#include <unistd.h>\nint main(void) { char path[40];\n"
		   "char *pages = mmap(0, 8192, 7, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);\n"
		   "char *code = pages + 4096 - 7; /* the loop crosses into the next page */\n"
		   "memcpy(code, \"\\xb9\\x05\\0\\0\\0\\xff\\xc9\\x75\\xfc\\xc3\", 10);\n"
		   "sprintf(path, \"/tmp/perf-%d.map\", getpid()); puts(path);\n"
		   "fprintf(fopen(path, \"w\"), \"%lx a count_down\\n\", (long)code);\n"
		   "for (int i = 0; i < 3; i++) { code[1] = i ? 9 : 5; getppid();\n"
		   "((void (*)(void))code)(); } }\n");
	run_ok("cc -o jit jit.c && " TRANSLATE " -- ./jit >map && "
	       "hindtrace archive -o jit.tar.zst && rm $(cat map)");

	assert_string_equal(
		annotated("-i jit.tar.zst count_down",
			  "(i[\"executions\"], i[\"bytes\"]) for i in a[\"instructions\"]"),
		"2 b909000000\n1 b905000000\n23 ffc9\n23 75fc\n3 c3\n");
	assert_contains(run_ok("hindtrace annotate -i jit.tar.zst count_down"),
			": 3 entries, 23 trips; min 5, median 9, max 9\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(samples_and_branch_stacks_have_perfs_counts),
		cmocka_unit_test(branch_stacks_give_mispredictions),
		cmocka_unit_test(spe_gives_latency_and_misses_on_aarch64_code),
		cmocka_unit_test(a_kernel_that_patches_itself_shows_each_version),
		cmocka_unit_test(generated_code_has_its_versions_and_its_loops),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
