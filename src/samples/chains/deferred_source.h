/* Another source, whose samples wait for the user-mode chains that the kernel has deferred. */
#ifndef SAMPLES_CHAINS_DEFERRED_SOURCE_H
#define SAMPLES_CHAINS_DEFERRED_SOURCE_H

#include "samples/source.h"

/* Puts it in the place of *@source, which it takes over. */
int deferred_source_wrap(const struct recording *recording, struct hind_error *err,
			 struct sample_source **source);

#endif
