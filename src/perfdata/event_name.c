/* The names that perf shows for events that the recording does not name. */
#include "base/text.h"
#include "perfdata/internal.h"
#include "perfdata/tracing_data.h"

#include <inttypes.h>

static const char *const hardware_names[] = {
	"cycles",
	"instructions",
	"cache-references",
	"cache-misses",
	"branches",
	"branch-misses",
	"bus-cycles",
	"stalled-cycles-frontend",
	"stalled-cycles-backend",
	"ref-cycles",
};

static const char *const software_names[] = {
	"cpu-clock",	"task-clock",	"page-faults",	    "context-switches", "cpu-migrations",
	"minor-faults", "major-faults", "alignment-faults", "emulation-faults", "dummy",
};

static void append_cache_name(struct text *name, uint64_t config)
{
	static const char *const caches[] = { "L1-dcache", "L1-icache", "LLC", "dTLB",
					      "iTLB",	   "branch",	"node" };
	static const char *const accesses[][2] = { { "loads", "load-misses" },
						   { "stores", "store-misses" },
						   { "prefetches", "prefetch-misses" } };
	uint8_t cache = config, operation = config >> 8, result = config >> 16;
	if (cache >= COUNT_OF(caches))
		text_string(name, "unknown-ext-hardware-cache-type");
	else if (operation >= COUNT_OF(accesses))
		text_string(name, "unknown-ext-hardware-cache-op");
	else if (result >= COUNT_OF(accesses[0]))
		text_string(name, "unknown-ext-hardware-cache-result");
	else
		text_printf(name, "%s-%s", caches[cache], accesses[operation][result]);
}

static void append_modifiers(struct text *name, const struct perf_attr *attr, perf_changes changes)
{
	bool some_levels = attr->exclude_kernel || attr->exclude_user || attr->exclude_hv;
	bool usually_has_guests = (changes & CHANGE_EVENT_NAMES) || some_levels || attr->precise_ip;
	bool some_machines = attr->exclude_host || attr->exclude_guest == usually_has_guests;
	size_t start = name->size;
	text_char(name, ':');
	text_repeat(name, 'k', some_levels && !attr->exclude_kernel);
	text_repeat(name, 'u', some_levels && !attr->exclude_user);
	text_repeat(name, 'h', some_levels && !attr->exclude_hv);
	text_repeat(name, 'p', attr->precise_ip);
	text_repeat(name, 'H', some_machines && !attr->exclude_host);
	text_repeat(name, 'G', some_machines && !attr->exclude_guest);
	if (name->size == start + 1)
		name->size = start;
}

void perf_attr_name(const struct perf_attr *attr, perf_changes changes, struct text *name)
{
	/* The upper half of a hardware event's config picks one PMU of a hybrid processor. */
	uint32_t number = attr->config;
	switch (attr->type) {
	case EVENT_HARDWARE:
		text_string(name, number < COUNT_OF(hardware_names) ? hardware_names[number]
								    : "unknown-hardware");
		break;
	case EVENT_SOFTWARE:
		text_string(name, number < COUNT_OF(software_names) ? software_names[number]
								    : "unknown-software");
		break;
	case EVENT_HW_CACHE:
		append_cache_name(name, attr->config);
		break;
	case EVENT_RAW:
		text_printf(name, "raw 0x%" PRIx64, attr->config);
		break;
	case EVENT_BREAKPOINT:
		text_printf(name, "mem:0x%" PRIx64 ":", attr->config1);
		for (unsigned bit = 0; bit < 3; bit++)
			text_repeat(name, "rwx"[bit], (attr->bp_type >> bit) & 1);
		break;
	case EVENT_TRACEPOINT:
		text_string(name, "unknown tracepoint");
		return;
	default:
		if (changes & CHANGE_EVENT_NAMES)
			text_printf(name, "unknown event PMU=%" PRIu32 " config=0x%" PRIx64,
				    attr->type, attr->config);
		else
			text_printf(name, "unknown attr type: %" PRIu32, attr->type);
		return;
	}
	append_modifiers(name, attr, changes);
}

static int list_tracepoints(struct perf_file *file, struct hind_error *err)
{
	struct tracing_reader reader = tracing_reader_of(&file->header);

	for (struct tracing_format format; tracing_next_format(&reader, &format);) {
		if (!*format.name)
			continue;
		AUTO_TEXT struct text name = { 0 };
		text_printf(&name, "%.255s:%s", format.subsystem, format.name);
		char *copy = arena_text(&file->arena, &name);
		struct table_entry *entry =
			copy ? table_insert(&file->tracepoint_names, format.id, 0) : NULL;
		if (!entry)
			return fail_memory(err);
		entry->pointer = copy;
	}
	return 0;
}

int perf_event_derive_names(struct perf_file *file, struct hind_error *err)
{
	TRY(list_tracepoints(file, err));
	for (size_t i = 0; i < file->header.events.count; i++) {
		struct perf_event *event = file->header.events.items[i];
		if (!event->name && event->attr.type == EVENT_TRACEPOINT)
			event->name = table_pointer(&file->tracepoint_names, event->attr.config, 0);
		if (event->name)
			continue;
		AUTO_TEXT struct text name = { 0 };
		perf_attr_name(&event->attr, file->changes, &name);
		event->name = arena_text(&file->arena, &name);
		if (!event->name)
			return fail_memory(err);
	}
	return 0;
}
