/* The entries of a branch stack as text. Stacks repeat the same few branches, so the text of each
 * is made once and then copied. */
#ifndef SCRIPT_BRANCHES_H
#define SCRIPT_BRANCHES_H

#include "perfdata/sample.h"
#include "script/text_cache.h"

/* How the two addresses of an entry are printed. */
struct branch_style {
	void (*print_ends)(const void *context, const struct perf_branch *branch,
			   struct text *text);
	const void *context;
	struct text_cache *texts;
	uint64_t view;
	bool has_speculation; /* and says if a branch was not taken */
};

/* Appends each entry, as in "main+0x4/f+0x0/P/-/-/3/CALL ". */
void script_branch_stack(const struct branch_style *style, const struct perf_sample *sample,
			 struct text *text);

#endif
