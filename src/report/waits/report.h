/* `report --waits`. */
#ifndef REPORT_WAITS_REPORT_H
#define REPORT_WAITS_REPORT_H

#include "profile/waits/places.h"
#include "report/style.h"

/* Refuses a sort order that the next would refuse. */
int report_waits_check(const struct report_style *style, struct hind_error *err);
/* Sorts the places, and drops those that @style does not want: it must want one of their frames. */
int report_waits_choose(struct wait_profile *profile, const struct report_style *style,
			struct hind_error *err);
/* Once they have been explained. */
int report_waits(const struct recording *recording, const struct wait_profile *profile,
		 const struct report_style *style, struct output *output, struct hind_error *err);
/* Appends a line for each thing that the figures lack. */
void report_waits_warnings(const struct wait_profile *profile, struct text *lines);

#endif
