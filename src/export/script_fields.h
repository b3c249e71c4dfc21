/* Which fields `script` prints: perf's defaults, and -F. Like perf, it keeps one choice for each
 * class of event. */
#ifndef EXPORT_SCRIPT_FIELDS_H
#define EXPORT_SCRIPT_FIELDS_H

#include "base/error.h"
#include "perfdata/header.h"

enum script_field {
	FIELD_COMM = 1 << 0,
	FIELD_TID = 1 << 1,
	FIELD_PID = 1 << 2,
	FIELD_TIME = 1 << 3,
	FIELD_CPU = 1 << 4,
	FIELD_EVENT = 1 << 5,
	FIELD_TRACE = 1 << 6,
	FIELD_IP = 1 << 7,
	FIELD_SYM = 1 << 8,
	FIELD_DSO = 1 << 9,
	FIELD_ADDR = 1 << 10,
	FIELD_SYMOFF = 1 << 11,
	FIELD_PERIOD = 1 << 12,
	FIELD_FLAGS = 1 << 13,
	FIELD_MISC = 1 << 14,
	FIELD_IREGS = 1 << 15,
	FIELD_UREGS = 1 << 16,
	FIELD_BRSTACK = 1 << 17,
	FIELD_BRSTACKSYM = 1 << 18,
	FIELD_BRSTACKOFF = 1 << 19,
	FIELD_DATA_SRC = 1 << 20,
	FIELD_WEIGHT = 1 << 21,
	FIELD_INS_LAT = 1 << 22,
	FIELD_PHYS_ADDR = 1 << 23,
	FIELD_DATA_PAGE_SIZE = 1 << 24,
	FIELD_CODE_PAGE_SIZE = 1 << 25,
	FIELD_SYNTH = 1 << 26,
	FIELD_SPE = 1 << 27,
};

/* The first classes are the attr types up to EVENT_BREAKPOINT. */
enum { CLASS_SYNTHESIZED = EVENT_BREAKPOINT + 1, CLASS_OTHER, CLASS_COUNT };

struct field_choice {
	uint32_t shown;
	uint32_t demanded; /* an event that lacks one of these is an error */
	uint32_t removed;
	bool customized;
};

struct script_fields {
	struct field_choice classes[CLASS_COUNT];
	bool flags; /* perf has this field for all classes or for none */
};

struct script_fields script_default_fields(void);
/* Applies one argument of -F: [TYPE:]FIELD,... or [TYPE:]+FIELD,-FIELD... */
int script_fields_parse(struct script_fields *fields, const char *argument, struct hind_error *err);

unsigned script_class_of(const struct perf_attr *attr);

/* Drops the fields that @event does not record, or fails if one was demanded. In a recording
 * that @has_trace, some may be demanded all the same: the trace's samples have them. */
int field_choice_fit(struct field_choice *choice, const struct perf_event *event, bool has_trace,
		     struct hind_error *err);

#endif
