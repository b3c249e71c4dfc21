/* The commands and options that perf has and we lack, with what to type instead. These are asked
 * only about a word that is not one of ours. Each replaces the message in @err if it knows the
 * word. */
#ifndef CLI_PERF_ONLY_H
#define CLI_PERF_ONLY_H

#include "base/options.h"

bool explain_perf_command(const char *name, struct hind_error *err);
/* For a @line that options_parse() has refused. */
void explain_perf_option(const char *command, const struct command_line *line,
			 struct hind_error *err);

#endif
