/* How an SPE recording was made: what decoding has to know besides the packets. */
#ifndef SPE_SETUP_H
#define SPE_SETUP_H

#include "base/table.h"
#include "perfdata/file.h"

/* All zero is what can be assumed of a buffer that came with no recording. */
struct spe_setup {
	const struct perf_event *event; /* may be NULL */
	struct perf_time_conv conversion;
	bool timeless;	    /* the records around the trace have no times */
	uint32_t midr;	    /* for a CPU that has none of its own */
	struct table midrs; /* by CPU */
};

/* From either version of the AUXTRACE_INFO record. Free @out after a failure too. */
int spe_setup_read(const struct perf_file *file, struct hind_error *err, struct spe_setup *out);
void spe_setup_free(struct spe_setup *setup);

/* The main id register of @cpu, which may be -1. 0 if it is not known. */
uint32_t spe_setup_midr(const struct spe_setup *setup, int32_t cpu);

#endif
