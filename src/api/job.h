/* What hind_export() and hind_read_table() share with the command: its options and its warnings. */
#ifndef API_JOB_H
#define API_JOB_H

#include "api/handle.h"
#include "base/options.h"

/* @options is NULL, or long options without their dashes and then NULL. @settings then points into
 * @words, and needs options_release() even after a failure. */
int job_options_read(const struct option_group *groups, const char *const *options,
		     struct arena *words, void *settings, struct hind_error *err);
/* Gives each of @lines to the caller's `warn`. */
void job_warn(const struct hind_recording *handle, struct text *lines);

#endif
