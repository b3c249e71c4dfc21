/* Made-up /sys and /proc trees in the scratch folder, for machines that we do not have. */
#ifndef TESTS_SUPPORT_FAKE_MACHINE_H
#define TESTS_SUPPORT_FAKE_MACHINE_H

#include "record/plan/plan.h"
#include "support/test.h"

enum { FAKE_PT_TYPE = 8000, FAKE_SPE_TYPE, FAKE_TASK = 41000 };

/* Starts "sys" and "proc" afresh: so many CPUs, no PMU, an idle FAKE_TASK, and a user who
 * is root. */
void fake_machine(unsigned cpus);
/* Writes files of a PMU, each given as PATH=CONTENTS. */
void fake_pmu(const char *name, const char *files);
void fake_pt(void);
void fake_spe(void);
void fake_user(int paranoid);

/* Plans the recording of one -e on that machine, or with @real_proc, on its sysfs alone. The plan
 * lasts until the next call. */
int fake_plan(struct record_request request, const char *events, bool real_proc,
	      struct hind_error *err, struct plan **out);
/* Every note and warning since that call. */
const char *fake_advice(void);

#endif
