#include "report/info.h"

const char *info_trace_kind(const struct recording *recording)
{
	static const char *const kinds[] = {
		[AUXTRACE_INTEL_PT] = "intel_pt",	[AUXTRACE_INTEL_BTS] = "intel_bts",
		[AUXTRACE_CS_ETM] = "cs_etm",		[AUXTRACE_ARM_SPE] = "arm_spe",
		[AUXTRACE_S390_CPUMSF] = "s390_cpumsf", [AUXTRACE_HISI_PTT] = "hisi_ptt",
	};
	uint32_t raw_type = recording->has_spe ? AUXTRACE_ARM_SPE : AUXTRACE_INTEL_PT;
	uint32_t type = recording->file ? perf_file_aux(recording->file)->type : raw_type;
	return type < COUNT_OF(kinds) ? kinds[type] : "unknown";
}

const char *info_clock_kind(const struct recording *recording)
{
	if (recording->has_flow && recording->trace.timeless)
		return "none";
	return recording_is_emulated(recording) ? "virtual" : "real";
}
