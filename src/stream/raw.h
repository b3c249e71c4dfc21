/* A bare PT stream, and the programs that the user says it ran, as a recording. */
#ifndef STREAM_RAW_H
#define STREAM_RAW_H

#include "stream/recording.h"

/* Fills in all of @recording but its images and chunks. */
int raw_open(struct recording *recording, const struct recording_options *options,
	     struct hind_error *err);

#endif
