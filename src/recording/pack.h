/* A recording with all the files that it needs, as one archive. */
#ifndef RECORDING_PACK_H
#define RECORDING_PACK_H

#include "base/output.h"
#include "recording/recording.h"

/* @recording is no raw stream, and has not been decoded. Appends a line to @lacking for each file
 * that could not be found. *@file_count is how many were packed beside the recording. */
int pack_recording(const struct recording *recording, struct output *output,
		   struct progress progress, struct text *lacking, struct hind_error *err,
		   size_t *file_count);

#endif
