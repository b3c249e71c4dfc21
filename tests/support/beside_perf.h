/* Runs a command line with perf and with hindtrace, and compares what they print. */
#ifndef TESTS_SUPPORT_BESIDE_PERF_H
#define TESTS_SUPPORT_BESIDE_PERF_H

/* Leaves the two outputs of `script ARGUMENTS` in the scratch files "ours" and "theirs". */
void script_with_both(const char *arguments);
/* Fails unless those two are the same. @what is for the message. */
void expect_ours_is_theirs(const char *what);
/* Both of these. */
void expect_script_as_perf(const char *arguments);

/* The path of perf 7.2, from $HINDTRACE_NEW_PERF. Skips the test without it. */
const char *need_new_perf(void);

#endif
