/* The names that perf shows for events that the recording does not name. */
#include "base/prefix.h"
#include "base/text.h"
#include "perfdata/internal.h"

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

static void append_modifiers(struct text *name, const struct perf_attr *attr)
{
	bool some_levels = attr->exclude_kernel || attr->exclude_user || attr->exclude_hv;
	bool some_machines =
		attr->exclude_host || attr->exclude_guest == (some_levels || attr->precise_ip);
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

void perf_attr_name(const struct perf_attr *attr, struct text *name)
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
			text_repeat(name, "rwx"[bit], attr -> bp_type >> bit & 1);
		break;
	case EVENT_TRACEPOINT:
		text_string(name, "unknown tracepoint");
		return;
	default:
		text_printf(name, "unknown attr type: %" PRIu32, attr->type);
		return;
	}
	append_modifiers(name, attr);
}

/* Moves past all that comes before the subsystems in the tracing data. */
static void skip_to_subsystems(struct span *in)
{
	span_string(in); /* magic and version */
	in->swapped = span_u8(in);
	span_bytes(in, 1 + sizeof(uint32_t)); /* the sizes of a long and a page */
	for (int header = 0; header < 2; header++) {
		span_string(in);
		span_bytes(in, span_u64(in));
	}
	for (uint32_t formats = span_u32(in); formats && !in->overrun; formats--)
		span_bytes(in, span_u64(in));
}

/* A format starts with the lines "name: NAME" and "ID: NUMBER". False when out of memory. */
static bool add_tracepoint(struct perf_file *file, const char *subsystem, struct span format)
{
	char start[256] = "";
	if (format.left)
		memcpy(start, format.at, min_u64(format.left, sizeof(start) - 1));
	const char *id = strstr(start, "\nID: ");
	if (!id || !has_prefix(start, "name: "))
		return true;

	const char *event = start + strlen("name: ");
	AUTO_TEXT struct text name = { 0 };
	text_printf(&name, "%.255s:%.*s", subsystem, (int)(id - event), event);
	char *copy = name.failed ? NULL : arena_copy(&file->arena, name.bytes, name.size);
	struct table_entry *entry =
		copy ? table_insert(&file->tracepoint_names,
				    strtoull(id + strlen("\nID: "), NULL, 10), 0)
		     : NULL;
	if (entry)
		entry->pointer = copy;
	return entry;
}

static int list_tracepoints(struct perf_file *file, struct hind_error *err)
{
	struct span in = file->header.features[FEATURE_TRACING_DATA];
	skip_to_subsystems(&in);
	for (uint32_t subsystems = span_u32(&in); subsystems && !in.overrun; subsystems--) {
		const char *subsystem = span_string(&in);
		for (uint32_t formats = span_u32(&in); formats && !in.overrun; formats--)
			if (!add_tracepoint(file, subsystem, span_take(&in, span_u64(&in))))
				return fail_memory(err);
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
		perf_attr_name(&event->attr, &name);
		event->name = name.failed ? NULL : arena_copy(&file->arena, name.bytes, name.size);
		if (!event->name)
			return fail_memory(err);
	}
	return 0;
}
