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

/* By first byte, the slots of the packets that only give a value: all but a PC, padding, the ends
 * of a record, and those that are unknown or have a longer header. */
#define PLAIN_PACKETS(X)                                                       \
	X(0xb0 + SPE_TARGET, SPE_SLOT_ADDRESSES + SPE_TARGET)                  \
	X(0xb0 + SPE_VIRTUAL, SPE_SLOT_ADDRESSES + SPE_VIRTUAL)                \
	X(0xb0 + SPE_PHYSICAL, SPE_SLOT_ADDRESSES + SPE_PHYSICAL)              \
	X(0xb0 + SPE_PREVIOUS, SPE_SLOT_ADDRESSES + SPE_PREVIOUS)              \
	X(0x98 + SPE_TOTAL, SPE_SLOT_COUNTERS + SPE_TOTAL)                     \
	X(0x98 + SPE_ISSUE, SPE_SLOT_COUNTERS + SPE_ISSUE)                     \
	X(0x98 + SPE_TRANSLATION, SPE_SLOT_COUNTERS + SPE_TRANSLATION)         \
	X(0x98 + SPE_ALTERNATE_ISSUE, SPE_SLOT_COUNTERS + SPE_ALTERNATE_ISSUE) \
	X(0x64, SPE_SLOT_CONTEXTS)                                             \
	X(0x65, SPE_SLOT_CONTEXTS + 1)                                         \
	FOUR(X, 0x48, 1, SPE_SLOT_SUBCLASS)                                    \
	FOUR(X, 0x42, 0x10, SPE_SLOT_EVENTS)                                   \
	FOUR(X, 0x43, 0x10, SPE_SLOT_SOURCE)
#define FOUR(X, byte, step, slot) \
	X(byte, slot)             \
	X((byte) + (step), slot) X((byte) + 2 * (step), slot) X((byte) + 3 * (step), slot)

#define DESCRIBE(byte, slot)                                                                    \
	.sizes[byte] = SPE_PACKET_SIZE(byte), .slots[byte] = (slot), .has[byte] = 1U << (slot), \
	.masks[byte] = UINT64_MAX >> (64 - 8 * (SPE_PACKET_SIZE(byte) - 1)),

/* Arrays of their own, so that the next packet is two loads and an addition away. */
static const struct {
	uint8_t sizes[256]; /* 0 for any other packet */
	uint8_t slots[256];
	uint32_t has[256];
	uint64_t masks[256]; /* of the payload */
} plain = { PLAIN_PACKETS(DESCRIBE) };

static ALWAYS_INLINE void clear_record(struct spe_record *record)
{
	/* Assigning would clear it with a string instruction, which is slow to start. */
	enum { THIRD = sizeof(*record) / 3 };
	memset(record, 0, THIRD);
	memset((char *)record + THIRD, 0, THIRD);
	memset((char *)record + 2 * (size_t)THIRD, 0, sizeof(*record) - 2 * (size_t)THIRD);
}

/* Reads a record as processors write it: a PC, plain packets and padding, and an end. False for
 * any other, and if the bytes end soon after it. */
static ALWAYS_INLINE bool parse_usual(const uint8_t *bytes, size_t room, struct spe_record *out)
{
	enum { END_HEADER = 0x01, TIMESTAMP_HEADER = 0x71, WORD_PACKET = 1 + sizeof(uint64_t) };
	if (room < 2 * (size_t)WORD_PACKET || bytes[0] != SPE_PC_HEADER)
		return false;

	const uint8_t *at = bytes + WORD_PACKET, *last = bytes + room - WORD_PACKET;
	uint32_t has = SPE_HAS_ADDRESS << SPE_PC;
	uint8_t headers[SPE_SLOTS];
	size_t header;

	clear_record(out);
	out->addresses[SPE_PC] = load_u64(bytes + 1);
	headers[SPE_SLOT_SUBCLASS] = 0;
	do {
		for (size_t size; (size = plain.sizes[header = *at]);) {
			size_t slot = plain.slots[header];
			out->slots[slot] = load_u64(at + 1) & plain.masks[header];
			headers[slot] = header;
			has |= plain.has[header];
			at += size;
			if (UNLIKELY(at > last))
				return false;
		}
		/* Steps over up to seven bytes of padding, without a branch. */
		has |= (uint32_t)!header << SPE_SLOT_NOTHING;
		at += __builtin_ctzll(load_u64(at) | UINT64_C(1) << 63) / 8;
		if (UNLIKELY(at > last))
			return false;
		header = *at;
	} while (!header || plain.sizes[header]);

	if (header == TIMESTAMP_HEADER) {
		out->timestamp = load_u64(at + 1);
		out->has = has | SPE_HAS_TIMESTAMP;
		out->size = at + WORD_PACKET - bytes;
	} else {
		out->has = has | 1U << SPE_SLOT_NOTHING;
		out->size = at + 1 - bytes;
	}
	out->bytes = bytes;
	out->class = headers[SPE_SLOT_SUBCLASS] & 3;
	return header == TIMESTAMP_HEADER || header == END_HEADER;
}

enum spe_verdict spe_record_parse(const uint8_t *bytes, size_t size, struct spe_record *out)
{
	if (LIKELY(parse_usual(bytes, min_u64(size, SPE_LONGEST_RECORD), out)))
		return SPE_WHOLE;
	return spe_record_parse_slowly(bytes, size, out);
}

NEVER_INLINE enum spe_verdict spe_record_parse_slowly(const uint8_t *bytes, size_t size,
						      struct spe_record *out)
{
	size_t room = min_u64(size, SPE_LONGEST_RECORD), at = 0;
	enum spe_verdict verdict = room == SPE_LONGEST_RECORD ? SPE_DAMAGED : SPE_INCOMPLETE;
	uint8_t indexes[SPE_SLOTS] = { 0 };
	uint32_t has = 0;

	clear_record(out);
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
