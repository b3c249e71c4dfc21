/* The `info` command: what a recording says about itself, and what its trace adds up to. */
#ifndef REPORT_INFO_H
#define REPORT_INFO_H

#include "base/text.h"
#include "profile/totals.h"

/* "intel_pt", another kind of trace, or NULL. */
const char *info_trace_kind(const struct recording *recording);
/* "real", "virtual" or "none". */
const char *info_clock_kind(const struct recording *recording);

void info_header_text(const struct recording *recording, struct text *text);
void info_totals_text(const struct recording *recording, const struct tally *tally,
		      const struct sample_counts *samples, struct text *text);
/* Only the header if @tally and @samples are NULL. */
void info_json(const struct recording *recording, const struct tally *tally,
	       const struct sample_counts *samples, struct text *text);

#endif
