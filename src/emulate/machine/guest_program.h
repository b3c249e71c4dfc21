/* Runs the user's program in the guest. Its standard streams are pipes, whose other ends the first
 * process passes on. */
#ifndef EMULATE_MACHINE_GUEST_PROGRAM_H
#define EMULATE_MACHINE_GUEST_PROGRAM_H

#include "emulate/machine/vm.h"

enum { STREAM_COUNT = 3 };

/* Set `vm`. All descriptors are the guest's. */
struct guest_program {
	struct vm *vm;
	int32_t pid;
	int ours[STREAM_COUNT], its[STREAM_COUNT]; /* the ends of the pipes; -1 once closed */
	int doorbell, child_signals;
	struct text input; /* read from the host, and not yet taken by the guest */
	bool input_has_ended, has_ended;
	int wait_status;
};

/* From here until guest_program_exec(), calls are made by the process that becomes the program. */
int guest_program_fork(struct guest_program *program, struct hind_error *err);
int guest_program_exec(struct guest_program *program, const char *path, char *const *command,
		       struct hind_error *err);
/* Passes streams and signals on, until the program or the guest ends. */
void guest_program_serve(struct guest_program *program);
/* Ends what the program left behind, passes on the last output, and has all files written. */
void guest_program_finish(struct guest_program *program);
void guest_program_free(struct guest_program *program);

#endif
