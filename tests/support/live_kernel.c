#include "support/live_kernel.h"

void need_live_kernel(const char *options)
{
	need_program("perf");
	need_program("cc");
	if (run("perf record --no-bpf-event -B -N -o probe.data %s true", options).status)
		skip_test(format("the kernel refuses perf record %s", options));
	run_ok("test -f subject || cc -O0 -no-pie -pthread -Wl,--build-id "
	       "'%s/tests/programs/record_subject.c' -o subject -ldl",
	       SOURCE_DIR);
}
