/* All that a record says, as named values. Tables, JSON and script's field `spe` share them. */
#ifndef SPE_FIELDS_H
#define SPE_FIELDS_H

#include "base/json.h"
#include "spe/payload.h"

/* A table has the first few before its thread and symbol, and the rest after. */
enum { SPE_MAIN_FIELDS = 11, SPE_FIELDS = 35 };

extern const struct column spe_columns[SPE_FIELDS];

/* Fills in @values, whose texts are in @words, which is emptied first. They need no escaping. */
void spe_fields(const struct spe_payload *payload, struct text *words,
		struct datum values[SPE_FIELDS]);

/* These leave out absent values. The first gives " pc=0x4005d0 el=0 op=load ...". */
void spe_fields_text(const struct spe_payload *payload, struct text *text);
/* An object, in which hexadecimal values are strings. */
void spe_fields_json(struct json *json, const char *key, const struct spe_payload *payload);

#endif
