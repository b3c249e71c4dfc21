#include <time.h>

#include "base/quantity.h"
#include "cli/record.h"
#include "perfdata/writer.h"

enum { DEFAULT_AUX_SAMPLE = 4 << 10 };

/* Room is kept for the default event. */
static int add_event_option(struct event_options *options, struct event_option option,
			    struct hind_error *err)
{
	if (options->count + 1 == MOST_EVENT_OPTIONS)
		return fail(err, HIND_ERR_ARGUMENT, "too many of these; join events with commas");
	options->items[options->count++] = option;
	return 0;
}

static int option_event(void *field, const char *value, struct hind_error *err)
{
	return add_event_option(field, (struct event_option){ .text = value, .is_filter = false },
				err);
}

static int option_filter(void *field, const char *value, struct hind_error *err)
{
	return add_event_option(field, (struct event_option){ .text = value, .is_filter = true },
				err);
}

static int option_positive(void *field, const char *value, struct hind_error *err)
{
	TRY(parse_number(value, err, field));
	return *(uint64_t *)field ? 0 : fail(err, HIND_ERR_ARGUMENT, "it must be more than 0");
}

static int option_slower_than(void *field, const char *value, struct hind_error *err)
{
	TRY(parse_duration(value, err, field));
	return *(uint64_t *)field ? 0
				  : fail(err, HIND_ERR_ARGUMENT,
					 "it must be more than 0; 1ns lets every call count");
}

static int option_keep(void *field, const char *value, struct hind_error *err)
{
	TRY(option_positive(field, value, err));
	return *(uint64_t *)field <= MOST_KEEP
		       ? 0
		       : fail(err, HIND_ERR_ARGUMENT, "it must be at most %d", MOST_KEEP);
}

static int option_timing(void *field, const char *value, struct hind_error *err)
{
	bool is_calls = !strcmp(value, "calls");
	if (!is_calls && strcmp(value, "periodic") != 0)
		return fail(err, HIND_ERR_ARGUMENT, "unknown timing '%s'; use periodic or calls",
			    value);
	*(enum timing_choice *)field = is_calls ? TIMING_CALLS : TIMING_PERIODIC;
	return 0;
}

static int option_frequency(void *field, const char *value, struct hind_error *err)
{
	*(uint64_t *)field = UINT64_MAX;
	return strcmp(value, "max") != 0 ? option_positive(field, value, err) : 0;
}

static int option_branch_filter(void *field, const char *value, struct hind_error *err)
{
	return parse_branch_filter(value, err, field);
}

static int option_call_graph(void *field, const char *value, struct hind_error *err)
{
	struct record_request *request = field;
	request->call_graph_limits = (struct call_graph_limits){ 0 };
	return parse_call_graph(value, err, &request->call_graph, &request->call_graph_limits);
}

/* As in perf, an "e" may come first, to ask for the snapshot at exit that we always take. */
static int option_snapshot(void *field, const char *value, struct hind_error *err)
{
	struct record_request *request = field;
	request->snapshot = true;
	value += value[0] == 'e';
	return value[0] ? parse_size(value, err, &request->snapshot_size) : 0;
}

static int option_aux_sample(void *field, const char *value, struct hind_error *err)
{
	uint64_t size = 0;
	if (value[0])
		TRY(parse_size(value, err, &size));
	*(uint64_t *)field = size ? size : DEFAULT_AUX_SAMPLE;
	return 0;
}

static int option_memory(void *field, const char *value, struct hind_error *err)
{
	TRY(parse_size(value, err, field));
	uint64_t size = *(uint64_t *)field;
	return size >= SMALLEST_MACHINE && size <= LARGEST_MACHINE
		       ? 0
		       : fail(err, HIND_ERR_ARGUMENT, "the guest takes from 128M to 3G");
}

static int option_compression(void *field, const char *value, struct hind_error *err)
{
	uint64_t level = 1;
	if (*value)
		TRY(parse_number(value + (*value == '='), err, &level));
	*(unsigned *)field = level;
	return level <= PERF_HIGHEST_COMPRESSION
		       ? 0
		       : fail(err, HIND_ERR_ARGUMENT, "zstd's levels are from 1 to %d",
			      PERF_HIGHEST_COMPRESSION);
}

/* A number alone counts pages. */
static int parse_ring_size(const char *text, struct hind_error *err, uint64_t *out)
{
	uint64_t pages;
	if (parse_number(text, NULL, &pages))
		TRY(parse_size(text, err, out));
	else if (__builtin_mul_overflow(pages, (uint64_t)sysconf(_SC_PAGESIZE), out))
		*out = UINT64_MAX;
	return *out ? 0 : fail(err, HIND_ERR_ARGUMENT, "0 is too small; give a power of two");
}

static int option_ring_sizes(void *field, const char *value, struct hind_error *err)
{
	struct record_request *request = field;
	AUTO_FREE char *data = strdup(value);
	if (!data)
		return fail_memory(err);
	char *aux = data;
	strsep(&aux, ",");
	if (data[0] || !aux)
		TRY(parse_ring_size(data, err, &request->data_ring_size));
	return aux ? parse_ring_size(aux, err, &request->aux_ring_size) : 0;
}

static int option_clock(void *field, const char *value, struct hind_error *err)
{
	static const struct {
		const char *name;
		int32_t id;
	} clocks[] = {
		{ "monotonic", CLOCK_MONOTONIC },
		{ "mono", CLOCK_MONOTONIC },
		{ "monotonic_raw", CLOCK_MONOTONIC_RAW },
		{ "raw", CLOCK_MONOTONIC_RAW },
		{ "realtime", CLOCK_REALTIME },
		{ "real", CLOCK_REALTIME },
		{ "boottime", CLOCK_BOOTTIME },
		{ "boot", CLOCK_BOOTTIME },
		{ "tai", CLOCK_TAI },
	};
	struct record_request *request = field;
	const char *name = value + (strncasecmp(value, "CLOCK_", 6) ? 0 : 6);
	uint64_t number = UINT64_MAX;
	parse_number(value, NULL, &number);
	for (size_t i = 0; i < COUNT_OF(clocks); i++) {
		if (!strcasecmp(name, clocks[i].name) || number == (uint64_t)clocks[i].id) {
			request->has_clock = true;
			request->clock = clocks[i].id;
			return 0;
		}
	}
	return fail(err, HIND_ERR_ARGUMENT,
		    "unknown clock '%s'; use monotonic, monotonic_raw, realtime, boottime or tai",
		    value);
}

#define FIELD(name) offsetof(struct record_settings, name)
#define REQUEST(name) FIELD(request.name)

static const struct option_spec general_options[] = {
	{ 'o', "output", "FILE", option_string, FIELD(output),
	  "where to write (perf.data); - is standard output" },
	{ 0, "translate", NULL, option_flag, FIELD(translate),
	  "trace by binary translation, on any x86-64 processor and in real time" },
	{ 0, "timing", "WHEN", option_timing, FIELD(timing),
	  "for --translate: take the time now and then (periodic), or also at calls" },
	{ 0, "emulate", NULL, option_flag, FIELD(emulate),
	  "run the program under QEMU, with a virtual clock" },
	{ 'S', "snapshot", "[SIZE]", option_snapshot, FIELD(request),
	  "keep only the last SIZE of each trace, on SIGUSR2 and at exit" },
	{ 0, "trigger", "FUNCTION", option_string, REQUEST(trigger),
	  "take the snapshot when FUNCTION is first reached, instead of at exit" },
	{ 0, "slower-than", "TIME", option_slower_than, REQUEST(slower_than_ns),
	  "take one whenever a call of FUNCTION returns after more than TIME" },
	{ 0, "keep", "N", option_keep, REQUEST(keep), "keep those of the N slowest calls (10)" },
	{ 0, "dry-run", NULL, option_flag, FIELD(dry_run),
	  "print each perf_event_attr, and run nothing" },
	{ 'q', "quiet", NULL, option_flag, FIELD(quiet), "print no summary" },
	{ .letter = 'v', .name = "verbose" },
	{ 0 },
};

static const struct option_spec event_options[] = {
	{ 'e', "event", "EVENTS", option_event, FIELD(events),
	  "in perf's syntax: intel_pt/cyc/u, arm_spe//, cycles:u, sched:*, {a,b}" },
	{ 0, "filter", "FILTER", option_filter, FIELD(events),
	  "for the -e before it: 'filter main @ ./app', or a tracepoint's condition" },
	{ 'c', "count", "N", option_positive, REQUEST(period), "sample every N events" },
	{ 'F', "freq", "HZ", option_frequency, REQUEST(frequency),
	  "sample so many times a second (4000), or max" },
	{ 'g', "call-chains", NULL, option_flag, FIELD(call_chains),
	  "the same as --call-graph fp" },
	{ 0, "call-graph", "fp|dwarf|lbr", option_call_graph, FIELD(request),
	  "give samples call stacks: from frame pointers, from a copy of the stack, or from LBR; "
	  "dwarf,SIZE copies so many bytes (8192), fp,N takes N frames, and fp,defer takes those of user mode on the way back there" },
	{ 'b', "branch-any", NULL, option_flag, FIELD(any_branches), "the same as -j any" },
	{ 'j', "branch-filter", "KINDS", option_branch_filter, REQUEST(branch_filter),
	  "give samples the last branches of these kinds, such as any_call,u" },
	{ 'd', "data", NULL, option_flag, REQUEST(data_addresses), "give samples data addresses" },
	{ 'W', "weight", NULL, option_flag, REQUEST(weights), "give samples latencies" },
	{ 0, "sample-cpu", NULL, option_flag, REQUEST(sample_cpu), "give samples their CPU" },
	{ .letter = 'T', .name = "timestamp" },
	{ 0, "aux-sample", "[SIZE]", option_aux_sample, REQUEST(aux_sample_size),
	  "give the samples of PT's group the last SIZE of trace (4K)" },
	{ 0, "switch-events", NULL, option_flag, REQUEST(switch_events),
	  "record context switches" },
	{ 0, "no-switch-events", NULL, option_flag, REQUEST(no_switch_events),
	  "leave them out even beside a trace" },
	{ 'k', "clockid", "CLOCK", option_clock, FIELD(request), "take times from this clock" },
	{ 0 },
};

static const struct option_spec target_options[] = {
	{ 'p', "pid", "LIST", option_string, REQUEST(pids), "record these running processes" },
	{ 't', "tid", "LIST", option_string, REQUEST(tids), "record these running threads" },
	{ 'a', "all-cpus", NULL, option_flag, REQUEST(all_cpus), "record the whole machine" },
	{ 'C', "cpu", "LIST", option_string, REQUEST(cpus), "record these CPUs, such as 0,2-3" },
	{ 0, "per-thread", NULL, option_flag, REQUEST(per_thread),
	  "use a buffer for each thread, not each CPU; new threads are not followed" },
	{ 'i', "no-inherit", NULL, option_flag, REQUEST(no_inherit),
	  "do not follow new threads and processes" },
	{ 0 },
};

static const struct option_spec machine_options[] = {
	{ 0, "kernel", "FILE", option_string, FIELD(machine.kernel),
	  "boot this vmlinuz, vmlinux or build tree, and trace it with the program" },
	{ 0, "modules", "FOLDER", option_string, FIELD(machine.modules),
	  "where its modules are (the lib/modules beside its boot folder)" },
	{ 0, "append", "OPTIONS", option_string, FIELD(machine.append), "add these boot options" },
	{ 0, "processor", "MODEL", option_string, FIELD(machine.processor),
	  "as for QEMU's -cpu, such as Skylake-Client (max)" },
	{ 0, "memory", "SIZE", option_memory, FIELD(machine.memory_size), "the guest's RAM (1G)" },
	{ 0 },
};

static const struct option_spec storage_options[] = {
	{ 'm', "mmap-pages", "PAGES[,AUX]", option_ring_sizes, FIELD(request),
	  "the buffers for records and for trace, in pages or with a unit" },
	{ 'z', "compression-level", "[LEVEL]", option_compression, REQUEST(compression_level),
	  "compress all but the trace with zstd, at a level from 1 (the default) to 22" },
	{ 0, "kcore", NULL, option_flag, REQUEST(kcore),
	  "write a folder that also holds the kernel's code" },
	{ 0, "buildid-dir", "FOLDER", option_string, FIELD(build_id_cache),
	  "where to keep copies of the recorded code (~/.debug)" },
	{ 'N', "no-buildid-cache", NULL, option_flag, FIELD(no_build_id_cache), "keep no copies" },
	{ 'B', "no-buildid", NULL, option_flag, FIELD(no_build_ids), "record no build ids either" },
	{ .name = "buildid-all" },
	{ 0 },
};

const struct option_group record_option_groups[] = {
	{ .title = "Options", .options = general_options },
	{ .title = "Events", .options = event_options },
	{ .title = "Target", .options = target_options },
	{ .title = "A kernel under --emulate", .options = machine_options },
	{ .title = "Buffers and code", .options = storage_options },
	{ 0 },
};
