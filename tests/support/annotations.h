/* Reads what `hindtrace annotate` gives. */
#ifndef TESTS_SUPPORT_ANNOTATIONS_H
#define TESTS_SUPPORT_ANNOTATIONS_H

#include "support/test.h"

/* Each item of the Python expression @items on a line, with blanks between its parts. In that, `a`
 * is the JSON of `annotate ARGUMENTS`. It may have no single quote. */
const char *annotated(const char *arguments, const char *items);

#endif
