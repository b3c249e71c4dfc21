#include "script/fields.h"

#include "arch/disassemble.h"
#include "base/suggest.h"
#include "samples/payloads.h"

struct field {
	const char *name;
	uint64_t bit;	     /* 0 for one of perf's that we lack */
	uint64_t needs;	     /* any of these bits of sample_type; 0 for none */
	bool from_traces;    /* samples made from a trace can have it when their source does not */
	const char *instead; /* of one that we lack */
};

static const struct field all_fields[] = {
	{ .name = "comm", .bit = FIELD_COMM },
	{ .name = "tid", .bit = FIELD_TID, .needs = SAMPLE_TID },
	{ .name = "pid", .bit = FIELD_PID, .needs = SAMPLE_TID },
	{ .name = "time", .bit = FIELD_TIME, .needs = SAMPLE_TIME },
	{ .name = "cpu", .bit = FIELD_CPU, .needs = SAMPLE_CPU, .from_traces = true },
	{ .name = "event", .bit = FIELD_EVENT },
	{ .name = "trace", .bit = FIELD_TRACE },
	{ .name = "ip", .bit = FIELD_IP, .needs = SAMPLE_IP },
	{ .name = "sym", .bit = FIELD_SYM },
	{ .name = "dso", .bit = FIELD_DSO },
	{ .name = "addr", .bit = FIELD_ADDR, .needs = SAMPLE_ADDR, .from_traces = true },
	{ .name = "symoff", .bit = FIELD_SYMOFF },
	{ .name = "period", .bit = FIELD_PERIOD },
	{ .name = "flags", .bit = FIELD_FLAGS },
	{ .name = "misc", .bit = FIELD_MISC },
	{ .name = "iregs", .bit = FIELD_IREGS, .needs = SAMPLE_REGS_INTR, .from_traces = true },
	{ .name = "uregs", .bit = FIELD_UREGS, .needs = SAMPLE_REGS_USER },
	{ .name = "brstack", .bit = FIELD_BRSTACK },
	{ .name = "brstacksym", .bit = FIELD_BRSTACKSYM },
	{ .name = "brstackoff", .bit = FIELD_BRSTACKOFF },
	{ .name = "data_src",
	  .bit = FIELD_DATA_SRC,
	  .needs = SAMPLE_DATA_SRC,
	  .from_traces = true },
	{ .name = "weight",
	  .bit = FIELD_WEIGHT,
	  .needs = SAMPLE_WEIGHT | SAMPLE_WEIGHT_STRUCT,
	  .from_traces = true },
	{ .name = "ins_lat", .bit = FIELD_INS_LAT, .needs = SAMPLE_WEIGHT_STRUCT },
	{ .name = "phys_addr",
	  .bit = FIELD_PHYS_ADDR,
	  .needs = SAMPLE_PHYS_ADDR,
	  .from_traces = true },
	{ .name = "data_page_size", .bit = FIELD_DATA_PAGE_SIZE, .needs = SAMPLE_DATA_PAGE_SIZE },
	{ .name = "code_page_size", .bit = FIELD_CODE_PAGE_SIZE, .needs = SAMPLE_CODE_PAGE_SIZE },
	{ .name = "synth", .bit = FIELD_SYNTH },
	{ .name = "spe", .bit = FIELD_SPE },
	{ .name = "dsoff", .bit = FIELD_DSOFF },
	{ .name = "srcline", .bit = FIELD_SRCLINE },
	{ .name = "ipc", .bit = FIELD_IPC },
	{ .name = "callindent", .bit = FIELD_CALLINDENT },
	{ .name = "insn", .bit = FIELD_INSN },
	{ .name = "insnlen", .bit = FIELD_INSNLEN },
	{ .name = "disasm", .bit = FIELD_DISASM },
	{ .name = "brstackinsn", .bit = FIELD_BRSTACKINSN },
	{ .name = "brstackinsnlen", .bit = FIELD_BRSTACKINSNLEN },
	{ .name = "brstackdisasm", .bit = FIELD_BRSTACKDISASM },
	{ .name = "srccode", .bit = FIELD_SRCCODE },
	{ .name = "retire_lat", .bit = FIELD_RETIRE_LAT, .needs = SAMPLE_WEIGHT_STRUCT },
	{ .name = "cgroup", .bit = FIELD_CGROUP, .needs = SAMPLE_CGROUP },
	{ .name = "bpf-output", .instead = "'hindtrace dump' lists each sample's raw data" },
	{ .name = "brcntr", .instead = "'hindtrace dump' lists the counters of each branch" },
	{ .name = "machine_pid", .instead = "for a guest's samples, use 'perf script'" },
	{ .name = "metric", .instead = "for metrics, use 'perf script'" },
	{ .name = "tod", .instead = "use 'time', and the reference time that --header prints" },
	{ .name = "vcpu", .instead = "for a guest's samples, use 'perf script'" },
};

static const char *const class_names[CLASS_COUNT] = {
	[EVENT_HARDWARE] = "hw", [EVENT_SOFTWARE] = "sw",      [EVENT_TRACEPOINT] = "trace",
	[EVENT_RAW] = "raw",	 [EVENT_BREAKPOINT] = "break", [CLASS_SYNTHESIZED] = "synth",
};

struct script_fields script_default_fields(perf_changes changes)
{
	const uint64_t who = FIELD_COMM | FIELD_TID | FIELD_CPU | FIELD_TIME | FIELD_EVENT;
	const uint64_t where = FIELD_IP | FIELD_SYM | FIELD_SYMOFF | FIELD_DSO;

	struct script_fields fields = { 0 };
	for (unsigned kind = 0; kind < CLASS_COUNT; kind++)
		fields.classes[kind].shown = who | where | FIELD_PERIOD;
	fields.classes[EVENT_TRACEPOINT].shown = who | FIELD_TRACE;
	fields.classes[CLASS_SYNTHESIZED].shown = who | where | FIELD_SYNTH;
	fields.classes[EVENT_RAW].shown |= FIELD_ADDR | FIELD_DATA_SRC | FIELD_WEIGHT |
					   FIELD_INS_LAT | FIELD_PHYS_ADDR | FIELD_DATA_PAGE_SIZE |
					   FIELD_CODE_PAGE_SIZE;
	if (changes & CHANGE_RETIRE_LATENCY)
		fields.classes[EVENT_RAW].shown |= FIELD_RETIRE_LAT;
	return fields;
}

struct script_fields script_plentiful_fields(void)
{
	struct script_fields fields = script_default_fields(0);
	uint64_t shown = fields.classes[EVENT_RAW].shown | FIELD_PID | FIELD_IREGS | FIELD_UREGS |
			 FIELD_BRSTACK | FIELD_SYNTH | FIELD_SPE;

	for (unsigned kind = 0; kind < CLASS_COUNT; kind++)
		fields.classes[kind].shown = shown | (kind == EVENT_TRACEPOINT ? FIELD_TRACE : 0);
	fields.flags = fields.flags_by_default = true;
	return fields;
}

bool script_fields_include(const struct script_fields *fields, uint64_t wanted)
{
	for (unsigned kind = 0; kind < CLASS_COUNT; kind++)
		if (fields->classes[kind].shown & wanted)
			return true;
	return false;
}

uint64_t script_fields_recorded(uint64_t fields, const struct perf_attr *attr)
{
	for (const struct field *field = all_fields; field < all_fields + COUNT_OF(all_fields);
	     field++)
		if (field->needs && !(attr->sample_type & field->needs))
			fields &= ~field->bit;
	return fields;
}

unsigned script_class_of(const struct perf_attr *attr)
{
	if (attr->type <= EVENT_BREAKPOINT)
		return attr->type;
	return attr->type == EVENT_SYNTHESIZED ? CLASS_SYNTHESIZED : CLASS_OTHER;
}

static bool is_word(const char *word, const char *typed, size_t length)
{
	return word && strlen(word) == length && memcmp(word, typed, length) == 0;
}

static int find_field(const char *name, size_t length, struct hind_error *err, uint64_t *out)
{
	struct suggestion suggestion = suggestion_for(name, length);
	for (const struct field *field = all_fields; field < all_fields + COUNT_OF(all_fields);
	     field++) {
		if (is_word(field->name, name, length)) {
			*out = field->bit;
			return field->bit ? 0
					  : fail(err, HIND_ERR_ARGUMENT,
						 "perf's field '%s' is not supported; %s",
						 field->name, field->instead);
		}
		if (field->bit)
			suggestion_consider(&suggestion, field->name);
	}
	if (suggestion.best)
		return fail(err, HIND_ERR_ARGUMENT, "unknown field '%.*s'; did you mean '%s'?",
			    (int)length, name, suggestion.best);
	return fail(err, HIND_ERR_ARGUMENT,
		    "unknown field '%.*s'; 'hindtrace help script' lists them", (int)length, name);
}

/* One argument of -F. */
struct field_list {
	unsigned kind; /* CLASS_COUNT for all of them */
	uint64_t added, removed;
	bool relative;
};

static int parse_class(const char *name, size_t length, struct hind_error *err, unsigned *out)
{
	for (*out = 0; *out < CLASS_COUNT; ++*out) {
		if (is_word(class_names[*out], name, length))
			return 0;
	}
	return fail(err, HIND_ERR_ARGUMENT,
		    "unknown event type '%.*s'; use hw, sw, trace, raw, break or synth",
		    (int)length, name);
}

static int parse_list(const char *text, struct hind_error *err, struct field_list *list)
{
	bool absolute = false;
	while (*(text += strspn(text, ","))) {
		char sign = *text;
		bool has_sign = sign == '+' || sign == '-';
		text += has_sign;
		list->relative |= has_sign;
		absolute |= !has_sign;

		size_t length = strcspn(text, ",");
		uint64_t bit;
		TRY(find_field(text, length, err, &bit));
		text += length;
		list->added = sign == '-' ? list->added & ~bit : list->added | bit;
		list->removed = sign == '-' ? list->removed | bit : list->removed & ~bit;
	}
	if (absolute && list->relative)
		return fail(err, HIND_ERR_ARGUMENT,
			    "give either a whole list, as in comm,ip, or changes, as in +pid,-cpu");
	return 0;
}

static void apply_list(struct field_choice *choice, unsigned kind, const struct field_list *list)
{
	uint64_t unfit = FIELD_FLAGS | (kind == EVENT_TRACEPOINT ? 0 : FIELD_TRACE);
	uint64_t added = list->added & ~unfit, removed = list->removed & ~unfit;

	if (!list->relative)
		choice->shown = 0;
	choice->shown = (choice->shown | added) & ~removed;
	choice->customized |= !list->relative || added || removed;
	/* perf quietly drops a missing field that was asked for with a type. */
	if (list->kind == CLASS_COUNT) {
		choice->demanded = (choice->demanded | added) & ~removed;
		choice->removed = (choice->removed | removed) & ~added;
	}
}

int script_fields_parse(struct script_fields *fields, const char *argument, struct hind_error *err)
{
	struct field_list list = { .kind = CLASS_COUNT };
	const char *colon = strchr(argument, ':');
	if (colon)
		TRY(parse_class(argument, colon - argument, err, &list.kind));
	TRY(parse_list(colon ? colon + 1 : argument, err, &list));

	if (!colon && !list.added && !list.removed)
		return fail(err, HIND_ERR_ARGUMENT, "name at least one field, as in comm,ip,sym");
	if (colon && list.kind != EVENT_TRACEPOINT && (list.added & FIELD_TRACE))
		return fail(err, HIND_ERR_ARGUMENT, "only tracepoints have the field 'trace'");

	if ((list.added & (FIELD_DISASM | FIELD_BRSTACKDISASM)) && !can_disassemble())
		return fail(err, HIND_ERR_UNSUPPORTED,
			    "this build has no disassembler; use the field 'insn', or install "
			    "libzydis-dev and build again");

	if (((list.added | list.removed) & FIELD_FLAGS) ||
	    (!colon && !list.relative && fields->flags_by_default))
		fields->flags = list.added & FIELD_FLAGS;
	for (unsigned kind = 0; kind < CLASS_COUNT; kind++) {
		if (!colon || kind == list.kind)
			apply_list(&fields->classes[kind], kind, &list);
	}
	return 0;
}

int field_choice_fit(struct field_choice *choice, const struct perf_event *event, bool has_trace,
		     struct hind_error *err)
{
	for (const struct field *field = all_fields; field < all_fields + COUNT_OF(all_fields);
	     field++) {
		if (!(choice->shown & field->bit) || !field->needs ||
		    (event->attr.sample_type & field->needs))
			continue;
		if (!(choice->demanded & field->bit))
			choice->shown &= ~field->bit;
		else if (!has_trace || !field->from_traces)
			return fail(err, HIND_ERR_UNSUPPORTED,
				    "event '%s' was recorded without the field '%s'; "
				    "leave it out of -F",
				    event->name, field->name);
	}
	return 0;
}
