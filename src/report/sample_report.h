/* The tables of `report` for samples. */
#ifndef REPORT_SAMPLE_REPORT_H
#define REPORT_SAMPLE_REPORT_H

#include "profile/sampled.h"
#include "report/style.h"

/* Refuses a sort order that report_samples() would refuse. */
int report_samples_check(const struct report_style *style, struct hind_error *err);
/* A row for each function of each event. A table is one for each event, with a heading. */
int report_samples(const struct recording *recording, const struct sampled_profile *profile,
		   const struct report_style *style, struct output *output, struct hind_error *err);

#endif
