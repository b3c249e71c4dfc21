/* The table of functions for a trace. */
#ifndef REPORT_PROFILE_REPORT_H
#define REPORT_PROFILE_REPORT_H

#include "profile/profile.h"
#include "report/style.h"

/* Refuses a sort order that report_functions() would refuse. */
int report_functions_check(const struct recording *recording, const struct report_style *style,
			   struct hind_error *err);
/* A row for each function. */
int report_functions(const struct profile *profile, const struct report_style *style,
		     struct output *output, struct hind_error *err);

#endif
