/* Command lines, described by tables and read by perf's rules:
 *
 *   -i FILE  -iFILE  --input FILE  --input=FILE   a value may start with a dash
 *   -fG                                           letters can be bundled
 *   --inp                                         any unique prefix of a name
 *   --itrace[=X]  -S[size]                        an optional value must be attached
 *   -g  -g none                                   ...but for a few, which take the next word
 *   --no-NAME                                     undoes a flag; --NAME undoes --no-NAME
 *   --                                            ends the options */
#ifndef BASE_OPTIONS_H
#define BASE_OPTIONS_H

#include "base/error.h"
#include "base/vec.h"

/* Stores @value, which lives as long as the arguments, in @field. It is NULL for an option that
 * takes none, and "" for an optional one that was left out. The parser puts the option's name
 * before an error's message. */
typedef int option_setter(void *field, const char *value, struct hind_error *err);

typedef VEC(const char *) string_list;

option_setter option_flag;     /* bool */
option_setter option_string;   /* const char *; the last one wins */
option_setter option_list;     /* string_list; each use adds one; freed by options_release() */
option_setter option_number;   /* uint64_t */
option_setter option_size;     /* uint64_t, in bytes */
option_setter option_duration; /* uint64_t, in nanoseconds */

/* Whether @name, which may be NULL, is in a value such as "a,b,c". */
bool is_listed(const char *list, const char *name);

/* A table of these ends with { 0 }. */
struct option_spec {
	char letter;	  /* 0 if it has none */
	const char *name; /* without the dashes */
	/* "FILE"; "[SIZE]" if it is optional; "[ KIND]" if it may also be the next word unless that
	 * starts with a dash; NULL if it takes none */
	const char *value;
	option_setter *set; /* NULL to accept the option and ignore it */
	size_t offset;	    /* of the field, in the group's structure */
	const char *help;   /* NULL hides the option, as for another spelling */
};

/* A list of these ends with { 0 }. Where two groups use one letter, the earlier has it. */
struct option_group {
	const char *title; /* NULL continues the group before it */
	const struct option_spec *options;
	size_t offset; /* of the group's structure, in the settings */
};

struct command_line {
	char **words; /* what is not an option; ends with NULL */
	bool wants_help;
	/* After a failure, the option that no table has: its letter, or its name and all after
	 * that. */
	char unknown_letter;
	const char *unknown_name;
};

static inline bool option_value_is_optional(const struct option_spec *option)
{
	return option->value && option->value[0] == '[';
}

/* Reads @arguments, which end with NULL, into @settings. Reuses their array for the words. With
 * @stop_at_word, all that follows the first word is a word too. */
int options_parse(const struct option_group *groups, bool stop_at_word, char **arguments,
		  void *settings, struct hind_error *err, struct command_line *out);
/* Needed after a failure too. */
void options_release(const struct option_group *groups, void *settings);

/* The option that @letter stands for, or NULL. */
const struct option_spec *options_find_letter(const struct option_group *groups, char letter);

#endif
