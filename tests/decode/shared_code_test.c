/* Code that is decoded once for many workers and processes, and chunks that take turns. */
#include "decode/decoder.h"
#include "support/ptgen.h"
#include "support/translation.h"

#define COUNTS "cut -d, -f1-5 | grep ,program, | sort"

static struct recording *open_recording(void)
{
	struct recording_options options = { .path = scratch("perf.data"),
					     .search.build_id_cache = scratch(".debug"),
					     .jobs = 2 };
	struct recording *recording;
	struct hind_error err;

	assert_ok(recording_open(&options, &err, &recording), &err);
	return recording;
}

static int note_code(void *blocks, unsigned worker, const struct chunk *chunk,
		     const struct trail *trail, struct hind_error *err)
{
	((size_t *)blocks)[worker] = trail->code->block_count;
	return 0;
}

static size_t count_blocks(struct trail_wants wants, bool interleaves)
{
	AUTO_RECORDING struct recording *recording = open_recording();
	AUTO(decoder_deinit) struct decoder decoder = { 0 };
	struct hind_error err;
	size_t blocks[2] = { 0 };

	assert_ok(decoder_init(&decoder, recording, NULL, wants, &err), &err);
	assert_ok(decoder_visit_all(&decoder, note_code, blocks, (struct progress){ 0 }, &err),
		  &err);
	assert_int_equal(decoder_interleaves(&decoder), interleaves);
	return max_u64(blocks[0], blocks[1]);
}

static void processes_share_a_file_at_any_address(void **state)
{
	static const char *const recorders[] = { TRANSLATE, TRANSLATE " --timing calls" };

	need_translation();
	write_text(
		"program.c",
		"#include <setjmp.h>\n#include <signal.h>\n#include <stdlib.h>\n"
		"#include <sys/wait.h>\n#include <unistd.h>\n"
		"static sigjmp_buf back;\n"
		"static void handle(int signal) { if (signal == SIGUSR2) siglongjmp(back, 1); }\n"
		"static int compare(const void *a, const void *b)\n"
		"{ raise(*(int *)a % 2 ? SIGUSR1 : SIGUSR2); return 0; }\n"
		"static void sort(int first) { qsort((int[]){ first, 1 }, 2, sizeof(int), compare); }\n"
		"int main(void) {\n"
		"	signal(SIGUSR1, handle); signal(SIGUSR2, handle);\n"
		"	if (fork()) wait(NULL);\n"
		"	for (volatile int i = 0; i < 20; i++) if (!sigsetjmp(back, 1)) sort(i);\n"
		"	return 0;\n}\n");
	run_ok("gcc -pie -fPIE -o program program.c");
	if (!strcmp(read_file("/proc/sys/kernel/randomize_va_space", NULL), "0\n"))
		skip_test("programs are not loaded at random addresses");

	for (size_t i = 0; i < COUNT_OF(recorders); i++) {
		const char *once =
			run_ok("%s ./program && hindtrace report --csv | " COUNTS
			       " | awk -F, -v OFS=, '{ $3 *= 6; $4 *= 6; NF = 4; print }'",
			       recorders[i]);
		run_ok("%s sh -c 'for i in 1 2 3 4 5 6; do ./program; done'", recorders[i]);
		assert_contains(once, "handle,program,240,");
		assert_same_lines(run_ok("hindtrace report --csv | " COUNTS " | cut -d, -f1-4"),
				  once);
		assert_contains(run_ok("hindtrace info"), "no gaps");
		run_ok("hindtrace export --format folded | grep ';handle[; ]' >paths");
		assert_string_equal(
			run_ok("grep -v '^_start;.*;main;sort;.*;compare;' paths || true"), "");
	}
	assert_true(3 * count_blocks((struct trail_wants){ .common_mappings = true }, false) <
		    count_blocks((struct trail_wants){ 0 }, false));
}

static void a_file_of_bare_code_calls_its_neighbour(void **state)
{
	const char *ptgen = need_ptgen();

	write_text("program.c",
		   "#include <fcntl.h>\n#include <sys/mman.h>\n"
		   "static void map(char *at, const char *path)\n"
		   "{ mmap(at, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_FIXED,\n"
		   "       open(path, O_RDONLY), 0); }\n"
		   "int main(void) {\n"
		   "	for (int i = 0; i < 2; i++) {\n"
		   "		char *at = mmap(0, 8192, 0, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);\n"
		   "		map(at, \"caller.bin\"); map(at + 4096, \"callee.bin\");\n"
		   "		for (int k = 0; k < 10; k++) ((void (*)(void))at)();\n"
		   "	}\n"
		   "	return 0;\n}\n");
	/* A call to the next page and a return; a nop and a return. */
	run_ok("printf '\\350\\373\\017\\0\\0\\303' > caller.bin && "
	       "printf '\\220\\303' > callee.bin && truncate -s 4096 caller.bin callee.bin");
	run_ok("gcc -o program program.c && %s -o perf.data -- ./program", ptgen);
	assert_string_equal(
		run_ok("hindtrace report --csv | grep '[.]bin,' | cut -d, -f2-5 | sort"),
		"callee.bin,20,40,40\ncaller.bin,20,40,80\n");
}

static void chunks_that_take_turns_are_decoded_as_by_perf(void **state)
{
	static const char samples[] = "script --itrace=i20011ie --ns -F time,ip | tr -s ' '";

	need_full_run();
	need_perf();
	need_translation();
	run_ok(TRANSLATE " $(gcc -print-prog-name=cc1) -quiet -O2 " SOURCE_DIR
			 "/bench/workloads/compile.c -o /dev/null");
	assert_true(count_blocks((struct trail_wants){ 0 }, true) > 50000);
	const char *expected = run_ok("perf %s", samples);
	assert_true(strlen(expected) > 10000);
	assert_same_lines(run_ok("hindtrace %s", samples), expected);
	assert_same_lines(run_ok("hindtrace report --csv -j 5"),
			  run_ok("hindtrace report --csv -j 1"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(processes_share_a_file_at_any_address),
		cmocka_unit_test(a_file_of_bare_code_calls_its_neighbour),
		cmocka_unit_test(chunks_that_take_turns_are_decoded_as_by_perf),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
