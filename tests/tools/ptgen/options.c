#include "options.h"

#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct ptgen_options options = {
	.output = "perf.data",
	.cpus = 1,
	.slice_us = 4000,
	.psb = 16384,
	.mtc_period = 3,
	.irq = 500000,
	.seed = 1,
};

#define FLAG(word, field, text)                                         \
	{                                                               \
		.name = (word), .value = &options.field, .help = (text) \
	}
#define NUMBER(word, what, field, low, high, text)                                       \
	{                                                                                \
		.name = (word), .unit = (what), .value = &options.field, .least = (low), \
		.most = (high), .help = (text)                                           \
	}

static const struct ptgen_option {
	const char *name, *unit, *help;
	uint64_t *value, least, most;
} table[] = {
	NUMBER("--cpus", "N", cpus, 1, 1024, "CPUs to migrate over (1)"),
	NUMBER("--slice", "US", slice_us, 1, 1 << 30, "time slice in microseconds (4000)"),
	FLAG("--task-switch", task_switch, "SWITCH records instead of SWITCH_CPU_WIDE"),
	FLAG("--per-thread", per_thread, "a buffer for each thread, not for each CPU"),
	FLAG("--timeless", timeless, "no TSC, MTC or sample times; implies --per-thread"),
	NUMBER("--psb", "BYTES", psb, 128, 1 << 26, "distance between PSBs (16384)"),
	NUMBER("--mtc-period", "N", mtc_period, 0, 9, "an MTC every 2^N crystal ticks (3)"),
	FLAG("--cyc", cyc, "CYC packets"),
	FLAG("--noretcomp", noretcomp, "a TIP for every RET"),
	FLAG("--sdm-ret", sdm_ret, "a mismatched RET pops one call instead of all"),
	FLAG("--psb-zero-ip", psb_zero_ip, "compress the first IP after a PSB against zero"),
	FLAG("--long-tnt", long_tnt, "up to 47 bits in a TNT"),
	FLAG("--defer", defer, "deferred TIPs"),
	FLAG("--no-pad", no_pad, "no PAD between packets"),
	NUMBER("--irq", "INSNS", irq, 0, 1ull << 60, "mean gap of interrupts; 0: none (500000)"),
	NUMBER("--ovf", "INSNS", ovf, 0, 1ull << 60, "mean gap of overflows; 0: none (0)"),
	NUMBER("--aux", "BYTES", aux, 1024, 1 << 30, "new in each AUXTRACE (1M; half a snapshot)"),
	NUMBER("--snapshot", "BYTES", snapshot, 4096, 1 << 30, "each AUXTRACE has the last BYTES"),
	NUMBER("--seed", "N", seed, 0, UINT64_MAX, "for interrupts, stalls and migration (1)"),
	FLAG("--list", list, "also write each thread's taken branches as text"),
	{ 0 },
};

static _Noreturn void usage(void)
{
	fputs("Usage: ptgen [OPTION]... [-o FILE] [--flow LOG] -- PROGRAM [ARGUMENT]...\n"
	      "       ptgen [OPTION]... [-o FILE] --flow LOG    (encodes a kept run again)\n",
	      stderr);
	for (const struct ptgen_option *option = table; option->name; option++)
		fprintf(stderr, "  %-13s %-6s %s\n", option->name, option->unit ? option->unit : "",
			option->help);
	exit(2);
}

static void parse_number(const struct ptgen_option *option, const char *text)
{
	char *rest;

	*option->value = strtoull(text, &rest, 0);
	if (*rest || *option->value < option->least || *option->value > option->most)
		errx(2, "%s takes a number from %" PRIu64 " to %" PRIu64, option->name,
		     option->least, option->most);
}

char **parse_options(char **words)
{
	options.words = words++;
	for (; *words && strcmp(*words, "--") != 0; words++) {
		const struct ptgen_option *option = table;
		while (option->name && strcmp(option->name, *words) != 0)
			option++;

		if (option->name && !option->unit)
			*option->value = 1;
		else if (option->name && words[1])
			parse_number(option, *++words);
		else if (strcmp(*words, "-o") == 0 && words[1])
			options.output = *++words;
		else if (strcmp(*words, "--flow") == 0 && words[1])
			options.flow = *++words;
		else
			usage();
	}
	words += *words != NULL;
	if (!*words && !options.flow)
		usage();

	options.per_thread |= options.timeless;
	options.snapshot &= ~7ull;
	if (!options.aux)
		options.aux = options.snapshot ? options.snapshot / 2 : 1 << 20;
	return words;
}

uint64_t random_below(uint64_t limit)
{
	options.seed = options.seed * 6364136223846793005 + 1442695040888963407;
	return (__uint128_t)options.seed * limit >> 64;
}
