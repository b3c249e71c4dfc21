/* What `info` says of an Arm SPE trace. */
#ifndef REPORT_INFO_SPE_H
#define REPORT_INFO_SPE_H

#include "report/info.h"

/* Reads the whole trace. Each record counts as a sample of its thread. */
int sample_counts_add_spe(const struct recording *recording, struct progress progress,
			  struct hind_error *err, struct tally *tally,
			  struct sample_counts *counts);

#endif
