/* What the guest's processes have mapped, by the kernel's records. A decoder finds their code in
 * the host's files, and code that is not there is saved as generated code. */
#ifndef EMULATE_MACHINE_USER_CODE_H
#define EMULATE_MACHINE_USER_CODE_H

#include "emulate/triggers.h"

struct user_code {
	struct recorded_code store;
	struct trigger_search trigger;
	struct table processes;
	int32_t pid, tid; /* of the thread that runs */
	/* Changes whenever a process's mappings do. Generated code that was saved under another may
	 * be missing from the running process. */
	uint64_t serials;
	const char *open_path; /* the file that was read last */
	int open_fd;
};

/* Needs user_code_close() after a failure too. */
int user_code_open(struct user_code *code, struct trace_file *file, struct hind_error *err);
void user_code_close(struct user_code *code);

/* For a process that is older than the recording. */
int user_code_add_existing(struct user_code *code, int32_t pid, const struct mapped_file *file,
			   uint64_t tsc, struct hind_error *err);
/* Gives 1 if it has written another record in its place. */
int user_code_see_record(struct user_code *code, const struct perf_record *record,
			 struct hind_error *err);

/* The rest is about the running process. */

uint64_t user_code_serial(const struct user_code *code);
enum block_trigger user_code_trigger(const struct user_code *code, const struct guest_block *block);
/* Whether a decoder will find these bytes in a file. */
bool user_code_is_in_file(struct user_code *code, uint64_t address, const uint8_t *bytes,
			  size_t size);
/* Gives 1 if that took a record, dated @tsc, which has to apply before they run. */
int user_code_save(struct user_code *code, uint64_t address, const uint8_t *bytes, size_t size,
		   uint64_t tsc, struct hind_error *err);

#endif
