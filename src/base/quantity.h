/* Numbers as people type them. Each parser takes the whole of @text, or fails with
 * HIND_ERR_ARGUMENT and a message that shows a valid example. */
#ifndef BASE_QUANTITY_H
#define BASE_QUANTITY_H

#include "base/error.h"

enum { NS_PER_SECOND = 1000000000 };

/* Decimal, or hexadecimal after 0x. */
int parse_number(const char *text, struct hind_error *err, uint64_t *out);
/* Bytes: 4096, 64K, 1.5M, 2GiB. Every unit is a power of 1024, in either case. */
int parse_size(const char *text, struct hind_error *err, uint64_t *out);
/* Nanoseconds: 250ns, 10us, 1.5ms, 2s. The unit is required, except for 0. */
int parse_duration(const char *text, struct hind_error *err, uint64_t *out);

#endif
