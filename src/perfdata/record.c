#include "perfdata/record.h"

#include <sys/mman.h>

#define KIND(type, body_size) [RECORD_##type] = { #type, body_size }

/* `body_size` is that of the fixed fields that we read. */
static const struct {
	const char *name;
	uint8_t body_size;
} kinds[RECORD_TYPE_COUNT] = {
	KIND(MMAP, 32),
	KIND(LOST, 16),
	KIND(COMM, 8),
	KIND(EXIT, 24),
	KIND(THROTTLE, 24),
	KIND(UNTHROTTLE, 24),
	KIND(FORK, 24),
	KIND(READ, 0),
	KIND(SAMPLE, 0),
	KIND(MMAP2, 64),
	KIND(AUX, 24),
	KIND(ITRACE_START, 8),
	KIND(LOST_SAMPLES, 8),
	KIND(SWITCH, 0),
	KIND(SWITCH_CPU_WIDE, 8),
	KIND(NAMESPACES, 16),
	KIND(KSYMBOL, 16),
	KIND(BPF_EVENT, 0),
	KIND(CGROUP, 8),
	KIND(TEXT_POKE, 12),
	KIND(AUX_OUTPUT_HW_ID, 0),
	KIND(CALLCHAIN_DEFERRED, 0),
	KIND(ATTR, 64),
	KIND(EVENT_TYPE, 8),
	KIND(TRACING_DATA, 4),
	KIND(BUILD_ID, 28),
	KIND(FINISHED_ROUND, 0),
	KIND(ID_INDEX, 8),
	KIND(AUXTRACE_INFO, 8),
	KIND(AUXTRACE, 40),
	KIND(AUXTRACE_ERROR, 32),
	KIND(THREAD_MAP, 0),
	KIND(CPU_MAP, 0),
	KIND(STAT_CONFIG, 0),
	KIND(STAT, 0),
	KIND(STAT_ROUND, 0),
	KIND(EVENT_UPDATE, 16),
	KIND(TIME_CONV, 24),
	KIND(FEATURE, 8),
	KIND(COMPRESSED, 0),
	KIND(FINISHED_INIT, 0),
	KIND(COMPRESSED2, 8),
	KIND(BPF_METADATA, 0),
	KIND(SCHEDSTAT_CPU, 0),
	KIND(SCHEDSTAT_DOMAIN, 0),
};

const char *perf_record_name(uint32_t type)
{
	return type < RECORD_TYPE_COUNT && kinds[type].name ? kinds[type].name : "UNKNOWN";
}

size_t perf_record_min_size(uint32_t type)
{
	return RECORD_HEADER_SIZE + (type < RECORD_TYPE_COUNT ? kinds[type].body_size : 0);
}

static int32_t take_i32(struct span *in)
{
	return (int32_t)span_u32(in);
}

void perf_record_sample(const struct perf_record *record, struct perf_sample *out)
{
	if (!perf_sample_parse(record->event, record->bytes, record->size, out))
		*out = (struct perf_sample){ .event = record->event };
}

/* What MMAP2 has between the offset and the path. */
static void take_mmap2_fields(struct span *in, uint16_t misc, struct perf_mmap *map)
{
	if (misc & MISC_MMAP_BUILD_ID) {
		map->build_id.size = min_u64(span_u8(in), BUILD_ID_LONGEST);
		span_bytes(in, 3);
		const uint8_t *bytes = span_bytes(in, BUILD_ID_LONGEST);
		if (bytes)
			memcpy(map->build_id.bytes, bytes, map->build_id.size);
	} else {
		map->major = span_u32(in);
		map->minor = span_u32(in);
		map->inode = span_u64(in);
		map->inode_generation = span_u64(in);
	}
	map->prot = span_u32(in);
	map->flags = span_u32(in);
}

struct perf_mmap perf_record_mmap(const struct perf_record *record)
{
	struct span in = perf_record_body(record);
	struct perf_mmap map = { .pid = take_i32(&in) };
	map.tid = take_i32(&in);
	map.start = span_u64(&in);
	map.length = span_u64(&in);
	map.offset = span_u64(&in);
	if (record->type == RECORD_MMAP2)
		take_mmap2_fields(&in, record->misc, &map);
	else
		map.prot = record->misc & MISC_MMAP_DATA ? PROT_READ : PROT_READ | PROT_EXEC;
	/* perf leaves `prot` zero in the MMAP2 records that it makes up for the kernel. */
	map.executable = map.prot ? map.prot & PROT_EXEC : !(record->misc & MISC_MMAP_DATA);
	map.path = span_string(&in);
	return map;
}

struct perf_comm perf_record_comm(const struct perf_record *record)
{
	struct span in = perf_record_body(record);
	struct perf_comm comm = { .pid = take_i32(&in), .exec = record->misc & MISC_COMM_EXEC };
	comm.tid = take_i32(&in);
	comm.name = span_string(&in);
	return comm;
}

struct perf_task perf_record_task(const struct perf_record *record)
{
	struct span in = perf_record_body(record);
	struct perf_task task = { .pid = take_i32(&in) };
	task.parent_pid = take_i32(&in);
	task.tid = take_i32(&in);
	task.parent_tid = take_i32(&in);
	task.time = span_u64(&in);
	return task;
}

struct perf_switch perf_record_switch(const struct perf_record *record)
{
	struct perf_switch change = { .out = record->misc & MISC_SWITCH_OUT,
				      .preempted = record->misc & MISC_SWITCH_OUT_PREEMPT,
				      .other_pid = -1,
				      .other_tid = -1 };
	if (record->type == RECORD_SWITCH_CPU_WIDE) {
		struct span in = perf_record_body(record);
		change.other_pid = take_i32(&in);
		change.other_tid = take_i32(&in);
	}
	return change;
}

struct perf_itrace_start perf_record_itrace_start(const struct perf_record *record)
{
	struct span in = perf_record_body(record);
	struct perf_itrace_start start = { .pid = take_i32(&in) };
	start.tid = take_i32(&in);
	return start;
}

struct perf_aux perf_record_aux(const struct perf_record *record)
{
	struct span in = perf_record_body(record);
	struct perf_aux aux = { .offset = span_u64(&in) };
	aux.size = span_u64(&in);
	aux.flags = span_u64(&in);
	return aux;
}

struct perf_lost perf_record_lost(const struct perf_record *record)
{
	struct span in = perf_record_body(record);
	struct perf_lost lost = { .id = record->type == RECORD_LOST ? span_u64(&in)
								    : record->id.id };
	lost.count = span_u64(&in);
	return lost;
}

struct perf_throttle perf_record_throttle(const struct perf_record *record)
{
	struct span in = perf_record_body(record);
	struct perf_throttle throttle = { .time = span_u64(&in) };
	throttle.id = span_u64(&in);
	throttle.stream_id = span_u64(&in);
	return throttle;
}

struct perf_ksymbol perf_record_ksymbol(const struct perf_record *record)
{
	struct span in = perf_record_body(record);
	struct perf_ksymbol symbol = { .address = span_u64(&in) };
	symbol.length = span_u32(&in);
	symbol.type = span_u16(&in);
	symbol.flags = span_u16(&in);
	symbol.name = span_string(&in);
	return symbol;
}

struct perf_text_poke perf_record_text_poke(const struct perf_record *record)
{
	struct span in = perf_record_body(record);
	struct perf_text_poke poke = { .address = span_u64(&in) };
	poke.old_length = span_u16(&in);
	poke.new_length = span_u16(&in);
	poke.old_bytes = span_bytes(&in, poke.old_length);
	poke.new_bytes = span_bytes(&in, poke.new_length);
	return in.overrun ? (struct perf_text_poke){ .address = poke.address } : poke;
}

struct perf_namespaces perf_record_namespaces(const struct perf_record *record)
{
	struct span in = perf_record_body(record);
	struct perf_namespaces spaces = { .pid = take_i32(&in) };
	spaces.tid = take_i32(&in);
	uint64_t count = min_u64(span_u64(&in), COUNT_OF(spaces.links));
	spaces.count = min_u64(count, in.left / sizeof(spaces.links[0]));
	for (size_t i = 0; i < spaces.count; i++) {
		spaces.links[i].device = span_u64(&in);
		spaces.links[i].inode = span_u64(&in);
	}
	return spaces;
}

struct perf_cgroup perf_record_cgroup(const struct perf_record *record)
{
	struct span in = perf_record_body(record);
	struct perf_cgroup cgroup = { .id = span_u64(&in) };
	cgroup.path = span_string(&in);
	return cgroup;
}

struct perf_deferred_chain perf_record_deferred_chain(const struct perf_record *record)
{
	struct span in = perf_record_body(record);
	in.left -= min_u64(in.left, perf_sample_id_size(&record->event->attr));
	struct perf_deferred_chain chain = { .cookie = span_u64(&in) };
	chain.frames = span_take(&in, min_u64(span_u64(&in), RECORD_MAX_SIZE) * sizeof(uint64_t));
	return chain;
}

struct perf_auxtrace_info perf_record_auxtrace_info(const struct perf_record *record)
{
	struct span in = perf_record_body(record);
	uint32_t type = span_u32(&in);
	span_u32(&in);
	return (struct perf_auxtrace_info){ .type = type, .words = in };
}

struct perf_auxtrace perf_record_auxtrace(const struct perf_record *record)
{
	struct span in = perf_record_body(record);
	struct perf_auxtrace trace = { .size = span_u64(&in) };
	trace.offset = span_u64(&in);
	trace.reference = span_u64(&in);
	trace.idx = take_i32(&in);
	trace.tid = take_i32(&in);
	trace.cpu = take_i32(&in);
	return trace;
}

struct perf_auxtrace_error perf_record_auxtrace_error(const struct perf_record *record)
{
	struct span in = perf_record_body(record);
	struct perf_auxtrace_error error = { .type = span_u32(&in) };
	error.code = span_u32(&in);
	error.cpu = take_i32(&in);
	error.pid = take_i32(&in);
	error.tid = take_i32(&in);
	uint32_t version = span_u32(&in);
	error.ip = span_u64(&in);
	error.time = version ? span_u64(&in) : 0;
	error.message = span_string(&in);
	return error;
}

struct perf_time_conv perf_record_time_conv(const struct perf_record *record)
{
	struct span in = perf_record_body(record);
	struct perf_time_conv conv = { .present = true, .shift = span_u64(&in) };
	conv.mult = span_u64(&in);
	conv.zero = span_u64(&in);
	/* The first form ends here, and was written only if `zero` could be used. */
	bool first_form = in.left == 0;
	conv.cycles = span_u64(&in);
	conv.mask = span_u64(&in);
	conv.cap_user_time_zero = span_u8(&in) || first_form;
	conv.cap_user_time_short = span_u8(&in);
	return conv;
}
