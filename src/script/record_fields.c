#include "script/record_fields.h"

#include <stdio.h>
#include <sys/mman.h>

/* NULL in an output that leaves the field out. */
struct names {
	const char *dump, *json;
};

#define NAMES(dump, json) ((struct names){ dump, json })
#define BOTH(name) NAMES(name, name)
#define DUMP(name) NAMES(name, NULL)
#define JSON(name) NAMES(NULL, name)

static void add_field(const struct field_printer *out, struct names names,
		      struct record_field field)
{
	field.name = out->json ? names.json : names.dump;
	if (field.name)
		out->print(out->context, &field);
}

static void add(const struct field_printer *out, struct names names, enum value_kind kind,
		uint64_t number)
{
	add_field(out, names, (struct record_field){ .kind = kind, number });
}

static void add_text(const struct field_printer *out, struct names names, const char *text)
{
	add_field(out, names, (struct record_field){ .kind = VALUE_TEXT, .data = text });
}

static void add_bytes(const struct field_printer *out, struct names names, const uint8_t *bytes,
		      size_t size)
{
	add_field(out, names, (struct record_field){ .kind = VALUE_BYTES, size, bytes });
}

static void add_thread(const struct field_printer *out, int32_t pid, int32_t tid)
{
	add(out, BOTH("pid"), VALUE_ID, pid);
	add(out, BOTH("tid"), VALUE_ID, tid);
}

static void add_inode(const struct field_printer *out, const struct perf_mmap *map)
{
	char device[sizeof("4294967295:4294967295")];

	snprintf(device, sizeof(device), "%u:%u", map->major, map->minor);
	add_text(out, DUMP("device"), device);
	add(out, DUMP("inode"), VALUE_UNSIGNED, map->inode);
	add(out, DUMP("generation"), VALUE_UNSIGNED, map->inode_generation);
}

static void add_mmap(const struct field_printer *out, const struct perf_record *record)
{
	struct perf_mmap map = perf_record_mmap(record);
	char access[] = { map.prot & PROT_READ ? 'r' : '-', map.prot & PROT_WRITE ? 'w' : '-',
			  map.executable ? 'x' : '-', '\0' };

	add_thread(out, map.pid, map.tid);
	add(out, BOTH("start"), VALUE_HEX, map.start);
	add(out, BOTH("length"), VALUE_HEX, map.length);
	add(out, BOTH("offset"), VALUE_HEX, map.offset);
	add(out, JSON("executable"), VALUE_FLAG, map.executable);
	add_text(out, DUMP("prot"), access);
	if (record->type == RECORD_MMAP2)
		add(out, DUMP("flags"), VALUE_HEX, map.flags);
	if (map.build_id.size)
		add_bytes(out, BOTH("build_id"), map.build_id.bytes, map.build_id.size);
	else if (record->type == RECORD_MMAP2)
		add_inode(out, &map);
	add_text(out, BOTH("path"), map.path);
}

static void add_comm(const struct field_printer *out, const struct perf_record *record)
{
	struct perf_comm comm = perf_record_comm(record);

	add_thread(out, comm.pid, comm.tid);
	add(out, BOTH("exec"), VALUE_FLAG, comm.exec);
	add_text(out, BOTH("name"), comm.name);
}

static void add_task(const struct field_printer *out, const struct perf_record *record)
{
	struct perf_task task = perf_record_task(record);

	add_thread(out, task.pid, task.tid);
	add(out, BOTH("parent_pid"), VALUE_ID, task.parent_pid);
	add(out, BOTH("parent_tid"), VALUE_ID, task.parent_tid);
	add(out, DUMP("time"), VALUE_UNSIGNED, task.time);
}

static void add_switch(const struct field_printer *out, const struct perf_record *record)
{
	struct perf_switch change = perf_record_switch(record);

	add(out, DUMP("in"), VALUE_FLAG, !change.out);
	add(out, BOTH("out"), VALUE_FLAG, change.out);
	add(out, BOTH("preempted"), VALUE_FLAG, change.preempted);
	if (record->type != RECORD_SWITCH_CPU_WIDE)
		return;
	add(out, NAMES(change.out ? "next_pid" : "previous_pid", "other_pid"), VALUE_ID,
	    change.other_pid);
	add(out, NAMES(change.out ? "next_tid" : "previous_tid", "other_tid"), VALUE_ID,
	    change.other_tid);
}

static void add_lost(const struct field_printer *out, const struct perf_record *record)
{
	struct perf_lost lost = perf_record_lost(record);

	add(out, DUMP("id"), VALUE_UNSIGNED, lost.id);
	add(out, BOTH("count"), VALUE_UNSIGNED, lost.count);
}

static void add_cgroup(const struct field_printer *out, const struct perf_record *record)
{
	struct perf_cgroup cgroup = perf_record_cgroup(record);

	add(out, BOTH("id"), VALUE_UNSIGNED, cgroup.id);
	add_text(out, BOTH("path"), cgroup.path);
}

static void add_ksymbol(const struct field_printer *out, const struct perf_record *record)
{
	enum { UNREGISTERED = 1 };
	struct perf_ksymbol symbol = perf_record_ksymbol(record);

	add(out, NAMES("address", "start"), VALUE_HEX, symbol.address);
	add(out, BOTH("length"), out->json ? VALUE_HEX : VALUE_UNSIGNED, symbol.length);
	add(out, DUMP("type"), VALUE_UNSIGNED, symbol.type);
	add(out, DUMP("flags"), VALUE_HEX, symbol.flags);
	add_text(out, BOTH("name"), symbol.name);
	add(out, JSON("removed"), VALUE_FLAG, symbol.flags & UNREGISTERED);
}

static void add_text_poke(const struct field_printer *out, const struct perf_record *record)
{
	struct perf_text_poke poke = perf_record_text_poke(record);

	add(out, NAMES("address", "start"), VALUE_HEX, poke.address);
	add_bytes(out, BOTH("old"), poke.old_bytes, poke.old_length);
	add_bytes(out, BOTH("new"), poke.new_bytes, poke.new_length);
}

bool record_fields_print(const struct perf_record *record, const struct field_printer *printer)
{
	static void (*const adders[RECORD_TYPE_COUNT])(const struct field_printer *,
						       const struct perf_record *) = {
		[RECORD_MMAP] = add_mmap,
		[RECORD_MMAP2] = add_mmap,
		[RECORD_COMM] = add_comm,
		[RECORD_FORK] = add_task,
		[RECORD_EXIT] = add_task,
		[RECORD_SWITCH] = add_switch,
		[RECORD_SWITCH_CPU_WIDE] = add_switch,
		[RECORD_LOST] = add_lost,
		[RECORD_LOST_SAMPLES] = add_lost,
		[RECORD_CGROUP] = add_cgroup,
		[RECORD_KSYMBOL] = add_ksymbol,
		[RECORD_TEXT_POKE] = add_text_poke,
	};

	if (record->type >= RECORD_TYPE_COUNT || !adders[record->type])
		return false;
	adders[record->type](printer, record);
	return true;
}
