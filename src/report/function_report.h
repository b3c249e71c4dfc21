/* Prints the profile of one function, for people or as JSON. */
#ifndef REPORT_FUNCTION_REPORT_H
#define REPORT_FUNCTION_REPORT_H

#include "profile/function_profile.h"
#include "report/style.h"

/* The style's limit is for each list. */
int report_function_profile(const struct recording *recording,
			    const struct function_profile *profile,
			    const struct report_style *style, struct output *output,
			    struct hind_error *err);

#endif
