/* libhindtrace: what a program did, from the hardware traces in perf.data files.
 *
 *	struct hind_error err;
 *	struct hind_recording *recording;
 *	struct hind_cursor *cursor;
 *	struct hind_branch batch[512];
 *	ptrdiff_t count;
 *
 *	if (hind_open("perf.data", NULL, &err, &recording) < 0 ||
 *	    hind_cursor_open(recording, HIND_BRANCHES, NULL, &err, &cursor) < 0)
 *		die(err.message);
 *	while ((count = hind_cursor_read(cursor, batch, 512, sizeof(batch[0]), &err)) > 0)
 *		use(batch, count);
 *	hind_cursor_close(cursor);
 *	hind_close(recording);
 *
 * Errors. A function that fails returns a negative enum hind_status, fills in *@err unless that is
 * NULL, and leaves *@out as it was. The library never prints or exits.
 *
 * Threads. Any threads may use one recording at once, until it is closed. A cursor is for one
 * thread at a time. If a recording is in use at a fork(), which it is while a cursor has not
 * reached its end, the child may only close it and its cursors. The memory of a recording that it
 * inherits stays until the child exits or execs.
 *
 * Sizes. Later versions only append members to structures, so you say how large yours are. In
 * options, set `size` to their sizeof; zero is the default of every other member, and a NULL
 * pointer stands for all defaults. Members that this version does not know must be zero in options,
 * and are set to zero in results.
 *
 * Times are nanoseconds on the recording's clock, as `hindtrace script --ns` prints them, or 0 if
 * none was recorded. A pid, tid or cpu is -1 if it is not known. Names come from the recording and
 * may hold any bytes, so escape them before you show them. */
#ifndef HINDTRACE_H
#define HINDTRACE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum hind_status {
	HIND_OK = 0,
	HIND_ERR_MEMORY = -1,	   /* an allocation failed */
	HIND_ERR_SYSTEM = -2,	   /* a system call failed; see system_errno */
	HIND_ERR_FORMAT = -3,	   /* the input is not what it claims to be */
	HIND_ERR_UNSUPPORTED = -4, /* valid input that lacks what was asked, or is too new */
	HIND_ERR_LIMIT = -5,	   /* the input is past a documented limit */
	HIND_ERR_ARGUMENT = -6,	   /* the caller asked for something that makes no sense */
	HIND_ERR_CANCELLED = -7,   /* the progress function asked to stop */
};

#define HIND_NO_OFFSET UINT64_MAX

/* It never grows. */
struct hind_error {
	int status;	    /* enum hind_status */
	int system_errno;   /* 0 unless a system call failed */
	uint64_t offset;    /* in the input, or HIND_NO_OFFSET */
	char message[1024]; /* names the file, the cause and what to do */
};

/* The library's version, such as "0.1.0". */
const char *hind_version(void);

/* ---- Recordings ---- */

struct hind_recording;

enum hind_open_flag {
	HIND_OPEN_MANGLED = 1 << 0, /* leave C++ and Rust names mangled */
	HIND_OPEN_RAW = 1 << 1,	    /* the file is a bare Intel PT stream or Arm SPE buffer */
	/* The first pass over a trace also keeps what HIND_TIMELINE needs, and the call paths. */
	HIND_OPEN_TIMELINE = 1 << 2,
};

struct hind_options {
	size_t size;
	uint32_t flags; /* enum hind_open_flag */
	uint32_t jobs;	/* threads that decode, yours included: up to 1024, or 0 for one a core */

	const char *symfs;	 /* a root for the paths of the recorded programs and libraries */
	const char *buildid_dir; /* perf's build id cache, if it is not ~/.debug */
	const char *kallsyms;	 /* a copy of the recorded kernel's /proc/kallsyms */
	const char *vmlinux;	 /* the recorded kernel's ELF file */
	/* For HIND_OPEN_RAW: the code that ran, each as "ELF" or "ELF:BASE", and then NULL. */
	const char *const *images;

	/* Called often during hind_cursor_read(), hind_get_totals() and hind_export(), on their
	 * thread. @done rises towards @total, which is 0 if unknown, and starts again if the work
	 * takes another pass over the recording. Return 0 to go on; anything else fails the work
	 * with HIND_ERR_CANCELLED. It must not use this recording or its cursors. Threads that
	 * share the recording may be in it at once. */
	int (*progress)(void *context, uint64_t done, uint64_t total);
	/* Called at the end of hind_export(), on its thread, for each line that the command would
	 * print as a warning, such as what was left out; and by hind_open() if `kallsyms` is of no
	 * use. @line is valid until it returns. */
	void (*warn)(void *context, const char *line);
	void *context; /* for those two */
};

/* Opens one recording, in any form that the command's -i takes, and reads all but its trace. "-" is
 * standard input. For a folder of them, see hind_list_recordings(). The strings are copied. A file
 * that is cut short or damaged opens if its start can be read: see hind_damage(). */
int hind_open(const char *path, const struct hind_options *options, struct hind_error *err,
	      struct hind_recording **out);
/* Close its cursors first. Accepts NULL. */
void hind_close(struct hind_recording *recording);

enum hind_listed {
	HIND_LISTED_RECORDING, /* `text` is its path */
	HIND_LISTED_DOUBTFUL,  /* the same, of a compressed file that may hold something else */
	HIND_LISTED_WARNING,   /* `text` says what was left out */
};

/* Gives @take what `hindtrace report -i PATH` would read: the recordings in a folder, by name, or
 * else @path itself. It opens none of them. @text is valid until @take returns. */
int hind_list_recordings(const char *path,
			 void (*take)(void *context, enum hind_listed kind, const char *text),
			 void *context, struct hind_error *err);

/* NULL if the file is whole. Otherwise the first place where it is cut short or damaged, and
 * cursors and exports give all that can be read. Lives as long as @recording. */
const struct hind_error *hind_damage(const struct hind_recording *recording);

/* The name that thread @tid had at @time, or its last one if @time is 0. NULL if the recording has
 * no such thread. Lives as long as @recording. */
const char *hind_thread_name(const struct hind_recording *recording, int32_t tid, uint64_t time);

/* The strings live as long as the recording. What is not known is NULL or 0. */
struct hind_location {
	/* These are the same in all frames of an address. */
	const char *dso;	/* the path of the mapped file, as recorded; never NULL */
	uint64_t dso_offset;	/* in that file; for the kernel and anonymous memory, the address */
	const char *symbol;	/* from its symbol table */
	uint64_t symbol_offset; /* from the start of the symbol */

	const char *function;	 /* from DWARF; else the symbol, unless `inlined` */
	const char *source_file; /* from DWARF */
	uint32_t line;
	uint32_t inlined; /* 1 if this function was inlined into that of the next frame, else 0 */
};

/* Says what thread @tid had at @address at @time, or at the end of the recording if @time is 0.
 * The first frame is the innermost inlined function, each next one is its caller at the line of
 * that call, and the last is the function that was not inlined.
 *
 * @frames has room for @count, at least 1, of @size bytes each. Returns how many it filled, which
 * are the innermost if there is no room for all; or 0 if nothing is mapped there. */
int hind_resolve(struct hind_recording *recording, int32_t tid, uint64_t time, uint64_t address,
		 struct hind_location *frames, size_t count, size_t size, struct hind_error *err);

/* Does what `hindtrace export --format FORMAT -o PATH` does. With a NULL @format, the extension of
 * @path decides. The file gets its name only once it is complete. "-" is a name like any other.
 *
 * @options is NULL, or that command's long options for output, call stacks and filters, without
 * their dashes and then NULL: { "weight=time", "inline", "tid=7", NULL }. An unknown format or
 * option is HIND_ERR_ARGUMENT. */
int hind_export(struct hind_recording *recording, const char *format, const char *path,
		const char *const *options, struct hind_error *err);

/* ---- What cursors give ---- */

/* The same bits as perf's sample flags. */
enum hind_branch_flag {
	HIND_BRANCH_TAKEN = 1 << 0, /* on every branch */
	HIND_BRANCH_CALL = 1 << 1,
	HIND_BRANCH_RETURN = 1 << 2,
	HIND_BRANCH_CONDITIONAL = 1 << 3,
	HIND_BRANCH_SYSCALL = 1 << 4, /* with CALL or RETURN */
	HIND_BRANCH_ASYNC = 1 << 5,   /* the instruction at `from_ip` has not run */
	HIND_BRANCH_INTERRUPT = 1 << 6,
	HIND_BRANCH_TX_ABORT = 1 << 7,
	HIND_BRANCH_TRACE_BEGIN = 1 << 8,
	HIND_BRANCH_TRACE_END = 1 << 9,
	HIND_BRANCH_IN_TX = 1 << 10,
	HIND_BRANCH_VM_ENTRY = 1 << 11,
	HIND_BRANCH_VM_EXIT = 1 << 12,
	HIND_BRANCH_INTERRUPTS_OFF = 1 << 13,
	HIND_BRANCH_INTERRUPTS_TOGGLED = 1 << 14,
};

/* A taken branch, or a start or end of tracing: a line of `hindtrace script --itrace=b`. */
struct hind_branch {
	uint64_t time;
	int32_t pid, tid, cpu;
	uint32_t flags;		 /* enum hind_branch_flag */
	uint64_t from_ip, to_ip; /* 0 for a place outside the trace */
};

/* An instruction that ran: a line of `hindtrace script --itrace=i1i`. */
struct hind_instruction {
	uint64_t time;
	uint64_t ip;
	int32_t pid, tid, cpu;
	uint32_t length; /* in bytes */
};

enum hind_call_flag {
	HIND_CALL_NO_CALL = 1 << 0,   /* it was under way at `time`, when it came into view */
	HIND_CALL_NO_RETURN = 1 << 1, /* it was unwound or suspended, or went out of view */
	HIND_CALL_BY_JUMP = 1 << 2,   /* a tail call, which took its caller's place */
	HIND_CALL_INFERRED = 1 << 3,  /* its place in the stack was worked out, and not seen */
};

/* A call of a function, with its callees. Its times are those of `hindtrace report`: the time
 * between two timing packets is spread over the instructions between them. */
struct hind_call {
	uint64_t time;	   /* of its entry */
	uint64_t duration; /* on the wall clock, so with the time that its thread waited */
	uint64_t instructions, branches, cycles; /* of its own thread */
	uint64_t id;	    /* from 1; the same in all cursors of a recording */
	uint64_t parent_id; /* its caller's, or 0 */
	/* These live as long as the recording, and equal names have equal pointers. */
	const char *function; /* as in `hindtrace report`: "main", "work(int)", "gzip+0x4a30" */
	const char *dso;      /* without its folder */
	int32_t pid, tid;
	int32_t cpu;	/* on which it ended */
	uint32_t flags; /* enum hind_call_flag */
};

/* A stop in a thread's trace, of which some time went to the recorder or was spent off the
 * processor. It is part of the `duration` of each call of its thread that was entered before
 * `end_time` and did not end before it. `hindtrace report` takes `recorder_time` off those. */
struct hind_pause {
	uint64_t time; /* of its thread's last timestamp before it */
	uint64_t end_time;
	uint64_t recorder_time, off_cpu_time;
	int32_t pid, tid;
};

/* Later versions may add to it. */
enum hind_wait_reason {
	HIND_WAIT_PREEMPTED = 1, /* it could have run; with any other reason it was blocked */
	HIND_WAIT_OTHER,	 /* or not known */
	HIND_WAIT_FUTEX,	 /* a lock, a condition variable, a semaphore or a barrier */
	HIND_WAIT_JOIN,		 /* for a thread to end */
	HIND_WAIT_CHILD,	 /* for a process to end, or to exec after vfork */
	HIND_WAIT_PIPE,		 /* or an eventfd */
	HIND_WAIT_SOCKET,
	HIND_WAIT_POLL, /* or select, or epoll */
	HIND_WAIT_SLEEP,
	HIND_WAIT_SIGNAL,
	HIND_WAIT_FILE_LOCK,
	HIND_WAIT_IO, /* on a file, or on a descriptor whose kind is not known */
	HIND_WAIT_PAGE_FAULT,
};

enum hind_wait_flag {
	HIND_WAIT_TIMED_OUT = 1 << 0,
	HIND_WAIT_ENDED_BY_INTERRUPT = 1 << 1, /* such as a timer's or a device's */
	HIND_WAIT_UNFINISHED = 1 << 2, /* when its thread was killed, or the recording ended */
	HIND_WAIT_ESTIMATED = 1 << 3,  /* it lay somewhere between its two times, if anywhere */
};

/* How a waker is known. */
enum hind_waker_evidence {
	HIND_WAKER_NONE,
	HIND_WAKER_RECORDED, /* by the kernel, in a sample of sched_waking */
	HIND_WAKER_INFERRED, /* its system call acted on what the other was waiting for */
	HIND_WAKER_GUESSED,  /* it fits, but so might another */
};

/* A time for which a thread was blocked or pre-empted. Under emulation each time is on the clock of
 * its own thread, so `wake_time` may lie outside the other two. */
struct hind_wait {
	uint64_t time;
	uint64_t end_time;	 /* when it ran again */
	uint64_t wake_time;	 /* or 0 */
	uint64_t address;	 /* of a futex, or 0 */
	const char *system_call; /* its name, or NULL; it is never freed */
	int32_t pid, tid;
	int32_t cpu;	 /* that it left */
	uint32_t reason; /* enum hind_wait_reason */
	int32_t waker_pid, waker_tid;
	uint32_t evidence; /* enum hind_waker_evidence */
	uint32_t flags;	   /* enum hind_wait_flag */
};

/* The numbers are those of perf's "instruction trace error" lines. */
enum hind_gap_cause {
	HIND_GAP_BAD_PACKET = 3,
	HIND_GAP_NO_CODE = 5,	/* the code at `ip` was not found */
	HIND_GAP_MISMATCH = 6,	/* the trace does not fit the code at `ip` */
	HIND_GAP_OVERFLOW = 7,	/* the processor dropped trace */
	HIND_GAP_LOST_DATA = 8, /* the recorder dropped trace */
	HIND_GAP_ENDLESS_LOOP = 10,
};

/* A place where trace is missing or cannot be followed. Decoding goes on after it. */
struct hind_gap {
	uint64_t time;
	uint64_t ip; /* the last known address, or 0 */
	int32_t pid, tid, cpu;
	uint32_t cause; /* enum hind_gap_cause; later versions may add to it */
};

enum hind_spe_operation {
	HIND_SPE_NONE, /* the sample has no SPE record */
	HIND_SPE_OTHER,
	HIND_SPE_LOAD,
	HIND_SPE_STORE,
	HIND_SPE_BRANCH,
};

/* Bits of an SPE record's `events`, as Arm numbers them. It may have others. */
enum hind_spe_event {
	HIND_SPE_EXCEPTION = 1 << 0,
	HIND_SPE_RETIRED = 1 << 1,
	HIND_SPE_L1D_ACCESS = 1 << 2,
	HIND_SPE_L1D_REFILL = 1 << 3,
	HIND_SPE_TLB_ACCESS = 1 << 4,
	HIND_SPE_TLB_WALK = 1 << 5,
	HIND_SPE_NOT_TAKEN = 1 << 6,
	HIND_SPE_MISPREDICTED = 1 << 7,
	HIND_SPE_LLC_ACCESS = 1 << 8,
	HIND_SPE_LLC_MISS = 1 << 9,
	HIND_SPE_REMOTE_ACCESS = 1 << 10,
};

/* The Arm SPE record of a sample, whose `ip` is the record's. What the record lacks is 0. It never
 * grows. */
struct hind_spe {
	uint32_t operation; /* enum hind_spe_operation */
	uint32_t subclass;  /* the payload of its operation packet */
	uint64_t events;    /* enum hind_spe_event */
	uint32_t total_latency, issue_latency, translation_latency; /* in cycles */
	uint32_t exception_level;
	uint64_t virtual_address, physical_address; /* of the data, without tags */
	uint64_t branch_target;
	uint64_t source;	/* of the data, in the processor's own numbering */
	const uint8_t *packets; /* the whole record, as the processor wrote it */
	size_t packets_size;
};

/* An entry of a branch stack, such as LBR. It never grows. */
struct hind_branch_entry {
	uint64_t from_ip, to_ip;
	/* As in the kernel's struct perf_branch_entry: bit 0 is mispredicted, 1 is predicted, and
	 * 4 to 19 are the cycles since the entry before. */
	uint64_t flags;
};

enum hind_field_type {
	HIND_FIELD_UNSIGNED, /* in `number` */
	HIND_FIELD_SIGNED,   /* in `number`, to be cast to int64_t */
	HIND_FIELD_STRING,   /* `data` is `size` characters and a NUL */
	HIND_FIELD_BYTES,    /* `data` is `size` bytes of an array, in the recorded byte order */
};

/* A field of a tracepoint. It never grows. */
struct hind_field {
	const char *name;
	uint64_t number;  /* 0 for a string or bytes */
	const void *data; /* NULL for a number */
	uint32_t size;
	uint32_t type; /* enum hind_field_type */
};

/* A register of a sample. It never grows. */
struct hind_register {
	uint64_t value;
	uint32_t number; /* its bit in the masks of perf_event_open(2); a wide register has two */
	char name[12];	 /* as `script -F uregs` prints it, such as "SP" or "x29" */
};

/* The last entry of a call chain whose outer frames are missing. No code is at this address. */
#define HIND_CHAIN_TRUNCATED UINT64_C(0xc07c07ed00000000)

/* A sample that was recorded or made from a trace. What its event does not record is 0 or NULL.
 * All that it points to is valid until its cursor next reads, seeks or closes: see
 * hind_sample_copy(). */
struct hind_sample {
	uint64_t time;
	uint64_t ip;
	int32_t pid, tid, cpu;
	uint32_t flags;	   /* enum hind_branch_flag, if it was made from Intel PT */
	const char *event; /* as in "sched:sched_switch" or "instructions:u"; never NULL */
	const char *comm;  /* its thread's name; never NULL */

	/* As in perf_event_open(2). `addr` is the address of data, or the target of a branch. */
	uint64_t period, addr, phys_addr, weight, data_src;

	/* Innermost first. Values from (uint64_t)-4095 up are no addresses, but PERF_CONTEXT_ marks
	 * for those that follow. A caller's address is a return address unless it is from LBR or
	 * from a copied stack, which give a byte of the call. So look up the byte before it, except
	 * in the first frame after a mark. */
	const uint64_t *callchain;
	size_t callchain_count;
	const struct hind_branch_entry *branches; /* newest first */
	size_t branch_count;
	const void *raw; /* PERF_SAMPLE_RAW, such as the payload of a PTWRITE */
	size_t raw_size;
	/* Of a tracepoint, in the order of its format, and without the common_ ones. */
	const struct hind_field *fields;
	size_t field_count;

	struct hind_spe spe;

	/* By number: those of user mode, and those at the interrupt, which may be the kernel's. */
	const struct hind_register *user_registers;
	size_t user_register_count;
	const struct hind_register *interrupt_registers;
	size_t interrupt_register_count;
};

/* The tracepoint field called @name, or NULL. Lives as long as what @sample points to. */
const struct hind_field *hind_sample_field(const struct hind_sample *sample, const char *name);

/* Copies @sample, which has @size bytes, with all that it points to. The copy needs neither its
 * cursor nor its recording, and any thread may use and free it. */
int hind_sample_copy(const struct hind_sample *sample, size_t size, struct hind_error *err,
		     struct hind_sample **out);
/* Only for a copy. Accepts NULL. */
void hind_sample_free(struct hind_sample *sample);

/* Gives all that the Arm SPE record in a sample's @raw data says, as the fields that `hindtrace
 * script -F +spe` prints. Their names last for ever, and their strings are put in @text. Returns
 * how many there are, or 0 if @raw holds no record. Fails with HIND_ERR_LIMIT if they do not fit;
 * 64 fields and 64 KiB of text are always enough. */
int hind_spe_fields(const void *raw, size_t raw_size, struct hind_field *fields, size_t count,
		    char *text, size_t text_size, struct hind_error *err);

/* A thread that ran or was sampled. Its id may have been another's earlier or later. */
struct hind_thread {
	const char *name; /* its last; lives as long as the recording */
	int32_t pid, tid;
	uint64_t instructions, branches, samples; /* in the whole recording */
};

/* What was spent. A recording with Intel PT gives the first two. Any other gives the last two, of
 * its Arm SPE records or else of its first event that has samples. It never grows. */
struct hind_cost {
	uint64_t instructions;
	uint64_t time; /* with waits, and without the recorder's */
	uint64_t samples, period;
};

/* A row of `hindtrace report`. */
struct hind_function {
	const char *function, *dso; /* as in struct hind_call */
	/* The first is the same in every recording of one build of its file, which is known by its
	 * build id or else its path. The second is the same across builds, for as long as the names
	 * of the function and its file are, and copies that a compiler has made of it share it. Do
	 * not store them: a later version may differ. */
	uint64_t key, source_key;
	uint64_t calls;
	struct hind_cost self;		       /* without `off_cpu_time` */
	struct hind_cost total;		       /* with its callees; recursion is counted once */
	uint64_t recorder_time, off_cpu_time;  /* in its own code: see struct hind_pause */
	uint64_t p50_time, p99_time, max_time; /* of a call; the first two are within 2% */
};

enum hind_path_flag {
	/* On all paths, if there were more than `max_paths`. `self` then includes the lighter
	 * callees that are left out. `total` is exact either way. */
	HIND_PATH_FOLDED = 1 << 0,
};

/* A row of `hindtrace report --tree`. */
struct hind_path {
	const char *function, *dso; /* as in struct hind_call */
	uint64_t id;		    /* from 1, in the order in which they are given */
	uint64_t parent_id;	    /* or 0 */
	uint32_t depth;		    /* from 1 */
	uint32_t flags;		    /* enum hind_path_flag */
	uint64_t calls;
	struct hind_cost self, total; /* these four are as in struct hind_function */
	uint64_t recorder_time, off_cpu_time;
};

enum hind_box_type {
	HIND_BOX_CALL = 1,
	HIND_BOX_SHORT_CALLS, /* `count` calls that are shorter than the resolution */
	HIND_BOX_GAP,	      /* `count` gaps, the first of them with the cause in `flags` */
	HIND_BOX_PAUSE, /* `recorder_time` of it is the recorder's, and the rest off the CPU */
};

/* Something to draw on a thread's timeline. In a trace without times, a thread's instructions take
 * the place of its nanoseconds. What a type does not have is 0 or NULL. */
struct hind_box {
	uint64_t time, duration; /* on the wall clock */
	uint64_t recorder_time;	 /* a part of `duration` */
	uint64_t count;
	uint64_t id;		    /* as in struct hind_call */
	uint64_t first_instruction; /* how many its thread had run before it */
	uint64_t instructions;
	const char *function, *dso; /* they live as long as the recording */
	int32_t pid, tid;
	int32_t cpu;	/* -1, but for the idle and the unknown thread, of which each CPU has one */
	uint32_t type;	/* enum hind_box_type */
	uint32_t depth; /* how many callers it has; or the most that one of the short calls has */
	uint32_t flags; /* enum hind_call_flag; or enum hind_gap_cause, and 0 between snapshots */
};

/* ---- Cursors ---- */

/* Gives one kind of item, from all CPUs and threads, in order of time and the same for any number
 * of jobs. Without times, each thread's items are still in the order in which they happened. A
 * recording may have many cursors, each with a place of its own.
 *
 * Calls, threads, functions, paths and totals need one pass over the whole trace, which settles its
 * stacks and names. The first to need that makes it, and the recording keeps the result. After it,
 * a window of time costs about its share of the trace. */
struct hind_cursor;

enum hind_kind {
	HIND_BRANCHES = 1, /* struct hind_branch; needs Intel PT */
	HIND_INSTRUCTIONS, /* struct hind_instruction; needs Intel PT */
	/* struct hind_call; needs Intel PT. In order of `time + duration`, so a call comes after
	 * its callees. */
	HIND_CALLS,
	HIND_SAMPLES, /* struct hind_sample */
	HIND_GAPS,    /* struct hind_gap, of Intel PT or Arm SPE; none without either */
	HIND_PAUSES,  /* struct hind_pause; none unless `record --translate` made the recording */
	/* These three are tables, and are not in order of time. */
	HIND_THREADS,	/* struct hind_thread, by pid and tid; only `tids` filters them */
	HIND_FUNCTIONS, /* struct hind_function, by name */
	HIND_PATHS,	/* struct hind_path; each comes before its callees, the heaviest first */
	/* struct hind_wait; none without context switches or a software recorder's system calls. In
	 * the order in which they were seen to end. One passes a filter as a call does. */
	HIND_WAITS,
	/* struct hind_box, in no order; needs Intel PT and HIND_OPEN_TIMELINE. It gives what
	 * overlaps the time, and short calls may lie up to twice the resolution outside it. A
	 * window of a few thousand times its resolution is quick, however long the trace is. It
	 * takes no `cpus`. */
	HIND_TIMELINE = 16,
};

/* A member that is not for the cursor's kind must be NULL or 0. */
struct hind_cursor_options {
	size_t size;
	/* For HIND_SAMPLES: what to make from a trace, beside the recorded samples, in the letters
	 * of `hindtrace script --itrace` other than Z; as in "i100usg". The letters d and e do
	 * nothing. NULL makes one sample of each Arm SPE record, and none from Intel PT. */
	const char *itrace;
	/* For HIND_CALLS: only calls of functions with this name, which is faster. It may be any
	 * alias, mangled or not, or DSO:NAME. If it means no function in the recording's code, the
	 * first read fails with HIND_ERR_ARGUMENT. */
	const char *function;

	/* Only what happened in these threads, on these CPUs and in this time, with both its ends.
	 * A count or a time of 0 is no limit. A call passes if any part of it lies in the time,
	 * and is given whole. The tables count only what passes. Asking for CPUs or times that were
	 * not recorded is HIND_ERR_UNSUPPORTED. */
	const int32_t *tids;
	size_t tid_count;
	const int32_t *cpus;
	size_t cpu_count;
	uint64_t start_time, end_time;

	/* For HIND_PATHS: past this many, the lightest are folded into their callers, if they have
	 * any. 0 is a million, and UINT64_MAX is no limit. */
	uint64_t max_paths;
	/* For HIND_TIMELINE: shorter calls are only counted, and shorter pauses are left out. It is
	 * rounded down to a power of two. */
	uint64_t resolution;
};

/* The cursor is at `start_time`, and has decoded nothing. The options are copied. Fails with
 * HIND_ERR_UNSUPPORTED if @recording lacks what @kind needs. */
int hind_cursor_open(struct hind_recording *recording, enum hind_kind kind,
		     const struct hind_cursor_options *options, struct hind_error *err,
		     struct hind_cursor **out);
/* Accepts NULL. */
void hind_cursor_close(struct hind_cursor *cursor);

/* @items has room for @count, at least 1, of the cursor's structure, and @size is its sizeof.
 * Returns how many it gave, which may be fewer than @count at any time; 0 only at the end. It may
 * write to all of the room. A few hundred is a fast @count.
 *
 * After a failure other than a wrong argument, it fails again until the cursor seeks. */
ptrdiff_t hind_cursor_read(struct hind_cursor *cursor, void *items, size_t count, size_t size,
			   struct hind_error *err);

/* Moves forwards or back, so that the cursor gives the items from @time on, in place of its
 * `start_time`. 0 is the start; any other time fails with HIND_ERR_UNSUPPORTED if the trace has no
 * times, and with HIND_ERR_ARGUMENT for HIND_THREADS.
 *
 * Decoding starts shortly before @time, so what lies earlier costs little. Calls are the same as
 * from the start, with all their callers. But the periods, call chains and branch stacks that
 * `itrace` asks for start anew. */
int hind_cursor_seek(struct hind_cursor *cursor, uint64_t time, struct hind_error *err);

/* ---- Tables by column ---- */

enum hind_column_type {
	HIND_COLUMN_SIGNED,   /* int64_t */
	HIND_COLUMN_UNSIGNED, /* uint64_t */
	HIND_COLUMN_TEXT,     /* int32_t: which of the column's texts, from 0 */
};

/* Its arrays are laid out as in Apache Arrow, where text is a dictionary. It never grows. */
struct hind_column {
	const char *name;
	const void *values; /* one for each row; an absent one is 0, or -1 for text */
	/* Bit N % 8 of byte N / 8 says whether row N has a value. NULL if all have. */
	const uint8_t *present;
	/* Text N is the UTF-8 from texts[text_offsets[N]] up to where the next starts. No two are
	 * equal. Control characters and invalid UTF-8 are written as \xNN. */
	const char *texts;
	const int32_t *text_offsets; /* text_count + 1 of them */
	uint32_t text_count;
	uint32_t type; /* enum hind_column_type */
};

/* Some rows of a table. It does not need its recording, and any thread may use and free it. */
struct hind_batch {
	size_t row_count, column_count;
	const struct hind_column *columns;
	const char *host, *recording; /* as in an export to Parquet, or "" */
};

/* Gives @table to @take, on this thread, in one batch or more. @take frees each batch when it
 * likes. It returns 0 to go on; anything else fails the work with HIND_ERR_CANCELLED.
 *
 * @table is one of `hindtrace export --table`, or "functions" or "paths". @options is as for
 * hind_export(), with that command's options for filters, call stacks and itrace, and with these:
 *
 *	columns=A,B	only these, in this order
 *	rows=N		at most N in a batch; by default there is one batch
 *	function=NAME	for calls: as in struct hind_cursor_options
 *	slice=K/N	only the Kth of N parts, from 1. Each row is in exactly one of them
 *
 * With a NULL @recording, it gives one batch that has the columns and no rows. `progress` and
 * `warn` are called as by hind_export(). */
int hind_read_table(struct hind_recording *recording, const char *table, const char *const *options,
		    int (*take)(void *context, struct hind_batch *batch), void *context,
		    struct hind_error *err);
/* Accepts NULL. */
void hind_batch_free(struct hind_batch *batch);

/* ---- Totals ---- */

struct hind_totals {
	/* Of the whole recording. */
	uint64_t first_time, last_time;
	uint64_t gaps;
	/* Of what passes the filters. */
	uint64_t calls;
	struct hind_cost cost;
	uint64_t recorder_time, off_cpu_time; /* the second is part of the cost's time */
};

/* @options has the filters, as for HIND_FUNCTIONS. @size is the sizeof of *@out. */
int hind_get_totals(struct hind_recording *recording, const struct hind_cursor_options *options,
		    struct hind_totals *out, size_t size, struct hind_error *err);

#ifdef __cplusplus
}
#endif

#endif
