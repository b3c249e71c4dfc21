/* The `inject` command: a recording with samples in place of its hardware trace. */
#ifndef SAMPLES_INJECT_H
#define SAMPLES_INJECT_H

#include "perfdata/writer.h"
#include "samples/source.h"

struct inject_options {
	struct itrace itrace;
	bool strip; /* leave out the recorded samples and the context switches */
	struct chain_options chains;
	enum perf_form form;
	struct progress progress;
};

/* Writes the whole of it to the empty @output. Adds what was decoded to @tally. */
int inject_write(const struct recording *recording, const struct inject_options *options,
		 struct output *output, struct hind_error *err, struct tally *tally);

#endif
