/* The field `synth`: what a PTWRITE, a power event or the like has to say. */
#ifndef SCRIPT_PAYLOADS_H
#define SCRIPT_PAYLOADS_H

#include "base/json.h"
#include "samples/payload_parts.h"

/* These need has_payload(). */
void payload_text(const struct perf_sample *sample, struct text *text);
void payload_json(struct json *json, const char *key, const struct perf_sample *sample);

#endif
