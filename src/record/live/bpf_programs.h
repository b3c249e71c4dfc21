/* With --kcore, the code of each BPF program that is loaded during the recording. It is read from
 * /proc/kcore when the kernel's record of it is, and so a little later than it was loaded. */
#ifndef RECORD_LIVE_BPF_PROGRAMS_H
#define RECORD_LIVE_BPF_PROGRAMS_H

#include "record/live/evlist.h"
#include "record/named_code.h"

enum { REMEMBERED_PROGRAMS = 512 };

/* All zero at first. */
struct bpf_programs {
	struct bpf_place {
		uint64_t start, end, time;
		bool goes, is_trampoline;
	} latest[REMEMBERED_PROGRAMS];
	size_t count;
};

/* For a record that is_about_bpf_code(). @following are those that were taken from its ring with
 * it, and come after it. Gives 1 if it has written the program in place of the record, and 0 if the
 * program is gone. */
int bpf_programs_keep(struct bpf_programs *programs, const struct evlist *evlist,
		      const struct perf_record *record, struct span following,
		      struct perf_writer *writer, struct hind_error *err);

#endif
