#include "spe/packet_text.h"

#include <inttypes.h>

#include "base/hexdump.h"
#include "spe/words.h"

static void describe_unknown(struct text *text, const char *name, const struct spe_packet *packet)
{
	text_printf(text, "%s 0x%" PRIx64 " (%u)", name, packet->payload, packet->index);
}

static void describe_address(struct text *text, const struct spe_packet *packet,
			     struct spe_wording as_perf)
{
	static const char *const code_names[] = {
		[SPE_PC] = "PC", [SPE_TARGET] = "TGT", [SPE_PREVIOUS] = "PBT"
	};
	uint64_t payload = packet->payload;

	if (packet->index == SPE_PC || packet->index == SPE_TARGET ||
	    (packet->index == SPE_PREVIOUS && as_perf.vocabulary == SPE_WORDS_OF_PERF_7))
		text_printf(text, "%s 0x%" PRIx64 " el%u ns=%u", code_names[packet->index],
			    spe_low_address(payload), spe_exception_level(payload),
			    spe_non_secure(payload));
	else if (packet->index == SPE_VIRTUAL)
		text_printf(text, "VA 0x%" PRIx64, payload);
	else if (packet->index == SPE_PHYSICAL)
		text_printf(text, "PA 0x%" PRIx64 " ns=%u ch=%u pat=%x", spe_low_address(payload),
			    spe_non_secure(payload), spe_tag_checked(payload),
			    spe_physical_tag(payload));
	else
		describe_unknown(text, "ADDR", packet);
}

static void describe_counter(struct text *text, const struct spe_packet *packet)
{
	static const char *const names[] = { "TOT", "ISSUE", "XLAT" };

	text_string(text, "LAT ");
	text_unsigned(text, packet->payload, 0);
	text_char(text, ' ');
	text_string(text, packet->index < COUNT_OF(names) ? names[packet->index] : "");
}

static void describe_operation(struct text *text, const struct spe_packet *packet,
			       struct spe_wording as_perf)
{
	if (packet->index > SPE_CLASS_BRANCH) {
		describe_unknown(text, "OP-TYPE", packet);
		return;
	}
	/* The columns end in the space that the first word brings. */
	text->size -= !text->failed;
	size_t start = text->size;
	spe_operation_words(text, packet->index, packet->payload, as_perf);
	if (text->size == start)
		text_char(text, ' ');
}

static void describe(struct text *text, const struct spe_packet *packet, struct spe_wording as_perf)
{
	switch (packet->type) {
	case SPE_OPERATION:
		describe_operation(text, packet, as_perf);
		break;
	case SPE_PAD:
	case SPE_END:
		text_string(text, packet->type == SPE_PAD ? "PAD" : "END");
		break;
	case SPE_TIMESTAMP:
	case SPE_SOURCE:
		text_string(text, packet->type == SPE_SOURCE ? "DATA-SOURCE " : "TS ");
		text_signed(text, (int64_t)packet->payload, 0);
		break;
	case SPE_ADDRESS:
		describe_address(text, packet, as_perf);
		break;
	case SPE_COUNTER:
		describe_counter(text, packet);
		break;
	case SPE_CONTEXT:
		text_printf(text, "CONTEXT 0x%" PRIx64 " el%u", packet->payload, packet->index + 1);
		break;
	case SPE_EVENTS:
		text_string(text, "EV");
		spe_event_words(text, packet->payload, as_perf);
		break;
	default:
		text_string(text, "Bad packet!");
	}
}

size_t spe_list_packets(struct text *text, perf_changes changes, uint32_t midr, uint64_t offset,
			const uint8_t *bytes, size_t size, bool ends_stream)
{
	struct spe_wording as_perf = {
		.separator = ' ',
		.vocabulary =
			changes & CHANGE_SPE_PACKETS ? SPE_WORDS_OF_PERF_7 : SPE_WORDS_OF_PERF_6,
		.midr = midr,
	};
	size_t at = 0;

	while (size - at >= (ends_stream ? 1 : DUMP_LINE_BYTES)) {
		struct spe_packet packet = spe_packet_parse(bytes + at, size - at);
		size_t length = packet.size, most = min_u64(size - at, DUMP_LINE_BYTES);
		while (packet.type == SPE_PAD && length < most && !bytes[at + length])
			length++;

		text_dump_columns(text, offset + at, bytes + at, length);
		describe(text, &packet, as_perf);
		text_char(text, '\n');
		at += length;
	}
	return at;
}
