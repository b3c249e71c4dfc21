/* What the command itself prints. Messages go to standard error as "hindtrace: ...", with control
 * characters escaped, so any name may be passed to them. */
#ifndef CLI_MESSAGES_H
#define CLI_MESSAGES_H

#include "base/output.h"
#include "cli/command.h"

/* One line; the newline is added. */
void print_message(const char *format, ...) PRINTF_LIKE(1);
void print_warning(const char *format, ...) PRINTF_LIKE(1);
/* Each line of @lines as a message. */
void print_messages(struct text *lines);
/* The same as warnings, each after @subject and a colon unless that is "". */
void print_warnings(const char *subject, struct text *lines);

/* Has print_error() print @damage first, since that may be why the command fails. May be NULL. */
void remember_damage(const struct hind_error *damage);
/* Prints @err and gives its exit status. A closed output pipe is no error, and prints nothing. */
enum exit_status print_error(const struct hind_error *err);
/* For the end of a command: prints what is wrong with the input, and gives the exit status.
 * @damage is NULL if nothing is. */
enum exit_status print_damage(const struct hind_error *damage);

struct output standard_output(void);
/* Ends the progress line, writes @text to standard output and empties it. */
int print_text(struct text *text, struct hind_error *err);

#endif
