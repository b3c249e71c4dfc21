/* How an SPE recording was made: what decoding has to know besides the packets. */
#ifndef SPE_SETUP_H
#define SPE_SETUP_H

#include "base/table.h"
#include "perfdata/file.h"

/* The words of AUXTRACE_INFO. The first version has no number: it is told by its size. */
enum { SPE_V1_PMU_TYPE };
enum { SPE_V2_VERSION, SPE_V2_HEADER_WORDS, SPE_V2_PMU_TYPE, SPE_V2_CPU_COUNT, SPE_V2_WORDS };
/* What follows for each CPU. The count is that of the words after it. */
enum {
	SPE_CPU_MAGIC,
	SPE_CPU_NUMBER,
	SPE_CPU_COUNT,
	SPE_CPU_MIDR,
	SPE_CPU_PMU_TYPE,
	SPE_CPU_INTERVAL,
	SPE_CPU_EVENT_FILTER,
	SPE_CPU_WORDS,
};

/* All zero is what can be assumed of a buffer that came with no recording. */
struct spe_setup {
	const struct perf_event *event; /* may be NULL */
	struct perf_time_conv conversion;
	bool timeless;	     /* the records around the trace have no times */
	uint32_t midr;	     /* for a CPU that has none of its own */
	bool reports_snoops; /* the processors have the event SPE_SNOOPED */
	struct table midrs;  /* by CPU */
};

/* From either version of the AUXTRACE_INFO record. Free @out after a failure too. */
int spe_setup_read(const struct perf_file *file, struct hind_error *err, struct spe_setup *out);
void spe_setup_free(struct spe_setup *setup);

/* The main id register of @cpu, which may be -1. 0 if it is not known. */
uint32_t spe_setup_midr(const struct spe_setup *setup, int32_t cpu);

#endif
