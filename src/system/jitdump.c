#include "system/jitdump.h"

enum { DUMP_MAGIC = 0x4a695444, DUMP_COUNTS_TICKS = 1 };
enum { ENTRY_HEADER_SIZE = 16 };

bool jitdump_open(struct image *file, struct jitdump *out)
{
	size_t size;
	const uint8_t *bytes = image_code(file, 0, &size);
	if (size < sizeof(uint32_t))
		return false;

	struct span in = span_of(bytes, size, load_u32(bytes) != DUMP_MAGIC);
	out->entries = in;
	uint32_t magic = span_u32(&in);
	span_u32(&in); /* the version */
	uint32_t header_size = span_u32(&in);
	span_array(&in, 5, sizeof(uint32_t)); /* the machine, padding, the process, the time */
	out->counts_ticks = span_u64(&in) & DUMP_COUNTS_TICKS;
	return magic == DUMP_MAGIC && !in.overrun && span_bytes(&out->entries, header_size);
}

static void read_load(struct span in, struct jitdump_entry *entry)
{
	entry->pid = span_u32(&in);
	span_bytes(&in, sizeof(uint32_t) + sizeof(uint64_t)); /* the thread, another address */
	entry->start = span_u64(&in);
	entry->size = span_u64(&in);
	entry->index = span_u64(&in);
	entry->name = span_string(&in);
	if (in.overrun || !entry->size || entry->size > in.left)
		return;
	/* The code ends the entry: padding comes before it. */
	entry->code = in.at + in.left - entry->size;
	entry->type = JITDUMP_LOAD;
}

static void read_move(struct span in, struct jitdump_entry *entry)
{
	span_array(&in, 3, sizeof(uint64_t)); /* the process and thread, two other addresses */
	entry->start = span_u64(&in);
	span_u64(&in); /* the size */
	entry->index = span_u64(&in);
	if (!in.overrun)
		entry->type = JITDUMP_MOVE;
}

bool jitdump_next(struct jitdump *dump, struct jitdump_entry *out)
{
	struct span *in = &dump->entries;
	uint32_t type = span_u32(in), size = span_u32(in);
	*out = (struct jitdump_entry){ .type = JITDUMP_OTHER, .time = span_u64(in) };
	struct span body = span_take(in, (uint64_t)size - ENTRY_HEADER_SIZE);

	if (in->overrun)
		return false;
	if (type == JITDUMP_LOAD)
		read_load(body, out);
	else if (type == JITDUMP_MOVE)
		read_move(body, out);
	return true;
}
