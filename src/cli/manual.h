/* Manual pages, made from the commands' tables. @commands ends with NULL. */
#ifndef CLI_MANUAL_H
#define CLI_MANUAL_H

#include "base/text.h"
#include "cli/command.h"

void manual_overview(struct text *text, const struct command *const *commands);
void manual_command(struct text *text, const struct command *command);

#endif
