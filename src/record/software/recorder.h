/* What the recorders that need no tracing hardware, the emulator and the translator, are asked for
 * and what they report. */
#ifndef RECORD_SOFTWARE_RECORDER_H
#define RECORD_SOFTWARE_RECORDER_H

#include <limits.h>

#include "perfdata/deaths.h"

enum { SMALLEST_SNAPSHOT = 1 << 10, DEFAULT_SNAPSHOT = 4 << 20, LARGEST_SNAPSHOT = 1 << 30 };

struct software_options {
	char *const *command;	   /* ends with NULL; the program is looked for in PATH */
	const char *output;	   /* "-" is standard output */
	uint64_t snapshot_size;	   /* of each thread's trace; 0 keeps all of it */
	const char *trigger;	   /* a function, or NULL; needs a snapshot size */
	uint64_t slower_than;	   /* in nanoseconds: the trigger is a longer call; or 0 */
	uint32_t keep;		   /* how many ranked snapshots are kept */
	const char *const *events; /* as given to -e: see syscalls_can_emulate() */
	size_t event_count;
	const char *const *command_line; /* for the file's header; ends with NULL */
	const char *build_id_cache;	 /* NULL copies nothing */
	bool no_build_ids;
	bool ignores_sigchld;	    /* a translated program starts so */
	unsigned compression_level; /* 0 for none */
};

enum trigger_outcome { TRIGGER_NOT_FOUND, TRIGGER_NOT_REACHED, TRIGGER_REACHED };

enum untraced_part { UNTRACED_WHOLLY, UNTRACED_FROM_SOME_POINT };

struct untraced_program {
	char name[256], reason[256];
	enum untraced_part part;
	uint64_t count;
};

struct left_process {
	char name[256];
	int32_t pid;
};

struct software_result {
	int wait_status; /* the program's */
	uint64_t processes, threads, snapshots, samples;
	uint64_t trace_size;
	enum trigger_outcome trigger;
	struct left_process left_behind[8]; /* the first of those that outlived the program */
	uint64_t left_behind_count;
	struct death crashes[4]; /* the first of the deaths that were no plain kill */
	uint64_t crash_count;
	uint32_t untraced_threads;
	struct untraced_program untraced[16];
	size_t untraced_count;
	uint64_t untraced_unlisted; /* how many more there were than `untraced` has room for */
	char code_path[PATH_MAX];   /* where generated code was saved, or "" */
	struct hind_error
		cache_error; /* why a file is not in the build-id cache; no message if all are */
};

/* @reason completes "NAME ran untraced: ". Both strings are copied, and equal entries merge. */
void software_result_add_untraced(struct software_result *result, const char *name,
				  const char *reason, enum untraced_part part);
void software_result_add_left_behind(struct software_result *result, const char *name, int32_t pid);

#endif
