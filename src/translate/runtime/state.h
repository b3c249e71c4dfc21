/* All that the runtime knows of a process and its threads. The runtime has no variables besides
 * these. The recorder fills in the first ones when it injects the runtime, and reads them when it
 * detaches. */
#ifndef TRANSLATE_RUNTIME_STATE_H
#define TRANSLATE_RUNTIME_STATE_H

#include <signal.h>

#include "translate/channel.h"
#include "translate/runtime/layout.h"

/* At the start of the runtime's code: offsets from there. */
struct runtime_header {
	uint32_t start;	  /* where each thread begins, with its state at %gs */
	uint32_t syscall; /* the instruction that makes the program's system calls */
};

enum x86_register { RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, R8, R9, R10, R11, R12, R13, R14, R15 };
enum { REGISTER_COUNT = 16, SYSCALL_LENGTH = 2, CODE_SEGMENT_64 = 0x33 };
/* These flags act on our instructions too; see alignment.h. */
enum { TRAP_FLAG = 0x100, ALIGNMENT_CHECK = 0x40000 };

/* The kernel's own results for a system call that a signal has interrupted. */
enum {
	RESTART_BY_FLAG = -512, /* SA_RESTART decides */
	RESTART_ALWAYS = -513,
	RESTART_UNLESS_HANDLED = -514,
	RESTART_BY_BLOCK = -516, /* the same, and restart_syscall() goes on with it */
};

/* As rt_sigaction() takes it. */
struct signal_action {
	uint64_t handler, flags, restorer, mask;
};

enum { LAST_SIGNAL = 64 };

/* The actions that the program believes to be in force. */
struct signal_actions {
	_Atomic uint32_t lock; /* held only with all signals blocked */
	bool are_restored;     /* the kernel has them again */
	uint64_t wrapped;      /* a bit for each signal for which the kernel has our handler */
	struct signal_action of[LAST_SIGNAL + 1];
};

struct signal_frame;

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): it has a page to itself */
struct runtime_thread {
	/* The program's state while the thread is in the runtime. Translated code keeps the
	 * program's r11 here, and any register that it borrows. */
	uint64_t registers[REGISTER_COUNT];
	uint64_t ip, flags;

	uint8_t *log; /* where the next entry goes, whenever r11 does not say */
	/* Once the log reaches the first, translated code takes a stamp; at the second it comes to
	 * the runtime. Anyone may set both to 0 to call the thread in. */
	_Atomic uint64_t next_stamp, log_limit;
	uint32_t exit;	  /* by which it last left the cache */
	uint32_t version; /* of the code, as the log last stated it */
	struct runtime_thread *self;
	uint64_t destination; /* in the cache */
	uint64_t target;      /* rax at the destination, or the target that was not found */
	uint64_t caller_stack;
	/* The kernel's frame of a signal that was caught and is yet to be delivered. As long as
	 * there is one, all signals are blocked and the vector registers are in the frame. */
	struct signal_frame *volatile signal_frame;
	struct thread_slot *slot;
	uint64_t position_bias; /* from an address in the log to its position */
	uint64_t stamp_flags;
	uint64_t table_bias; /* see look_up_rax() */

	struct runtime_process *process;
	uint32_t index, slot_number;
	int32_t pid, tid;
	_Atomic bool is_in_cache; /* or on its way there, or still reading its tables */
	bool holds_lock;
	uint64_t changes; /* the process's, when the thread last looked */

	bool is_traced;		  /* the last event was no end of tracing */
	uint8_t *after_resume;	  /* the log just after the last EVENT_RESUME */
	uint64_t room_end;	  /* the address up to which the log has room */
	uint64_t ticks_waited;	  /* for room, since that event */
	bool stamps_at_once;	  /* at the next check */
	enum leave_reason reason; /* for which it has to leave */

	struct signal_actions *actions;
	struct signal_action caught_action; /* for `signal_frame` */
	stack_t signal_stack;		    /* the program's */
	uint64_t signal_mask; /* the program's, while it starts or is parked with all blocked */
	bool has_waiting_mask;
	uint64_t waiting_mask; /* that a call such as sigsuspend() had when it was interrupted */
	struct {
		uint64_t address;
		int32_t code;
	} fault;		/* that raise_fault() stands in for */
	int32_t restart_result; /* of the system call that attaching interrupted, or 0 */

	uint64_t resolver_stack; /* as it will be when the IFUNC resolver that runs has returned */
	volatile bool is_parked;
	bool is_vfork_child;
	_Atomic bool has_ended_vfork; /* its parent says so */
	struct {
		int32_t fd, tid;
	} renaming; /* an open /proc/self/task/TID/comm */

	/* For a thread that is starting. */
	struct {
		uint64_t flags, time;
		uint32_t slot;
		struct process_slot *process_slot; /* for the child of a fork */
	} creator;
	struct signal_actions own_actions; /* if it shares memory but not actions */
};

/* Mapped as it grows. */
struct runtime_arena {
	uint8_t *start;
	size_t used, mapped, limit;
	int protection;
};

enum arena_name {
	ARENA_CODE,
	ARENA_STUBS,
	ARENA_EXITS,
	ARENA_LITERALS,
	ARENA_TARGETS,
	ARENA_FRAGMENTS,
	ARENA_POINTS,
	ARENA_LINKS,
	ARENA_BUCKETS,
	ARENA_PAGES,
	ARENA_COUNT,
};

/* Executable memory that the recorder has described. */
struct code_region {
	uint64_t start, end;
	bool is_generated, is_over_file, is_patched, had_other_code;
};

enum { MOST_REGIONS = 4096, PAGE_BUCKETS = 4096, WATCHED_RETURNS = 8192 };
enum block_use { BLOCK_UNMAPPED, BLOCK_IN_USE, BLOCK_FREE };

/* What the recorder says when it injects the runtime. */
struct runtime_start {
	int32_t channel_fd;
	uint32_t thread_count;
	bool has_foreign_ids;
	bool was_running;
};

struct runtime_process {
	struct runtime_start start;

	_Atomic uint32_t lock; /* for all that follows */
	/* The version of the code in the high half. The low half counts the times that
	 * translations were dropped. */
	_Atomic uint64_t changes;
	_Atomic bool keeps_threads_out, has_left;

	uint8_t *base;
	int32_t pid;
	struct channel_header *channel;
	struct process_slot *slot;
	uint32_t slot_window;
	uint32_t block_count; /* no thread has a higher index */
	bool has_foreign_ids; /* it may be in another PID namespace than the recorder */
	/* Processes of two of those have shared its memory, so an id may name a stranger. */
	_Atomic bool spans_pid_namespaces;

	struct runtime_arena arenas[ARENA_COUNT];
	_Atomic uint32_t fragment_count;
	uint32_t bucket_count;
	uint32_t generation;  /* counts the times that the cache was emptied */
	size_t dead_size;     /* of translations that were dropped */
	bool patches_files;   /* it has made code from a file writable */
	bool distrusts_files; /* it can write to its code through /proc/self/mem */

	uint32_t trigger_count, watched_count, region_count;
	struct signal_actions actions;
	struct trigger_range triggers[MOST_TRIGGERS];
	_Atomic uint8_t blocks[MOST_SLOTS]; /* enum block_use */
	struct code_region regions[MOST_REGIONS];
	uint32_t page_buckets[PAGE_BUCKETS];
	uint64_t watched_returns[WATCHED_RETURNS];
};

/* A thread's block is its signal stack, then its stack in the runtime, then its state. */
enum { SIGNAL_STACK_SIZE = 80 << 10, THREAD_STATE_SIZE = 4 << 10 };

static inline uint64_t thread_block_address(uint64_t base, uint32_t index)
{
	return base - (index + 1ULL) * THREAD_BLOCK_SIZE;
}

static inline uint64_t thread_state_address(uint64_t base, uint32_t index)
{
	return thread_block_address(base, index) + THREAD_BLOCK_SIZE - THREAD_STATE_SIZE;
}

static inline uint64_t signal_bit(int signal)
{
	return 1ULL << (signal - 1);
}

#define AT_OFFSET(field, offset) (offsetof(struct runtime_thread, field) == (offset))
_Static_assert(AT_OFFSET(ip, THREAD_IP) && AT_OFFSET(flags, THREAD_FLAGS) &&
		       AT_OFFSET(log, THREAD_LOG) && AT_OFFSET(next_stamp, THREAD_NEXT_STAMP) &&
		       AT_OFFSET(log_limit, THREAD_LOG_LIMIT) && AT_OFFSET(exit, THREAD_EXIT) &&
		       AT_OFFSET(version, THREAD_VERSION) && AT_OFFSET(self, THREAD_SELF) &&
		       AT_OFFSET(destination, THREAD_DESTINATION) &&
		       AT_OFFSET(target, THREAD_TARGET) &&
		       AT_OFFSET(caller_stack, THREAD_CALLER_STACK) &&
		       AT_OFFSET(signal_frame, THREAD_SIGNAL_FRAME) &&
		       AT_OFFSET(slot, THREAD_SLOT) &&
		       AT_OFFSET(position_bias, THREAD_POSITION_BIAS) &&
		       AT_OFFSET(stamp_flags, THREAD_STAMP_FLAGS) &&
		       AT_OFFSET(table_bias, THREAD_TABLE_BIAS),
	       "layout.h agrees");
_Static_assert(sizeof(struct runtime_thread) <= THREAD_STATE_SIZE, "the state fits its page");
_Static_assert(PROCESS_OFFSET + sizeof(struct runtime_process) <= CHANNEL_OFFSET, "and this too");

#endif
