/* Seven bits a byte, lowest first, as in protobuf and Thrift. */
#ifndef BASE_VARINT_H
#define BASE_VARINT_H

#include "base/core.h"

enum { LONGEST_VARINT = 10 };

static inline size_t varint_size(uint64_t value)
{
	return (63 - __builtin_clzll(value | 1)) / 7 + 1;
}

/* A signed number as one that is small whatever its sign, and back. */
static inline uint64_t zigzag(uint64_t number)
{
	return number << 1 ^ -(number >> 63);
}

static inline uint64_t unzigzag(uint64_t number)
{
	return number >> 1 ^ -(number & 1);
}

/* Gives its end. */
static inline char *put_varint(char *at, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*at++ = (char)(value | 0x80);
	*at = (char)value;
	return at + 1;
}

/* Only for what put_varint() has written. */
static inline uint64_t take_varint(const char **at)
{
	uint64_t value = 0;

	for (unsigned shift = 0;; shift += 7) {
		uint8_t byte = *(*at)++;
		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return value;
	}
}

#endif
