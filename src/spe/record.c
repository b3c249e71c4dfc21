#include "spe/record.h"

static ALWAYS_INLINE void keep(struct spe_record *record, const struct spe_packet *packet)
{
	if (UNLIKELY(spe_packet_is_unknown(packet))) {
		record->has |= SPE_HAS_UNKNOWN;
		return;
	}
	switch (packet->type) {
	case SPE_ADDRESS:
		record->has |= SPE_HAS_ADDRESS << packet->index;
		record->addresses[packet->index] = packet->payload;
		break;
	case SPE_COUNTER:
		record->has |= SPE_HAS_COUNTER << packet->index;
		record->counters[packet->index] = packet->payload;
		break;
	case SPE_CONTEXT:
		record->has |= SPE_HAS_CONTEXT << packet->index;
		record->contexts[packet->index] = packet->payload;
		break;
	case SPE_OPERATION:
		record->has |= SPE_HAS_OPERATION;
		record->class = packet->index;
		record->subclass = packet->payload;
		break;
	case SPE_EVENTS:
		record->has |= SPE_HAS_EVENTS;
		record->events = packet->payload;
		break;
	case SPE_SOURCE:
		record->has |= SPE_HAS_SOURCE;
		record->source = packet->payload;
		break;
	case SPE_TIMESTAMP:
		record->has |= SPE_HAS_TIMESTAMP;
		record->timestamp = packet->payload;
		break;
	default:
		break;
	}
}

enum spe_verdict spe_record_parse(const uint8_t *bytes, size_t size, struct spe_record *out)
{
	size_t room = min_u64(size, SPE_LONGEST_RECORD), at = 0;

	*out = (struct spe_record){ .bytes = bytes };
	while (at < room) {
		struct spe_packet packet = spe_packet_parse(bytes + at, room - at);
		if (packet.type == SPE_CUT_SHORT)
			break;
		bool second_pc = bytes[at] == SPE_PC_HEADER && spe_has_address(out, SPE_PC);
		if (UNLIKELY(packet.type == SPE_BAD || second_pc)) {
			out->size = at;
			return SPE_DAMAGED;
		}

		keep(out, &packet);
		at += packet.size;
		if (packet.type == SPE_TIMESTAMP || packet.type == SPE_END) {
			out->size = at;
			return SPE_WHOLE;
		}
	}
	out->size = at;
	return room == SPE_LONGEST_RECORD ? SPE_DAMAGED : SPE_INCOMPLETE;
}

bool spe_record_is_credible(const struct spe_record *record)
{
	const uint64_t always_clear = 0x0f00000000000003;
	uint64_t pc = record->addresses[SPE_PC];

	return spe_has_address(record, SPE_PC) && !(pc & always_clear) &&
	       (spe_non_secure(pc) || (record->has & SPE_HAS_OPERATION));
}

bool spe_recognize(const uint8_t *bytes, size_t size)
{
	size_t padding = 0, in_records = 0;

	for (size_t at = 0; at < size;) {
		struct spe_record record;
		if (bytes[at] == SPE_PC_HEADER &&
		    spe_record_parse(bytes + at, size - at, &record) == SPE_WHOLE &&
		    spe_record_is_credible(&record)) {
			in_records += record.size;
			at += record.size;
		} else {
			padding += !bytes[at++];
		}
	}
	return 2 * in_records > size - padding;
}
