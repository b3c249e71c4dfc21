/* The memory that a translated program shares with the recorder.
 *
 * Each exec gets a new file in memory, which its forks inherit. The file is a row of slots: the
 * first holds the header, and each other one a thread's log or a process's messages. The program
 * keeps no descriptor of it, and the file outlives a program that is killed. */
#ifndef TRANSLATE_CHANNEL_H
#define TRANSLATE_CHANNEL_H

#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>

#include "translate/log_format.h"

enum {
	SLOT_SIZE = 2 << 20,
	MOST_SLOTS = 16384,
	HEADER_SLOT = 0,
	FIRST_PROCESS_SLOT = 1,
	CODE_PAGE_SIZE = 4096,
	SHARED_LINE = 64,
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): writers have lines of their own */
struct channel_header {
	/* A robust mutex that the recorder holds. The kernel marks it when the recorder dies. */
	pthread_mutex_t recorder_life;
	int32_t recorder_pid;
	uint32_t slot_count;
	bool stamps_calls;
	bool times_trigger; /* the trigger's returns are wanted too, and all its calls */

	_Alignas(SHARED_LINE) _Atomic uint32_t recorder_sleeps;
	_Atomic uint32_t bell; /* a futex, which counts the calls for the recorder */
	_Alignas(SHARED_LINE) _Atomic bool slot_in_use[MOST_SLOTS];
};

enum {
	LOG_SIZE = SLOT_SIZE - CODE_PAGE_SIZE,
	/* The most that translated code can log between two checks of the room; see fragment.c. */
	LOG_SLACK = 64 << 10,
};

/* A position is an offset in `log`, plus LOG_SIZE for each time that the log has wrapped. */
struct thread_slot {
	_Alignas(SHARED_LINE) _Atomic uint64_t head;
	_Alignas(SHARED_LINE) _Atomic uint64_t tail;
	_Atomic uint32_t thread_waits; /* a futex */
	_Atomic uint32_t prepared;     /* free space past this offset does not hold LOG_EMPTY */
	_Atomic bool has_ended;	       /* the thread will not touch the slot again */
	_Alignas(CODE_PAGE_SIZE) uint8_t log[LOG_SIZE];
};

/* Why a process goes on untraced. */
enum leave_reason {
	LEAVE_NEVER,
	LEAVE_ON_REQUEST, /* the recording is over, or the recorder is dead */
	LEAVE_GS,
	LEAVE_FAR_BRANCH,
	LEAVE_32_BIT_SYSCALL,
	LEAVE_SINGLE_STEP,
	LEAVE_TRANSACTION,
	LEAVE_UNKNOWN_INSTRUCTION,
	LEAVE_UNREADABLE_CODE,
	LEAVE_VSYSCALL,
	LEAVE_SYSCALL_FILTER,
	LEAVE_DEBUGGED,
	LEAVE_BREAKPOINT,
	LEAVE_RSEQ,
	LEAVE_NO_TSC,
	LEAVE_SHADOW_STACK,
	LEAVE_NO_WRITABLE_CODE,
	LEAVE_NO_MEMORY,
	LEAVE_TOO_MANY_THREADS,
	LEAVE_ADDRESS_CLASH,
	LEAVE_HIDDEN_MAPPINGS,
	LEAVE_OVERWRITTEN,
	LEAVE_REASON_COUNT,
};

enum process_message_type {
	/* Sent by the new thread. It waits for an answer if its ids are of another namespace. */
	TELL_THREAD,
	TELL_FORK, /* `slot` is for the process that is about to be made */
	TELL_FORK_FAILED,
	TELL_CODE,    /* generated code that is about to run */
	TELL_PAGE,    /* all of a patched page, by which readers know the file that it is from */
	TELL_VERSION, /* what follows replaces code that has run */
	TELL_UNMAP,
	TELL_LEAVING,
	ASK_MAPPING,
	ASK_OBSERVER,
	ASK_EXEC,
	ASK_EXEC_FAILED,
};

struct new_thread {
	int32_t pid, tid;
	uint32_t creator; /* the slot of that thread; 0 for one that was there at the injection */
	uint64_t state;	  /* the address of its struct runtime_thread */
	bool has_foreign_ids;
};

struct mapping_question {
	uint64_t address;
	int32_t fd;	      /* that has just been mapped there, or -1 */
	bool distrusts_files; /* all code counts as generated */
	bool only_looks;      /* the recording is not to be told */
};

enum { EVERY_THREAD = -1 };

/* A thread wants to observe thread `tid` of its own PID namespace, by ptrace or by a perf event. */
struct observer_question {
	int32_t tid;
	bool is_debugger;
	uint8_t attr[64]; /* as much of the event's as every version has */
};

/* Only as much of it as its type needs is sent. */
struct process_message {
	uint32_t type, size;
	uint32_t sender; /* the slot of the thread */
	uint64_t time;
	union {
		struct new_thread thread;
		uint32_t slot;
		struct {
			uint64_t address;
			uint32_t size;
			bool starts_page_afresh;
			uint8_t bytes[CODE_PAGE_SIZE + 16];
		} code;
		struct {
			uint64_t start, size;
		} unmapped;
		struct {
			uint32_t reason; /* enum leave_reason */
			bool wants_detach;
		} leaving;
		struct mapping_question mapping;
		struct observer_question observer;
		struct {
			int32_t folder; /* as for execveat() */
			char path[PATH_MAX];
		} exec;
	};
};

enum mapping_kind {
	MAPPING_FILE,	   /* its bytes are an ELF file's, and change only after a system call */
	MAPPING_GENERATED, /* any other code */
	MAPPING_DATA,
	MAPPING_NONE,
	MAPPING_EXECUTE_ONLY,
	MAPPING_RESTARTABLE, /* it has the critical sections of rseq */
	MAPPING_HIDDEN,	     /* from the recorder */
};

enum { MOST_TRIGGERS = 64 };

struct trigger_range {
	uint64_t start, end;
	bool is_resolver; /* of an IFUNC: the trigger is what it returns */
};

struct mapping_answer {
	uint64_t start, end;
	uint8_t kind;
	/* The recording has other bytes for some of these addresses. For a file, this starts a
	 * version, as TELL_VERSION does. */
	bool had_other_code;
	bool is_over_file; /* an ELF file, whatever the kind */
	bool is_patched;   /* generated code that is a file's, with changes */
	uint32_t trigger_count;
	struct trigger_range triggers[MOST_TRIGGERS];
};

enum process_order {
	ORDER_RUN,
	ORDER_PARK,  /* the recorder is about to detach */
	ORDER_LEAVE, /* it cannot, so the threads leave by themselves */
};

enum { MESSAGE_RING_SIZE = 128 << 10 };

/* The threads take turns by the process's lock. `head` and `tail` count bytes, and wrap. */
struct process_slot {
	_Alignas(SHARED_LINE) _Atomic uint32_t head;
	_Atomic uint32_t order; /* enum process_order; a futex */
	/* A futex. A question is answered when it has passed that message. */
	_Alignas(SHARED_LINE) _Atomic uint32_t tail;
	_Atomic uint32_t process_waits;
	bool observer_must_wait; /* and ask again */
	struct mapping_answer mapping;
	_Alignas(SHARED_LINE) uint8_t messages[MESSAGE_RING_SIZE];
};

_Static_assert(sizeof(struct thread_slot) == SLOT_SIZE, "a log fills its slot");
_Static_assert(offsetof(struct process_slot, tail) == offsetof(struct thread_slot, tail),
	       "a slot that held a log can hold messages next");

static inline uint64_t read_tsc(void)
{
	return __builtin_ia32_rdtsc();
}

#endif
