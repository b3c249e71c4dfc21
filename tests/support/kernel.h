/* PT recordings of a tiny assembled kernel, told packet by packet. A tick is a nanosecond.
 *
 * The scratch folder gets its files in every form: `vmlinux`, linked at another address than it
 * ran at; `demo.ko`; and `kcore_dir`. The programs `first` and `second` have different code at the
 * same addresses. */
#ifndef TESTS_SUPPORT_KERNEL_H
#define TESTS_SUPPORT_KERNEL_H

#include "support/story.h"

#define KERNEL_BUILD_ID "0102030405060708090a0b0c0d0e0f1011121314"
#define KERNEL_RELEASE "6.1.0-tiny"

enum { FIRST_PID = 100, SECOND_PID = 200 };

/* Where a label of the kernel, the module or a program was. */
uint64_t label(const char *name);

struct kernel_options {
	bool user_only;
	const char *filter; /* as perf record writes it */
	const char *cpuid;
	bool from_this_host;
	/* Assembly for the kernel and for `first`. Only that of a test program's first
	 * case counts. */
	const char *more_kernel_code, *more_user_code;
};

/* Maps the kernel, the module and both programs, and has `first` running on CPU 0 at time 1000. */
void kernel_begin(struct story *story, struct kernel_options options);
/* For CPU 0. As in support/packets.h, but @NAME is a label, and "cut" is so much padding that a
 * chunk starts at the next PSB. */
void kernel_trace(struct story *story, const char *words);
/* One of the two records of a switch. */
void kernel_switch_out(struct story *story, uint64_t time, int32_t from, int32_t to);
void kernel_switch_in(struct story *story, uint64_t time, int32_t from, int32_t to);
/* Changes the code at @address to these bytes. */
void kernel_poke(struct story *story, uint64_t time, uint64_t address, const char *hex);
/* Names 16 bytes of code that the kernel has made, or with an empty @name takes them away. */
void kernel_announce(struct story *story, uint64_t time, uint64_t address, const char *name);
/* Also makes `with-kcore`: the same recording as perf record --kcore leaves it. */
void kernel_end(struct story *story);

/* The lines of `hindtrace script ARGUMENTS`, with single blanks, and ", " between them. */
const char *script_words(const char *arguments);

#endif
