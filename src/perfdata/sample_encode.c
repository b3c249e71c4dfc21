/* The inverse of sample.c. */
#include "perfdata/sample.h"

/* `size` keeps counting once the room has run out. */
struct encoder {
	uint8_t *bytes;
	size_t size, room;
};

/* NULL stands for zeros. */
static void put(struct encoder *out, const void *bytes, size_t size)
{
	if (size && out->size <= out->room && size <= out->room - out->size) {
		if (bytes)
			memcpy(out->bytes + out->size, bytes, size);
		else
			memset(out->bytes + out->size, 0, size);
	}
	out->size += size;
}

static void put_u64(struct encoder *out, uint64_t value)
{
	put(out, &value, sizeof(value));
}

static void put_if(struct encoder *out, uint64_t present, uint64_t value)
{
	if (present)
		put_u64(out, value);
}

static void put_padded(struct encoder *out, const void *bytes, size_t size)
{
	put(out, bytes, size);
	put(out, NULL, align_up(out->size, 8) - out->size);
}

static uint64_t pair(int32_t first, int32_t second)
{
	return (uint32_t)first | (uint64_t)(uint32_t)second << 32;
}

static void put_read(struct encoder *out, uint64_t format, const struct perf_sample *sample)
{
	bool group = format & READ_GROUP;
	put_u64(out, group ? sample->read.count : sample->read.single.value);
	put_if(out, format & READ_TIME_ENABLED, sample->read.time_enabled);
	put_if(out, format & READ_TIME_RUNNING, sample->read.time_running);
	for (size_t i = 0; i < (group ? sample->read.count : 1); i++) {
		struct perf_read_value value = perf_sample_read_value(sample, i);
		put_if(out, group, value.value);
		put_if(out, format & READ_ID, value.id);
		put_if(out, format & READ_LOST, value.lost);
	}
}

static void put_branches(struct encoder *out, const struct perf_sample *sample)
{
	uint64_t type = sample->event->attr.branch_sample_type;
	put_u64(out, sample->branch_count);
	put_if(out, type & BRANCH_SAMPLE_HW_INDEX, sample->branch_hw_index);
	put(out, sample->branches, sample->branch_count * sizeof(struct perf_branch));
	if (type & BRANCH_SAMPLE_COUNTERS || sample->event->group_counts_branches)
		put(out, sample->branch_counters, sample->branch_count * sizeof(uint64_t));
}

static void put_registers(struct encoder *out, const struct perf_registers *registers)
{
	put_u64(out, registers->abi);
	put(out, registers->values, __builtin_popcountll(registers->mask) * sizeof(uint64_t));
}

static void put_fixed_fields(struct encoder *out, uint64_t fields, const struct perf_sample *sample)
{
	put_if(out, fields & SAMPLE_IDENTIFIER, sample->id);
	put_if(out, fields & SAMPLE_IP, sample->ip);
	put_if(out, fields & SAMPLE_TID, pair(sample->pid, sample->tid));
	put_if(out, fields & SAMPLE_TIME, sample->time);
	put_if(out, fields & SAMPLE_ADDR, sample->addr);
	put_if(out, fields & SAMPLE_ID, sample->id);
	put_if(out, fields & SAMPLE_STREAM_ID, sample->stream_id);
	put_if(out, fields & SAMPLE_CPU, pair(sample->cpu, 0));
	put_if(out, fields & SAMPLE_PERIOD, sample->period);
}

static void put_arrays(struct encoder *out, uint64_t fields, const struct perf_sample *sample)
{
	if (fields & SAMPLE_READ)
		put_read(out, sample->event->attr.read_format, sample);
	if (fields & SAMPLE_CALLCHAIN) {
		put_u64(out, sample->callchain_count);
		put(out, sample->callchain, sample->callchain_count * sizeof(uint64_t));
	}
	if (fields & SAMPLE_RAW) {
		uint32_t size = align_up(sample->raw_size + sizeof(size), 8) - sizeof(size);
		put(out, &size, sizeof(size));
		put_padded(out, sample->raw, sample->raw_size);
	}
	if (fields & SAMPLE_BRANCH_STACK)
		put_branches(out, sample);
	if (fields & SAMPLE_REGS_USER)
		put_registers(out, &sample->user_registers);
	if (fields & SAMPLE_STACK_USER) {
		put_u64(out, align_up(sample->stack_size, 8));
		put_padded(out, sample->stack, sample->stack_size);
		put_if(out, sample->stack_size, sample->stack_used);
	}
}

static void put_late_fields(struct encoder *out, uint64_t fields, const struct perf_sample *sample)
{
	if (fields & SAMPLE_WEIGHT_STRUCT)
		put_u64(out, (uint32_t)sample->weight | (uint64_t)sample->weight2 << 32 |
				     (uint64_t)sample->weight3 << 48);
	else
		put_if(out, fields & SAMPLE_WEIGHT, sample->weight);
	put_if(out, fields & SAMPLE_DATA_SRC, sample->data_src);
	put_if(out, fields & SAMPLE_TRANSACTION, sample->transaction);
	if (fields & SAMPLE_REGS_INTR)
		put_registers(out, &sample->interrupt_registers);
	put_if(out, fields & SAMPLE_PHYS_ADDR, sample->phys_addr);
	put_if(out, fields & SAMPLE_CGROUP, sample->cgroup);
	put_if(out, fields & SAMPLE_DATA_PAGE_SIZE, sample->data_page_size);
	put_if(out, fields & SAMPLE_CODE_PAGE_SIZE, sample->code_page_size);
	if (fields & SAMPLE_AUX) {
		put_u64(out, align_up(sample->aux_size, 8));
		put_padded(out, sample->aux, sample->aux_size);
	}
}

size_t perf_sample_encode(const struct perf_sample *sample, void *record, size_t room)
{
	struct encoder out = { .bytes = record,
			       .size = RECORD_HEADER_SIZE,
			       .room = min_u64(room, RECORD_MAX_SIZE) };
	put_fixed_fields(&out, sample->event->attr.sample_type, sample);
	put_arrays(&out, sample->event->attr.sample_type, sample);
	put_late_fields(&out, sample->event->attr.sample_type, sample);
	if (out.size > out.room)
		return 0;
	uint64_t header = RECORD_SAMPLE | (uint64_t)sample->misc << 32 | (uint64_t)out.size << 48;
	memcpy(record, &header, sizeof(header));
	return out.size;
}

size_t perf_sample_id_encode(const struct perf_attr *attr, const struct perf_sample_id *id,
			     void *trailer)
{
	uint64_t fields = attr->sample_id_all ? attr->sample_type : 0;
	struct encoder out = { .bytes = trailer, .size = 0, .room = SAMPLE_ID_MAX_SIZE };
	put_if(&out, fields & SAMPLE_TID, pair(id->pid, id->tid));
	put_if(&out, fields & SAMPLE_TIME, id->time);
	put_if(&out, fields & SAMPLE_ID, id->id);
	put_if(&out, fields & SAMPLE_STREAM_ID, id->stream_id);
	put_if(&out, fields & SAMPLE_CPU, pair(id->cpu, 0));
	put_if(&out, fields & SAMPLE_IDENTIFIER, id->id);
	return out.size;
}
