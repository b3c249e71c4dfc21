/* The command line. options.c says what each option means. */
#ifndef PTGEN_OPTIONS_H
#define PTGEN_OPTIONS_H

#include <stdint.h>

extern struct ptgen_options {
	char **words; /* the whole command line */
	const char *output, *flow;
	uint64_t cpus, slice_us, task_switch, per_thread, timeless;
	uint64_t psb, mtc_period, cyc, noretcomp, sdm_ret, psb_zero_ip, long_tnt, defer, no_pad;
	uint64_t irq, ovf, aux, snapshot, seed, list;
} options;

/* Gives the command line of the program to run, which is empty if a log is to be encoded again. */
char **parse_options(char **words);
/* From the sequence that --seed starts. */
uint64_t random_below(uint64_t limit);

#endif
