#include "spe/packet.h"

#define HEADER(byte, type, index) [byte] = { type, index, SPE_PACKET_SIZE(byte) }
#define FOUR_INDEXES(byte, type, first)                                   \
	HEADER(byte, type, first), HEADER((byte) + 1, type, (first) + 1), \
		HEADER((byte) + 2, type, (first) + 2), HEADER((byte) + 3, type, (first) + 3)
#define FOUR_SIZES(byte, type)                                                                 \
	HEADER(byte, type, 0), HEADER((byte) + 0x10, type, 0), HEADER((byte) + 0x20, type, 0), \
		HEADER((byte) + 0x30, type, 0)

const struct spe_header spe_headers[256] = {
	[0x00] = { SPE_PAD, 0, 1 },	      [0x01] = { SPE_END, 0, 1 },
	FOUR_SIZES(0x42, SPE_EVENTS),	      FOUR_SIZES(0x43, SPE_SOURCE),
	FOUR_INDEXES(0x48, SPE_OPERATION, 0), FOUR_INDEXES(0x64, SPE_CONTEXT, 0),
	HEADER(0x71, SPE_TIMESTAMP, 0),	      FOUR_INDEXES(0x98, SPE_COUNTER, 0),
	FOUR_INDEXES(0x9c, SPE_COUNTER, 4),   FOUR_INDEXES(0xb0, SPE_ADDRESS, 0),
	FOUR_INDEXES(0xb4, SPE_ADDRESS, 4),
};

static bool starts_long_header(uint8_t byte)
{
	return (byte & 0xfc) == 0x20;
}

struct spe_packet spe_packet_parse_slowly(const uint8_t *bytes, size_t size)
{
	const struct spe_packet bad = { .type = SPE_BAD, .size = 1 },
				cut = { .type = SPE_CUT_SHORT, .size = 1 };
	size_t prefix = starts_long_header(bytes[0]);
	if (size <= prefix)
		return cut;

	/* A prefix adds two bits to an index. Before a pad it is early drafts' alignment packet. */
	struct spe_header header = spe_headers[bytes[prefix]];
	bool has_wide_index = header.type == SPE_ADDRESS || header.type == SPE_COUNTER;
	if (header.type == SPE_BAD || (prefix && !has_wide_index && header.type != SPE_PAD))
		return bad;
	if (prefix + header.size > size)
		return cut;

	struct spe_packet packet = { .type = header.type,
				     .index = header.index,
				     .size = prefix + header.size };
	if (prefix && has_wide_index)
		packet.index |= (bytes[0] & 3) << 3;
	memcpy(&packet.payload, bytes + prefix + 1, header.size - 1);
	return packet;
}
