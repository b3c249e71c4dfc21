#include "script/sideband.h"

#include <inttypes.h>
#include <sys/mman.h>

#include "base/escape.h"
#include "base/hexdump.h"

bool sideband_is_shown(const struct script_shown *shown, uint32_t type)
{
	switch (type) {
	case RECORD_MMAP:
	case RECORD_MMAP2:
		return shown->mmaps;
	case RECORD_COMM:
	case RECORD_FORK:
	case RECORD_EXIT:
		return shown->tasks;
	case RECORD_SWITCH:
	case RECORD_SWITCH_CPU_WIDE:
		return shown->switches;
	case RECORD_LOST:
		return shown->losses;
	case RECORD_NAMESPACES:
		return shown->namespaces;
	case RECORD_CGROUP:
		return shown->cgroups;
	case RECORD_FINISHED_ROUND:
		return shown->rounds;
	case RECORD_KSYMBOL:
	case RECORD_BPF_EVENT:
		return shown->bpf;
	case RECORD_TEXT_POKE:
		return shown->text_pokes;
	default:
		return false;
	}
}

struct perf_sample_id sideband_subject(const struct perf_record *record)
{
	struct perf_sample_id subject = { .pid = record->id.pid, .tid = record->id.tid };
	struct span body = perf_record_body(record);

	switch (record->type) {
	case RECORD_FORK:
	case RECORD_EXIT: {
		struct perf_task task = perf_record_task(record);
		return (struct perf_sample_id){ .pid = task.pid,
						.tid = task.tid,
						.time = task.time };
	}
	case RECORD_MMAP:
	case RECORD_MMAP2:
	case RECORD_COMM:
	case RECORD_NAMESPACES:
		subject.pid = (int32_t)span_u32(&body);
		subject.tid = (int32_t)span_u32(&body);
		return subject;
	default:
		return subject;
	}
}

static void print_mmap2_details(const struct perf_record *record, const struct perf_mmap *mmap,
				struct text *text)
{
	if (record->misc & MISC_MMAP_BUILD_ID) {
		text_string(text, " <");
		text_hex_bytes(text, mmap->build_id.bytes, mmap->build_id.size, "");
		text_char(text, '>');
	} else {
		text_printf(text, " %02x:%02x %" PRIu64 " %" PRIu64, mmap->major, mmap->minor,
			    mmap->inode, mmap->inode_generation);
	}
	text_printf(text, "]: %c%c%c%c ", mmap->prot & PROT_READ ? 'r' : '-',
		    mmap->prot & PROT_WRITE ? 'w' : '-', mmap->prot & PROT_EXEC ? 'x' : '-',
		    mmap->flags & MAP_SHARED ? 's' : 'p');
}

static void print_mmap(const struct perf_record *record, struct text *text)
{
	struct perf_mmap mmap = perf_record_mmap(record);
	text_printf(text, " %d/%d: [%#" PRIx64 "(%#" PRIx64 ") @ %#" PRIx64, mmap.pid, mmap.tid,
		    mmap.start, mmap.length, mmap.offset);
	if (record->type == RECORD_MMAP2)
		print_mmap2_details(record, &mmap, text);
	else
		text_string(text, mmap.executable ? "]: x " : "]: r ");
	text_name(text, mmap.path, 0);
	text_char(text, '\n');
}

static void print_comm(const struct perf_record *record, struct text *text)
{
	struct perf_comm comm = perf_record_comm(record);
	text_string(text, comm.exec ? " exec: " : ": ");
	text_name(text, comm.name, 0);
	text_printf(text, ":%d/%d\n", comm.pid, comm.tid);
}

static void print_switch(const struct perf_record *record, struct text *text)
{
	struct perf_switch change = perf_record_switch(record);
	if (change.out)
		text_string(text, change.preempted ? " OUT preempt" : " OUT        ");
	else
		text_string(text, " IN         ");
	if (record->type == RECORD_SWITCH_CPU_WIDE) {
		text_string(text, change.out ? "  next pid/tid: " : "  prev pid/tid: ");
		text_signed(text, change.other_pid, 5);
		text_char(text, '/');
		text_signed(text, change.other_tid, -5);
	}
	text_char(text, '\n');
}

static void print_task(const struct perf_record *record, struct text *text)
{
	struct perf_task task = perf_record_task(record);
	text_printf(text, "(%d:%d):(%d:%d)\n", task.pid, task.tid, task.parent_pid,
		    task.parent_tid);
}

static void print_lost(const struct perf_record *record, struct text *text)
{
	text_printf(text, " lost %" PRIu64 "\n", perf_record_lost(record).count);
}

static void print_namespaces(const struct perf_record *record, struct text *text)
{
	enum { PER_LINE = 4 };
	static const char *const names[] = { "net", "uts", "ipc", "pid", "user", "mnt", "cgroup" };
	struct perf_namespaces all = perf_record_namespaces(record);

	text_printf(text, " %d/%d - nr_namespaces: %zu\n\t\t[", all.pid, all.tid, all.count);
	for (size_t i = 0; i < all.count; i++) {
		if (i)
			text_string(text, i % PER_LINE ? ", " : ", \n\t\t ");
		text_printf(text, "%zu/%s: %" PRIu64 "/%#" PRIx64, i,
			    i < COUNT_OF(names) ? names[i] : "UNKNOWN", all.links[i].device,
			    all.links[i].inode);
	}
	text_string(text, "]\n");
}

static void print_cgroup(const struct perf_record *record, struct text *text)
{
	struct perf_cgroup cgroup = perf_record_cgroup(record);
	text_printf(text, " cgroup: %" PRIu64 " ", cgroup.id);
	text_name(text, cgroup.path, 0);
	text_char(text, '\n');
}

static void print_ksymbol(const struct perf_record *record, struct text *text)
{
	struct perf_ksymbol symbol = perf_record_ksymbol(record);
	text_printf(text, " addr %" PRIx64 " len %u type %u flags 0x%x name ", symbol.address,
		    symbol.length, symbol.type, symbol.flags);
	text_name(text, symbol.name, 0);
	text_char(text, '\n');
}

static void print_bpf(const struct perf_record *record, struct text *text)
{
	struct span body = perf_record_body(record);
	unsigned type = span_u16(&body), flags = span_u16(&body);
	text_printf(text, " type %u, flags %u, id %u\n", type, flags, span_u32(&body));
}

static void print_poked_bytes(const char *age, const uint8_t *bytes, size_t size, struct text *text)
{
	enum { PER_LINE = 16 };

	for (size_t at = 0; at < size; at += PER_LINE) {
		text_printf(text, "%15s bytes:", age);
		text_hex_bytes(text, bytes + at, min_u64(size - at, PER_LINE), " ");
		text_char(text, '\n');
	}
}

static void print_text_poke(const struct perf_record *record, const struct space *space,
			    struct text *text)
{
	struct perf_text_poke poke = perf_record_text_poke(record);
	const struct mapping *mapping = layout_find(space->kernel, poke.address);
	uint64_t distance;
	const char *name =
		mapping ? image_name_as_in_perf(mapping->image,
						mapping_offset(mapping, poke.address), &distance)
			: NULL;

	text_printf(text, " %" PRIx64 " ", poke.address);
	if (name) {
		text_name(text, name, 0);
		text_printf(text, "+0x%" PRIx64, distance);
	}
	text_printf(text, " old len %u new len %u\n", poke.old_length, poke.new_length);
	print_poked_bytes("Old", poke.old_bytes, poke.old_length, text);
	print_poked_bytes("New", poke.new_bytes, poke.new_length, text);
}

void sideband_text(const struct perf_record *record, const struct space *space, struct text *text)
{
	static void (*const printers[RECORD_TYPE_COUNT])(const struct perf_record *,
							 struct text *) = {
		[RECORD_MMAP] = print_mmap,
		[RECORD_MMAP2] = print_mmap,
		[RECORD_COMM] = print_comm,
		[RECORD_FORK] = print_task,
		[RECORD_EXIT] = print_task,
		[RECORD_SWITCH] = print_switch,
		[RECORD_SWITCH_CPU_WIDE] = print_switch,
		[RECORD_LOST] = print_lost,
		[RECORD_NAMESPACES] = print_namespaces,
		[RECORD_CGROUP] = print_cgroup,
		[RECORD_KSYMBOL] = print_ksymbol,
		[RECORD_BPF_EVENT] = print_bpf,
	};

	text_string(text, "PERF_RECORD_");
	text_string(text, perf_record_name(record->type));
	if (record->type == RECORD_TEXT_POKE)
		print_text_poke(record, space, text);
	else if (record->type < RECORD_TYPE_COUNT && printers[record->type])
		printers[record->type](record, text);
	else
		text_char(text, '\n');
}
