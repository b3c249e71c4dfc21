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
/* A few lines, or none if nothing is missing. @tally is NULL if no trace was decoded. */
void health_warnings(const struct recording *recording, const struct tally *tally,
		     struct text *text);

#endif
