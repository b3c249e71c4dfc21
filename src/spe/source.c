#include "spe/source.h"

#include "perfdata/data_source.h"

enum source_place {
	NOWHERE,
	L1,
	L2,
	L2_MODIFIED,
	PEER_CORE,
	PEER_CORE_MODIFIED,
	LOCAL_CLUSTER,
	PEER_CLUSTER,
	PEER_CLUSTER_MODIFIED,
	SYSTEM_CACHE,
	L3,
	L3_MODIFIED,
	REMOTE,
	REMOTE_CACHE,
	REMOTE_CACHE_MODIFIED,
	DRAM,
	REMOTE_DRAM,
	DEVICE,
};

#define HIT(where, number, snooped) \
	.level = SOURCE_HIT | (where), .level_number = (number), .snoop = (snooped)
#define PEER .more_snoop = MORE_SNOOP_PEER

static const struct {
	const char *name;
	union data_source source;
} places[] = {
	[L1] = { "l1", { HIT(LEVEL_L1, 1, SNOOP_NONE) } },
	[L2] = { "l2", { HIT(LEVEL_L2, 2, SNOOP_NONE) } },
	[L2_MODIFIED] = { "l2-hitm", { HIT(LEVEL_L2, 2, SNOOP_MODIFIED) } },
	[PEER_CORE] = { "peer-core", { HIT(LEVEL_L2, 2, 0), PEER } },
	[PEER_CORE_MODIFIED] = { "peer-core-hitm", { HIT(LEVEL_L2, 2, SNOOP_MODIFIED), PEER } },
	[LOCAL_CLUSTER] = { "local-cluster", { HIT(LEVEL_L3, 3, 0), PEER } },
	[PEER_CLUSTER] = { "peer-cluster", { HIT(LEVEL_L3, 3, 0), PEER } },
	[PEER_CLUSTER_MODIFIED] = { "peer-cluster-hitm",
				    { HIT(LEVEL_L3, 3, SNOOP_MODIFIED), PEER } },
	[SYSTEM_CACHE] = { "system-cache", { HIT(LEVEL_L3, 3, SNOOP_HIT) } },
	[L3] = { "l3", { HIT(LEVEL_L3, 3, SNOOP_HIT) } },
	[L3_MODIFIED] = { "l3-hitm", { HIT(LEVEL_L3, 3, SNOOP_MODIFIED) } },
	[REMOTE] = { "remote",
		     { .level = SOURCE_UNKNOWN,
		       .level_number = LEVEL_NUMBER_UNKNOWN,
		       .remote = 1,
		       PEER } },
	[REMOTE_CACHE] = { "remote-cache",
			   { HIT(LEVEL_FAR_CACHE, LEVEL_NUMBER_ANY_CACHE, 0), .remote = 1, PEER } },
	[REMOTE_CACHE_MODIFIED] = { "remote-cache-hitm",
				    { HIT(LEVEL_FAR_CACHE, LEVEL_NUMBER_ANY_CACHE, SNOOP_MODIFIED),
				      .remote = 1, PEER } },
	[DRAM] = { "dram", { HIT(LEVEL_RAM, LEVEL_NUMBER_RAM, SNOOP_NONE) } },
	[REMOTE_DRAM] = { "remote-dram",
			  { HIT(LEVEL_REMOTE_RAM, LEVEL_NUMBER_RAM, 0), .remote = 1 } },
	[DEVICE] = { "io", { HIT(LEVEL_IO, LEVEL_NUMBER_IO, SNOOP_NONE) } },
};

enum { SOURCE_CODES = 19 };

/* The enum source_place of each code, or NULL for a processor that we do not know. */
static const uint8_t *numbering_of(uint32_t midr)
{
	static const uint8_t arm[SOURCE_CODES] = {
		L1, [8] = L2, PEER_CORE, LOCAL_CLUSTER, SYSTEM_CACHE, PEER_CLUSTER, REMOTE, DRAM,
	};
	static const uint8_t ampere[SOURCE_CODES] = {
		PEER_CORE, [3] = SYSTEM_CACHE, [5] = REMOTE, [7] = DRAM, L1, L2,
	};
	static const uint8_t hisilicon[SOURCE_CODES] = {
		PEER_CORE,
		PEER_CORE_MODIFIED,
		L3,
		L3_MODIFIED,
		PEER_CLUSTER,
		PEER_CLUSTER_MODIFIED,
		REMOTE_CACHE,
		REMOTE_CACHE_MODIFIED,
		DRAM,
		REMOTE_DRAM,
		[13] = DEVICE,
		[16] = L2,
		L2_MODIFIED,
		L1,
	};

	/* The maker and the part, without the revision. */
	switch (midr >> 24 << 12 | (midr >> 4 & 0xfff)) {
	case 0x41d0c: /* Neoverse N1 */
	case 0x41d49: /* Neoverse N2 */
	case 0x41d40: /* Neoverse V1 */
	case 0x41d4f: /* Neoverse V2 */
	case 0x41d84: /* Neoverse V3 */
	case 0x41d4b: /* Cortex-A78C */
	case 0x41d4d: /* Cortex-A715 */
	case 0x41d81: /* Cortex-A720 */
	case 0x41d89: /* Cortex-A720AE */
	case 0x41d87: /* Cortex-A725 */
	case 0x41d44: /* Cortex-X1 */
	case 0x41d4c: /* Cortex-X1C */
	case 0x41d4e: /* Cortex-X3 */
	case 0x41d82: /* Cortex-X4 */
	case 0x41d85: /* Cortex-X925 */
	case 0x4e010: /* NVIDIA Olympus */
	case 0x6dd49: /* Cobalt 100, a Neoverse N2 */
		return arm;
	case 0xc0ac4: /* AmpereOne */
		return ampere;
	case 0x48d06: /* HiSilicon HIP12 */
		return hisilicon;
	default:
		return NULL;
	}
}

static enum source_place place_of(const struct spe_record *record, const uint8_t *numbering)
{
	bool known = numbering && (record->has & SPE_HAS_SOURCE) && record->source < SOURCE_CODES;
	return known ? numbering[record->source] : NOWHERE;
}

const char *spe_source_name(const struct spe_record *record, uint32_t midr)
{
	return places[place_of(record, numbering_of(midr))].name;
}

static union data_source source_from_events(uint64_t events)
{
	union data_source source = { .remote = (events & SPE_REMOTE_ACCESS) != 0 };

	if (events & (SPE_LLC_ACCESS | SPE_LLC_MISS))
		source.level = LEVEL_L3 | (events & SPE_LLC_MISS ? SOURCE_MISS : SOURCE_HIT);
	else if (events & (SPE_L1_ACCESS | SPE_L1_REFILL))
		source.level = LEVEL_L1 | (events & SPE_L1_REFILL ? SOURCE_MISS : SOURCE_HIT);
	return source;
}

static union data_source source_of(const struct spe_record *record, const uint8_t *numbering)
{
	if (!numbering)
		return source_from_events(record->events);
	if (spe_stores(record))
		return (union data_source){ .level = SOURCE_UNKNOWN,
					    .level_number = LEVEL_NUMBER_UNKNOWN,
					    .snoop = SNOOP_UNKNOWN };
	if (record->has & SPE_HAS_SOURCE)
		return places[place_of(record, numbering)].source;
	return record->events & SPE_L1_REFILL ? source_from_events(record->events)
					      : places[L1].source;
}

static uint64_t with_operation(union data_source source, const struct spe_record *record)
{
	source.operation = !spe_accesses_memory(record) ? SOURCE_UNKNOWN
			   : spe_stores(record)		? OPERATION_STORE
							: OPERATION_LOAD;
	if (record->events & (SPE_TLB_ACCESS | SPE_TLB_WALK))
		source.tlb =
			TLB_WALKER | (record->events & SPE_TLB_WALK ? SOURCE_MISS : SOURCE_HIT);
	return source.value;
}

uint64_t spe_data_source(const struct spe_record *record, uint32_t midr)
{
	return spe_accesses_memory(record)
		       ? with_operation(source_of(record, numbering_of(midr)), record)
		       : 0;
}

/* From the nearest out. */
static const struct cache {
	uint32_t access, miss;
	uint8_t level, number;
} caches[] = {
	{ SPE_L1_ACCESS, SPE_L1_REFILL, LEVEL_L1, 1 },
	{ SPE_RECENTLY_FETCHED, 0, LEVEL_FILL_BUFFER, LEVEL_NUMBER_FILL_BUFFER },
	{ SPE_L2_ACCESS, SPE_L2_MISS, LEVEL_L2, 2 },
	{ SPE_LLC_ACCESS, SPE_LLC_MISS, LEVEL_L3, 3 },
};

/* For a load the nearest that it hit, or else the farthest that it missed. For a store the farthest
 * that it reached. */
static const struct cache *telling_cache(const struct spe_record *record)
{
	const struct cache *farthest = NULL;

	for (const struct cache *cache = caches; cache < caches + COUNT_OF(caches); cache++) {
		bool misses = record->events & cache->miss;
		bool hits = !misses && (record->events & cache->access);
		if (hits && !spe_stores(record))
			return cache;
		if (misses || (hits && cache->miss))
			farthest = cache;
	}
	return farthest;
}

uint64_t spe_detailed_data_source(const struct spe_record *record, uint32_t midr,
				  bool reports_snoops)
{
	if (!spe_accesses_memory(record) && !spe_computes_vectors(record))
		return 0;

	uint64_t events = record->events;
	const uint8_t *numbering = numbering_of(midr);
	union data_source source = { 0 };
	if (numbering &&
	    ((record->has & SPE_HAS_SOURCE) || spe_stores(record) || !(events & SPE_L1_REFILL)))
		source = source_of(record, numbering);

	if (!source.level) {
		const struct cache *cache =
			spe_accesses_memory(record) ? telling_cache(record) : NULL;
		source.level =
			!cache ? SOURCE_UNKNOWN
			       : cache->level | (events & cache->miss ? SOURCE_MISS : SOURCE_HIT);
		source.level_number = cache ? cache->number : LEVEL_NUMBER_UNKNOWN;
	}
	if (!source.snoop && (events & SPE_SNOOPED))
		source.snoop = events & SPE_MODIFIED ? SNOOP_MODIFIED : SNOOP_HIT;
	else if (!source.snoop)
		source.snoop = reports_snoops ? SNOOP_NONE : SNOOP_UNKNOWN;
	source.remote |= (events & SPE_REMOTE_ACCESS) != 0;
	return with_operation(source, record);
}
