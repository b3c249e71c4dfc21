/* Turns the branches in a log into packets. Nearly all the recorder's time goes here. */
#ifndef TRANSLATE_PACKETS_H
#define TRANSLATE_PACKETS_H

#include "translate/shadow_stack.h"

enum { LOG_READ_AHEAD = 64 };

/* Encodes from @log up to the first entry that is no branch, and returns where that is. There is
 * one before @end or at it, and twice LOG_READ_AHEAD bytes can be read there. */
const uint8_t *encode_branches(struct pt_encoder *encoder, struct shadow_stack *stack,
			       const uint8_t *log, const uint8_t *end);

#endif
