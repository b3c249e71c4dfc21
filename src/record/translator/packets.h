/* Turns the branches in a log into packets. Nearly all the recorder's time goes here. */
#ifndef RECORD_TRANSLATOR_PACKETS_H
#define RECORD_TRANSLATOR_PACKETS_H

#include "pt/encoder.h"

/* Encodes from @log up to the first entry that is no branch, and returns where that is. There is
 * one before @end or at it, and eight bytes can be read there. */
const uint8_t *encode_branches(struct pt_encoder *encoder, const uint8_t *log, const uint8_t *end);

#endif
