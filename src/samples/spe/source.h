/* The samples of an Arm SPE trace, each with its record as raw data. For samples/source.c. */
#ifndef SAMPLES_SPE_SOURCE_H
#define SAMPLES_SPE_SOURCE_H

#include "samples/source.h"

/* Sets *@out as soon as there is something to close. */
int spe_source_open(const struct recording *recording, const struct source_options *options,
		    struct hind_error *err, struct sample_source **out);

#endif
