#include "support/emulation.h"

void need_emulation(void)
{
#ifndef __x86_64__
	skip_test("the test programs are for x86-64");
#endif
	need_program("qemu-x86_64");
	need_program("cc");
	need_program("perf");
	if (run("qemu-x86_64 -h | grep -q -e -plugin").status)
		skip_test("this QEMU has no plugins");
}

void need_scenes(void)
{
	need_emulation();
	run_ok("test -e scenes || cc -O1 -pthread -o scenes '%s' -ldl",
	       SOURCE_DIR "/tests/programs/emulate_scenes.c");
}

void assert_decodes(void)
{
	assert_string_equal(run_ok("perf script -i perf.data --itrace=e 2>&1"), "");
	assert_string_equal(run_ok("hindtrace script --itrace=e"), "");
}

uint64_t perf_instruction_count(void)
{
	return strtoull(run_ok("perf script -i perf.data --itrace=i1i -F ip | wc -l"), NULL, 10);
}

uint64_t perf_call_count(const char *function)
{
	const char *count = run_ok("perf script -i perf.data --itrace=c -F flags,addr,sym | "
				   "awk '/^ *call .* %s *$/ { n++ } END { print n + 0 }'",
				   function);
	return strtoull(count, NULL, 10);
}
