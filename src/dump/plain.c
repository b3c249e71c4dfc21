#include "dump/plain.h"

#include "dump/fields.h"
#include "perfdata/format.h"

enum field_kind {
	UNSIGNED,
	SIGNED,
	HEX,
	BYTES,
	STRING,
	COUNT,	 /* unsigned; the fields after it are repeated that many times */
	SKIPPED, /* padding, or what is shown in another form */
};

enum { TO_THE_END = 0 };

struct plain_field {
	const char *name;
	enum field_kind kind;
	uint16_t size;
};

#define FIELDS(...)                  \
	(const struct plain_field[]) \
	{                            \
		__VA_ARGS__,         \
		{                    \
			0            \
		}                    \
	}

static const struct plain_field *const fields_by_type[RECORD_TYPE_COUNT] = {
	[RECORD_READ] = FIELDS({ "pid", SIGNED, 4 }, { "tid", SIGNED, 4 }),
	[RECORD_BPF_EVENT] = FIELDS({ "type", UNSIGNED, 2 }, { "flags", HEX, 2 },
				    { "id", UNSIGNED, 4 }, { "tag", BYTES, 8 }),
	[RECORD_AUX_OUTPUT_HW_ID] = FIELDS({ "hw_id", HEX, 8 }),
	[RECORD_CALLCHAIN_DEFERRED] =
		FIELDS({ "cookie", HEX, 8 }, { "count", COUNT, 8 }, { "ip", HEX, 8 }),
	[RECORD_ATTR] =
		FIELDS({ "type", UNSIGNED, 4 }, { "size", UNSIGNED, 4 }, { "config", HEX, 8 }),
	[RECORD_EVENT_TYPE] = FIELDS({ "id", UNSIGNED, 8 }, { "name", STRING, TO_THE_END }),
	[RECORD_TRACING_DATA] = FIELDS({ "size", UNSIGNED, 4 }, { "padding", SKIPPED, TO_THE_END }),
	[RECORD_BUILD_ID] = FIELDS({ "pid", SIGNED, 4 }, { "build_id", BYTES, BUILD_ID_LONGEST },
				   { "size", SKIPPED, 4 }, { "path", STRING, TO_THE_END }),
	[RECORD_ID_INDEX] =
		FIELDS({ "count", COUNT, 8 }, { "id", UNSIGNED, 8 }, { "idx", SIGNED, 8 },
		       { "cpu", SIGNED, 8 }, { "tid", SIGNED, 8 }),
	[RECORD_THREAD_MAP] =
		FIELDS({ "count", COUNT, 8 }, { "pid", SIGNED, 8 }, { "comm", STRING, 16 }),
	[RECORD_CPU_MAP] = FIELDS({ "type", UNSIGNED, 2 }),
	[RECORD_STAT_CONFIG] =
		FIELDS({ "count", COUNT, 8 }, { "tag", UNSIGNED, 8 }, { "value", UNSIGNED, 8 }),
	[RECORD_STAT] = FIELDS({ "id", UNSIGNED, 8 }, { "cpu", SIGNED, 4 }, { "thread", SIGNED, 4 },
			       { "value", UNSIGNED, 8 }, { "time_enabled", UNSIGNED, 8 },
			       { "time_running", UNSIGNED, 8 }),
	[RECORD_STAT_ROUND] = FIELDS({ "type", UNSIGNED, 8 }, { "time", UNSIGNED, 8 }),
	[RECORD_EVENT_UPDATE] = FIELDS({ "type", UNSIGNED, 8 }, { "id", UNSIGNED, 8 }),
	[RECORD_FEATURE] = FIELDS({ "feature", UNSIGNED, 8 }),
	[RECORD_COMPRESSED] = FIELDS({ "data", SKIPPED, TO_THE_END }),
	[RECORD_COMPRESSED2] = FIELDS({ "size", UNSIGNED, 8 }, { "data", SKIPPED, TO_THE_END }),
	[RECORD_BPF_METADATA] = FIELDS({ "program", STRING, 40 }, { "count", COUNT, 8 },
				       { "key", STRING, 64 }, { "value", STRING, 256 }),
	[RECORD_SCHEDSTAT_CPU] =
		FIELDS({ "time", UNSIGNED, 8 }, { "cpu", SIGNED, 4 }, { "version", UNSIGNED, 2 }),
	[RECORD_SCHEDSTAT_DOMAIN] = FIELDS({ "time", UNSIGNED, 8 }, { "cpu", SIGNED, 4 },
					   { "version", UNSIGNED, 2 }, { "domain", UNSIGNED, 2 }),
};

static uint64_t number_in(struct span value)
{
	return value.left == 2	 ? span_u16(&value)
	       : value.left == 4 ? span_u32(&value)
				 : span_u64(&value);
}

static void add_unterminated(struct text *text, const char *name, struct span value)
{
	AUTO_TEXT struct text copy = { 0 };
	text_bytes(&copy, value.at, value.left);
	field_string(text, name, text_terminated(&copy));
	text->failed |= copy.failed;
}

static void add_field(struct text *text, const struct plain_field *field, struct span value)
{
	uint64_t number = number_in(value);

	switch (field->kind) {
	case UNSIGNED:
	case COUNT:
		field_unsigned(text, field->name, number);
		break;
	case SIGNED:
		field_signed(text, field->name,
			     field->size == 4 ? (int32_t)number : (int64_t)number);
		break;
	case HEX:
		field_hex(text, field->name, number);
		break;
	case BYTES:
		field_bytes(text, field->name, value.at, value.left);
		break;
	case STRING:
		add_unterminated(text, field->name, value);
		break;
	case SKIPPED:
		break;
	}
}

/* Adds fields up to the end of their list or a COUNT, whose value it returns. Gives 0 and stops
 * early if one does not fit in @body. */
static uint64_t add_fields(struct text *text, const struct plain_field **next, struct span *body)
{
	while ((*next)->name && (*next)->size <= body->left) {
		const struct plain_field *field = (*next)++;
		struct span value = span_take(body, field->size ? field->size : body->left);
		add_field(text, field, value);
		if (field->kind == COUNT)
			return number_in(value);
	}
	return 0;
}

void dump_plain_record(struct text *text, uint32_t type, struct span body)
{
	const struct plain_field *fields = type < RECORD_TYPE_COUNT ? fields_by_type[type] : NULL;
	uint64_t count = fields ? add_fields(text, &fields, &body) : 0;

	for (uint64_t i = 0; i < count && fields->size <= body.left; i++) {
		const struct plain_field *item = fields;
		line_item(text, i);
		add_fields(text, &item, &body);
	}
	if (body.left) {
		line_heading(text, "rest");
		field_unsigned(text, "size", body.left);
		lines_of_bytes(text, body.at, body.left);
	}
}
