#include "spe/record.h"

#define ADDRESS(index) [index] = (SPE_SLOT_ADDRESSES + (index))
#define COUNTER(index) [index] = (SPE_SLOT_COUNTERS + (index))

/* By a packet's type and index. */
static const uint8_t slots[SPE_SOURCE + 1][32] = {
	[SPE_PAD] = { SPE_SLOT_NOTHING },
	[SPE_END] = { SPE_SLOT_NOTHING },
	[SPE_TIMESTAMP] = { SPE_SLOT_TIMESTAMP },
	[SPE_ADDRESS] = { ADDRESS(SPE_PC), ADDRESS(SPE_TARGET), ADDRESS(SPE_VIRTUAL),
			  ADDRESS(SPE_PHYSICAL), ADDRESS(SPE_PREVIOUS) },
	[SPE_COUNTER] = { COUNTER(SPE_TOTAL), COUNTER(SPE_ISSUE), COUNTER(SPE_TRANSLATION),
			  COUNTER(SPE_ALTERNATE_ISSUE) },
	[SPE_CONTEXT] = { SPE_SLOT_CONTEXTS, SPE_SLOT_CONTEXTS + 1 },
	[SPE_OPERATION] = { SPE_SLOT_SUBCLASS, SPE_SLOT_SUBCLASS, SPE_SLOT_SUBCLASS,
			    SPE_SLOT_SUBCLASS },
	[SPE_EVENTS] = { SPE_SLOT_EVENTS },
	[SPE_SOURCE] = { SPE_SLOT_SOURCE },
};

bool spe_packet_is_unknown(const struct spe_packet *packet)
{
	return slots[packet->type][packet->index] == SPE_SLOT_UNKNOWN;
}

enum spe_verdict spe_record_parse(const uint8_t *bytes, size_t size, struct spe_record *out)
{
	static const struct spe_record empty;
	size_t room = min_u64(size, SPE_LONGEST_RECORD), at = 0;
	enum spe_verdict verdict = room == SPE_LONGEST_RECORD ? SPE_DAMAGED : SPE_INCOMPLETE;
	uint8_t indexes[SPE_SLOTS] = { 0 };
	uint32_t has = 0;

	/* Assigning would clear it with a string instruction, which is slow to start. */
	memcpy(out, &empty, sizeof(*out) / 2);
	memcpy((char *)out + sizeof(*out) / 2, &empty, sizeof(*out) / 2);
	while (at < room) {
		struct spe_packet packet = spe_packet_parse(bytes + at, room - at);
		unsigned slot = slots[packet.type][packet.index];
		bool second_pc = has & 1U << slot & SPE_HAS_ADDRESS;
		if (UNLIKELY(packet.type == SPE_BAD || packet.type == SPE_CUT_SHORT || second_pc)) {
			verdict = packet.type == SPE_CUT_SHORT ? verdict : SPE_DAMAGED;
			break;
		}

		has |= 1U << slot;
		out->slots[slot] = packet.payload;
		indexes[slot] = packet.index;
		at += packet.size;
		if (packet.type == SPE_TIMESTAMP || packet.type == SPE_END) {
			verdict = SPE_WHOLE;
			break;
		}
	}
	out->bytes = bytes;
	out->size = at;
	out->has = has;
	out->class = indexes[SPE_SLOT_SUBCLASS];
	return verdict;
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
