/* A command is a struct command in the file of its name, and one line in main.c. */
#ifndef CLI_COMMAND_H
#define CLI_COMMAND_H

#include "base/options.h"

enum exit_status {
	STATUS_DONE = 0,
	STATUS_FAILED = 1,
	STATUS_USAGE = 2,
	STATUS_DAMAGED = 3,	/* all that was readable has been given */
	STATUS_ABOVE_LIMIT = 4, /* of diff --fail-above */
};

/* A list of these ends with { 0 }. */
struct example {
	const char *arguments; /* after "hindtrace NAME" */
	const char *purpose;
};

enum command_words {
	WORDS_NONE,	/* any word is wrong usage */
	WORDS_ANYWHERE, /* they are names, and options may follow them */
	WORDS_FILES,	/* the same, of files */
	WORDS_LAST,	/* the first word ends the options: it starts another program's line */
};

struct command {
	const char *name;
	const char *summary;	 /* one line, for the list of commands */
	const char *usage;	 /* after "hindtrace NAME" */
	const char *description; /* wrapped when printed; may be NULL */
	const struct example *examples;
	const struct option_group *groups;
	enum command_words words;

	/* The structure that the options fill in. It starts as a copy of `defaults`, or
	 * as zeros. */
	size_t settings_size;
	const void *defaults;

	/* @words ends with NULL. Returns an exit status, or a negative enum hind_status after
	 * filling in @err, which main() then prints. */
	int (*run)(void *settings, char **words, struct hind_error *err);
};

/* The letter of @option, or 0 if it has none or an earlier option has taken it. */
static inline char own_letter(const struct option_group *groups, const struct option_spec *option)
{
	bool is_own = option->letter && options_find_letter(groups, option->letter) == option;
	return is_own ? option->letter : '\0';
}

#endif
