#include "support/fake_machine.h"

static struct host host;
static struct plan plan;
static struct text advice;

void fake_machine(unsigned cpus)
{
	run_ok("rm -rf sys proc; mkdir -p sys/devices/system/cpu proc/self proc/sys/kernel "
	       "proc/%d/task/%d && echo 0-%u >sys/devices/system/cpu/online && "
	       "echo 'Tgid: %d' >proc/%d/status && echo idle >proc/%d/task/%d/comm && "
	       "echo 'CapEff: 1ffffffffff' >proc/self/status",
	       FAKE_TASK, FAKE_TASK, cpus - 1, FAKE_TASK, FAKE_TASK, FAKE_TASK, FAKE_TASK);
}

void fake_pmu(const char *name, const char *files)
{
	run_ok("pmu=sys/bus/event_source/devices/%s; mkdir -p $pmu/format $pmu/caps $pmu/events && "
	       "for file in %s; do echo \"${file#*=}\" >\"$pmu/${file%%%%=*}\"; done",
	       name, files);
}

void fake_pt(void)
{
	fake_pmu("intel_pt",
		 format("type=%d nr_addr_filters=2 format/pt=config:0 format/cyc=config:1 "
			"format/pwr_evt=config:4 format/mtc=config:9 format/tsc=config:10 "
			"format/noretcomp=config:11 format/branch=config:13 "
			"format/mtc_period=config:14-17 format/cyc_thresh=config:19-22 "
			"format/psb_period=config:24-27 caps/mtc=1 caps/mtc_periods=249 "
			"caps/psb_cyc=1 caps/psb_periods=3f caps/cycle_thresholds=3fff "
			"caps/topa_multiple_entries=1 caps/power_event_trace=0",
			FAKE_PT_TYPE));
}

void fake_spe(void)
{
	fake_pmu("arm_spe_0", format("type=%d caps/min_interval=1024 format/ts_enable=config:0 "
				     "format/pa_enable=config:1 format/load_filter=config:33 "
				     "format/min_latency=config2:0-11 "
				     "format/inv_event_filter=config3:0-63",
				     FAKE_SPE_TYPE));
}

void fake_user(int paranoid)
{
	run_ok("echo 'CapEff: 0' >proc/self/status; echo %d >proc/sys/kernel/perf_event_paranoid",
	       paranoid);
}

static void keep_advice(enum advice_kind kind, const char *message)
{
	text_printf(&advice, "%s: %s\n", kind == ADVICE_WARNING ? "warning" : "note", message);
}

int fake_plan(struct record_request request, const char *events, bool real_proc,
	      struct hind_error *err, struct plan **out)
{
	static struct record_request kept;
	static struct event_option option;
	static char *const no_command[] = { NULL };
	plan_free(&plan);
	host_free(&host);
	advice.size = 0;
	assert_ok(host_read(real_proc ? "/proc" : scratch("proc"), scratch("sys"), err, &host),
		  err);

	option.text = events;
	kept = request;
	kept.events = &option;
	kept.event_count = 1;
	kept.command = request.command ? request.command : no_command;
	*out = &plan;
	return plan_make(&kept, &host, keep_advice, err, &plan);
}

const char *fake_advice(void)
{
	return text_terminated(&advice);
}
