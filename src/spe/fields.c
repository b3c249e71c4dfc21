#include "spe/fields.h"

#include "spe/source.h"
#include "spe/words.h"

/* In the order in which spe_fields() fills them in. */
const struct column spe_columns[SPE_FIELDS] = {
	{ "pc", CELL_HEX },
	{ "el", CELL_SIGNED },
	{ "op", CELL_TEXT },
	{ "events", CELL_HEX },
	{ "total_lat", CELL_SIGNED },
	{ "issue_lat", CELL_SIGNED },
	{ "xlat_lat", CELL_SIGNED },
	{ "vaddr", CELL_HEX },
	{ "paddr", CELL_HEX },
	{ "source", CELL_UNSIGNED },
	{ "target", CELL_HEX },

	{ "subclass", CELL_HEX },
	{ "op_names", CELL_TEXT },
	{ "event_names", CELL_TEXT },
	{ "source_name", CELL_TEXT },
	{ "alt_issue_lat", CELL_SIGNED },
	{ "context_el1", CELL_SIGNED },
	{ "context_el2", CELL_SIGNED },
	{ "timestamp", CELL_UNSIGNED },

	{ "ns", CELL_SIGNED },
	{ "nse", CELL_SIGNED },
	{ "vaddr_tag", CELL_HEX },
	{ "paddr_ns", CELL_SIGNED },
	{ "paddr_nse", CELL_SIGNED },
	{ "paddr_checked", CELL_SIGNED },
	{ "paddr_tag", CELL_HEX },
	{ "target_el", CELL_SIGNED },
	{ "target_ns", CELL_SIGNED },
	{ "target_nse", CELL_SIGNED },
	{ "prev_target", CELL_HEX },
	{ "prev_target_el", CELL_SIGNED },
	{ "prev_target_ns", CELL_SIGNED },
	{ "prev_target_nse", CELL_SIGNED },

	{ "other_packets", CELL_TEXT },
	{ "midr", CELL_HEX },
};

/* Bits of an address packet's top byte. */
enum { TAG = 56, NSE = 60, LEVEL = 61, CHECKED = 62, NS = 63 };

static struct cell address(const struct spe_record *record, enum spe_address which)
{
	return cell_if(spe_has_address(record, which), spe_address(record, which));
}

static struct cell bits(const struct spe_record *record, enum spe_address which, unsigned lowest,
			unsigned count)
{
	return cell_if(spe_has_address(record, which),
		       record->addresses[which] >> lowest & ((1U << count) - 1));
}

static struct cell counter(const struct spe_record *record, enum spe_counter which)
{
	return cell_if(spe_has_counter(record, which), record->counters[which]);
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
		text_cell_number(words, counts ? CELL_UNSIGNED : CELL_HEX, packet.payload);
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
	const struct spe_wording wording = { '|', true };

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
	return (struct lists){ list_at(words, 0), list_at(words, events), list_at(words, unknown) };
}

static struct cell *add_main_fields(const struct spe_record *record, struct cell *cell)
{
	*cell++ = address(record, SPE_PC);
	*cell++ = bits(record, SPE_PC, LEVEL, 2);
	*cell++ = cell_text(operation_name(record));
	*cell++ = cell_if(record->has & SPE_HAS_EVENTS, record->events);
	*cell++ = counter(record, SPE_TOTAL);
	*cell++ = counter(record, SPE_ISSUE);
	*cell++ = counter(record, SPE_TRANSLATION);
	*cell++ = address(record, SPE_VIRTUAL);
	*cell++ = address(record, SPE_PHYSICAL);
	*cell++ = cell_if(record->has & SPE_HAS_SOURCE, record->source);
	*cell++ = address(record, SPE_TARGET);
	return cell;
}

static struct cell *add_address_details(const struct spe_record *record, struct cell *cell)
{
	*cell++ = bits(record, SPE_PC, NS, 1);
	*cell++ = bits(record, SPE_PC, NSE, 1);
	*cell++ = bits(record, SPE_VIRTUAL, TAG, 8);
	*cell++ = bits(record, SPE_PHYSICAL, NS, 1);
	*cell++ = bits(record, SPE_PHYSICAL, NSE, 1);
	*cell++ = bits(record, SPE_PHYSICAL, CHECKED, 1);
	*cell++ = bits(record, SPE_PHYSICAL, TAG, 4);
	*cell++ = bits(record, SPE_TARGET, LEVEL, 2);
	*cell++ = bits(record, SPE_TARGET, NS, 1);
	*cell++ = bits(record, SPE_TARGET, NSE, 1);
	*cell++ = address(record, SPE_PREVIOUS);
	*cell++ = bits(record, SPE_PREVIOUS, LEVEL, 2);
	*cell++ = bits(record, SPE_PREVIOUS, NS, 1);
	*cell++ = bits(record, SPE_PREVIOUS, NSE, 1);
	return cell;
}

void spe_fields(const struct spe_payload *payload, struct text *words,
		struct cell cells[SPE_FIELDS])
{
	const struct spe_record *record = &payload->record;
	struct lists lists = make_lists(record, words);
	struct cell *cell = add_main_fields(record, cells);

	*cell++ = cell_if(record->has & SPE_HAS_OPERATION, record->subclass);
	*cell++ = cell_text(lists.operation);
	*cell++ = cell_text(lists.events);
	*cell++ = cell_text(spe_source_name(record, payload->midr));
	*cell++ = counter(record, SPE_ALTERNATE_ISSUE);
	for (unsigned i = 0; i < SPE_CONTEXTS; i++)
		*cell++ = cell_if(record->has & SPE_HAS_CONTEXT << i, record->contexts[i]);
	*cell++ = cell_if(record->has & SPE_HAS_TIMESTAMP, record->timestamp);

	cell = add_address_details(record, cell);
	*cell++ = cell_text(lists.unknown);
	*cell = cell_if(payload->midr, payload->midr);
}

static void add_value(struct text *text, enum cell_type type, struct cell cell)
{
	if (type == CELL_TEXT)
		text_string(text, cell.text);
	else
		text_cell_number(text, type, cell.number);
}

void spe_fields_text(const struct spe_payload *payload, struct text *text)
{
	AUTO_TEXT struct text words = { 0 };
	struct cell cells[SPE_FIELDS];

	spe_fields(payload, &words, cells);
	for (size_t i = 0; i < SPE_FIELDS; i++) {
		if (!cells[i].present)
			continue;
		text_char(text, ' ');
		text_string(text, spe_columns[i].name);
		text_char(text, '=');
		add_value(text, spe_columns[i].type, cells[i]);
	}
	text->failed |= words.failed;
}

void spe_fields_json(const struct spe_payload *payload, struct text *text)
{
	AUTO_TEXT struct text words = { 0 };
	struct cell cells[SPE_FIELDS];
	const char *opening = "\"";

	spe_fields(payload, &words, cells);
	text_char(text, '{');
	for (size_t i = 0; i < SPE_FIELDS; i++) {
		if (!cells[i].present)
			continue;
		enum cell_type type = spe_columns[i].type;
		const char *quote = type == CELL_HEX || type == CELL_TEXT ? "\"" : "";
		text_string(text, opening);
		text_string(text, spe_columns[i].name);
		text_string(text, "\":");
		text_string(text, quote);
		add_value(text, type, cells[i]);
		text_string(text, quote);
		opening = ",\"";
	}
	text_char(text, '}');
	text->failed |= words.failed;
}
