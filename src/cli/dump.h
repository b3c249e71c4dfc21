#ifndef CLI_DUMP_H
#define CLI_DUMP_H

#include "cli/input.h"

/* All that `dump` does, which perf's users ask of script and report with -D. Returns as a
 * command's run() does. */
int dump_input(const struct input_settings *input, struct hind_error *err);

#endif
