#include "script/attr_text.h"

#include <inttypes.h>

#include "base/escape.h"

/* These lists go by bit, from the lowest; but see in_listed_order(). */
static const char sample_bits[] =
	"IP TID TIME ADDR READ CALLCHAIN ID CPU PERIOD STREAM_ID RAW BRANCH_STACK REGS_USER "
	"STACK_USER IDENTIFIER REGS_INTR DATA_SRC WEIGHT PHYS_ADDR AUX CGROUP "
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
	"text_poke build_id inherit_thread remove_on_exec sigtrap "
	"defer_callchain defer_output ";
static const char aux_action_bits[] = "aux_start_paused aux_pause aux_resume ";

/* And these by number. */
static const char type_names[] = "HARDWARE SOFTWARE TRACEPOINT HW_CACHE RAW BREAKPOINT ";
static const char hardware_names[] =
	"CPU_CYCLES INSTRUCTIONS CACHE_REFERENCES CACHE_MISSES BRANCH_INSTRUCTIONS BRANCH_MISSES "
	"BUS_CYCLES STALLED_CYCLES_FRONTEND STALLED_CYCLES_BACKEND REF_CPU_CYCLES ";
static const char software_names[] =
	"CPU_CLOCK TASK_CLOCK PAGE_FAULTS CONTEXT_SWITCHES CPU_MIGRATIONS PAGE_FAULTS_MIN "
	"PAGE_FAULTS_MAJ ALIGNMENT_FAULTS EMULATION_FAULTS DUMMY BPF_OUTPUT CGROUP_SWITCHES ";
static const char cache_names[] = "L1D L1I LL DTLB ITLB BPU NODE ";
static const char cache_operations[] = "READ WRITE PREFETCH ";
static const char cache_results[] = "ACCESS MISS ";

struct attr_printer {
	const struct perf_header *header;
	const char *equals;
	struct text *text;
};

static void add_value(const struct attr_printer *out, const char *name, const char *format,
		      uint64_t value)
{
	if (value) {
		text_printf(out->text, ", %s%s", name, out->equals);
		text_printf(out->text, format, value);
	}
}

static void add_bits(const struct attr_printer *out, const char *name, const char *names,
		     uint64_t bits)
{
	if (bits)
		text_printf(out->text, ", %s%s", name, out->equals);
	for (const char *separator = ""; *names; names = next_listed_name(names), bits >>= 1) {
		if (bits & 1) {
			text_printf(out->text, "%s%.*s", separator, listed_name_length(names),
				    names);
			separator = "|";
		}
	}
}

/* perf lists four bits of a sample_type out of turn, and leaves out SAMPLE_TRANSACTION. */
static uint64_t in_listed_order(uint64_t bits)
{
	static const uint64_t moved[] = { SAMPLE_IDENTIFIER, SAMPLE_REGS_INTR, SAMPLE_DATA_SRC,
					  SAMPLE_WEIGHT };
	uint64_t listed = bits % SAMPLE_WEIGHT | bits / SAMPLE_PHYS_ADDR * SAMPLE_REGS_INTR;

	for (size_t i = 0; i < COUNT_OF(moved); i++)
		listed |= bits & moved[i] ? SAMPLE_WEIGHT << i : 0;
	return listed;
}

static void add_flags(const struct attr_printer *out, const char *names, uint64_t bits)
{
	for (const char *name = names; *name; name = next_listed_name(name), bits >>= 1) {
		unsigned value = bits & (*next_listed_name(name) == ' ' ? 3 : 1);
		if (value && listed_name_length(name))
			text_printf(out->text, ", %.*s%s%u", listed_name_length(name), name,
				    out->equals, value);
	}
}

/* False if @names has none for @number. */
static bool add_constant(struct text *text, const char *prefix, const char *names, uint64_t number)
{
	for (; *names && number; number--)
		names = next_listed_name(names);
	text_printf(text, "%s%.*s", prefix, listed_name_length(names), names);
	return *names;
}

/* perf asks the machine that it runs on, which may have another PMU of that number. */
static bool add_pmu(const struct attr_printer *out, uint32_t type)
{
	vec_for_each(pmu, &out->header->pmus) {
		if (pmu->type == type) {
			text_name(out->text, pmu->name, 0);
			return true;
		}
	}
	return false;
}

static bool add_type_name(const struct attr_printer *out, const struct perf_event *event)
{
	uint32_t type = event->attr.type;
	return ((type == EVENT_RAW || type > EVENT_BREAKPOINT) && add_pmu(out, type)) ||
	       add_constant(out->text, "PERF_TYPE_", type_names, type);
}

static bool add_cache_name(struct text *text, uint64_t config)
{
	return add_constant(text, "PERF_COUNT_HW_CACHE_RESULT_", cache_results,
			    config >> 16 & 0xff) &&
	       add_constant(text, " | PERF_COUNT_HW_CACHE_OP_", cache_operations,
			    config >> 8 & 0xff) &&
	       add_constant(text, " | PERF_COUNT_HW_CACHE_", cache_names, config & 0xff);
}

/* The upper half of the config picks one PMU of a hybrid processor. */
static bool add_hardware_name(const struct attr_printer *out, const struct perf_attr *attr)
{
	bool has_pmu = attr->config >> 32 && add_pmu(out, attr->config >> 32);
	const char *slash = has_pmu ? "/" : "";

	text_string(out->text, slash);
	bool has_name = attr->type == EVENT_HW_CACHE
				? add_cache_name(out->text, attr->config)
				: add_constant(out->text, "PERF_COUNT_HW_", hardware_names,
					       (uint32_t)attr->config);
	text_string(out->text, slash);
	return has_name;
}

static bool add_config_name(const struct attr_printer *out, const struct perf_event *event)
{
	switch (event->attr.type) {
	case EVENT_HARDWARE:
	case EVENT_HW_CACHE:
		return add_hardware_name(out, &event->attr);
	case EVENT_SOFTWARE:
		return add_constant(out->text, "PERF_COUNT_SW_", software_names,
				    event->attr.config);
	case EVENT_TRACEPOINT:
		text_name(out->text, event->name, 0);
		return strchr(event->name, ':');
	default:
		return false;
	}
}

static void add_in_brackets(const struct attr_printer *out, const struct perf_event *event,
			    bool (*add_name)(const struct attr_printer *,
					     const struct perf_event *))
{
	size_t start = out->text->size;

	text_string(out->text, " (");
	if (add_name(out, event))
		text_char(out->text, ')');
	else
		out->text->size = start;
}

void attr_text(const struct perf_file *file, const struct perf_event *event, const char *equals,
	       struct text *text)
{
	const struct attr_printer *out =
		&(struct attr_printer){ perf_file_header(file), equals, text };
	const struct perf_attr *attr = &event->attr;
	const char *decimal = "%" PRId64, *hex = "%#" PRIx64;

	if (perf_file_changes(file) & CHANGE_ATTR_NAMES) {
		text_printf(text, ", type%s%u", equals, attr->type);
		add_in_brackets(out, event, add_type_name);
		add_value(out, "size", decimal, attr->size);
		text_printf(text, ", config%s%#" PRIx64, equals, attr->config);
		add_in_brackets(out, event, add_config_name);
	} else {
		add_value(out, "type", decimal, attr->type);
		add_value(out, "size", decimal, attr->size);
		add_value(out, "config", hex, attr->config);
	}
	add_value(out, "{ sample_period, sample_freq }", "%" PRIu64, attr->sample_period);
	add_bits(out, "sample_type", sample_bits, in_listed_order(attr->sample_type));
	add_bits(out, "read_format", read_bits, attr->read_format);
	add_flags(out, attr_bits, load_u64(&attr->read_format + 1));
	add_value(out, "{ wakeup_events, wakeup_watermark }", decimal, attr->wakeup_events);
	add_value(out, "bp_type", decimal, attr->bp_type);
	add_value(out, "{ bp_addr, config1 }", hex, attr->config1);
	add_value(out, "{ bp_len, config2 }", hex, attr->config2);
	add_bits(out, "branch_sample_type", branch_bits, attr->branch_sample_type);
	add_value(out, "sample_regs_user", hex, attr->sample_regs_user);
	add_value(out, "sample_stack_user", decimal, attr->sample_stack_user);
	add_value(out, "clockid", decimal, (int64_t)attr->clockid);
	add_value(out, "sample_regs_intr", hex, attr->sample_regs_intr);
	add_value(out, "aux_watermark", decimal, attr->aux_watermark);
	add_value(out, "sample_max_stack", decimal, attr->sample_max_stack);
	add_value(out, "aux_sample_size", decimal, attr->aux_sample_size);
	add_value(out, "sig_data", decimal, attr->sig_data);
	add_flags(out, aux_action_bits, attr->aux_action);
}
