/* An SPE record as the raw data of a sample. docs/spe.md gives the layout. */
#ifndef SPE_PAYLOAD_H
#define SPE_PAYLOAD_H

#include "perfdata/sample.h"
#include "spe/record.h"

enum { SPE_PAYLOAD_HEADER = 24, SPE_LONGEST_PAYLOAD = SPE_PAYLOAD_HEADER + SPE_LONGEST_RECORD + 8 };

struct spe_payload {
	struct spe_record record;
	uint32_t midr;	 /* of the processor that made it; 0 if not known */
	uint64_t number; /* from 0, in its recording: the samples of one record share it */
};

/* Gives the size, which is 4 less than a multiple of 8. */
size_t spe_payload_encode(const struct spe_payload *payload, uint8_t raw[SPE_LONGEST_PAYLOAD]);
/* False unless @sample carries a record. The result borrows from it. */
bool spe_payload_parse(const struct perf_sample *sample, struct spe_payload *out);

#endif
