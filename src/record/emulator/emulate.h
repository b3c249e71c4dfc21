/* Records a program without tracing hardware: runs it under QEMU, and encodes what it does as
 * Intel PT. docs/emulation.md describes the result. */
#ifndef RECORD_EMULATOR_EMULATE_H
#define RECORD_EMULATOR_EMULATE_H

#include <limits.h>

#include "base/error.h"

enum { SMALLEST_SNAPSHOT = 1 << 10, DEFAULT_SNAPSHOT = 4 << 20, LARGEST_SNAPSHOT = 1 << 30 };

struct emulate_options {
	char *const *command;	   /* ends with NULL; the program is looked for in PATH */
	const char *output;	   /* "-" is standard output */
	const char *qemu;	   /* NULL looks for qemu-x86_64 in PATH */
	const char *plugin;	   /* the path of our QEMU plugin */
	uint64_t snapshot_size;	   /* of each thread's trace; 0 keeps all of it */
	const char *trigger;	   /* a function, or NULL; needs a snapshot size */
	const char *const *events; /* as given to -e: see syscalls_can_emulate() */
	size_t event_count;
	const char *const *command_line; /* for the file's header; ends with NULL */
};

enum trigger_outcome { TRIGGER_NOT_FOUND, TRIGGER_NOT_REACHED, TRIGGER_REACHED };

struct emulate_result {
	int wait_status; /* the program's */
	uint64_t processes, threads, snapshots, samples;
	uint64_t trace_size;
	enum trigger_outcome trigger;
	bool others_still_run; /* processes outlived the program */
	uint32_t untraced_threads, untraced_programs;
	char code_path[PATH_MAX]; /* where generated code was saved, or "" */
};

/* Returns when the program has ended. Meanwhile it takes SIGUSR2 as a request for a snapshot, and
 * SIGINT, SIGTERM, SIGQUIT and SIGHUP as a request to end the program; any other thread of the
 * caller must block these. After a failure the program is ended, and what was written is
 * readable. */
int emulate_record(const struct emulate_options *options, struct hind_error *err,
		   struct emulate_result *result);

#endif
