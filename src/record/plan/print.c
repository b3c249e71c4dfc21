#include <inttypes.h>

#include "base/escape.h"
#include "record/kernel.h"
#include "record/plan/plan.h"

#define RULE "------------------------------------------------------------\n"

/* Each list is in the order of the bits. */
static const char sample_bits[] =
	"IP TID TIME ADDR READ CALLCHAIN ID CPU PERIOD STREAM_ID RAW BRANCH_STACK REGS_USER "
	"STACK_USER WEIGHT DATA_SRC IDENTIFIER TRANSACTION REGS_INTR PHYS_ADDR AUX";
static const char read_bits[] = "TOTAL_TIME_ENABLED TOTAL_TIME_RUNNING ID GROUP";
static const char branch_bits[] =
	"USER KERNEL HV ANY ANY_CALL ANY_RETURN IND_CALL ABORT_TX IN_TX NO_TX COND CALL_STACK "
	"IND_JUMP CALL NO_FLAGS NO_CYCLES TYPE_SAVE HW_INDEX PRIV_SAVE COUNTERS";

/* A field that is zero is left out. */

static void put_number(struct text *text, const char *name, uint64_t value)
{
	if (value)
		text_printf(text, "  %-32s %" PRIu64 "\n", name, value);
}

static void put_hex(struct text *text, const char *name, uint64_t value)
{
	if (value)
		text_printf(text, "  %-32s %#" PRIx64 "\n", name, value);
}

static void put_bits(struct text *text, const char *name, uint64_t bits, const char *names)
{
	if (bits)
		text_printf(text, "  %-32s ", name);
	for (; bits; bits >>= 1) {
		int length = strcspn(names, " ");
		if (bits & 1)
			text_printf(text, "%.*s%c", length, names, bits > 1 ? '|' : '\n');
		names += length + (names[length] == ' ');
	}
}

#define PUT(field) put_number(text, #field, attr->field)

static void put_flags(struct text *text, const struct perf_attr *attr)
{
	PUT(disabled), PUT(inherit), PUT(pinned), PUT(exclusive);
	PUT(exclude_user), PUT(exclude_kernel), PUT(exclude_hv), PUT(exclude_idle);
	PUT(mmap), PUT(comm), PUT(freq), PUT(enable_on_exec), PUT(task), PUT(watermark);
	PUT(precise_ip), PUT(mmap_data), PUT(sample_id_all), PUT(exclude_host), PUT(exclude_guest);
	PUT(exclude_callchain_kernel), PUT(exclude_callchain_user);
	PUT(mmap2), PUT(comm_exec), PUT(use_clockid);
	PUT(context_switch), PUT(ksymbol), PUT(aux_output), PUT(text_poke);
	PUT(defer_callchain), PUT(defer_output);
}

static void put_attr(struct text *text, const struct perf_attr *attr)
{
	text_string(text, RULE "perf_event_attr:\n");
	PUT(type);
	put_number(text, "size", kernel_attr_size(attr));
	put_hex(text, "config", attr->config);
	put_number(text, "{ sample_period, sample_freq }", attr->sample_period);
	put_bits(text, "sample_type", attr->sample_type, sample_bits);
	put_bits(text, "read_format", attr->read_format, read_bits);
	put_flags(text, attr);
	put_number(text, "{ wakeup_events, wakeup_watermark }", attr->wakeup_events);
	PUT(bp_type);
	put_hex(text, "{ bp_addr, config1 }", attr->config1);
	put_hex(text, "{ bp_len, config2 }", attr->config2);
	put_bits(text, "branch_sample_type", attr->branch_sample_type, branch_bits);
	put_hex(text, "sample_regs_user", attr->sample_regs_user);
	PUT(sample_stack_user), PUT(clockid), PUT(aux_watermark), PUT(sample_max_stack),
		PUT(aux_sample_size);
	PUT(aux_action);
	put_hex(text, "config3", attr->config3);
	put_hex(text, "config4", attr->config4);
	text_string(text, RULE);
}

static void put_line(struct text *text, const char *label, const char *value, const char *remark)
{
	text_printf(text, "%s: ", label);
	text_name(text, value, 0);
	text_printf(text, "%s\n", remark);
}

void plan_print(const struct plan *plan, struct text *text)
{
	vec_for_each(event, &plan->events.all) {
		put_line(text, "event", event->name,
			 event->is_member    ? " (in the group above)"
			 : event->everywhere ? " (on all CPUs)"
					     : "");
		if (event->filter)
			put_line(text, event->unit ? "Address filter" : "filter", event->filter,
				 "");
		put_attr(text, &event->attr);
	}
	text_printf(text, "one ring for each %s\nmmap size %" PRIu64 "B\n",
		    plan->per_cpu ? "CPU" : "thread", plan->data_ring_size + plan->host->page_size);
	if (plan->aux_ring_size)
		text_printf(text, "AUX area mmap length %" PRIu64 "\n", plan->aux_ring_size);
	if (plan->snapshot_size)
		text_printf(text, "snapshot size %" PRIu64 "\n", plan->snapshot_size);
}
