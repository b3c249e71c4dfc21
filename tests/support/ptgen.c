#include "support/ptgen.h"

#include "support/test.h"

const char *need_ptgen(void)
{
	const char *source = shared_file("tools/ptgen");
	need_program("make");
	need_program("qemu-x86_64");
	if (run("echo '#include <Zydis/Zydis.h>' | cc -E - >/dev/null").status)
		skip_test("Zydis is not installed");

	/* Tests run side by side, and only one of them may build it. */
	run_ok("flock '%s/ptgen.lock' make -s -C '%s' BUILD='%s/ptgen'", BUILD_DIR, source,
	       BUILD_DIR);
	return BUILD_DIR "/ptgen/ptgen";
}

void ptgen_sample(const char *options)
{
	static const char *ptgen;

	if (!ptgen) {
		need_program("g++");
		const char *built = need_ptgen();
		run_ok("flock '%s/ptgen.lock' make -s -C '%s' BUILD='%s/ptgen' '%s/ptgen/sample'",
		       BUILD_DIR, shared_file("tools/ptgen"), BUILD_DIR, BUILD_DIR);
		run_ok("'%s' -o sample.data --flow sample.flow -- '%s/ptgen/sample' 1", built,
		       BUILD_DIR);
		ptgen = built;
	}
	run_ok("'%s' -o sample.data --flow sample.flow %s", ptgen, options);
}
