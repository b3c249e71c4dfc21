/* The samples of an Arm SPE trace, each with its record as raw data. For stream/source.c. */
#ifndef STREAM_SPE_SOURCE_H
#define STREAM_SPE_SOURCE_H

#include "stream/source.h"

/* Sets *@out as soon as there is something to close. */
int spe_source_open(const struct recording *recording, const struct source_options *options,
		    struct hind_error *err, struct sample_source **out);

#endif
