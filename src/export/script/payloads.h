/* The field `synth`: what a PTWRITE, a power event or the like has to say. */
#ifndef EXPORT_SCRIPT_PAYLOADS_H
#define EXPORT_SCRIPT_PAYLOADS_H

#include "base/text.h"
#include "perfdata/sample.h"

/* False for a sample of any other event, or one whose raw data is too short. */
bool has_payload(const struct perf_sample *sample);

/* These need has_payload(). */
void payload_text(const struct perf_sample *sample, struct text *text);
void payload_json(const struct perf_sample *sample, struct text *text);

#endif
