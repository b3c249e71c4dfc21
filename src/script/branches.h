/* The entries of a branch stack as text. Stacks repeat the same few branches, so the text of each
 * is made once and then copied. */
#ifndef SCRIPT_BRANCHES_H
#define SCRIPT_BRANCHES_H

#include "base/table.h"
#include "perfdata/sample.h"
#include "system/system.h"

/* All zero is an empty one. */
struct branch_texts {
	struct branch_slot *slots;
	struct text pool;
	struct table spaces, views;
};

void branch_texts_free(struct branch_texts *texts);

/* How the two addresses of an entry are printed. */
struct branch_style {
	void (*print_ends)(const void *context, const struct perf_branch *branch,
			   struct text *text);
	const void *context;
	/* Besides the addresses, that text depends only on these. */
	const struct space *space;
	uint64_t variant;
};

/* Appends each entry, as in "main+0x4/f+0x0/P/-/-/3/CALL ". */
void script_branch_stack(struct branch_texts *texts, const struct branch_style *style,
			 const struct perf_sample *sample, struct text *text);

#endif
