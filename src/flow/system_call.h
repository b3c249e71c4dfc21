/* What a software recorder notes in a thread's trace of each of its system calls. */
#ifndef FLOW_SYSTEM_CALL_H
#define FLOW_SYSTEM_CALL_H

#include "base/vec.h"

/* Numbers for what is no system call. */
enum {
	/* The recorder was at work, and the thread was off its processor for some of that time. */
	RECORDER_STOP = -1,
	CLOCK_MARK = -2, /* an emulated thread's clock, and the real one */
};

/* Times are on the clock of the trace: ticks as they are read, and then nanoseconds. */
struct system_call {
	uint64_t stopped;    /* the trace, which shows a pre-emption just before the call here */
	uint64_t start, end; /* the second is UINT64_MAX if the trace does not go on */
	uint64_t real_start; /* in nanoseconds, on a clock that all threads share */
	uint64_t address;    /* of a futex */
	uint64_t detail;
	int32_t number, result;
	uint32_t arguments[3]; /* most calls have only the first; the second has 24 bits */
	bool has_result;
	bool has_blocked; /* only the emulator says */
	bool is_cut;	  /* trace is missing before its end */
};

typedef VEC(struct system_call) system_call_list;

static inline uint64_t system_call_real_end(const struct system_call *call)
{
	return call->end == UINT64_MAX ? UINT64_MAX : call->real_start + (call->end - call->start);
}

/* A detail is what a call had in memory, or 0. By the call, it is:
 *
 *   pipe, socketpair            the two descriptors, as a pair
 *   bind, connect, getsockname  a number for the address, if that is on this machine
 *   poll, select                the first ready descriptor and its READY_ bits, as a pair
 *   epoll_ctl, epoll_wait       a hash of the first event's data and its READY_ bits, as a pair
 *   waitid                      the child
 *   clone3                      the flags
 *   futex                       the address to which it requeues */
enum { DETAIL_FIRST_BITS = 32 };
enum { READY_TO_READ = 1, READY_TO_WRITE = 4, READY_HUNG_UP = 16 };

static inline uint64_t detail_pair(uint32_t first, uint32_t second)
{
	return first | (uint64_t)second << DETAIL_FIRST_BITS;
}

static inline uint32_t detail_first(uint64_t detail)
{
	return (uint32_t)detail;
}

static inline uint32_t detail_second(uint64_t detail)
{
	return detail >> DETAIL_FIRST_BITS;
}

/* The commands of futex(2), and what a call's second argument has beside them. */
enum futex_command {
	FUTEX_CALL_WAIT,
	FUTEX_CALL_WAKE,
	FUTEX_CALL_REQUEUE = 3,
	FUTEX_CALL_CMP_REQUEUE,
	FUTEX_CALL_WAKE_OP,
	FUTEX_CALL_LOCK_PI,
	FUTEX_CALL_UNLOCK_PI,
	FUTEX_CALL_WAIT_BITSET = 9,
	FUTEX_CALL_WAKE_BITSET,
	FUTEX_CALL_LOCK_PI2 = 13,
	FUTEX_CALL_COMMANDS = 0x7f,
	FUTEX_CALL_PRIVATE = 0x80,
};

static inline bool futex_requeues(uint64_t operation)
{
	operation &= FUTEX_CALL_COMMANDS;
	return operation == FUTEX_CALL_REQUEUE || operation == FUTEX_CALL_CMP_REQUEUE;
}

#endif
