/* An SPE record: the packets about one sampled operation, up to a timestamp or an END. */
#ifndef SPE_RECORD_H
#define SPE_RECORD_H

#include "spe/packet.h"

/* Twice what the architecture allows. A longer run of packets is damage. */
enum { SPE_LONGEST_RECORD = 4096 };

enum { SPE_CONTEXTS = 2 }; /* of EL1 and EL2 */

/* Where a packet's payload is kept. Parsing looks that up, since a branch for each kind of packet
 * would be mispredicted several times a record. */
enum spe_slot {
	SPE_SLOT_UNKNOWN,
	SPE_SLOT_NOTHING,
	SPE_SLOT_ADDRESSES,
	SPE_SLOT_COUNTERS = SPE_SLOT_ADDRESSES + SPE_ADDRESSES,
	SPE_SLOT_CONTEXTS = SPE_SLOT_COUNTERS + SPE_COUNTERS,
	SPE_SLOT_TIMESTAMP = SPE_SLOT_CONTEXTS + SPE_CONTEXTS,
	SPE_SLOT_SUBCLASS,
	SPE_SLOT_EVENTS,
	SPE_SLOT_SOURCE,
	SPE_SLOTS,
};

/* The bits of `has`. Those of an address, a counter or a context are shifted by its index. */
enum {
	SPE_HAS_UNKNOWN = 1 << SPE_SLOT_UNKNOWN,
	SPE_HAS_ADDRESS = 1 << SPE_SLOT_ADDRESSES,
	SPE_HAS_COUNTER = 1 << SPE_SLOT_COUNTERS,
	SPE_HAS_CONTEXT = 1 << SPE_SLOT_CONTEXTS,
	SPE_HAS_TIMESTAMP = 1 << SPE_SLOT_TIMESTAMP,
	SPE_HAS_OPERATION = 1 << SPE_SLOT_SUBCLASS,
	SPE_HAS_EVENTS = 1 << SPE_SLOT_EVENTS,
	SPE_HAS_SOURCE = 1 << SPE_SLOT_SOURCE,
};

/* A value that the record does not have is 0. */
struct spe_record {
	const uint8_t *bytes; /* borrowed: from its first packet to its last */
	uint32_t size;
	uint32_t has;
	uint8_t class;
	union {
		uint64_t slots[SPE_SLOTS];
		struct {
			uint64_t discarded[SPE_SLOT_ADDRESSES];
			uint64_t addresses[SPE_ADDRESSES]; /* whole payloads */
			uint64_t counters[SPE_COUNTERS], contexts[SPE_CONTEXTS];
			uint64_t timestamp, subclass, events, source;
		};
	};
};

enum spe_verdict {
	SPE_WHOLE,
	SPE_INCOMPLETE, /* the bytes end before the record does */
	SPE_DAMAGED,
};

/* Reads the record that starts at @bytes. For a damaged one, `size` is where the damage is: at a
 * bad packet, or at a second PC, which shows that the end of the record was lost. */
enum spe_verdict spe_record_parse(const uint8_t *bytes, size_t size, struct spe_record *out);
/* The same, a packet at a time. */
enum spe_verdict spe_record_parse_slowly(const uint8_t *bytes, size_t size, struct spe_record *out);
/* Whether a record is more than payload bytes that happen to parse. For finding the way back. */
bool spe_record_is_credible(const struct spe_record *record);
/* Whether @bytes, the start of a file, are SPE records. */
bool spe_recognize(const uint8_t *bytes, size_t size);

/* Whether its index is one that we know no meaning of. */
bool spe_packet_is_unknown(const struct spe_packet *packet);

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

/* With Advanced SIMD, SVE or SME, and without a load or a store. */
static inline bool spe_computes_vectors(const struct spe_record *record)
{
	bool is_simd = (record->subclass & 0xfc) == 0x04,
	     is_scalable = (record->subclass & 0x09) == 0x08;
	return record->class == SPE_CLASS_OTHER && (is_simd || is_scalable);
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
