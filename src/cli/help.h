/* Help text, made from the commands' tables. */
#ifndef CLI_HELP_H
#define CLI_HELP_H

#include "base/text.h"
#include "cli/command.h"

/* @commands ends with NULL. */
void help_overview(struct text *text, const struct command *const *commands);
void help_command(struct text *text, const struct command *command);

/* What follows the bracket of a value that is optional. */
static inline const char *option_optional_value(const struct option_spec *option)
{
	return option->value + strspn(option->value, "[ ");
}

#endif
