/* `report --tree`: a row for each call path. */
#ifndef REPORT_TREE_REPORT_H
#define REPORT_TREE_REPORT_H

#include "report/profile_report.h"

/* Leaves out the paths that have under @min_percent of both the count and the amount. */
int report_tree(const struct profile *profile, const struct report_style *style, double min_percent,
		struct output *output, struct hind_error *err);

#endif
