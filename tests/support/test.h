/* What every test includes: cmocka, scratch files, and running other programs. */
#ifndef TESTS_SUPPORT_TEST_H
#define TESTS_SUPPORT_TEST_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* The library has its own fail(); tests use fail_test(). */
#undef fail
#undef fail_msg
/* A skip must give its reason, by skip_test(). */
#undef skip
#include "base/error.h"

_Noreturn void fail_test(const char *format, ...) PRINTF_LIKE(1);
/* CI allows only the reasons in .ci/allowed-skips. */
_Noreturn void skip_test(const char *reason);

/* Fails with the error's message unless @status is 0. */
void assert_ok(int status, const struct hind_error *err);
void assert_contains(const char *text, const char *part);
/* Fails with the first line that differs. */
void assert_same_lines(const char *actual, const char *expected);

/* Strings from here on live until the program ends. */
const char *format(const char *pattern, ...) PRINTF_LIKE(1);
/* Or, in a loop of millions, until all but the first @count are forgotten. */
size_t kept_string_count(void);
void forget_strings(size_t count);

/* A path in a private folder that is removed when the program ends. */
const char *scratch(const char *name);
void write_file(const char *path, const void *bytes, size_t size);
/* Writes a file in the scratch folder. */
void write_text(const char *name, const char *text);
/* With a NUL after the contents. @size may be NULL. */
const char *read_file(const char *path, size_t *size);

/* These skip the test when what it needs is absent. */
const char *shared_file(const char *relative_path);
void need_program(const char *name);
/* For a slow case, which a bare `./dev test` leaves out. */
void need_full_run(void);
/* The same for a program that only `./dev test --all` installs. Sanitizers skip it too. */
void need_heavy_program(const char *name);
/* Version 6.1, since others print other text. */
void need_perf(void);
/* One without sanitizers. Their allocator cannot be replaced, and reserves terabytes
 * of addresses. */
void need_plain_build(void);

struct outcome {
	int status; /* as the shell gives it */
	const char *out, *err;
};

/* Runs a line of shell in the scratch folder, which is also its HOME. The command under test is
 * first on its PATH. A pipeline has the status of its last command that failed.
 *
 * The test fails if hindtrace crashes, if a sanitizer reports, or if a command fails with another
 * status than the line's. A failure that the line tests for, as by `||` or `if`, does not count. */
struct outcome run(const char *pattern, ...) PRINTF_LIKE(1);
/* The same, but the line must have this status. */
struct outcome run_expecting(int status, const char *pattern, ...) PRINTF_LIKE(2);
/* The same, but it must succeed. Returns its standard output. */
const char *run_ok(const char *pattern, ...) PRINTF_LIKE(1);

/* Goes before a program that is meant to trip a sanitizer. Its report goes to standard error. */
#define OWN_SANITIZER "env -u ASAN_OPTIONS -u TSAN_OPTIONS -u UBSAN_OPTIONS "

/* For seeded property tests. $HINDTRACE_ROUNDS replaces the @usual number. */
uint64_t rounds_or(uint64_t usual);
uint64_t random_next(uint64_t *seed);
uint64_t random_below(uint64_t *seed, uint64_t limit);

#endif
