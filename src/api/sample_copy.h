/* Deep copies of a struct hind_sample. */
#ifndef API_SAMPLE_COPY_H
#define API_SAMPLE_COPY_H

#include "base/error.h"

/* As it was first released. */
#define FIRST_SAMPLE_SIZE offsetof(struct hind_sample, user_registers)

/* The bytes needed for all that @sample points to. */
size_t sample_parts_size(const struct hind_sample *sample);
/* Copies all that to @room, which is aligned to 8 bytes, and points @sample to the copies. A
 * field's data gets a NUL after it. */
void sample_move_parts(struct hind_sample *sample, void *room);

#endif
