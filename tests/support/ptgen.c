#include "support/ptgen.h"

#include "base/text.h"
#include "support/test.h"
#include "tools/ptgen/flow.h"

#define PTGEN_DIR TOOLS_BUILD_DIR "/ptgen"
#define SAMPLE_SOURCE "'" SOURCE_DIR "/tests/programs/ptgen_sample.cc'"

/* The dynamic linker's work depends on the environment, and on the size of its cache. */
static const char launcher[] =
	"#!/bin/sh\n"
	"exec env -i PATH=\"$(dirname \"$(command -v qemu-x86_64)\"):/usr/bin:/bin\" "
	"LD_LIBRARY_PATH=/usr/lib/x86_64-linux-gnu MALLOC_ARENA_MAX=1 '" PTGEN_DIR
	"/ptgen' \"$@\"\n";

const char *need_ptgen(void)
{
	const char *path = scratch("ptgen");
	need_program("qemu-x86_64");
	if (access(PTGEN_DIR "/ptgen", X_OK))
		skip_test("Zydis is not installed");

	write_text("ptgen", launcher);
	run_ok("chmod +x ptgen && ln -sf '" PTGEN_DIR "/ptsum' .");
	return path;
}

/* A new thread races with its creator until that waits for it. This lets the creator win each time,
 * and hides the wait, so that in ptgen's made-up time the threads still overlap. */
static void settle_races(const char *path)
{
	AUTO_TEXT struct text settled = { 0 }, held = { 0 };
	size_t size;
	const char *log = read_file(path, &size);
	bool racing = false;

	for (size_t at = 0; at < size;) {
		struct logged_header header;
		memcpy(&header, log + at, sizeof(header));
		int32_t call =
			header.type == LOGGED_RUN && !header.thread ? header.system_call : -1;
		bool waits = racing && call == GUEST_FUTEX;
		struct text *out =
			racing && header.thread && header.type != LOGGED_BLOCK ? &held : &settled;

		header.system_call = waits ? GUEST_GETPID : header.system_call;
		text_bytes(out, &header, sizeof(header));
		text_bytes(out, log + at + sizeof(header), align_up(header.size, 8));
		at += sizeof(header) + align_up(header.size, 8);
		if (waits) {
			text_bytes(&settled, held.bytes, held.size);
			held.size = 0;
		}
		racing = (racing && !waits) || call == GUEST_CLONE;
	}
	assert_false(held.size || settled.failed || held.failed);
	write_file(path, settled.bytes, settled.size);
}

void ptgen_log(const char *flow, const char *command)
{
	run_ok("'%s' -o unsettled.data --flow %s -- %s", need_ptgen(), flow, command);
	settle_races(scratch(flow));
}

static void log_sample(void)
{
	need_program("g++");
	/* Tests run side by side, and only one of them may build. */
	run_ok("cd '" PTGEN_DIR "' && exec 3>sample.lock && flock 3 && "
	       "if ! test steady_sample -nt " SAMPLE_SOURCE " -a steady_sample -nt " STEADY_THREADS
	       "; then g++ -O2 -no-pie -pthread -o steady_sample " SAMPLE_SOURCE
	       " -x c " STEADY_THREADS "; fi");
	run_ok("cp '" PTGEN_DIR "/steady_sample' sample");
	ptgen_log("sample.flow", "./sample 1");
}

void ptgen_sample(const char *options)
{
	static const char *ptgen;

	if (!ptgen) {
		const char *built = need_ptgen();
		log_sample();
		ptgen = built;
	}
	run_ok("'%s' -o sample.data --flow sample.flow %s", ptgen, options);
}
