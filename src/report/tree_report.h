/* `report --tree`: a row for each call path. */
#ifndef REPORT_TREE_REPORT_H
#define REPORT_TREE_REPORT_H

#include "profile/profile.h"
#include "report/style.h"

/* Leaves out the paths that have under the style's `min_percent` of both the count and
 * the amount. */
int report_tree(const struct profile *profile, const struct report_style *style,
		struct output *output, struct hind_error *err);
/* Its columns, for samples or for a trace. */
const struct column *report_tree_columns(bool of_samples);
/* After a table, says that paths under @min_percent are left out. */
int report_light_paths(double min_percent, const struct report_style *style, struct output *output,
		       struct hind_error *err);
/* What goes before the name in a row of a tree. @depth counts from 1. */
void text_tree_indent(struct text *text, uint32_t depth);

#endif
