/* How the recorder gives orders to the guest's first process.
 *
 * That process runs a marked instruction. The plugin then stops the processor, and with it the
 * virtual clock, takes the last result out of the mailbox, and puts the next order in. */
#ifndef EMULATE_MACHINE_MAILBOX_H
#define EMULATE_MACHINE_MAILBOX_H

#include <stdint.h>

enum {
	/* Where the process has its code, as cmake/plugin.cmake links it, and its mailbox. */
	INIT_ADDRESS = 0x6874000,
	INIT_SIZE = 0x10000,
	MAILBOX_ADDRESS = 0x10000000,
	/* What the arguments of an order point at. It holds the longest command line. */
	MAILBOX_DATA = MAILBOX_ADDRESS + 0x1000,
	MAILBOX_DATA_SIZE = 4 << 20,
};

/* A marked instruction is `cmpl $MARK, (%rdi)`. */
enum {
	MARK_ORDER = 0x48545201,
	MARK_ITSELF,	/* it reads itself, which shows the plugin where QEMU has the guest's RAM */
	MARK_RING_PAGE, /* it reads the next page of the kernel's ring of records */
};

enum order_kind {
	ORDER_SYSCALL,
	ORDER_READ_FULLY, /* as read(), but it stops only at the end or at an error */
	ORDER_SHOW_RING,  /* its address and its size */
	/* These two are for the plugin. The first has the bounds of the kernel's text, the
	 * address of its function that starts a module, and the offsets for signals_start(). */
	ORDER_START_TRACE,
	ORDER_STOP_TRACE,
};

struct mailbox {
	uint32_t kind, number;
	uint64_t arguments[6];
	int64_t result;
};

#endif
