/* The packets of Arm's Statistical Profiling Extension. Each is a header of one or two bytes that
 * gives the size of a little-endian payload, so one with an unknown index can be stepped over. */
#ifndef SPE_PACKET_H
#define SPE_PACKET_H

#include "base/core.h"

enum { SPE_LONGEST_PACKET = 10, SPE_PC_HEADER = 0xb0 };

/* With a header of one byte, whose bits 5:4 are the logarithm of the payload's size. */
#define SPE_PACKET_SIZE(header) (1 + (1 << ((header) >> 4 & 3)))

enum spe_packet_type {
	SPE_BAD,
	SPE_CUT_SHORT,
	SPE_PAD,
	SPE_END,
	SPE_TIMESTAMP,
	SPE_ADDRESS,
	SPE_COUNTER,
	SPE_CONTEXT,
	SPE_OPERATION,
	SPE_EVENTS,
	SPE_SOURCE,
};

enum spe_address { SPE_PC, SPE_TARGET, SPE_VIRTUAL, SPE_PHYSICAL, SPE_PREVIOUS, SPE_ADDRESSES };
enum spe_counter { SPE_TOTAL, SPE_ISSUE, SPE_TRANSLATION, SPE_ALTERNATE_ISSUE = 4, SPE_COUNTERS };
enum spe_class { SPE_CLASS_OTHER, SPE_CLASS_MEMORY, SPE_CLASS_BRANCH };

enum spe_event {
	SPE_L1_ACCESS = 1 << 2,
	SPE_L1_REFILL = 1 << 3,
	SPE_TLB_ACCESS = 1 << 4,
	SPE_TLB_WALK = 1 << 5,
	SPE_NOT_TAKEN = 1 << 6,
	SPE_MISPREDICTED = 1 << 7,
	SPE_LLC_ACCESS = 1 << 8,
	SPE_LLC_MISS = 1 << 9,
	SPE_REMOTE_ACCESS = 1 << 10,
	SPE_IN_TRANSACTION = 1 << 16,
	SPE_L2_ACCESS = 1 << 19,
	SPE_L2_MISS = 1 << 20,
	SPE_MODIFIED = 1 << 21,
	SPE_RECENTLY_FETCHED = 1 << 22,
	SPE_SNOOPED = 1 << 23,
};

struct spe_packet {
	uint8_t type;  /* enum spe_packet_type */
	uint8_t index; /* which address, counter or context; an operation's class */
	uint8_t size;  /* 1 for SPE_BAD and SPE_CUT_SHORT */
	uint64_t payload;
};

/* What each first byte stands for. One that starts a two-byte header is SPE_BAD here. */
struct spe_header {
	uint8_t type, index, size;
};
extern const struct spe_header spe_headers[256];

/* The same as spe_packet_parse(), for any packet. */
struct spe_packet spe_packet_parse_slowly(const uint8_t *bytes, size_t size);

/* @size is at least 1. */
static ALWAYS_INLINE struct spe_packet spe_packet_parse(const uint8_t *bytes, size_t size)
{
	struct spe_header header = spe_headers[bytes[0]];
	if (UNLIKELY(size < SPE_LONGEST_PACKET || header.type == SPE_BAD))
		return spe_packet_parse_slowly(bytes, size);

	unsigned half = 4 * (header.size - 1); /* of the payload's bits: 64 is too long a shift */
	uint64_t mask = ~(UINT64_MAX << half << half);
	return (struct spe_packet){ .type = header.type,
				    .index = header.index,
				    .size = header.size,
				    .payload = load_u64(bytes + 1) & mask };
}

/* The parts of an address packet's payload. Those of its top byte start at these bits. */
enum {
	SPE_BIT_TAG = 56,
	SPE_BIT_NSE = 60,
	SPE_BIT_LEVEL = 61,
	SPE_BIT_CHECKED = 62,
	SPE_BIT_NS = 63
};

static inline uint64_t spe_low_address(uint64_t payload)
{
	return payload & (UINT64_MAX >> 8);
}

static inline unsigned spe_non_secure(uint64_t payload)
{
	return payload >> SPE_BIT_NS;
}

static inline unsigned spe_exception_level(uint64_t payload)
{
	return payload >> SPE_BIT_LEVEL & 3;
}

static inline unsigned spe_tag_checked(uint64_t payload)
{
	return payload >> SPE_BIT_CHECKED & 1;
}

static inline unsigned spe_physical_tag(uint64_t payload)
{
	return payload >> SPE_BIT_TAG & 15;
}

#endif
