/* The inside of a struct system, and the edits that build it. A failed allocation sets `failed`
 * for good, so the builder edits freely and checks once a record. */
#ifndef SYSTEM_MODEL_H
#define SYSTEM_MODEL_H

#include "system/layout.h"
#include "system/timeline.h"

/* One entry of a jitdump or a perf map. */
struct jit_function {
	uint64_t start, size;
	const char *name;
	const uint8_t *code; /* as logged; NULL for a perf map */
	bool must_agree;     /* its list may be another run's, so it names no other bytes */
	bool is_used;
	uint64_t offset; /* of its symbol, if it is used */
};

/* The bytes of a saved page that are one function's. */
struct jit_range {
	uint32_t start, end;
	struct jit_function *function;
};

enum { SAVED_PAGE_SPAN = 4096 };

/* One copy of one page, in a software recorder's code file. */
struct saved_page {
	uint64_t address;
	struct span bytes;		    /* they go on a little past the page */
	const struct saved_page *previous;  /* the copy that it replaced, or NULL */
	const struct mapping *covered_file; /* the ELF file that was mapped here last, or NULL */
	/* Of generated code that has names. */
	struct image *names;
	const struct jit_range *ranges; /* in order */
	size_t range_count;
};

/* The memory of a process, or of the kernel. */
struct memory {
	struct timeline exact; /* of layouts */
	struct timeline code;  /* of layouts; the latest grows until something ends it */
	uint32_t era;	       /* how many execs lie behind it */
	bool has_jit_code;
	const struct layout *before_vdso;
};

struct system_task {
	struct thread thread; /* first, so that the two convert */
	struct timeline comms;
	bool named;
	struct memory *memory; /* its own, or its process leader's */
	struct memory own_memory;
	struct system_task *latest_life; /* in the first task of each thread id, the latest one */
	struct timeline lives;		 /* there too: all the tasks with that id */
};

struct processor {
	struct timeline tasks;
	VEC(uint64_t) confirmations; /* for each change of that: see struct cpu_slice */
	bool vacant;		     /* a thread went out, and the next is not known yet */
	struct moment vacant_since;
};

struct system {
	struct arena arena;
	struct layout_store layouts, patches;
	VEC(struct system_task *) tasks;
	VEC(struct mapping) common_mappings;
	struct table first_by_tid;
	VEC(struct processor) processors;
	struct system_task unknown;
	struct memory kernel;
	struct mapping kernel_text; /* as recorded; with no image if it was not */
	bool has_kcore;
	uint64_t kernel_start;
	struct moment now; /* of the edits being made */
	bool failed;
};

/* NULL when out of memory. */
struct system *model_create(void);
/* Call it after the last edit. */
void model_find_common_mappings(struct system *system);
int model_check(const struct system *system, struct hind_error *err);

/* The task that has @tid now, or NULL. */
struct system_task *model_current(struct system *system, int32_t tid);
/* The task that has @tid now, made if there is none. It is the unknown one for -1 or a failure. */
struct system_task *model_task(struct system *system, int32_t pid, int32_t tid);
/* A new task, which takes @tid from any that had it. */
struct system_task *model_fork(struct system *system, const struct system_task *parent, int32_t pid,
			       int32_t tid);
/* From the next record on, @tid is a thread of which nothing is known. */
void model_forget(struct system *system, int32_t pid, int32_t tid);
void model_name(struct system *system, struct system_task *task, const char *comm);

void model_inherit(struct system *system, struct memory *memory, const struct memory *parent);
void model_exec(struct system *system, struct memory *memory);
void model_map(struct system *system, struct memory *memory, const struct mapping *mapping);
/* The same, for code that is put into memory. If that held none, traces see it in the past too. */
void model_fill(struct system *system, struct memory *memory, const struct mapping *mapping);
void model_unmap(struct system *system, struct memory *memory, const struct mapping *mapping);

/* @task is about to run on @cpu. */
void model_schedule(struct system *system, int32_t cpu, const struct system_task *task);
void model_run(struct system *system, int32_t cpu, const struct system_task *task);
/* The next task to run on @cpu will count as running from now. */
void model_vacate(struct system *system, int32_t cpu);

#endif
