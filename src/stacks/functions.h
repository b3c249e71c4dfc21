/* The functions of a recording, one for each name in each image. So overloads are one function,
 * and `foo.cold` is part of `foo`. Code with no symbol is named by its unwind entry, as in
 * "gzip+0x4a30", and is "[unknown]" without one. Any thread may use a set. */
#ifndef STACKS_FUNCTIONS_H
#define STACKS_FUNCTIONS_H

#include "system/system.h"

struct function {
	const char *name;
	const char *dso;     /* the image's short name, or "[unknown]" */
	struct image *image; /* NULL if nothing was mapped */
	const char *label;   /* see function_label(); or NULL */
	bool forks;	     /* a new process may start in it, with a copy of the stack */
};

/* For an output that has no place for the dso. Code with no name is called as in "[libz.so.1]". */
static inline const char *function_label(const struct function *function)
{
	return function->label ? function->label : function->name;
}

/* The function that an address is in, and the range of code around it. */
struct function_range {
	const struct function *function;
	uint64_t start, end; /* the addresses of the symbol or unwind entry, or 0 */
	bool is_part;	     /* the compiler split it off, and it runs in its owner's frame */
	bool is_thunk;	     /* it only passes a branch on */
	bool saves_context;  /* like setjmp, it can return again later */
	bool has_others;     /* some addresses in its range belong to others */
};

struct function_set;

/* NULL when out of memory. */
struct function_set *function_set_create(void);
void function_set_destroy(struct function_set *set);
/* Fails if an answer below was wrong for want of memory. They are never NULL. */
int function_set_check(const struct function_set *set, struct hind_error *err);

/* @mapping holds @ip, or is NULL. These take a lock, so keep the answers that will be needed
 * again. */
struct function_range function_range_at(struct function_set *set, const struct mapping *mapping,
					uint64_t ip);
const struct function *function_named(struct function_set *set, struct image *image,
				      const char *name);
/* Stands in a call path before the part that is an estimate. */
const struct function *function_estimate_mark(void);

enum { MOST_INLINED = 64 };

/* The functions that were inlined at @ip, outermost first. Gives their number. */
size_t functions_inlined_at(struct function_set *set, const struct mapping *mapping, uint64_t ip,
			    const struct function *out[MOST_INLINED]);

/* By name, then by image. */
int function_compare(const struct function *a, const struct function *b);

#endif
