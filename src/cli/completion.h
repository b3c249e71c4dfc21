/* Shell completions, made from the commands' tables. @commands ends with NULL. */
#ifndef CLI_COMPLETION_H
#define CLI_COMPLETION_H

#include "base/text.h"
#include "cli/command.h"

void completion_bash(struct text *text, const struct command *const *commands);
void completion_zsh(struct text *text, const struct command *const *commands);

#endif
