#include "pt/setup.h"

#include <inttypes.h>

#include "base/prefix.h"
#include "perfdata/aux.h"
#include "pt/config.h"
#include "pt/pause.h"
#include "system/system.h"

/* The private words of AUXTRACE_INFO. Older writers stop after INFO_PER_CPU. */
enum info_word {
	INFO_PMU_TYPE,
	INFO_TIME_SHIFT,
	INFO_TIME_MULT,
	INFO_TIME_ZERO,
	INFO_HAS_TIME_ZERO,
	INFO_TSC_BIT,
	INFO_NO_RETURN_COMPRESSION_BIT,
	INFO_HAS_SWITCHES,
	INFO_SNAPSHOT,
	INFO_PER_CPU,
	INFO_MTC_BIT,
	INFO_MTC_PERIOD_BITS,
	INFO_TSC_TICKS,
	INFO_CRYSTAL_TICKS,
	INFO_CYC_BIT,
	INFO_NOMINAL_RATIO,
	INFO_FILTER_LENGTH, /* the filter's text follows, and then whether event trace can be had */
};

static uint64_t info_word(const struct aux_index *aux, enum info_word word)
{
	return word < aux->words.count ? aux->words.items[word] : 0;
}

static bool can_trace_events(const struct aux_index *aux)
{
	uint64_t length = info_word(aux, INFO_FILTER_LENGTH);
	uint64_t word = INFO_FILTER_LENGTH + 1 + (length ? length / 8 + 1 : 0);
	return word < aux->words.count && aux->words.items[word];
}

static const struct perf_event *find_event(const struct perf_header *header, uint64_t pmu_type)
{
	vec_for_each(event, &header->events)
		if ((*event)->attr.type == pmu_type)
			return *event;
	return NULL;
}

static bool records_have_times(const struct perf_header *header)
{
	vec_for_each(event, &header->events)
		if (!((*event)->attr.sample_type & SAMPLE_TIME))
			return false;
	return true;
}

static struct pt_clock_rates read_rates(const struct aux_index *aux, uint64_t config)
{
	uint64_t period_bits = info_word(aux, INFO_MTC_PERIOD_BITS);
	uint64_t shift = period_bits ? (config & period_bits) >> __builtin_ctzll(period_bits) : 0;

	return (struct pt_clock_rates){
		.tsc_ticks = info_word(aux, INFO_TSC_TICKS),
		.crystal_ticks = info_word(aux, INFO_CRYSTAL_TICKS),
		.mtc_shift = shift & 15,
	};
}

/* A filter that cannot be read costs only the branches that leave it unannounced. */
static void read_filter(const struct aux_index *aux, struct address_filter *filter)
{
	if (!info_word(aux, INFO_FILTER_LENGTH))
		return;
	struct span in = span_of(aux->words.items, aux->words.count * sizeof(uint64_t), false);
	span_array(&in, INFO_FILTER_LENGTH + 1, sizeof(uint64_t));
	address_filter_parse(span_string(&in), filter);
}

static bool is_translated(const struct perf_header *header)
{
	return header->cpu_description &&
	       has_prefix(header->cpu_description, TRANSLATOR_DESCRIPTION);
}

bool pt_has_notes(const struct perf_header *header)
{
	return is_translated(header) || (header->cpu_description &&
					 has_prefix(header->cpu_description, EMULATOR_DESCRIPTION));
}

int pt_setup_read(const struct perf_file *file, const struct system *system, struct hind_error *err,
		  struct pt_setup *out)
{
	const struct perf_header *header = perf_file_header(file);
	const struct aux_index *aux = perf_file_aux(file);
	const struct perf_event *event = find_event(header, info_word(aux, INFO_PMU_TYPE));
	if (aux->words.count <= INFO_PER_CPU || !event)
		return fail_at(err, HIND_ERR_FORMAT, aux->info_offset,
			       "%s is damaged at byte %" PRIu64 ": its Intel PT description is too "
			       "short or names no event. Record it again",
			       perf_file_name(file), aux->info_offset);

	uint64_t config = event->attr.config;
	struct perf_time_conv conversion = {
		.shift = info_word(aux, INFO_TIME_SHIFT),
		.mult = (uint32_t)info_word(aux, INFO_TIME_MULT),
		.zero = info_word(aux, INFO_TIME_ZERO),
	};
	conversion.present =
		info_word(aux, INFO_HAS_TIME_ZERO) && conversion.mult && conversion.shift <= 32;

	struct trace_traits traits = {
		.event = event,
		.conversion = conversion,
		.timeless = !conversion.present || !(config & info_word(aux, INFO_TSC_BIT)) ||
			    !records_have_times(header),
		.has_branches = !(config & CONFIG_PT) || (config & CONFIG_BRANCH),
		.omits_outcomes = config >> CONFIG_NO_TNT_SHIFT & 1,
		.has_power_events = config & CONFIG_POWER_EVENTS,
		.has_ptwrite = config & CONFIG_PTWRITE,
		.has_event_trace = config >> CONFIG_EVENT_TRACE_SHIFT & 1,
		.reports_interrupt_flag =
			can_trace_events(aux) && (config >> CONFIG_EVENT_TRACE_SHIFT & 1),
		.per_cpu = info_word(aux, INFO_PER_CPU),
		.counts_cycles = config & info_word(aux, INFO_CYC_BIT),
		.traces_kernel = !event->attr.exclude_kernel,
		.has_switches = info_word(aux, INFO_HAS_SWITCHES),
		.is_snapshot = info_word(aux, INFO_SNAPSHOT),
		.is_translated = is_translated(header),
		.nominal_ratio = info_word(aux, INFO_NOMINAL_RATIO),
		.sync_size = PT_PSB_SIZE,
	};
	traits.stamps_at_calls =
		traits.is_translated && strstr(header->cpu_description, STAMPS_AT_CALLS);
	*out = (struct pt_setup){
		.traits = traits,
		.rates = read_rates(aux, config),
		.compresses_returns = !(config & info_word(aux, INFO_NO_RETURN_COMPRESSION_BIT)),
	};
	read_filter(aux, &out->filter);
	if (header->cpuid)
		pt_errata_of(header->cpuid, &out->errata);
	if (traits.traces_kernel && traits.has_switches && !traits.timeless)
		out->switch_ip = system_kernel_function(system, "__switch_to");
	return 0;
}

struct pt_setup pt_setup_raw(void)
{
	return (struct pt_setup){
		.traits = { .timeless = true, .has_branches = true, .sync_size = PT_PSB_SIZE },
		.compresses_returns = true,
	};
}
