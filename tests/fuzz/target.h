/* What can be fuzzed: one target for each parser. libfuzzer.c and round_test.c drive them. A target
 * aborts if the code under test breaks a promise; the sanitizers find the rest. */
#ifndef TESTS_FUZZ_TARGET_H
#define TESTS_FUZZ_TARGET_H

#include "base/span.h"
#include "support/specimens.h"

typedef VEC(struct text) seed_list;

struct fuzz_target {
	const char *name;
	/* Writes the files that `run` needs to the scratch folder, and adds some valid inputs. */
	void (*prepare)(seed_list *seeds);
	/* The scratch folder is the current one. */
	void (*run)(struct span input);
};

/* X(NAME) registers NAME_target. ./dev fuzz reads this list. */
/* clang-format off */
#define FUZZ_TARGETS(X) \
	X(container) \
	X(sample) \
	X(pt) \
	X(spe) \
	X(jitdump) \
	X(kallsyms) \
	X(perf_map) \
	X(elf) \
	X(tracepoint) \
	X(unwind) \
	X(deferred) \
	X(archive) \
	X(options) \
	/* end */
/* clang-format on */

#define DECLARE_TARGET(name) extern const struct fuzz_target name##_target;
FUZZ_TARGETS(DECLARE_TARGET)

/* Its files do not hold the scratch folder's random name, so each run changes the same bytes. */
#define SEED_COMPILER "cc -ffile-prefix-map=\"$PWD\"=/seed"

/* Enters the scratch folder, and prepares @target. */
void fuzz_begin(const struct fuzz_target *target, seed_list *seeds);
void seeds_free(seed_list *seeds);

/* Adds @bytes once after each first byte below @choices, or alone if that is 0. */
void seed_bytes(seed_list *seeds, unsigned choices, const void *bytes, size_t size);
void seed_file(seed_list *seeds, unsigned choices, const char *name);

#define promise(condition) ((condition) ? (void)0 : promise_broken(#condition))
_Noreturn void promise_broken(const char *what);

/* Runs hindtrace in this process, on one thread, and drops what it prints. @arguments and @files
 * are words with blanks between them. */
void fuzz_command(const char *arguments, const char *files);
/* Runs one of the commands that suit @specimen, on the current "perf.data". */
void fuzz_specimen_command(enum specimen specimen, uint8_t choice);

#endif
