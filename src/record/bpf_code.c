#include "record/bpf_code.h"

#include "base/prefix.h"

enum { KSYMBOL_OF_BPF = 1, KSYMBOL_OUT_OF_LINE = 2, LONGEST_NAME = 512 };

bool announces_bpf_code(const struct perf_record *record)
{
	if (record->type != RECORD_KSYMBOL)
		return false;
	struct perf_ksymbol symbol = perf_record_ksymbol(record);
	return symbol.type == KSYMBOL_OF_BPF && !symbol.flags;
}

struct perf_origin write_bpf_symbol(struct perf_writer *writer, const struct perf_record *record)
{
	const struct perf_attr *attr = &record->event->attr;
	size_t trailer_size = min_u64(perf_sample_id_size(attr), record->size);
	struct perf_origin origin = {
		.event = record->event,
		.id = perf_sample_id_parse(
			attr,
			span_of(record->bytes + record->size - trailer_size, trailer_size, false)),
	};
	struct perf_ksymbol symbol = perf_record_ksymbol(record);
	struct {
		uint64_t address;
		uint32_t length;
		uint16_t type, flags;
		char name[LONGEST_NAME];
	} body = { .address = symbol.address,
		   .length = symbol.length,
		   .type = KSYMBOL_OUT_OF_LINE };
	size_t length = strnlen(symbol.name, sizeof(body.name) - 1);
	memcpy(body.name, symbol.name, length);
	/* perf takes no code for a symbol that starts so. */
	if (has_prefix(body.name, "bpf_trampoline_") || has_prefix(body.name, "bpf_dispatcher_"))
		body.name[strlen("bpf")] = ':';
	perf_write_sideband(writer, &origin, RECORD_KSYMBOL, record->misc, &body,
			    sizeof(body) - sizeof(body.name) + length + 1);
	return origin;
}
