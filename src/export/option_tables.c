#include "export/option_tables.h"

#include "base/quantity.h"
#include "export/exporter.h"

const struct option_spec filter_options[] = {
	{ 0, "time", "RANGES", option_string, offsetof(struct filter_spec, time),
	  "only these times: START,STOP in seconds, or a share such as 10%/2 or 0%-10%" },
	{ 'C', "cpu", "LIST", option_string, offsetof(struct filter_spec, cpus),
	  "only these CPUs, as in 0,2-5" },
	{ 0, "pid", "LIST", option_string, offsetof(struct filter_spec, pids),
	  "only these processes" },
	{ 0, "tid", "LIST", option_string, offsetof(struct filter_spec, tids),
	  "only these threads" },
	{ 'c', "comms", "LIST", option_string, offsetof(struct filter_spec, comms),
	  "only threads with these names" },
	{ 0 },
};

static int option_estimate_age(void *field, const char *value, struct hind_error *err)
{
	TRY(parse_duration(*value ? value : "1ms", err, field));
	return *(uint64_t *)field ? 0 : fail(err, HIND_ERR_ARGUMENT, "it must be more than 0");
}

const struct option_spec stack_options[] = {
	{ 0, "stitch-lbr", NULL, option_flag, offsetof(struct chain_options, stitches_lbr),
	  "extend LBR call stacks past the hardware's depth, from earlier samples" },
	{ 0, "estimate-stacks", "[AGE]", option_estimate_age,
	  offsetof(struct chain_options, estimate_age),
	  "give tracepoints the calls shared by the LBR stacks within AGE before and after "
	  "(default: 1ms)" },
	{ 0, "no-trace-stacks", NULL, option_flag, offsetof(struct chain_options, ignores_trace),
	  "do not give tracepoints their call stacks from an Intel PT trace" },
	{ 0 },
};

int option_stack_rules(void *field, const char *value, struct hind_error *err)
{
	if (strcmp(value, "exact") != 0 && strcmp(value, "perf") != 0)
		return fail(err, HIND_ERR_ARGUMENT, "'%s' is neither exact nor perf", value);
	*(enum stack_rules *)field = strcmp(value, "perf") == 0 ? STACKS_PERF : STACKS_EXACT;
	return 0;
}

static int option_weight(void *field, const char *value, struct hind_error *err)
{
	bool is_count = !strcmp(value, "instructions") || !strcmp(value, "samples");
	if (!is_count && strcmp(value, "time") != 0 && strcmp(value, "period") != 0)
		return fail(err, HIND_ERR_ARGUMENT,
			    "'%s' is neither instructions nor time, nor samples or period", value);
	*(enum export_weight *)field = is_count ? WEIGHT_COUNT : WEIGHT_AMOUNT;
	return 0;
}

#define FIELD(name) offsetof(struct export_options, name)

const struct option_spec format_options[] = {
	{ 0, "table", "NAME", option_string, FIELD(table),
	  "for csv and parquet: spe, samples, branches, calls or edges (default: what suits the recording)" },
	{ 0, "itrace", "[LETTERS]", option_string, FIELD(itrace),
	  "for sqlite, profiles and the tables samples and branches: what to make of a trace, in perf's letters" },
	{ 0, "weight", "WHAT", option_weight, FIELD(weight),
	  "for folded and pprof: instructions (the default) or time; of samples, period (the default if it varies) or samples" },
	{ 0, "stacks", "RULES", option_stack_rules, FIELD(profile.rules),
	  "how calls are paired with returns: exact (the default), or perf" },
	{ 0, "min-duration", "TIME", option_duration, FIELD(min_duration),
	  "for perfetto: leave out shorter calls, as in 10us" },
	{ 0, "max-size", "SIZE", option_size, FIELD(max_size),
	  "for perfetto and folded: keep the longest calls or the heaviest paths that fit (default: 200M)" },
	{ 0, "max-paths", "N", option_number, FIELD(profile.max_paths),
	  "for html, pprof and folded: fold lighter call paths into their callers past N, or never for 0 (default: 1000000)" },
	{ 0, "inline", NULL, option_flag, FIELD(profile.inlined),
	  "add inlined functions to call paths, from DWARF" },
	{ 'e', "event", "NAME", option_string, FIELD(profile.event),
	  "the event whose samples make a profile (default: the first); intel_pt is the trace itself" },
	{ 0, "binary", "FILE", option_string, FIELD(binary),
	  "for bolt, llvm and lcov: the program or library (default: the busiest program)" },
	{ 0 },
};
