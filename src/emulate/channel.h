/* The shared memory through which the QEMU plugin reports to the recorder.
 *
 * Each thread has a ring of the blocks it enters, and each process has a ring of messages that
 * define those blocks before they run. A word is in shared memory before the code it stands for
 * runs, so nothing is lost however the program dies. */
#ifndef EMULATE_CHANNEL_H
#define EMULATE_CHANNEL_H

#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>

#include "base/clock.h"
#include "base/core.h"
#include "record/software/sizes.h"

enum {
	CHANNEL_VERSION = 8,
	CHANNEL_NOTICES = 256,
	CHANNEL_RINGS = 16384,
	RING_WORDS = 1 << 17,
	CACHE_LINE = 64,
};

/* `head` and `tail` count words, and wrap. */
struct ring {
	_Alignas(CACHE_LINE) _Atomic uint32_t head;
	_Alignas(CACHE_LINE) _Atomic uint32_t tail;
	_Atomic uint32_t writer_waits;
	/* In a thread's ring. The thread holds it for life. */
	pthread_mutex_t life;
	/* In a process's ring: its threads or programs that are on their way but not announced, and
	 * the name of the program that is. */
	_Atomic uint32_t starting;
	char program_name[TASK_NAME_SIZE];
	_Alignas(CACHE_LINE) uint32_t words[RING_WORDS];
};

enum notice_kind {
	NOTICE_UNTRACED, /* `text` completes "NAME ran untraced: " */
	NOTICE_BLAME,	 /* `text` follows "NAME ", and says what QEMU did to the program */
};

/* Something to tell the user about a program. */
struct notice {
	_Atomic bool is_written;
	_Atomic uint32_t count; /* how often it happened; 0 if it was taken back */
	uint32_t kind;
	char name[256], text[256];
};

#define QEMU_RELEASE(major, minor) (100 * (major) + (minor))

struct channel {
	uint32_t version;
	_Atomic uint32_t closed; /* nobody reads any more; the program runs on untraced */
	_Atomic uint32_t recorder_sleeps;
	_Atomic uint32_t untraced_threads;
	pthread_mutex_t recorder_life;
	char qemu[PATH_MAX], plugin[PATH_MAX];
	uint32_t qemu_release; /* from QEMU_RELEASE(); 0 if QEMU did not say */
	_Atomic uint32_t notice_count;
	struct notice notices[CHANNEL_NOTICES];
	struct notice other_notices[NOTICE_BLAME + 1]; /* by kind: only counts those with no room */
	_Atomic bool ring_in_use[CHANNEL_RINGS];
	struct ring rings[CHANNEL_RINGS];
};

/* A word in a thread's ring is a block's number, or starts a struct thread_event. Blocks are
 * numbered in order of definition. When QEMU drops its translations, numbering starts again with
 * the generation bit flipped. */
#define WORD_IS_EVENT 0x80000000u
#define BLOCK_GENERATION 0x40000000u

enum thread_event_type {
	THREAD_ARGUMENTS, /* the next two, of the system call that follows */
	THREAD_SYSCALL,	  /* enum syscall_role, and its number */
	THREAD_RETURN,	  /* the nanoseconds that it took, and its result */
	THREAD_SIGNAL,	  /* where the thread was, and the handler's frame, or 0 if it dies */
	THREAD_FAULT,	  /* the same, for a signal that an instruction can raise */
	THREAD_NAME,	  /* its bytes */
	/* Of the signal that follows: its number with its code above, and its address or sender. */
	THREAD_SIGNAL_INFO,
	THREAD_HANDLER_END, /* its frame, and the top word of the stack that goes on */
	THREAD_CHILD_ENDED, /* its process id and its wait status */
	THREAD_CLOCK,	    /* the real time, and whether a system call starts at it */
	THREAD_OUTCOME,	    /* of the call that returns next: its detail, and whether it blocked */
};

enum syscall_role {
	SYSCALL_ORDINARY,
	SYSCALL_CREATES_THREAD,
	SYSCALL_CREATES_PROCESS,
	SYSCALL_ENDS_HANDLER
};

struct thread_event {
	uint32_t word; /* WORD_IS_EVENT | enum thread_event_type */
	uint64_t value, frame;
};

/* How a block ends. */
enum block_kind {
	BLOCK_PLAIN,
	BLOCK_REPEAT, /* a string instruction, which QEMU repeats by jumping to it */
	BLOCK_CONDITIONAL,
	BLOCK_JUMP,
	BLOCK_CALL,
	BLOCK_INDIRECT_JUMP,
	BLOCK_INDIRECT_CALL,
	BLOCK_RETURN,
	BLOCK_KERNEL_ENTRY,
};

/* Of the routines that an IFUNC can choose, calls reach the chosen one through a pointer. */
enum block_trigger { TRIGGERS_NEVER, TRIGGERS_ALWAYS, TRIGGERS_THROUGH_POINTER };

struct guest_block {
	uint64_t start;
	uint64_t target; /* of a direct branch; the block's end if it has none */
	uint16_t size, instructions;
	uint8_t last_size; /* of its last instruction */
	uint8_t kind;
	uint8_t trigger; /* these two are the recorder's own notes */
	bool is_unusual;
};

enum message_type {
	MESSAGE_PROGRAM, /* the process starts a program, named by `program_name` */
	MESSAGE_THREAD,
	MESSAGE_FORK,
	MESSAGE_BLOCK,
	MESSAGE_FORGET_BLOCKS,
	MESSAGE_UNMAP, /* the page that was reported at `page.start` is about to go */
	MESSAGE_FILE,  /* code is about to run from this part of a file */
	MESSAGE_PAGE,  /* or from this page, which no file holds */
};

/* Only as much of it as its type needs is sent. */
struct message {
	uint32_t type, words;
	union {
		struct {
			uint32_t ring;
			uint32_t creator; /* the ring of the thread that asked for it */
			int32_t pid, tid;
		} task;
		struct guest_block block;
		struct {
			uint64_t start, size, offset;
			char path[PATH_MAX];
		} file;
		struct {
			uint64_t start;
			uint8_t bytes[SAVED_PAGE_SIZE];
		} page;
	};
};

enum { MESSAGE_HEADER_WORDS = 2, EVENT_WORDS = sizeof(struct thread_event) / sizeof(uint32_t) };

/* The index of a ring that was free, or -1. */
int channel_claim_ring(struct channel *channel);
void channel_release_ring(struct channel *channel, struct ring *ring);

/* Counts one more of this notice, and returns it. */
struct notice *channel_add_notice(struct channel *channel, enum notice_kind kind, const char *name,
				  const char *text);

/* Copy @count words at position @at, which wraps. */
void ring_read(const struct ring *ring, uint32_t at, void *words, size_t count);
void ring_write(struct ring *ring, uint32_t at, const void *words, size_t count);

/* A lock that the calling thread holds for life. The kernel marks it when that thread ends in any
 * way, so no process id or descriptor is needed to learn of it. */
MUST_USE bool life_begin(pthread_mutex_t *life);
bool life_has_ended(pthread_mutex_t *life);

/* Waits for channel_wake(), or for @timeout_ns, which is under a second. To miss no call, the
 * sleeper sets *@sleeps to 1 before it last looks for work. */
void channel_sleep(_Atomic uint32_t *sleeps, long timeout_ns);
void channel_wake(_Atomic uint32_t *sleeps);

#endif
