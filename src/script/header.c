#include "script/header.h"

#include <inttypes.h>
#include <time.h>

#include "base/escape.h"
#include "base/quantity.h"

/* In these lists a name is followed by a space, and they go by bit, from the lowest. */
static const char sample_bits[] =
	"IP TID TIME ADDR READ CALLCHAIN ID CPU PERIOD STREAM_ID RAW BRANCH_STACK REGS_USER "
	"STACK_USER WEIGHT DATA_SRC IDENTIFIER TRANSACTION REGS_INTR PHYS_ADDR AUX CGROUP "
	"DATA_PAGE_SIZE CODE_PAGE_SIZE WEIGHT_STRUCT ";
static const char read_bits[] = "TOTAL_TIME_ENABLED TOTAL_TIME_RUNNING ID GROUP LOST ";
static const char branch_bits[] =
	"USER KERNEL HV ANY ANY_CALL ANY_RETURN IND_CALL ABORT_TX IN_TX NO_TX COND CALL_STACK "
	"IND_JUMP CALL NO_FLAGS NO_CYCLES TYPE_SAVE HW_INDEX PRIV_SAVE COUNTERS ";
/* An empty name is the second bit of the one before. */
static const char attr_bits[] =
	"disabled inherit pinned exclusive exclude_user exclude_kernel exclude_hv exclude_idle mmap "
	"comm freq inherit_stat enable_on_exec task watermark precise_ip  mmap_data sample_id_all "
	"exclude_host exclude_guest exclude_callchain_kernel exclude_callchain_user mmap2 comm_exec "
	"use_clockid context_switch write_backward namespaces ksymbol bpf_event aux_output cgroup "
	"text_poke build_id inherit_thread remove_on_exec sigtrap ";
static const char feature_names[] =
	" TRACING_DATA BUILD_ID HOSTNAME OSRELEASE VERSION ARCH NRCPUS CPUDESC CPUID TOTAL_MEM "
	"CMDLINE EVENT_DESC CPU_TOPOLOGY NUMA_TOPOLOGY BRANCH_STACK PMU_MAPPINGS GROUP_DESC AUXTRACE "
	"STAT CACHE SAMPLE_TIME MEM_TOPOLOGY CLOCKID DIR_FORMAT BPF_PROG_INFO BPF_BTF COMPRESSED "
	"CPU_PMU_CAPS CLOCK_DATA HYBRID_TOPOLOGY PMU_CAPS ";

static int name_length(const char *name)
{
	return (int)strcspn(name, " ");
}

static const char *next_name(const char *name)
{
	return name + name_length(name) + 1;
}

static void add_value(struct text *text, const char *name, const char *format, uint64_t value)
{
	if (value) {
		text_printf(text, ", %s = ", name);
		text_printf(text, format, value);
	}
}

static void add_bits(struct text *text, const char *name, const char *names, uint64_t bits)
{
	if (bits)
		text_printf(text, ", %s = ", name);
	for (const char *separator = ""; *names; names = next_name(names), bits >>= 1) {
		if (bits & 1) {
			text_printf(text, "%s%.*s", separator, name_length(names), names);
			separator = "|";
		}
	}
}

static void add_attr_flags(struct text *text, const struct perf_attr *attr)
{
	uint64_t bits = load_u64(&attr->read_format + 1);

	for (const char *name = attr_bits; *name; name = next_name(name), bits >>= 1) {
		unsigned value = bits & (*next_name(name) == ' ' ? 3 : 1);
		if (value && name_length(name))
			text_printf(text, ", %.*s = %u", name_length(name), name, value);
	}
}

static void add_attr(struct text *text, const struct perf_attr *attr)
{
	const char *decimal = "%" PRId64, *hex = "%#" PRIx64;

	add_value(text, "type", decimal, attr->type);
	add_value(text, "size", decimal, attr->size);
	add_value(text, "config", hex, attr->config);
	add_value(text, "{ sample_period, sample_freq }", "%" PRIu64, attr->sample_period);
	add_bits(text, "sample_type", sample_bits, attr->sample_type);
	add_bits(text, "read_format", read_bits, attr->read_format);
	add_attr_flags(text, attr);
	add_value(text, "{ wakeup_events, wakeup_watermark }", decimal, attr->wakeup_events);
	add_value(text, "bp_type", decimal, attr->bp_type);
	add_value(text, "{ bp_addr, config1 }", hex, attr->config1);
	add_value(text, "{ bp_len, config2 }", hex, attr->config2);
	add_bits(text, "branch_sample_type", branch_bits, attr->branch_sample_type);
	add_value(text, "sample_regs_user", hex, attr->sample_regs_user);
	add_value(text, "sample_stack_user", decimal, attr->sample_stack_user);
	add_value(text, "clockid", decimal, (int64_t)attr->clockid);
	add_value(text, "sample_regs_intr", hex, attr->sample_regs_intr);
	add_value(text, "aux_watermark", decimal, attr->aux_watermark);
	add_value(text, "sample_max_stack", decimal, attr->sample_max_stack);
	add_value(text, "aux_sample_size", decimal, attr->aux_sample_size);
}

static void add_line(struct text *text, const char *label, const char *value)
{
	text_printf(text, "# %s : ", label);
	text_name(text, value ? value : "", 0);
	text_char(text, '\n');
}

static void add_event(struct text *text, const struct perf_event *event)
{
	text_string(text, "# event : name = ");
	text_name(text, event->name, 0);
	text_string(text, ", ");
	for (size_t i = 0; i < event->id_count; i++)
		text_printf(text, "%s %" PRIu64, i ? "," : ", id = {", event->ids[i]);
	text_string(text, event->id_count ? " }" : "");
	add_attr(text, &event->attr);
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

static void add_group(struct text *text, const struct perf_header *header,
		      const struct perf_group *group)
{
	size_t end = min_u64((uint64_t)group->leader + group->member_count, header->events.count);

	text_string(text, "# group: ");
	text_name(text, strcmp(group->name, "{anon_group}") == 0 ? "" : group->name, 0);
	text_char(text, '{');
	for (size_t i = group->leader; i < end; i++) {
		text_string(text, i == group->leader ? "" : ",");
		text_name(text, header->events.items[i]->name, 0);
	}
	text_string(text, "}\n");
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

static void add_feature(struct text *text, const struct perf_header *header,
			enum perf_feature feature, const char *name)
{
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
			add_event(text, *event);
		break;
	case FEATURE_BRANCH_STACK:
		text_string(text, "# contains samples with branch stack\n");
		break;
	case FEATURE_PMU_MAPPINGS:
		add_pmus(text, header);
		break;
	case FEATURE_GROUP_DESC:
		vec_for_each(group, &header->groups)
			add_group(text, header, group);
		break;
	case FEATURE_AUXTRACE:
		text_string(text, "# contains AUX area data (e.g. instruction trace)\n");
		break;
	case FEATURE_SAMPLE_TIME:
		add_sample_times(text, header);
		break;
	case FEATURE_COMPRESSED:
		text_printf(text, "# compressed : %s, level = %u, ratio = %u\n",
			    header->compression.type == 1 ? "Zstd" : "Unknown",
			    header->compression.level, header->compression.ratio);
		break;
	case FEATURE_CPU_PMU_CAPS:
	case FEATURE_PMU_CAPS:
		add_capabilities(text, header->features[feature], feature == FEATURE_PMU_CAPS);
		break;
	case FEATURE_CPU_TOPOLOGY:
	case FEATURE_NUMA_TOPOLOGY:
	case FEATURE_CACHE:
	case FEATURE_MEM_TOPOLOGY:
	case FEATURE_HYBRID_TOPOLOGY:
		text_printf(text, "# %.*s info available, use -I to display\n", name_length(name),
			    name);
		break;
	default:
		break;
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

	unsigned feature = 0;
	for (const char *name = feature_names; *name; name = next_name(name), feature++)
		if (header->features[feature].at)
			add_feature(text, header, feature, name);

	text_string(text, "# missing features: ");
	feature = 0;
	for (const char *name = feature_names; *name; name = next_name(name), feature++)
		if (feature && !header->features[feature].at)
			text_bytes(text, name, next_name(name) - name);
	text_string(text, "\n# ========\n#\n");
}
