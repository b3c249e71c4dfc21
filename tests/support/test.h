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
#include "base/error.h"

_Noreturn void fail_test(const char *format, ...) PRINTF_LIKE(1);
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
/* Version 6.1, since others print other text. */
void need_perf(void);
/* A sanitizer has its own, which cannot be replaced and reserves terabytes of addresses. */
void need_plain_allocator(void);

struct outcome {
	int status; /* as the shell gives it */
	const char *out, *err;
};

/* Runs a shell command in the scratch folder, which is also its HOME. The command under test is
 * first on its PATH. */
struct outcome run(const char *pattern, ...) PRINTF_LIKE(1);
/* The same, but it must succeed. Returns its standard output. */
const char *run_ok(const char *pattern, ...) PRINTF_LIKE(1);

/* For seeded property tests. $HINDTRACE_ROUNDS replaces the @usual number. */
uint64_t rounds_or(uint64_t usual);
uint64_t random_next(uint64_t *seed);
uint64_t random_below(uint64_t *seed, uint64_t limit);

#endif
