/* The answer of `diff --first`. */
#ifndef REPORT_DIFF_DIVERGENCE_REPORT_H
#define REPORT_DIFF_DIVERGENCE_REPORT_H

#include "base/output.h"
#include "profile/diff/divergence.h"

int report_divergence(const struct divergence *divergence, struct output *output,
		      struct hind_error *err);
int report_divergence_as_json(const struct divergence *divergence, struct output *output,
			      struct hind_error *err);

#endif
