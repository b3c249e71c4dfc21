/* How to get from a frame to its caller's, as libdw reads it from .eh_frame or .debug_frame.
 * Registers have their DWARF numbers. */
#ifndef IMAGE_FRAME_RULES_H
#define IMAGE_FRAME_RULES_H

#include "image/image.h"

/* The general registers of x86-64 and of aarch64 are below this. */
enum { RULED_REGISTERS = 32 };

/* One step of a DWARF expression. */
struct rule_operation {
	uint64_t code; /* DW_OP_* */
	uint64_t first, second;
};

enum rule_kind {
	RULE_SAVED_NEAR_CFA,	  /* in memory, `offset` from the CFA */
	RULE_REGISTER,		  /* the register `base`, plus `offset` */
	RULE_SAVED_AT_EXPRESSION, /* in memory, where the operations say */
	RULE_EXPRESSION,	  /* what they say */
};

struct value_rule {
	uint8_t kind; /* enum rule_kind */
	uint8_t target, base;
	uint8_t operation_count;
	uint32_t first_operation;
	uint64_t offset;
};

struct frame_rule {
	bool is_outermost;    /* it says that there is no caller */
	bool is_signal_frame; /* its caller was interrupted, and made no call */
	uint8_t return_register;
	uint8_t count;
	uint32_t operation_count;
	struct value_rule cfa;			      /* the stack pointer before the call */
	struct value_rule registers[RULED_REGISTERS]; /* those that the frame has changed */
	struct rule_operation operations[];
};

/* NULL if there is none for @offset. It lives as long as the set. Callable from any thread, but
 * calls on one image take turns, so keep the answers that will be needed again. */
const struct frame_rule *image_frame_rule(struct image *image, uint64_t offset);

/* Whether @offset is in the few instructions with which a program starts. */
bool image_is_start_code(struct image *image, uint64_t offset);

#endif
