#include "spe/setup.h"

#include "perfdata/aux.h"
#include "spe/packet.h"

/* Stops where the list is cut short: the header's processor serves for the rest. */
static bool read_cpus(const uint64_t *words, size_t count, struct spe_setup *setup)
{
	uint64_t at = words[SPE_V2_HEADER_WORDS];

	for (uint64_t left = words[SPE_V2_CPU_COUNT]; left && at < count - SPE_CPU_MIDR; left--) {
		const uint64_t *cpu = words + at;
		uint32_t midr = cpu[SPE_CPU_COUNT] ? cpu[SPE_CPU_MIDR] : 0;
		if (midr) {
			struct table_entry *entry =
				table_insert(&setup->midrs, cpu[SPE_CPU_NUMBER], 0);
			if (!entry)
				return false;
			entry->number = midr;
			setup->midr = setup->midr ? setup->midr : midr;
		}
		if (cpu[SPE_CPU_COUNT] > SPE_CPU_EVENT_FILTER - SPE_CPU_MIDR &&
		    at + SPE_CPU_EVENT_FILTER < count)
			setup->reports_snoops |= cpu[SPE_CPU_EVENT_FILTER] & SPE_SNOOPED;
		at += SPE_CPU_MIDR + min_u64(cpu[SPE_CPU_COUNT], count);
	}
	return true;
}

int spe_setup_read(const struct perf_file *file, struct hind_error *err, struct spe_setup *out)
{
	const struct perf_header *header = perf_file_header(file);
	const uint64_t *words = perf_file_aux(file)->words.items;
	size_t count = perf_file_aux(file)->words.count;
	bool has_cpus = count >= SPE_V2_WORDS;

	*out = (struct spe_setup){ .timeless = true };
	if (header->time_conv.mult && header->time_conv.shift < 64)
		out->conversion = header->time_conv;
	if (header->cpuid)
		out->midr = strtoull(header->cpuid, NULL, 16);
	if (has_cpus && !read_cpus(words, count, out))
		return fail_memory(err);

	vec_for_each(event, &header->events) {
		const struct perf_attr *attr = &(*event)->attr;
		out->timeless &= !(attr->sample_type & SAMPLE_TIME);
		if (!out->event && count &&
		    attr->type == words[has_cpus ? SPE_V2_PMU_TYPE : SPE_V1_PMU_TYPE])
			out->event = *event;
	}
	return 0;
}

void spe_setup_free(struct spe_setup *setup)
{
	table_free(&setup->midrs);
}

uint32_t spe_setup_midr(const struct spe_setup *setup, int32_t cpu)
{
	uint32_t midr = table_number(&setup->midrs, cpu, 0);
	return midr ? midr : setup->midr;
}
