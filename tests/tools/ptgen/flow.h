/* The flow log, which the QEMU plugin writes and ptgen replays. Each record is a header, and a
 * payload that is padded to 8 bytes. */
#ifndef PTGEN_FLOW_H
#define PTGEN_FLOW_H

#include <stdint.h>

enum logged_type {
	LOGGED_BLOCK,	  /* struct logged_block; ids count up from 0 */
	LOGGED_RUN,	  /* the uint32_t ids of the blocks that ran */
	LOGGED_MAP,	  /* struct logged_map; the first is the program itself */
	LOGGED_HANDLER,	  /* the uint64_t address of a signal handler */
	LOGGED_SIGRETURN, /* nothing */
};

struct logged_header {
	uint32_t type, size, thread;
	int32_t system_call; /* that ends a run, or -1 */
};

/* The last instruction of a block. */
enum logged_ending {
	ENDS_PLAINLY,
	ENDS_IN_REP,
	ENDS_IN_CONDITIONAL,
	ENDS_IN_JUMP,
	ENDS_IN_CALL,
	ENDS_IN_INDIRECT_JUMP,
	ENDS_IN_INDIRECT_CALL,
	ENDS_IN_RETURN,
	ENDS_IN_KERNEL,
};

struct logged_block {
	uint64_t ip, target;
	uint16_t count, ending;
	uint8_t lengths[]; /* of each instruction */
};

struct logged_map {
	uint64_t address, size, offset;
	char path[];
};

/* The numbers of x86-64, whatever the host is. */
enum {
	GUEST_MMAP = 9,
	GUEST_SIGACTION = 13,
	GUEST_SIGRETURN = 15,
	GUEST_GETPID = 39,
	GUEST_CLONE = 56,
	GUEST_EXIT = 60,
	GUEST_FUTEX = 202,
	GUEST_CLONE3 = 435,
};

#endif
