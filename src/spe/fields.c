#include "spe/fields.h"

#include "spe/source.h"
#include "spe/words.h"

/* In the order in which spe_fields() fills them in. */
const struct column spe_columns[SPE_FIELDS] = {
	{ .name = "pc", .type = DATUM_HEX },
	{ .name = "el", .type = DATUM_SIGNED },
	{ .name = "op", .type = DATUM_TEXT },
	{ .name = "events", .type = DATUM_HEX },
	{ .name = "total_lat", .type = DATUM_SIGNED },
	{ .name = "issue_lat", .type = DATUM_SIGNED },
	{ .name = "xlat_lat", .type = DATUM_SIGNED },
	{ .name = "vaddr", .type = DATUM_HEX },
	{ .name = "paddr", .type = DATUM_HEX },
	{ .name = "source", .type = DATUM_UNSIGNED },
	{ .name = "target", .type = DATUM_HEX },

	{ .name = "subclass", .type = DATUM_HEX },
	{ .name = "op_names", .type = DATUM_TEXT },
	{ .name = "event_names", .type = DATUM_TEXT },
	{ .name = "source_name", .type = DATUM_TEXT },
	{ .name = "alt_issue_lat", .type = DATUM_SIGNED },
	{ .name = "context_el1", .type = DATUM_SIGNED },
	{ .name = "context_el2", .type = DATUM_SIGNED },
	{ .name = "timestamp", .type = DATUM_UNSIGNED },

	{ .name = "ns", .type = DATUM_SIGNED },
	{ .name = "nse", .type = DATUM_SIGNED },
	{ .name = "vaddr_tag", .type = DATUM_HEX },
	{ .name = "paddr_ns", .type = DATUM_SIGNED },
	{ .name = "paddr_nse", .type = DATUM_SIGNED },
	{ .name = "paddr_checked", .type = DATUM_SIGNED },
	{ .name = "paddr_tag", .type = DATUM_HEX },
	{ .name = "target_el", .type = DATUM_SIGNED },
	{ .name = "target_ns", .type = DATUM_SIGNED },
	{ .name = "target_nse", .type = DATUM_SIGNED },
	{ .name = "prev_target", .type = DATUM_HEX },
	{ .name = "prev_target_el", .type = DATUM_SIGNED },
	{ .name = "prev_target_ns", .type = DATUM_SIGNED },
	{ .name = "prev_target_nse", .type = DATUM_SIGNED },

	{ .name = "other_packets", .type = DATUM_TEXT },
	{ .name = "midr", .type = DATUM_HEX },
};

static struct datum address(const struct spe_record *record, enum spe_address which)
{
	return datum_if(spe_has_address(record, which), spe_address(record, which));
}

static struct datum bits(const struct spe_record *record, enum spe_address which, unsigned lowest,
			 unsigned count)
{
	return datum_if(spe_has_address(record, which),
			record->addresses[which] >> lowest & ((1U << count) - 1));
}

static struct datum counter(const struct spe_record *record, enum spe_counter which)
{
	return datum_if(spe_has_counter(record, which), record->counters[which]);
}

static const char *operation_name(const struct spe_record *record)
{
	static const char *const names[] = { "other", "load", "branch", "unknown" };

	if (!(record->has & SPE_HAS_OPERATION))
		return NULL;
	return spe_stores(record) ? "store" : names[record->class];
}

static void add_unknown_packets(const struct spe_record *record, struct text *words)
{
	for (size_t at = 0; at < record->size;) {
		struct spe_packet packet = spe_packet_parse(record->bytes + at, record->size - at);
		at += packet.size;
		if (!spe_packet_is_unknown(&packet))
			continue;

		bool counts = packet.type == SPE_COUNTER;
		text_string(words, counts			? "|counter"
				   : packet.type == SPE_ADDRESS ? "|address"
								: "|context");
		text_unsigned(words, packet.index, 0);
		text_char(words, ':');
		text_datum_number(words, counts ? DATUM_UNSIGNED : DATUM_HEX, packet.payload);
	}
}

struct lists {
	const char *operation, *events, *unknown;
};

/* A list is written with a separator before each word, and is given without the first. */
static const char *list_at(const struct text *words, size_t start)
{
	return words->failed || !words->bytes[start] ? NULL : words->bytes + start + 1;
}

static struct lists make_lists(const struct spe_record *record, struct text *words)
{
	const struct spe_wording wording = { .separator = '|', .vocabulary = SPE_OUR_WORDS };

	words->size = 0;
	if (record->has & SPE_HAS_OPERATION)
		spe_operation_words(words, record->class, record->subclass, wording);
	text_char(words, '\0');
	size_t events = words->size;
	spe_event_words(words, record->events, wording);
	text_char(words, '\0');
	size_t unknown = words->size;
	if (record->has & SPE_HAS_UNKNOWN)
		add_unknown_packets(record, words);
	text_char(words, '\0');
	return (struct lists){ .operation = list_at(words, 0),
			       .events = list_at(words, events),
			       .unknown = list_at(words, unknown) };
}

static struct datum *add_main_fields(const struct spe_record *record, struct datum *value)
{
	*value++ = address(record, SPE_PC);
	*value++ = bits(record, SPE_PC, SPE_BIT_LEVEL, 2);
	*value++ = datum_text(operation_name(record));
	*value++ = datum_if(record->has & SPE_HAS_EVENTS, record->events);
	*value++ = counter(record, SPE_TOTAL);
	*value++ = counter(record, SPE_ISSUE);
	*value++ = counter(record, SPE_TRANSLATION);
	*value++ = address(record, SPE_VIRTUAL);
	*value++ = address(record, SPE_PHYSICAL);
	*value++ = datum_if(record->has & SPE_HAS_SOURCE, record->source);
	*value++ = address(record, SPE_TARGET);
	return value;
}

static struct datum *add_address_details(const struct spe_record *record, struct datum *value)
{
	*value++ = bits(record, SPE_PC, SPE_BIT_NS, 1);
	*value++ = bits(record, SPE_PC, SPE_BIT_NSE, 1);
	*value++ = bits(record, SPE_VIRTUAL, SPE_BIT_TAG, 8);
	*value++ = bits(record, SPE_PHYSICAL, SPE_BIT_NS, 1);
	*value++ = bits(record, SPE_PHYSICAL, SPE_BIT_NSE, 1);
	*value++ = bits(record, SPE_PHYSICAL, SPE_BIT_CHECKED, 1);
	*value++ = bits(record, SPE_PHYSICAL, SPE_BIT_TAG, 4);
	*value++ = bits(record, SPE_TARGET, SPE_BIT_LEVEL, 2);
	*value++ = bits(record, SPE_TARGET, SPE_BIT_NS, 1);
	*value++ = bits(record, SPE_TARGET, SPE_BIT_NSE, 1);
	*value++ = address(record, SPE_PREVIOUS);
	*value++ = bits(record, SPE_PREVIOUS, SPE_BIT_LEVEL, 2);
	*value++ = bits(record, SPE_PREVIOUS, SPE_BIT_NS, 1);
	*value++ = bits(record, SPE_PREVIOUS, SPE_BIT_NSE, 1);
	return value;
}

void spe_fields(const struct spe_payload *payload, struct text *words,
		struct datum values[SPE_FIELDS])
{
	const struct spe_record *record = &payload->record;
	struct lists lists = make_lists(record, words);
	struct datum *value = add_main_fields(record, values);

	*value++ = datum_if(record->has & SPE_HAS_OPERATION, record->subclass);
	*value++ = datum_text(lists.operation);
	*value++ = datum_text(lists.events);
	*value++ = datum_text(spe_source_name(record, payload->midr));
	*value++ = counter(record, SPE_ALTERNATE_ISSUE);
	for (unsigned i = 0; i < SPE_CONTEXTS; i++)
		*value++ = datum_if(record->has & SPE_HAS_CONTEXT << i, record->contexts[i]);
	*value++ = datum_if(record->has & SPE_HAS_TIMESTAMP, record->timestamp);

	value = add_address_details(record, value);
	*value++ = datum_text(lists.unknown);
	*value = datum_if(payload->midr, payload->midr);
}

static void add_value(struct text *text, enum datum_type type, struct datum value)
{
	if (type == DATUM_TEXT)
		text_string(text, value.text);
	else
		text_datum_number(text, type, value.number);
}

void spe_fields_text(const struct spe_payload *payload, struct text *text)
{
	AUTO_TEXT struct text words = { 0 };
	struct datum values[SPE_FIELDS];

	spe_fields(payload, &words, values);
	for (size_t i = 0; i < SPE_FIELDS; i++) {
		if (!values[i].present)
			continue;
		text_char(text, ' ');
		text_string(text, spe_columns[i].name);
		text_char(text, '=');
		add_value(text, spe_columns[i].type, values[i]);
	}
	text->failed |= words.failed;
}

void spe_fields_json(struct json *json, const char *key, const struct spe_payload *payload)
{
	AUTO_TEXT struct text words = { 0 };
	struct datum values[SPE_FIELDS];

	spe_fields(payload, &words, values);
	json_open(json, key, '{');
	for (size_t i = 0; i < SPE_FIELDS; i++)
		if (values[i].present)
			json_datum(json, &spe_columns[i], values[i]);
	json_close(json, '}');
	json->text->failed |= words.failed;
}
