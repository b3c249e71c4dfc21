/* An input is the value of an option. Every syntax gets it. */
#include "base/quantity.h"
#include "fuzz/target.h"
#include "pt/address_filter.h"
#include "pt/setup.h"
#include "record/plan/address_filter.h"
#include "recording/filter.h"
#include "samples/itrace.h"
#include "script/fields.h"
#include "support/fake_machine.h"

static struct plan *plan;

static void prepare_options(seed_list *seeds)
{
	static const char *const values[] = {
		"intel_pt/cyc,cyc_thresh=2,mtc_period=0x3,name='a b'/uk",
		"{cycles/period=1000,call-graph=lbr/ppp,r1a8:u}:S,mem:0x1000/8:rw",
		"arm_spe_0/load_filter=1,min_latency=10/,L1-dcache-load-misses,sched:sched_*",
		"any_call,u,save_type",
		"i100usg16l32crxwpoIe-o+ld+as5qqAZ",
		"hw:comm,tid,ip,sym",
		"+flags,-period",
		"1.5,2.25 3,",
		"10%/2,30%-40%",
		"0,2-5",
		"1.5MiB",
		"250us",
		"6/85",
		"filter 0x1000/0x80,stop main #2 / 0x10",
	};
	static char *const command[] = { "./program", NULL };
	struct hind_error err;
	struct program program;

	program_write("program", 1, &program);
	fake_machine(2);
	fake_pt();
	fake_spe();
	assert_ok(fake_plan((struct record_request){ .command = command }, "intel_pt//u", false,
			    &err, &plan),
		  &err);
	for (size_t i = 0; i < COUNT_OF(values); i++)
		seed_bytes(seeds, 0, values[i], strlen(values[i]));
}

static struct hind_error error;

static void check(int status)
{
	promise(status == 0 || (status < 0 && status != HIND_ERR_MEMORY && *error.message));
	*error.message = '\0';
}

static void parse_as_filter(struct filter_spec spec)
{
	static const struct perf_header header = { .first_sample_time = 1000,
						   .last_sample_time = 9000 };
	AUTO(filter_free) struct filter filter = { 0 };

	check(filter_init(&spec, &header, &error, &filter));
	filter_accepts_time(&filter, 5000);
	filter_accepts_cpu(&filter, 1);
	filter_accepts_thread(&filter, 1, 1, "name");
}

static void parse_as_in_record(const char *value)
{
	AUTO(event_list_free) struct event_list events = { .host = plan->events.host };
	AUTO_TEXT struct text filters = { 0 };
	enum call_graph graph;
	uint64_t branches;

	check(event_list_parse(&events, value, &error));
	check(parse_branch_filter(value, &error, &branches));
	check(parse_call_graph(value, &error, &graph, &(struct call_graph_limits){ 0 }));
	/* After an @ comes a file to open, which could be any on this machine. */
	if (!strchr(value, '@'))
		check(address_filter_append(plan, plan->events.all.items, value, &filters, &error));
}

static void run_options(struct span input)
{
	AUTO_FREE char *value = strndup(input.left ? (const char *)input.at : "", input.left);
	struct script_fields fields = script_default_fields(0);
	struct address_filter ranges = { 0 };
	struct pt_setup setup = { 0 };
	struct itrace itrace;
	uint64_t number;

	promise(value);
	check(parse_number(value, &error, &number));
	check(parse_size(value, &error, &number));
	check(parse_duration(value, &error, &number));
	check(itrace_parse(value, &error, &itrace));
	check(script_fields_parse(&fields, value, &error));
	parse_as_filter((struct filter_spec){ .time = value });
	parse_as_filter((struct filter_spec){ .cpus = value });
	parse_as_filter((struct filter_spec){ .tids = value, .comms = value });
	promise(!address_filter_parse(value, &ranges) || ranges.count <= MOST_FILTER_RANGES);
	pt_errata_of(value, &setup.errata);
	parse_as_in_record(value);
}

const struct fuzz_target options_target = { .name = "options",
					    .prepare = prepare_options,
					    .run = run_options };
