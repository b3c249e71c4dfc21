#include <inttypes.h>

#include "record/plan/refusal.h"
#include "record/plan/trace_unit.h"

enum {
	USUAL_PERIOD_CODE = 3,
	PSB_PERIOD_UNIT = 2 << 10,
	/* Processors with one output region put out PSBs far more often than they are asked to. */
	EARLY_PSB_PERIOD = 256,
	/* A PSB can come this much late. */
	PSB_SLACK = 256,
};

/* A term other than 0 needs `capability`, and a value whose bit is set in `values`, if any. */
static const struct requirement {
	const char *term, *capability, *values;
} requirements[] = {
	{ "cyc_thresh", "psb_cyc", "cycle_thresholds" },
	{ "mtc_period", "mtc", "mtc_periods" },
	{ "psb_period", "psb_cyc", "psb_periods" },
	{ .term = "cyc", .capability = "psb_cyc" },
	{ .term = "mtc", .capability = "mtc" },
	{ .term = "ptw", .capability = "ptwrite" },
	{ .term = "fup_on_ptw", .capability = "ptwrite" },
	{ .term = "pwr_evt", .capability = "power_event_trace" },
	{ .term = "event", .capability = "event_trace" },
	{ .term = "notnt", .capability = "tnt_disable" },
};

/* The largest of @codes up to the usual one, or else the smallest. */
static unsigned usual_code(uint64_t codes)
{
	uint64_t short_enough = codes & ((2 << USUAL_PERIOD_CODE) - 1);
	return short_enough ? 63 - __builtin_clzll(short_enough) : __builtin_ctzll(codes);
}

static uint64_t offered_values(const struct pmu *pmu, const char *capability, const char *values)
{
	return pmu_capability(pmu, capability, 1) ? pmu_capability(pmu, values, 0) : 0;
}

static void set_defaults(struct event *event)
{
	const struct pmu *pmu = &event->pmu;
	uint64_t mtc_periods = offered_values(pmu, "mtc", "mtc_periods");
	uint64_t psb_periods = offered_values(pmu, "psb_cyc", "psb_periods");
	event->attr.sample_period = 1;
	event_set_term(event, "tsc", 1);
	if (mtc_periods) {
		event_set_term(event, "mtc", 1);
		event_set_term(event, "mtc_period", usual_code(mtc_periods));
	}
	/* Without MTC, time comes from PSBs alone, so they stay as frequent as they can be. */
	if (mtc_periods && psb_periods)
		event_set_term(event, "psb_period", usual_code(psb_periods));
	if (pmu_field(pmu, "pt").mask && pmu_field(pmu, "branch").mask) {
		event_set_term(event, "pt", 1);
		event_set_term(event, "branch", 1);
	}
}

/* As "0,3-5". */
static void put_values(struct text *text, uint64_t values)
{
	for (unsigned first = 0, last; first < 64; first = last + 1) {
		last = first;
		if (!(values >> first & 1))
			continue;
		while (last < 63 && values >> (last + 1) & 1)
			last++;
		text_printf(text, "%s%u", text->size ? "," : "", first);
		if (last > first)
			text_printf(text, "%c%u", last > first + 1 ? '-' : ',', last);
	}
}

static int check_term(const struct event *event, const struct requirement *needs,
		      struct hind_error *err)
{
	const struct pmu *pmu = &event->pmu;
	uint64_t value = event_term(event, needs->term);
	if (!value)
		return 0;
	if (!needs->values) {
		if (pmu_capability(pmu, needs->capability, 1))
			return 0;
		return fail(err, HIND_ERR_ARGUMENT,
			    "this processor's Intel PT lacks %s (caps/%s is 0); remove the term",
			    needs->term, needs->capability);
	}
	uint64_t valid = offered_values(pmu, needs->capability, needs->values) | 1;
	if (value < 64 && valid >> value & 1)
		return 0;
	AUTO_TEXT struct text list = { 0 };
	put_values(&list, valid);
	return fail(err, HIND_ERR_ARGUMENT,
		    "invalid %s=%" PRIu64 " for this processor's intel_pt; valid values are: %s",
		    needs->term, value, text_terminated(&list));
}

/* Decoding starts at a PSB, so a piece of trace without one is of no use. */
static void check_piece(const struct plan *plan, const struct event *event, const char *piece,
			uint64_t size)
{
	uint64_t period = pmu_capability(&event->pmu, "topa_multiple_entries", 0)
				  ? (uint64_t)PSB_PERIOD_UNIT
					    << (event_term(event, "psb_period") & 15)
				  : EARLY_PSB_PERIOD;
	if (size <= period + PSB_SLACK)
		advise(plan->adviser, ADVICE_WARNING,
		       "the %s size (%" PRIu64 ") may be too small for the PSB period (%" PRIu64
		       "), so it may hold nothing to decode; raise it, or lower psb_period",
		       piece, size, period);
}

static void warn_of_undecodable(const struct plan *plan, const struct event *event)
{
	if (plan->aux_mode == AUX_MODE_SNAPSHOT)
		check_piece(plan, event, "snapshot", plan->snapshot_size);
	vec_for_each(sampled, &plan->events.all)
		if (sampled->attr.aux_sample_size)
			check_piece(plan, event, "AUX sample", sampled->attr.aux_sample_size);
	if (!event->attr.exclude_kernel && !plan->request->kcore)
		advise(plan->adviser, ADVICE_WARNING,
		       "the kernel patches its own code, so its part of the trace needs --kcore; "
		       "add that, or record user mode only with intel_pt//u");
}

static int configure(struct plan *plan, struct event *event, struct hind_error *err)
{
	if (plan->request->has_clock)
		return fail(err, HIND_ERR_ARGUMENT,
			    "cannot use -k (clockid) with intel_pt, whose timestamps convert to "
			    "perf's own clock only; remove -k");
	if (plan_uses_lbr(plan) && pmu_pt_excludes_lbr(plan->host))
		return fail(err, HIND_ERR_UNSUPPORTED, "cannot record %s: " PT_EXCLUDES_LBR,
			    event->name);
	if (pmu_field(&event->pmu, "pt").mask && !event_term(event, "pt")) {
		advise(plan->adviser, ADVICE_WARNING, "pt=0 makes no sense, so pt=1 is used");
		event_set_term(event, "pt", 1);
	}
	if (plan->aux_mode == AUX_MODE_SAMPLE && !event_chose_term(event, "psb_period"))
		event_set_term(event, "psb_period", 0);
	/* The kernel runs a probed return out of a decoder's sight. A compressed return after it
	 * would be decoded with the wrong address. */
	if (plan->request->slower_than_ns && event_chose_term(event, "noretcomp") &&
	    !event_term(event, "noretcomp"))
		return fail(
			err, HIND_ERR_ARGUMENT,
			"--slower-than needs returns that are not compressed; remove noretcomp=0");
	if (plan->request->slower_than_ns)
		event_set_term(event, "noretcomp", 1);
	for (size_t i = 0; i < COUNT_OF(requirements); i++)
		TRY(check_term(event, &requirements[i], err));

	/* KVM stops the host's trace in a guest only in its host-guest mode. */
	struct path kvm_mode = path_of("%s/module/kvm_intel/parameters/pt_mode", plan->host->sysfs);
	event->attr.exclude_guest = setting_number(setting_read(kvm_mode), 10, 0) == 1;
	event->attr.freq = 0;
	event->attr.sample_period = 1;
	warn_of_undecodable(plan, event);
	return 0;
}

static int describe(const struct plan *plan, const struct perf_time_conv *clock,
		    struct perf_writer *writer, struct hind_error *err)
{
	const struct event *event = plan_aux_event(plan);
	const struct pmu *pmu = &event->pmu;
	struct setting ratio = setting_read(pmu_path(pmu, ".", "tsc_art_ratio"));
	const char *colon = strchr(ratio.text, ':'), *filter = event->filter ? event->filter : "";
	if (!clock->cap_user_time_zero)
		advise(plan->adviser, ADVICE_WARNING,
		       "the kernel gives no conversion from TSC to time, so the trace will have no "
		       "timestamps; record with --per-thread to tell its threads apart");

	uint64_t fixed[] = {
		pmu->type,
		clock->shift,
		clock->mult,
		clock->zero,
		clock->cap_user_time_zero,
		pmu_field(pmu, "tsc").mask,
		pmu_field(pmu, "noretcomp").mask,
		plan->switches,
		plan->aux_mode == AUX_MODE_SNAPSHOT,
		plan->per_cpu,
		pmu_field(pmu, "mtc").mask,
		pmu_field(pmu, "mtc_period").mask,
		setting_number(ratio, 10, 0),
		colon ? strtoull(colon + 1, NULL, 10) : 0,
		pmu_field(pmu, "cyc").mask,
		setting_number(setting_read(pmu_path(pmu, ".", "max_nonturbo_ratio")), 10, 0),
		strlen(filter),
	};
	size_t filter_words = *filter ? strlen(filter) / sizeof(uint64_t) + 1 : 0;
	size_t count = COUNT_OF(fixed) + filter_words + 1;
	AUTO_FREE uint64_t *words = calloc(count, sizeof(*words));
	if (!words)
		return fail_memory(err);
	memcpy(words, fixed, sizeof(fixed));
	memcpy(words + COUNT_OF(fixed), filter, strlen(filter) + 1);
	words[count - 1] = pmu_capability(pmu, "event_trace", 0);
	perf_write_auxtrace_info(writer, AUXTRACE_INTEL_PT, words, count);
	return 0;
}

const struct trace_unit pt_unit = { .pmu_prefix = "intel_pt",
				    .time_term = "tsc",
				    .snapshots_overlap = true,
				    .fewest_pages = 1,
				    /* JIT compilers then put the TSC in their dumps. */
				    .workload_flag = "JITDUMP_USE_ARCH_TIMESTAMP",
				    .set_defaults = set_defaults,
				    .configure = configure,
				    .describe = describe };
