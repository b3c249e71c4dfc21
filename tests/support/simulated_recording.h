/* Records on the simulated kernel, into perf.data in the scratch folder. */
#ifndef TESTS_SUPPORT_SIMULATED_RECORDING_H
#define TESTS_SUPPORT_SIMULATED_RECORDING_H

#include "record/live/hardware.h"
#include "support/fake_machine.h"
#include "support/simulated_kernel.h"

/* Skips the test without perf. */
void given_pt_machine(unsigned cpus);
/* The same with one CPU, and one.data to replay: a thread whose branches are in the
 * file "truth". */
void given_one_thread(void);
/* One CPU, and spe.data to replay, whose records are in the file "truth". */
void given_spe_machine(void);

/* As hardware_record(), with -p FAKE_TASK. */
int record_fake_task(const char *events, struct record_request request, const struct kernel *kernel,
		     struct hind_error *err, struct hardware_result *result);

/* Fails unless the branches that @decoder finds are the truth's with some left out, up to its very
 * last. Leaves them in the file "part", and gives their number. */
uint64_t expect_part_of_the_truth(const char *decoder);
uint64_t true_branches(void);

#endif
