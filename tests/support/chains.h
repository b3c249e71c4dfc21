/* Call chains as text. */
#ifndef TESTS_SUPPORT_CHAINS_H
#define TESTS_SUPPORT_CHAINS_H

#include "support/test.h"

/* Runs a script command that prints ip and sym, and gives each chain on a line, innermost first. */
const char *chains_of(const char *command);

#endif
