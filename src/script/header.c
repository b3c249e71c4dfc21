#include "script/header.h"

#include <inttypes.h>
#include <time.h>

#include "base/escape.h"
#include "base/quantity.h"
#include "script/attr_text.h"
#include "script/evlist.h"

/* By bit, from the lowest. */
static const char feature_names[] =
	" TRACING_DATA BUILD_ID HOSTNAME OSRELEASE VERSION ARCH NRCPUS CPUDESC CPUID TOTAL_MEM "
	"CMDLINE EVENT_DESC CPU_TOPOLOGY NUMA_TOPOLOGY BRANCH_STACK PMU_MAPPINGS GROUP_DESC AUXTRACE "
	"STAT CACHE SAMPLE_TIME MEM_TOPOLOGY CLOCKID DIR_FORMAT BPF_PROG_INFO BPF_BTF COMPRESSED "
	"CPU_PMU_CAPS CLOCK_DATA HYBRID_TOPOLOGY PMU_CAPS CPU_DOMAIN_INFO E_MACHINE CLN_SIZE ";

static void add_line(struct text *text, const char *label, const char *value)
{
	text_printf(text, "# %s : ", label);
	text_name(text, value ? value : "", 0);
	text_char(text, '\n');
}

static void add_event(struct text *text, const struct perf_file *file,
		      const struct perf_event *event)
{
	text_string(text, "# event : name = ");
	text_name(text, event->name, 0);
	text_string(text, ", ");
	for (size_t i = 0; i < event->id_count; i++)
		text_printf(text, "%s %" PRIu64, i ? "," : ", id = {", event->ids[i]);
	text_string(text, event->id_count ? " }" : "");
	attr_text(file, event, " = ", text);
	text_char(text, '\n');
}

static void add_command_line(struct text *text, const struct perf_header *header)
{
	text_string(text, "# cmdline : ");
	vec_for_each(word, &header->command_line) {
		text_name(text, *word, 0);
		text_char(text, ' ');
	}
	text_char(text, '\n');
}

static void add_pmus(struct text *text, const struct perf_header *header)
{
	text_string(text,
		    header->pmus.count ? "# pmu mappings: " : "# pmu mappings: not available");
	vec_for_each(pmu, &header->pmus) {
		text_string(text, pmu == header->pmus.items ? "" : ", ");
		text_name(text, pmu->name, 0);
		text_printf(text, " = %u", pmu->type);
	}
	text_char(text, '\n');
}

static void add_sample_times(struct text *text, const struct perf_header *header)
{
	uint64_t first = header->first_sample_time, last = header->last_sample_time;

	text_printf(text, "# time of first sample : %" PRIu64 ".%06" PRIu64 "\n",
		    first / NS_PER_SECOND, first % NS_PER_SECOND / 1000);
	text_printf(text, "# time of last sample : %" PRIu64 ".%06" PRIu64 "\n",
		    last / NS_PER_SECOND, last % NS_PER_SECOND / 1000);
	text_printf(text, "# sample duration : %10.3f ms\n", (double)(last - first) / 1e6);
}

static void take_capabilities(struct span *in, struct text *list)
{
	list->size = 0;
	for (uint32_t left = span_u32(in); left && !in->overrun; left--) {
		text_string(list, list->size ? ", " : "");
		text_name(list, span_counted_string(in), 0);
		text_char(list, '=');
		text_name(list, span_counted_string(in), 0);
	}
}

/* The feature has either the CPU's alone, or several that each end with a name. */
static void add_capabilities(struct text *text, struct span in, bool named)
{
	AUTO_TEXT struct text list = { 0 };

	for (uint32_t left = named ? span_u32(&in) : 1; left && !in.overrun; left--) {
		take_capabilities(&in, &list);
		text_string(text, "# ");
		text_name(text, named ? span_counted_string(&in) : "cpu", 0);
		text_printf(text, " pmu capabilities: %s\n",
			    list.size ? text_terminated(&list) : "not available");
	}
	text->failed |= list.failed;
}

/* False for a feature that has no text of its own. */
static bool add_names_of_machine(struct text *text, const struct perf_header *header,
				 enum perf_feature feature)
{
	const char *const lines[][2] = {
		[FEATURE_HOSTNAME] = { "hostname", header->hostname },
		[FEATURE_OSRELEASE] = { "os release", header->os_release },
		[FEATURE_VERSION] = { "perf version", header->perf_version },
		[FEATURE_ARCH] = { "arch", header->arch },
		[FEATURE_CPUDESC] = { "cpudesc", header->cpu_description },
		[FEATURE_CPUID] = { "cpuid", header->cpuid },
	};
	if (feature >= COUNT_OF(lines) || !lines[feature][0])
		return false;
	add_line(text, lines[feature][0], lines[feature][1]);
	return true;
}

static void add_clock(struct text *text, const struct perf_header *header)
{
	static const char *const names[] = { [CLOCK_REALTIME] = "realtime",
					     [CLOCK_MONOTONIC] = "monotonic",
					     [CLOCK_MONOTONIC_RAW] = "monotonic_raw",
					     [CLOCK_BOOTTIME] = "boottime",
					     [CLOCK_TAI] = "tai" };
	uint32_t id = header->clock.clockid;
	const char *name = id < COUNT_OF(names) && names[id] ? names[id] : "(not found)";
	uint64_t wall = header->clock.wall_ns, clock = header->clock.clock_ns;
	unsigned microseconds = wall % NS_PER_SECOND / 1000;
	time_t seconds = (time_t)(wall / NS_PER_SECOND);
	struct tm local;
	char date[64];

	if (!header->clock.present || !localtime_r(&seconds, &local) ||
	    !strftime(date, sizeof(date), "%F %T", &local))
		return;
	text_printf(text, "# clockid: %s (%u)\n", name, id);
	text_printf(text,
		    "# reference time: %s.%06u = %" PRIu64 ".%06u (TOD) = %" PRIu64 ".%09" PRIu64
		    " (%s)\n",
		    date, microseconds, wall / NS_PER_SECOND, microseconds, clock / NS_PER_SECOND,
		    clock % NS_PER_SECOND, name);
}

/* Those for which perf 6.1 prints nothing. */
static void add_later_feature(struct text *text, struct span in, enum perf_feature feature)
{
	uint32_t first = span_u32(&in);

	if (feature == FEATURE_BPF_PROG_INFO && !first)
		text_string(text, "# bpf_prog_info empty\n");
	else if (feature == FEATURE_BPF_BTF && !first)
		text_string(text, "# btf info empty\n");
	else if (feature == FEATURE_E_MACHINE)
		text_printf(text, "# e_machine : %u\n#   e_flags : %u\n", first, span_u32(&in));
	else if (feature == FEATURE_CLN_SIZE)
		text_printf(text, "# cacheline size: %u\n", first);
}

static void add_feature(struct text *text, const struct perf_file *file, enum perf_feature feature,
			const char *name)
{
	const struct perf_header *header = perf_file_header(file);
	struct span bytes = header->features[feature];

	if (add_names_of_machine(text, header, feature))
		return;

	switch (feature) {
	case FEATURE_NRCPUS:
		text_printf(text, "# nrcpus online : %u\n# nrcpus avail : %u\n",
			    header->cpus_online, header->cpus_available);
		break;
	case FEATURE_TOTAL_MEM:
		text_printf(text, "# total memory : %" PRIu64 " kB\n", header->total_memory_kb);
		break;
	case FEATURE_CMDLINE:
		add_command_line(text, header);
		break;
	case FEATURE_EVENT_DESC:
		vec_for_each(event, &header->events)
			add_event(text, file, *event);
		break;
	case FEATURE_BRANCH_STACK:
		text_string(text, "# contains samples with branch stack\n");
		break;
	case FEATURE_PMU_MAPPINGS:
		add_pmus(text, header);
		break;
	case FEATURE_GROUP_DESC:
		vec_for_each(group, &header->groups) {
			text_string(text, "# group: ");
			evlist_group_text(header, group, text);
			text_char(text, '\n');
		}
		break;
	case FEATURE_AUXTRACE:
		text_string(text, "# contains AUX area data (e.g. instruction trace)\n");
		break;
	case FEATURE_SAMPLE_TIME:
		add_sample_times(text, header);
		break;
	case FEATURE_CLOCKID:
		text_printf(text, "# clockid frequency: %" PRIu64 " MHz\n",
			    span_u64(&bytes) * 1000);
		break;
	case FEATURE_CLOCK_DATA:
		add_clock(text, header);
		break;
	case FEATURE_COMPRESSED:
		text_printf(text, "# compressed : %s, level = %u, ratio = %u\n",
			    header->compression.type == 1 ? "Zstd" : "Unknown",
			    header->compression.level, header->compression.ratio);
		break;
	case FEATURE_CPU_PMU_CAPS:
	case FEATURE_PMU_CAPS:
		add_capabilities(text, bytes, feature == FEATURE_PMU_CAPS);
		break;
	case FEATURE_CPU_TOPOLOGY:
	case FEATURE_NUMA_TOPOLOGY:
	case FEATURE_CACHE:
	case FEATURE_MEM_TOPOLOGY:
	case FEATURE_HYBRID_TOPOLOGY:
		text_printf(text, "# %.*s info available, use -I to display\n",
			    listed_name_length(name), name);
		break;
	default:
		if (perf_file_changes(file) & CHANGE_FEATURES)
			add_later_feature(text, bytes, feature);
	}
}

static void add_capture_time(struct text *text, time_t when)
{
	struct tm local;
	char words[64];

	if (localtime_r(&when, &local) && strftime(words, sizeof(words), "%a %b %e %T %Y", &local))
		add_line(text, "captured on   ", words);
}

void script_header(const struct perf_file *file, struct text *text)
{
	const struct perf_header *header = perf_file_header(file);
	uint64_t offset = header->pipe ? 0 : header->data_offset;
	uint64_t size = header->pipe ? 0 : header->data_size;

	text_string(text, "# ========\n");
	add_capture_time(text, (time_t)perf_file_time(file));
	text_printf(text,
		    "# header version : 1\n# data offset    : %" PRIu64
		    "\n# data size      : %" PRIu64 "\n# feat offset    : %" PRIu64 "\n",
		    offset, size, offset + size);
	/* A pipe's features follow the header. */
	text_string(text, header->pipe ? "# ========\n#\n" : "");

	unsigned feature = 0;
	for (const char *name = feature_names; *name; name = next_listed_name(name), feature++)
		if (header->features[feature].at)
			add_feature(text, file, feature, name);
	if (header->pipe)
		return;

	unsigned last =
		perf_file_changes(file) & CHANGE_FEATURES ? FEATURE_CLN_SIZE : FEATURE_PMU_CAPS;
	text_string(text, "# missing features: ");
	feature = 0;
	for (const char *name = feature_names; feature <= last;
	     name = next_listed_name(name), feature++)
		if (feature && !header->features[feature].at)
			text_bytes(text, name, next_listed_name(name) - name);
	text_string(text, "\n# ========\n#\n");
}
