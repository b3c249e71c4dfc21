/* The memory that the recorder shares with its plugin for QEMU's system emulator: the orders for
 * the guest, and one ring of all that the processor did, in order. */
#ifndef EMULATE_MACHINE_CHANNEL_H
#define EMULATE_MACHINE_CHANNEL_H

#include "emulate/channel.h"
#include "emulate/machine/mailbox.h"

enum {
	MACHINE_CHANNEL_VERSION = 3,
	LONGEST_REPORT = 1 << 16,
	/* Of the kernel's ring of records, which is emptied after each block. */
	RECORD_RING_PAGES = 64,
};

struct machine_channel {
	uint32_t version;
	int32_t recorder; /* its process id */
	/* The plugin counts each time that the guest asks for an order, and then waits until the
	 * recorder has counted as many. */
	_Atomic uint32_t requests, orders, plugin_sleeps;
	struct mailbox mailbox;
	uint32_t data_size; /* this much goes to the guest with an order, and comes back */
	struct ring ring;
	_Alignas(8) uint8_t data[MAILBOX_DATA_SIZE];
};

/* A word in the ring is the number of a block that starts to run, or else begins a report: it is
 * then WORD_IS_EVENT, the type and a size, and a value of 64 bits and that many bytes follow. */
enum { REPORT_TYPE_SHIFT = 24, REPORT_HEADER_WORDS = 3 };

enum cpu_report_type {
	/* These tell of the step from the last block to the next. */
	CPU_CUT,       /* it started only some of its instructions: see PROGRESS_SIZE_SHIFT */
	CPU_CLOCK,     /* the next starts at this TSC, or later */
	CPU_INTERRUPT, /* the next is a handler, which will return to this address */
	CPU_EXCEPTION, /* the same, for one that an instruction raised */
	CPU_MOVED,     /* the next runs at this address, and not where it was defined */
	CPU_STOP,      /* there is no next */

	CPU_BLOCK,	     /* defines the next number: its code_mode, a guest_block, its code */
	CPU_FORGET_BLOCKS,   /* numbers start from 0 again */
	CPU_PAGE,	     /* the page of kernel code at this address */
	CPU_RECORD,	     /* one that the kernel has just put into its ring */
	CPU_MODULE_FUNCTION, /* a struct module_function, at this address */
	CPU_CODE,   /* at this address, of that function or of the BPF program just named */
	CPU_SIGNAL, /* the running thread takes this enum signal_step: a struct guest_siginfo */
};

enum signal_step {
	SIGNAL_HANDLED,
	SIGNAL_HANDLER_END,
	SIGNAL_FATAL,	   /* only for one that dumps core */
	SIGNAL_THREAD_END, /* `detail` is its wait status */
	SIGNAL_STEP_COUNT,
};

/* How the kernel's own starts. */
struct guest_siginfo {
	int32_t number, error, code;
	uint64_t detail;
};

struct module_function {
	uint32_t size;
	char name[512];
};

/* How far a block got: the count of the instructions that it started, and above that their size. */
enum { PROGRESS_SIZE_SHIFT = 12 };

/* In place of the address to which a handler will return. */
#define UNKNOWN_RETURN UINT64_MAX

static inline bool is_kernel_address(uint64_t address)
{
	return address >> 63;
}

#endif
