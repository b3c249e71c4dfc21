/* Another source, with the call chains of its recorded samples completed. */
#ifndef SAMPLES_CHAINS_CHAIN_SOURCE_H
#define SAMPLES_CHAINS_CHAIN_SOURCE_H

#include "samples/source.h"

/* If there is anything to complete, puts it in the place of *@source, which it takes over. */
int chain_source_wrap(const struct recording *recording, const struct source_options *options,
		      struct hind_error *err, struct sample_source **source);

#endif
