/* Records a Linux kernel together with a program on it: boots the kernel under QEMU's system
 * emulator, and encodes all that the processor does as Intel PT. docs/kernel-emulation.md describes
 * the result. */
#ifndef EMULATE_MACHINE_MACHINE_H
#define EMULATE_MACHINE_MACHINE_H

#include "base/text.h"
#include "record/plan/plan.h"
#include "record/software/recorder.h"

#define SMALLEST_MACHINE ((uint64_t)128 << 20)
#define USUAL_MACHINE ((uint64_t)1 << 30)
/* A PC has more in two pieces. */
#define LARGEST_MACHINE ((uint64_t)3 << 30)

/* What the user chose. NULL or 0 asks for the default. */
struct machine_choice {
	const char *kernel, *modules, *append, *processor;
	uint64_t memory_size;
};

struct machine_options {
	struct machine_choice choice;
	const char *qemu; /* NULL looks for qemu-system-x86_64 in PATH */
	const char *plugin, *init;
	const struct record_request *sampling; /* the events to record beside the trace */
	adviser *adviser;
};

enum machine_end {
	MACHINE_PROGRAM_ENDED,
	MACHINE_PANICKED,
	MACHINE_SHUT_DOWN,
	MACHINE_HUNG,
	MACHINE_INTERRUPTED, /* while nothing read the program's output */
	MACHINE_QEMU_FAILED,
};

/* Free it with machine_outcome_free(), after a failure too. */
struct machine_outcome {
	enum machine_end end;
	bool kernel_complained; /* it printed a stack while the program ran */
	bool ran_16_bit_code;
	uint64_t losses; /* places at which the flow could not be followed */
	/* Lines that explain what went wrong: the console's last, or QEMU's own. */
	struct text last_lines;
};

void machine_outcome_free(struct machine_outcome *outcome);

/* Returns when the program or the guest has ended, and takes signals as emulate_record() does. Once
 * the program has started, the end of the guest is no failure, and the recording is complete up to
 * there. */
int machine_record(const struct software_options *options, const struct machine_options *machine,
		   struct hind_error *err, struct software_result *result,
		   struct machine_outcome *outcome);

#endif
