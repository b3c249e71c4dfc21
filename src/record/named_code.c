#include "record/named_code.h"

#include "base/prefix.h"

enum { KSYMBOL_OF_BPF = 1, KSYMBOL_OUT_OF_LINE = 2, LONGEST_NAME = 512 };

bool is_about_bpf_code(const struct perf_record *record)
{
	return record->type == RECORD_KSYMBOL && perf_record_ksymbol(record).type == KSYMBOL_OF_BPF;
}

bool announces_bpf_code(const struct perf_record *record)
{
	return is_about_bpf_code(record) && !(perf_record_ksymbol(record).flags & KSYMBOL_GOES);
}

bool names_bpf_trampoline(const char *name)
{
	return has_prefix(name, "bpf_trampoline_") || has_prefix(name, "bpf_dispatcher_");
}

struct perf_origin origin_of_record(const struct perf_record *record)
{
	const struct perf_attr *attr = &record->event->attr;
	size_t size = min_u64(perf_sample_id_size(attr), record->size);
	struct span trailer = span_of(record->bytes + record->size - size, size, false);
	return (struct perf_origin){ .event = record->event,
				     .id = perf_sample_id_parse(attr, trailer) };
}

void write_code_name(struct perf_writer *writer, const struct perf_origin *origin,
		     const struct perf_ksymbol *symbol)
{
	struct {
		uint64_t address;
		uint32_t length;
		uint16_t type, flags;
		char name[LONGEST_NAME];
	} body = { .address = symbol->address,
		   .length = symbol->length,
		   .type = KSYMBOL_OUT_OF_LINE,
		   .flags = symbol->flags };
	size_t length = strnlen(symbol->name, sizeof(body.name) - 1);
	memcpy(body.name, symbol->name, length);
	/* perf takes no code for a symbol that starts so. */
	if (names_bpf_trampoline(body.name))
		body.name[strlen("bpf")] = ':';
	perf_write_sideband(writer, origin, RECORD_KSYMBOL, 0, &body,
			    sizeof(body) - sizeof(body.name) + length + 1);
}
