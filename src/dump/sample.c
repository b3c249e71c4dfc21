#include "dump/sample.h"

#include "dump/fields.h"

void dump_sample_id(struct text *text, const struct perf_attr *attr,
		    const struct perf_sample_id *id)
{
	if (attr->sample_type & SAMPLE_TID) {
		field_signed(text, "pid", id->pid);
		field_signed(text, "tid", id->tid);
	}
	if (attr->sample_type & SAMPLE_TIME)
		field_unsigned(text, "time", id->time);
	if (attr->sample_type & SAMPLE_CPU)
		field_signed(text, "cpu", id->cpu);
	if (attr->sample_type & (SAMPLE_ID | SAMPLE_IDENTIFIER))
		field_unsigned(text, "id", id->id);
	if (attr->sample_type & SAMPLE_STREAM_ID)
		field_unsigned(text, "stream_id", id->stream_id);
}

static void dump_scalars(struct text *text, const struct perf_sample *sample)
{
	const struct {
		uint64_t bits;
		void (*add)(struct text *text, const char *name, uint64_t value);
		const char *name;
		uint64_t value;
	} scalars[] = {
		{ SAMPLE_IP, field_hex, "ip", sample->ip },
		{ SAMPLE_ADDR, field_hex, "addr", sample->addr },
		{ SAMPLE_PERIOD, field_unsigned, "period", sample->period },
		{ SAMPLE_WEIGHT | SAMPLE_WEIGHT_STRUCT, field_unsigned, "weight", sample->weight },
		{ SAMPLE_WEIGHT_STRUCT, field_unsigned, "weight2", sample->weight2 },
		{ SAMPLE_WEIGHT_STRUCT, field_unsigned, "weight3", sample->weight3 },
		{ SAMPLE_DATA_SRC, field_hex, "data_src", sample->data_src },
		{ SAMPLE_TRANSACTION, field_hex, "transaction", sample->transaction },
		{ SAMPLE_PHYS_ADDR, field_hex, "phys_addr", sample->phys_addr },
		{ SAMPLE_CGROUP, field_unsigned, "cgroup", sample->cgroup },
		{ SAMPLE_DATA_PAGE_SIZE, field_unsigned, "data_page_size", sample->data_page_size },
		{ SAMPLE_CODE_PAGE_SIZE, field_unsigned, "code_page_size", sample->code_page_size },
		{ SAMPLE_AUX, field_unsigned, "aux_size", sample->aux_size },
	};
	for (size_t i = 0; i < COUNT_OF(scalars); i++) {
		if (sample->event->attr.sample_type & scalars[i].bits)
			scalars[i].add(text, scalars[i].name, scalars[i].value);
	}
}

static void dump_counters(struct text *text, const struct perf_sample *sample)
{
	uint64_t format = sample->event->attr.read_format;

	line_heading(text, "read");
	if (format & READ_TIME_ENABLED)
		field_unsigned(text, "time_enabled", sample->read.time_enabled);
	if (format & READ_TIME_RUNNING)
		field_unsigned(text, "time_running", sample->read.time_running);
	for (size_t i = 0; i < sample->read.count; i++) {
		struct perf_read_value counter = perf_sample_read_value(sample, i);
		line_item(text, i);
		field_unsigned(text, "value", counter.value);
		if (format & READ_ID)
			field_unsigned(text, "id", counter.id);
		if (format & READ_LOST)
			field_unsigned(text, "lost", counter.lost);
	}
}

static void dump_callchain(struct text *text, const struct perf_sample *sample)
{
	line_heading(text, "callchain");
	field_unsigned(text, "count", sample->callchain_count);
	for (size_t i = 0; i < sample->callchain_count; i++) {
		uint64_t entry = sample->callchain[i];
		line_item(text, i);
		bool is_cookie = i && sample->callchain[i - 1] == CONTEXT_USER_DEFERRED;
		field_hex(text,
			  is_cookie		   ? "cookie"
			  : entry >= CONTEXT_FIRST ? "context"
						   : "ip",
			  entry);
		field_flag(text, "kernel", entry == CONTEXT_KERNEL);
		field_flag(text, "user", entry == CONTEXT_USER);
		field_flag(text, "deferred", entry == CONTEXT_USER_DEFERRED);
		field_flag(text, "hypervisor", entry == CONTEXT_HYPERVISOR);
	}
}

static void field_if_set(struct text *text, const char *name, uint64_t value)
{
	if (value)
		field_unsigned(text, name, value);
}

static void dump_branches(struct text *text, const struct perf_sample *sample)
{
	line_heading(text, "branches");
	field_unsigned(text, "count", sample->branch_count);
	if (sample->event->attr.branch_sample_type & BRANCH_SAMPLE_HW_INDEX)
		field_signed(text, "hw_index", (int64_t)sample->branch_hw_index);

	for (size_t i = 0; i < sample->branch_count; i++) {
		const struct perf_branch *branch = &sample->branches[i];
		line_item(text, i);
		field_hex(text, "from", branch->from);
		field_hex(text, "to", branch->to);
		field_unsigned(text, "cycles", branch->cycles);
		field_if_set(text, "type", branch->type);
		field_if_set(text, "new_type", branch->new_type);
		field_if_set(text, "speculation", branch->speculation);
		field_if_set(text, "privilege", branch->privilege);
		field_if_set(text, "reserved", branch->reserved);
		if (sample->branch_counters)
			field_hex(text, "counters", sample->branch_counters[i]);
		field_flag(text, "mispredicted", branch->mispredicted);
		field_flag(text, "predicted", branch->predicted);
		field_flag(text, "in_transaction", branch->in_transaction);
		field_flag(text, "aborted", branch->aborted);
		field_flag(text, "not_taken", branch->not_taken);
	}
}

/* Each under its number in the mask. */
static void dump_registers(struct text *text, const char *name,
			   const struct perf_registers *registers)
{
	line_heading(text, name);
	field_unsigned(text, "abi", registers->abi);
	field_hex(text, "mask", registers->mask);

	const uint64_t *value = registers->values;
	for (uint64_t mask = registers->mask; mask; mask &= mask - 1) {
		line_item(text, __builtin_ctzll(mask));
		field_hex(text, "value", *value++);
	}
}

void dump_sample(struct text *text, const struct perf_sample *sample)
{
	uint64_t recorded = sample->event->attr.sample_type;
	struct perf_sample_id id = { .pid = sample->pid,
				     .tid = sample->tid,
				     .cpu = sample->cpu,
				     .time = sample->time,
				     .id = sample->id,
				     .stream_id = sample->stream_id };

	field_string(text, "event", sample->event->name);
	dump_sample_id(text, &sample->event->attr, &id);
	dump_scalars(text, sample);

	if (recorded & SAMPLE_READ)
		dump_counters(text, sample);
	if (recorded & SAMPLE_CALLCHAIN)
		dump_callchain(text, sample);
	if (recorded & SAMPLE_RAW) {
		line_heading(text, "raw");
		field_unsigned(text, "size", sample->raw_size);
		lines_of_bytes(text, sample->raw, sample->raw_size);
	}
	if (recorded & SAMPLE_BRANCH_STACK)
		dump_branches(text, sample);
	if (recorded & SAMPLE_REGS_USER)
		dump_registers(text, "user_registers", &sample->user_registers);
	if (recorded & SAMPLE_STACK_USER) {
		line_heading(text, "user_stack");
		field_unsigned(text, "size", sample->stack_size);
		field_unsigned(text, "used", sample->stack_used);
		lines_of_bytes(text, sample->stack,
			       min_u64(sample->stack_used, sample->stack_size));
	}
	if (recorded & SAMPLE_REGS_INTR)
		dump_registers(text, "interrupt_registers", &sample->interrupt_registers);
}
