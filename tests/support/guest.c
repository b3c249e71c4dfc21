#include "support/guest.h"

const char *need_guest_kernel(void)
{
#ifndef __x86_64__
	skip_test("the test programs are for x86-64");
#endif
	need_heavy_program("qemu-system-x86_64");
	need_program("cc");
	need_program("perf");
	const char *image = getenv("HINDTRACE_TEST_KERNEL");
	if (!image || !*image)
		skip_test("HINDTRACE_TEST_KERNEL names no image of Debian's kernel");
	return image;
}

void need_kernel_scenes(void)
{
	need_guest_kernel();
	run_ok("test -e scenes || cc -O1 -pthread -o scenes '%s'",
	       SOURCE_DIR "/tests/programs/kernel_scenes.c");
}

void copy_guest_module(const char *name)
{
	run_ok("xz -dcf \"$(find \"${HINDTRACE_TEST_KERNEL%%/boot/*}\" -path '*/x86/kernel/%s.ko*')\" "
	       ">%s.ko",
	       name, name);
}

void assert_guest_decodes(void)
{
	assert_string_equal(run_ok("perf script -i perf.data --itrace=e -F ip | "
				   "{ grep 'trace error' || true; }"),
			    "");
	assert_contains(run_ok("hindtrace info"), "no gaps, 0% of the trace lost");
}

/* An interrupt that comes just before a function's first instruction returns to it, which is no
 * second entry. */
const char *entry_counts(const char *pattern)
{
	return run_ok("hindtrace script --itrace=b -F flags,ip,addr,sym,symoff | "
		      "{ grep -E ' (%s)[+]0x0( |$)' || true; } | "
		      "awk 'function add(place, step) { if (sub(/[+]0x0$/, \"\", place) && "
		      "place ~ /^(%s)$/) counts[place] += step } "
		      "{ add($NF, 1) } /^ *hw int/ { add($(NF - 3), -1) } "
		      "END { for (name in counts) print counts[name], name }' | "
		      "sed 's/_[0-9a-f]\\{16\\}//' | sort -k 2",
		      pattern, pattern);
}

uint64_t entries_of(const char *function)
{
	return strtoull(entry_counts(function), NULL, 10);
}
