/* An id for a recording, which has none of its own. */
#ifndef RECORDING_IDENTITY_H
#define RECORDING_IDENTITY_H

#include "recording/recording.h"

struct recording_id {
	char digits[17]; /* hexadecimal */
};

/* A hash of its header, its first records, and the size and both ends of each stream of trace. So
 * it is quick for any size, and a copy has the same id whatever its name. */
int recording_identify(const struct recording *recording, struct hind_error *err,
		       struct recording_id *out);

#endif
