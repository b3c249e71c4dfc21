/* Recordings with LBR call stacks, told through a model of the hardware. */
#ifndef TESTS_SUPPORT_LBR_H
#define TESTS_SUPPORT_LBR_H

#include "support/story.h"

enum { LBR_REGISTERS = 8 };

/* All zero is an empty stack. */
struct lbr_model {
	struct perf_branch registers[LBR_REGISTERS];
	unsigned top, valid;
};

/* Function N is called fN, and is at FUNCTION(N) in process 100, which is called "app". */
#define FUNCTION(number) (0x10000 + 0x100 * (uint64_t)(number))
#define KERNEL_IP UINT64_C(0xffffffff81000010)

/* The events are "cycles", with LBR call stacks, and "page-faults", with the kernel's chain. */
void lbr_story_begin(struct story *story);
void lbr_call(struct lbr_model *lbr, unsigned caller, unsigned callee);
void lbr_return(struct lbr_model *lbr);
/* @ip is in user mode. A fault is always in the kernel. */
void lbr_story_sample(struct story *story, const struct lbr_model *lbr, uint64_t ip,
		      bool in_kernel);
void lbr_story_fault(struct story *story, uint64_t ip);

#endif
