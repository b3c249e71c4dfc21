/* `report --waits`. */
#ifndef CLI_REPORT_WAITS_H
#define CLI_REPORT_WAITS_H

#include "profile/profile.h"
#include "report/style.h"

/* Refuses the options that mean nothing for it. */
int waits_check_options(const struct profile_options *options, const struct report_style *style,
			struct hind_error *err);
/* @symbols is as given to --symbols, or NULL. Gives the exit status. */
int waits_run_report(const struct recording *recording, struct profile_options options,
		     struct report_style style, const char *symbols, struct hind_error *err);

#endif
