/* The functions of a recording: one for each symbol, with the pieces that were split off it. In
 * generated code there is one for each name. Code with no symbol is named by its unwind entry, as
 * in "gzip+0x4a30", and is "[unknown]" without one. Any thread may use a set. */
#ifndef STACKS_FUNCTIONS_H
#define STACKS_FUNCTIONS_H

#include "image/qualifiers.h"
#include "stacks/roles.h"
#include "system/system.h"

struct function {
	const char *name;    /* others in its image may have it too, until the set is finished */
	const char *dso;     /* the image's short name, or "[unknown]" */
	struct image *image; /* NULL if nothing was mapped */
	const char *label;   /* see function_label(); or NULL */
	/* What it is known by; NULL for code with no symbol. */
	const struct function_origin *origin;
	uint32_t index; /* small, and unique in its set. It differs from run to run */
	bool forks;	/* a new process may start in it, with a copy of the stack */
};

/* The indexes of those that are in no set. */
enum {
	NO_FUNCTION,
	FUNCTION_ESTIMATE,
	FUNCTION_OFF_CPU,
	FUNCTION_RECORDER,
	FUNCTION_TRUNCATION,
	FIRST_FUNCTION
};

/* For an output that has no place for the dso. Code with no name is called as in "[libz.so.1]". */
static inline const char *function_label(const struct function *function)
{
	return function->label ? function->label : function->name;
}

/* The dynamic linker has its own strcmp and more, which no program calls. */
bool function_is_in_linker(const struct function *function);

/* The function that an address is in, and the range of code around it. */
struct function_range {
	const struct function *function;
	uint64_t start, end; /* the addresses of the symbol or unwind entry, or 0 */
	bool is_part;	     /* the compiler split it off, and it runs in its owner's frame */
	bool is_thunk;	     /* it opens no frame: mostly it only passes a branch on */
	bool is_outlined;    /* it is a part that its owner calls, and so a thunk too */
	bool saves_context;  /* like setjmp, it can return again later */
	bool is_generated;   /* see mapping_is_generated() */
	uint8_t role;	     /* enum function_role */
	bool has_others;     /* some addresses in its range belong to others */
};

struct function_set;

/* NULL when out of memory. */
struct function_set *function_set_create(void);
void function_set_destroy(struct function_set *set);
/* Makes a function one with its inlined instances. Call it before any is asked for. */
void function_set_use_inlined(struct function_set *set);
/* Fails if an answer below was wrong for want of memory. They are never NULL. */
int function_set_check(const struct function_set *set, struct hind_error *err);
/* The same, and gives each function so far a name of its own, as in "work(int)" or "init[net.c]".
 * No other thread may be using the set. Earlier names stay valid. */
int function_set_finish(struct function_set *set, struct hind_error *err);

/* While other threads add to a set, a function's `origin` may only be read between these. */
void function_set_lock(struct function_set *set);
void function_set_unlock(struct function_set *set);

/* @mapping holds @ip, or is NULL. These take a lock, so keep the answers that will be needed
 * again. */
struct function_range function_range_at(struct function_set *set, const struct mapping *mapping,
					uint64_t ip);
/* Takes a piece for a function of its own. */
const struct function *function_of_symbol(struct function_set *set, struct image *image,
					  const struct symbol *symbol);
/* One with no symbol, and the names of @function, which is of another set. @image may be NULL. */
const struct function *function_set_copy(struct function_set *set, const struct function *function,
					 struct image *image);
/* Stands in a call path before the part that is an estimate. */
const struct function *function_estimate_mark(void);
/* Starts a call path whose outer calls are missing. */
const struct function *function_truncation_mark(void);

enum { MOST_INLINED = 64 };

/* The functions that were inlined at @ip, outermost first. Gives their number. */
size_t functions_inlined_at(struct function_set *set, const struct mapping *mapping, uint64_t ip,
			    const struct function *out[MOST_INLINED]);

/* By name, then by image. */
int function_compare(const struct function *a, const struct function *b);

#endif
