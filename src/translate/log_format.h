/* A thread's log: what translated code writes as it runs, and the recorder turns into packets.
 *
 * The first byte of an entry tells its kind. 0 and 1 are a conditional branch, not taken and taken.
 * Any other entry has a tag in its three low bits, and most have an address above them. The first
 * byte is written last, and free space holds LOG_EMPTY, so the end of the log can be found from
 * its bytes alone when a thread has been killed. */
#ifndef TRANSLATE_LOG_FORMAT_H
#define TRANSLATE_LOG_FORMAT_H

#define LOG_TAG_BITS 3
#define LOG_TAG_MASK 7
#define LOG_CALL 2     /* the return address; a LOG_INDIRECT follows for an indirect call */
#define LOG_RETURN 3   /* the target */
#define LOG_INDIRECT 4 /* the target */
#define LOG_TIME 5     /* before a direct call: its length, and then six bytes of TSC */
#define LOG_STAMP 6    /* the next instruction, and then eight bytes of TSC */
#define LOG_EVENT 7    /* a struct log_event */
#define LOG_EMPTY 0xff

#define LOG_ENTRY_SIZE 7
#define LOG_STAMP_SIZE 16
/* How many bytes of log lie between two periodic stamps. */
#define LOG_STAMP_PERIOD 1024

#ifndef __ASSEMBLER__
#include "base/core.h"

enum log_event_type {
	/* Tracing starts at `ip`. `value` is the version of the code that the thread runs now, and
	 * data[0] the ticks for which it has waited for room in the log. */
	EVENT_RESUME,
	EVENT_INTERRUPT,  /* tracing ends before the instruction at `ip` */
	EVENT_SIGNAL,	  /* the same, for a signal */
	EVENT_TRAP,	  /* an instruction such as int3 has ended it */
	EVENT_BAD_TARGET, /* an indirect branch to `ip` has, which is 0 or the kernel's */
	/* The instruction at `ip` makes system call `value`; `data` has its arguments. */
	EVENT_SYSCALL,
	EVENT_SYSCALL_RETURN,	/* `data` has the result, and syscall_detail() */
	EVENT_SYSCALL_NOT_MADE, /* something came first, so the instruction has not run */
	EVENT_NAME,		/* `data` is the new name of thread `value` */
	/* The trigger was called, or a call has returned to where one of it would. `data` has the
	 * return address, the stack pointer after the return, and r14. */
	EVENT_TRIGGER_CALL,
	EVENT_TRIGGER_RETURN,
	/* The next instruction loads the stack pointer. `time` is its old value and `ip` its new
	 * one, and `value` is the address that it comes from, or 0. */
	EVENT_STACK_SWITCH,
	/* Signal `value` has stopped the thread at `ip`. `data` has its code, its address or its
	 * sender, and the handler's frame. */
	EVENT_HANDLER,
	EVENT_FATAL_SIGNAL,
	EVENT_HANDLER_END,  /* back to `ip`; `data` has the frame, and the top word of the stack */
	EVENT_CHILD_KILLED, /* process `value` has the wait status data[0] */
	EVENT_WRAP,	    /* the log goes on at its start */
};

enum { EVENT_MOST_DATA = 6 };

/* Only `size` bytes of it are in the log, and they are not aligned. */
struct log_event {
	uint8_t tag, type;
	uint16_t size;
	uint32_t value;
	uint64_t time, ip;
	uint64_t data[EVENT_MOST_DATA];
};

static inline uint64_t log_entry_value(uint64_t bytes)
{
	return (int64_t)(bytes << 8) >> (8 + LOG_TAG_BITS);
}
#endif

#endif
