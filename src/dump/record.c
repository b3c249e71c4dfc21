#include "dump/record.h"

#include "dump/fields.h"
#include "dump/plain.h"
#include "dump/sample.h"
#include "dump/trace_info.h"

const char *dump_trace_name(uint32_t type)
{
	static const char *const names[] = {
		[AUXTRACE_INTEL_PT] = "Intel Processor Trace",
		[AUXTRACE_INTEL_BTS] = "Intel BTS",
		[AUXTRACE_CS_ETM] = "CoreSight ETM",
		[AUXTRACE_ARM_SPE] = "ARM SPE",
		[AUXTRACE_S390_CPUMSF] = "s390 CPU measurement",
		[AUXTRACE_HISI_PTT] = "HiSilicon PTT",
	};
	return type < COUNT_OF(names) && names[type] ? names[type] : "Unknown trace";
}

void dump_event(struct text *text, const struct perf_event *event)
{
	const struct perf_attr *attr = &event->attr;

	text_printf(text, "event %u:", event->index);
	field_unsigned(text, "type", attr->type);
	field_hex(text, "config", attr->config);
	field_unsigned(text, attr->freq ? "frequency" : "period", attr->sample_period);
	field_hex(text, "sample_type", attr->sample_type);
	field_hex(text, "read_format", attr->read_format);
	field_hex(text, "branch_sample_type", attr->branch_sample_type);
	field_string(text, "name", event->name);
	line_heading(text, "ids");
	for (size_t i = 0; i < event->id_count; i++) {
		text_char(text, ' ');
		text_unsigned(text, event->ids[i], 0);
	}
	text_char(text, '\n');
}

static void add_thread(struct text *text, int32_t pid, int32_t tid)
{
	field_signed(text, "pid", pid);
	field_signed(text, "tid", tid);
}

static void add_itrace_start(struct text *text, const struct perf_record *record)
{
	struct perf_itrace_start start = perf_record_itrace_start(record);
	add_thread(text, start.pid, start.tid);
}

static void add_aux(struct text *text, const struct perf_record *record)
{
	struct perf_aux aux = perf_record_aux(record);
	field_hex(text, "offset", aux.offset);
	field_unsigned(text, "size", aux.size);
	field_hex(text, "flags", aux.flags);
	field_flag(text, "truncated", aux.flags & AUX_FLAG_TRUNCATED);
	field_flag(text, "overwrite", aux.flags & AUX_FLAG_OVERWRITE);
	field_flag(text, "partial", aux.flags & AUX_FLAG_PARTIAL);
	field_flag(text, "collision", aux.flags & AUX_FLAG_COLLISION);
}

static void add_throttle(struct text *text, const struct perf_record *record)
{
	struct perf_throttle throttle = perf_record_throttle(record);
	field_unsigned(text, "time", throttle.time);
	field_unsigned(text, "id", throttle.id);
	field_unsigned(text, "stream_id", throttle.stream_id);
}

static void add_namespaces(struct text *text, const struct perf_record *record)
{
	struct perf_namespaces namespaces = perf_record_namespaces(record);
	add_thread(text, namespaces.pid, namespaces.tid);
	for (size_t i = 0; i < namespaces.count; i++) {
		line_item(text, i);
		field_unsigned(text, "device", namespaces.links[i].device);
		field_hex(text, "inode", namespaces.links[i].inode);
	}
}

static void add_auxtrace_info(struct text *text, const struct perf_record *record)
{
	struct perf_auxtrace_info info = perf_record_auxtrace_info(record);
	text_printf(text, " type=%u (%s)", info.type, dump_trace_name(info.type));
	dump_trace_info(text, info);
}

static void add_auxtrace(struct text *text, const struct perf_record *record)
{
	struct perf_auxtrace trace = perf_record_auxtrace(record);
	field_unsigned(text, "size", trace.size);
	field_hex(text, "offset", trace.offset);
	field_hex(text, "reference", trace.reference);
	field_signed(text, "idx", trace.idx);
	field_signed(text, "tid", trace.tid);
	field_signed(text, "cpu", trace.cpu);
}

static void add_auxtrace_error(struct text *text, const struct perf_record *record)
{
	struct perf_auxtrace_error error = perf_record_auxtrace_error(record);
	field_unsigned(text, "type", error.type);
	field_unsigned(text, "code", error.code);
	field_signed(text, "cpu", error.cpu);
	add_thread(text, error.pid, error.tid);
	field_hex(text, "ip", error.ip);
	field_unsigned(text, "time", error.time);
	field_string(text, "message", error.message);
}

static void add_time_conv(struct text *text, const struct perf_record *record)
{
	struct perf_time_conv conversion = perf_record_time_conv(record);
	field_unsigned(text, "shift", conversion.shift);
	field_unsigned(text, "mult", conversion.mult);
	field_unsigned(text, "zero", conversion.zero);
	field_unsigned(text, "cycles", conversion.cycles);
	field_hex(text, "mask", conversion.mask);
	field_flag(text, "cap_user_time_zero", conversion.cap_user_time_zero);
	field_flag(text, "cap_user_time_short", conversion.cap_user_time_short);
}

static void add_sample(struct text *text, const struct perf_record *record)
{
	struct perf_sample sample;
	perf_record_sample(record, &sample);
	dump_sample(text, &sample);
}

static void (*const describers[RECORD_TYPE_COUNT])(struct text *, const struct perf_record *) = {
	[RECORD_ITRACE_START] = add_itrace_start, [RECORD_AUX] = add_aux,
	[RECORD_THROTTLE] = add_throttle,	  [RECORD_UNTHROTTLE] = add_throttle,
	[RECORD_NAMESPACES] = add_namespaces,	  [RECORD_AUXTRACE_INFO] = add_auxtrace_info,
	[RECORD_AUXTRACE] = add_auxtrace,	  [RECORD_AUXTRACE_ERROR] = add_auxtrace_error,
	[RECORD_TIME_CONV] = add_time_conv,	  [RECORD_SAMPLE] = add_sample,
};

static void add_heading(struct text *text, const struct perf_record *record)
{
	text_string(text, "0x");
	text_hex(text, record->offset, 0);
	text_string(text, " [0x");
	text_hex(text, record->size, 0);
	text_string(text, "]: PERF_RECORD_");
	text_string(text, perf_record_name(record->type));
	if (!strcmp(perf_record_name(record->type), "UNKNOWN"))
		field_unsigned(text, "type", record->type);
	if (record->part)
		field_unsigned(text, "part", record->part);
	field_flag(text, "compressed", record->compressed);
	field_hex(text, "misc", record->misc);
}

static size_t trailer_size(const struct perf_record *record)
{
	bool can_have_one = record->type < RECORD_FIRST_USER_TYPE && record->type != RECORD_SAMPLE;
	return can_have_one ? perf_sample_id_size(&record->event->attr) : 0;
}

void dump_record(struct text *text, const struct perf_record *record)
{
	add_heading(text, record);
	if (record->type < RECORD_TYPE_COUNT && describers[record->type]) {
		describers[record->type](text, record);
	} else if (!record_fields_print(record, &(struct field_printer){ .json = false,
									 .print = field_of_record,
									 .context = text })) {
		struct span body = perf_record_body(record);
		body.left -= min_u64(body.left, trailer_size(record));
		dump_plain_record(text, record->type, body);
	}
	if (trailer_size(record)) {
		line_heading(text, "sample_id");
		dump_sample_id(text, &record->event->attr, &record->id);
	}
	text_char(text, '\n');
}
