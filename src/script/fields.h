/* Which fields `script` prints: perf's defaults, and -F. Like perf, it keeps one choice for each
 * class of event. */
#ifndef SCRIPT_FIELDS_H
#define SCRIPT_FIELDS_H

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
	FIELD_DSOFF = 1 << 28,
	FIELD_SRCLINE = 1 << 29,
	FIELD_IPC = 1 << 30,
	FIELD_CALLINDENT = 1ULL << 31,
	FIELD_INSN = 1ULL << 32,
	FIELD_INSNLEN = 1ULL << 33,
	FIELD_DISASM = 1ULL << 34,
	FIELD_BRSTACKINSN = 1ULL << 35,
	FIELD_BRSTACKINSNLEN = 1ULL << 36,
	FIELD_BRSTACKDISASM = 1ULL << 37,
	FIELD_SRCCODE = 1ULL << 38,
	FIELD_RETIRE_LAT = 1ULL << 39,
	FIELD_CGROUP = 1ULL << 40,

	FIELDS_OF_BRANCH_STACK = FIELD_BRSTACK | FIELD_BRSTACKSYM | FIELD_BRSTACKOFF,
	FIELDS_OF_INSTRUCTION = FIELD_INSN | FIELD_INSNLEN | FIELD_DISASM,
	FIELDS_OF_LISTING = FIELD_BRSTACKINSN | FIELD_BRSTACKINSNLEN | FIELD_BRSTACKDISASM,
	FIELDS_ONLY_OF_TEXT = FIELDS_OF_LISTING | FIELD_SRCCODE | FIELD_RETIRE_LAT | FIELD_CGROUP,
};

/* The first classes are the attr types up to EVENT_BREAKPOINT. */
enum { CLASS_SYNTHESIZED = EVENT_BREAKPOINT + 1, CLASS_OTHER, CLASS_COUNT };

struct field_choice {
	uint64_t shown;
	uint64_t demanded; /* an event that lacks one of these is an error */
	uint64_t removed;
	bool customized;
};

struct script_fields {
	struct field_choice classes[CLASS_COUNT];
	bool flags;	       /* perf has this field for all classes or for none */
	bool flags_by_default; /* so that a whole list without it takes it away */
};

struct script_fields script_default_fields(perf_changes changes);
/* Those of --json: all that cost little. */
struct script_fields script_plentiful_fields(void);
/* Applies one argument of -F: [TYPE:]FIELD,... or [TYPE:]+FIELD,-FIELD... */
int script_fields_parse(struct script_fields *fields, const char *argument, struct hind_error *err);

/* Whether any class shows one of @wanted. */
bool script_fields_include(const struct script_fields *fields, uint64_t wanted);
/* Those of @fields that an event with this @attr has. */
uint64_t script_fields_recorded(uint64_t fields, const struct perf_attr *attr);

unsigned script_class_of(const struct perf_attr *attr);

/* Drops the fields that @event does not record, or fails if one was demanded. In a recording
 * that @has_trace, some may be demanded all the same: the trace's samples have them. */
int field_choice_fit(struct field_choice *choice, const struct perf_event *event, bool has_trace,
		     struct hind_error *err);

#endif
