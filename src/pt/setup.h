/* How a PT recording was made: what decoding has to know besides the packets. */
#ifndef PT_SETUP_H
#define PT_SETUP_H

#include "flow/traits.h"
#include "pt/address_filter.h"
#include "pt/clock.h"
#include "pt/errata.h"

struct pt_setup {
	struct trace_traits traits;
	struct pt_clock_rates rates;
	bool compresses_returns; /* a return may be a TNT bit */
	unsigned errata;	 /* enum pt_erratum */
	struct address_filter filter;
	uint64_t switch_ip; /* of __switch_to, if it can be matched with the records; else 0 */
};

/* From the AUXTRACE_INFO record and the PT event. */
int pt_setup_read(const struct perf_file *file, const struct system *system, struct hind_error *err,
		  struct pt_setup *out);
/* Whether its MNT packets are those of pt/pause.h. */
bool pt_has_notes(const struct perf_header *header);
/* What can be assumed of a stream that came with no recording. */
struct pt_setup pt_setup_raw(void);

#endif
