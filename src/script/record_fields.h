/* The fields of the records that both `dump` and `script --json` show. */
#ifndef SCRIPT_RECORD_FIELDS_H
#define SCRIPT_RECORD_FIELDS_H

#include "base/text.h"
#include "perfdata/record.h"

enum value_kind {
	VALUE_UNSIGNED,
	VALUE_ID, /* signed; -1 is not known */
	VALUE_HEX,
	VALUE_FLAG,
	VALUE_TEXT,
	VALUE_BYTES, /* `number` of them */
};

struct record_field {
	const char *name;
	enum value_kind kind;
	uint64_t number;
	const void *data; /* the text or the bytes */
};

struct field_printer {
	bool json; /* or else for dump, which has more fields, and a few other names */
	void (*print)(void *context, const struct record_field *field);
	void *context;
};

/* False for a record of any other type. */
bool record_fields_print(const struct perf_record *record, const struct field_printer *printer);

#endif
