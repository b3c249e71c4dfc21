/* Asks `hindtrace last` about perf.data in the scratch folder. */
#ifndef TESTS_SUPPORT_LAST_H
#define TESTS_SUPPORT_LAST_H

#include "support/test.h"

#define CRASHES_SOURCE SOURCE_DIR "/tests/programs/crashes.c"

/* Builds crashes.c as ./crashes, once. */
void need_crashes(void);
/* The number of the line of @path that has a comment with only @word in it. */
int marked_line(const char *path, const char *word);

/* What Python prints for @expression, without the newline. In it, `last` is the JSON for @options,
 * and own(KEY) gives "FUNCTION:LINE" for the items of a list that are in tests/programs. */
const char *ask_last(const char *options, const char *expression);
/* own('stack') with the functions only. */
const char *own_stack(const char *options);

#endif
