/* Records a program without tracing hardware: runs it under QEMU, and encodes what it does as
 * Intel PT. docs/emulation.md describes the result. */
#ifndef EMULATE_EMULATE_H
#define EMULATE_EMULATE_H

#include "record/software/recorder.h"

struct emulator_paths {
	const char *qemu;   /* NULL looks for qemu-x86_64 in PATH */
	const char *plugin; /* our QEMU plugin */
};

/* Where QEMU, and not the program, is to blame for what happened. */
struct emulator_faults {
	/* Each a sentence without its full stop, which starts with the name of a program. */
	char texts[8][520];
	size_t count;
	uint64_t unlisted; /* how many more there were */
};

/* Returns when the program has ended. Meanwhile it takes SIGUSR2 as a request for a snapshot, and
 * SIGINT, SIGTERM, SIGQUIT and SIGHUP as a request to end the program; any other thread of the
 * caller must block these. After a failure the program is ended, and what was written is
 * readable. */
int emulate_record(const struct software_options *options, const struct emulator_paths *paths,
		   struct hind_error *err, struct software_result *result,
		   struct emulator_faults *faults);

#endif
