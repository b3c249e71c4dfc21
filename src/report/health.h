/* What is missing from a decoded trace, why, and what to do about it. */
#ifndef REPORT_HEALTH_H
#define REPORT_HEALTH_H

#include "base/json.h"
#include "decode/tally.h"

/* For people, as in "lost data". 0 is the time between two snapshots. */
const char *health_gap_name(uint8_t cause);

/* A section for people. */
void health_text(const struct recording *recording, const struct tally *tally, struct text *text);
/* A JSON object. */
void health_json(struct json *json, const char *key, const struct recording *recording,
		 const struct tally *tally);
/* A line for each lack that shows without decoding: lost samples, and a trace that we cannot
 * decode. @file may be NULL. */
void health_file_warnings(const struct perf_file *file, struct text *text);
/* A few lines about what was decoded, or none if nothing is missing. @tally is NULL if no trace was
 * decoded. */
void health_warnings(const struct recording *recording, const struct tally *tally,
		     struct text *text);

#endif
