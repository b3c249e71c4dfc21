/* The tables of `report --sort` with perf's keys, and of `--hierarchy`. */
#ifndef REPORT_GROUP_REPORT_H
#define REPORT_GROUP_REPORT_H

#include "profile/groups/profile.h"
#include "report/style.h"

/* A table for each event, or else all their rows together. @levels is NULL; or for a hierarchy, the
 * profile's keys from the outermost in, which end with 0. */
int report_groups(const struct group_profile *profile, const unsigned *levels,
		  const struct report_style *style, struct output *output, struct hind_error *err);

#endif
