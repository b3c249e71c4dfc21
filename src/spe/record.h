/* An SPE record: the packets about one sampled operation, up to a timestamp or an END. */
#ifndef SPE_RECORD_H
#define SPE_RECORD_H

#include "spe/packet.h"

/* Twice what the architecture allows. A longer run of packets is damage. */
enum { SPE_LONGEST_RECORD = 4096 };

/* The bits of `has`. Those of an address, a counter or a context are shifted by its index. */
enum {
	SPE_HAS_ADDRESS = 1 << 0,
	SPE_HAS_COUNTER = 1 << 8,
	SPE_HAS_CONTEXT = 1 << 16,
	SPE_HAS_TIMESTAMP = 1 << 20,
	SPE_HAS_OPERATION = 1 << 21,
	SPE_HAS_EVENTS = 1 << 22,
	SPE_HAS_SOURCE = 1 << 23,
	SPE_HAS_UNKNOWN = 1 << 24, /* some packet for which spe_packet_is_unknown() holds */
};

enum { SPE_CONTEXTS = 2 }; /* of EL1 and EL2 */

/* A value that the record does not have is 0. */
struct spe_record {
	const uint8_t *bytes; /* borrowed: from its first packet to its last */
	uint32_t size;
	uint32_t has;
	uint64_t addresses[SPE_ADDRESSES]; /* whole payloads */
	uint64_t timestamp, events, source;
	uint32_t contexts[SPE_CONTEXTS];
	uint16_t counters[SPE_COUNTERS];
	uint8_t class, subclass;
};

enum spe_verdict {
	SPE_WHOLE,
	SPE_INCOMPLETE, /* the bytes end before the record does */
	SPE_DAMAGED,
};

/* Reads the record that starts at @bytes. For a damaged one, `size` is where the damage is: at a
 * bad packet, or at a second PC, which shows that the end of the record was lost. */
enum spe_verdict spe_record_parse(const uint8_t *bytes, size_t size, struct spe_record *out);
/* Whether a record is more than payload bytes that happen to parse. For finding the way back. */
bool spe_record_is_credible(const struct spe_record *record);
/* Whether @bytes, the start of a file, are SPE records. */
bool spe_recognize(const uint8_t *bytes, size_t size);

static inline bool spe_packet_is_unknown(const struct spe_packet *packet)
{
	if (packet->type == SPE_COUNTER)
		return packet->index > SPE_TRANSLATION && packet->index != SPE_ALTERNATE_ISSUE;
	return (packet->type == SPE_ADDRESS && packet->index >= SPE_ADDRESSES) ||
	       (packet->type == SPE_CONTEXT && packet->index >= SPE_CONTEXTS);
}

static inline bool spe_has_address(const struct spe_record *record, enum spe_address which)
{
	return record->has & SPE_HAS_ADDRESS << which;
}

static inline bool spe_has_counter(const struct spe_record *record, enum spe_counter which)
{
	return record->has & SPE_HAS_COUNTER << which;
}

static inline bool spe_accesses_memory(const struct spe_record *record)
{
	return record->class == SPE_CLASS_MEMORY;
}

static inline bool spe_stores(const struct spe_record *record)
{
	return spe_accesses_memory(record) && (record->subclass & 1);
}

/* A packet has no room for the top byte of an address. This restores it for the kernel's, and
 * leaves out a tag. */
static inline uint64_t spe_address(const struct spe_record *record, enum spe_address which)
{
	uint64_t payload = record->addresses[which];
	unsigned level = spe_exception_level(payload);
	bool in_kernel = spe_non_secure(payload) && (level == 1 || level == 2);

	/* Not bits 55:48, of which a kernel with 52-bit addresses leaves some clear. */
	if (which == SPE_VIRTUAL)
		in_kernel = (payload >> 52 & 15) == 15;
	return spe_low_address(payload) | (in_kernel && which != SPE_PHYSICAL ? 0xffULL << 56 : 0);
}

#endif
