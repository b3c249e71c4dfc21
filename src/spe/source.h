/* Where a load found its data. Each maker of processors numbers the places in its own way, so
 * these take @midr, the processor's main id register, which is 0 if it is not known. */
#ifndef SPE_SOURCE_H
#define SPE_SOURCE_H

#include "spe/record.h"

/* Such as "peer-core". NULL if the record has no source, or we do not know its meaning. */
const char *spe_source_name(const struct spe_record *record, uint32_t midr);
/* A sample's `data_src`. 0 unless the operation accesses memory. */
uint64_t spe_data_source(const struct spe_record *record, uint32_t midr);
/* The same under CHANGE_SPE_LEVELS. See struct spe_setup for @reports_snoops. */
uint64_t spe_detailed_data_source(const struct spe_record *record, uint32_t midr,
				  bool reports_snoops);

#endif
