/* The functions of a recording that a user asked for, as NAME or DSO:NAME. A name is one that an
 * output shows, or any that image/named_functions.h takes. An IFUNC's name means the routines that
 * it can choose, and not its resolver. A choice is for one thread. */
#ifndef STACKS_FUNCTION_CHOICE_H
#define STACKS_FUNCTION_CHOICE_H

#include "base/text.h"
#include "stacks/functions.h"

enum choice_flags {
	CHOICE_IS_LIST = 1,    /* the names have commas between */
	CHOICE_WITH_STUBS = 2, /* a name also means the PLT stubs that lead to it */
};

struct function_choice;

/* @names must outlive it. If that is NULL, so is the choice, which then has every function. */
int function_choice_create(const char *names, unsigned flags, struct hind_error *err,
			   struct function_choice **out);
void function_choice_destroy(struct function_choice *choice);
/* Fails if an answer below was wrong for want of memory. */
int function_choice_check(const struct function_choice *choice, struct hind_error *err);

bool function_choice_has(struct function_choice *choice, const struct function *function);
/* For the code at @offset, whose symbol is called @shown. That may be NULL, and so may @image. */
bool function_choice_has_code(struct function_choice *choice, struct image *image, uint64_t offset,
			      const char *shown);
/* Whether @image defines any of them, whether or not it ran. */
bool function_choice_is_in(struct function_choice *choice, struct image *image);

/* Whether a name has meant only an IFUNC's resolver, of all that was asked about. */
bool function_choice_met_only_resolver(const struct function_choice *choice);
/* Appends a line for each name that has meant none of that: "no function 'f' ", and then @rest. */
void function_choice_list_unmet(const struct function_choice *choice, const char *rest,
				struct text *lines);

static inline void function_choice_destroy_at_scope_end(struct function_choice **choice)
{
	function_choice_destroy(*choice);
}

#define AUTO_FUNCTION_CHOICE AUTO(function_choice_destroy_at_scope_end)

#endif
