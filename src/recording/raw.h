/* A bare PT stream or SPE buffer, and the programs that the user says it ran, as a recording. */
#ifndef RECORDING_RAW_H
#define RECORDING_RAW_H

#include "recording/recording.h"

enum { RAW_PROBE_SIZE = 16 << 10 };

/* Settles RAW_GUESS by the ending of @path, or else by the file's first bytes. */
enum raw_format raw_format_of(enum raw_format asked, const char *path, const uint8_t *start,
			      size_t size);

/* Fills in all of @recording but its images, its chunks and what is PT's. */
int raw_open(struct recording *recording, const struct recording_options *options,
	     struct hind_error *err);

#endif
