#include "system/jit.h"

#include <inttypes.h>

#include "base/prefix.h"
#include "base/text.h"

enum { DUMP_MAGIC = 0x4a695444, DUMP_COUNTS_TICKS = 1 };
enum { ENTRY_LOAD, ENTRY_MOVE };
enum { ENTRY_HEADER_SIZE = 16 };
/* How many mappings with no function are passed in search of one. */
enum { MOST_EMPTY_PIECES = 64 };

struct dump {
	const struct image_description *file;
	struct memory *memory;
	struct span entries; /* those still to come */
	bool counts_ticks;
};

void jit_dumps_free(struct jit_dumps *dumps)
{
	table_free(&dumps->by_memory);
	table_free(&dumps->loads);
}

static bool is_named(const struct image *image, const char *prefix, const char *suffix)
{
	const char *name = image_describe(image)->short_name;
	return take_prefix(&name, prefix) && has_prefix(name + strspn(name, "0123456789-"), suffix);
}

bool jit_is_function(const struct image *image)
{
	return is_named(image, "jitted-", ".so");
}

bool jit_is_under(const struct memory *memory, const struct mapping *anonymous)
{
	if (!memory->has_jit_code || image_describe(anonymous->image)->kind != IMAGE_ANONYMOUS)
		return false;
	uint64_t address = anonymous->start;
	for (int i = 0; i < MOST_EMPTY_PIECES; i++) {
		const struct mapping *old = layout_from(timeline_latest(&memory->exact), address);
		if (!old || old->start >= anonymous->end)
			break;
		if (jit_is_function(old->image))
			return true;
		address = old->end;
	}
	return false;
}

static bool read_header(struct image *file, struct dump *dump)
{
	size_t size;
	const uint8_t *bytes = image_code(file, 0, &size);
	if (size < sizeof(uint32_t))
		return false;

	struct span in = span_of(bytes, size, load_u32(bytes) != DUMP_MAGIC);
	dump->entries = in;
	uint32_t magic = span_u32(&in);
	span_u32(&in); /* the version */
	uint32_t header_size = span_u32(&in);
	span_array(&in, 5, sizeof(uint32_t)); /* the machine, padding, the process, the time */
	dump->counts_ticks = span_u64(&in) & DUMP_COUNTS_TICKS;
	return magic == DUMP_MAGIC && !in.overrun && span_bytes(&dump->entries, header_size);
}

void jit_notice(struct jit_dumps *dumps, struct memory *memory, struct image *file)
{
	struct dump dump = { image_describe(file), memory };
	const struct dump *current = table_pointer(&dumps->by_memory, (uintptr_t)memory, 0);
	if (!is_named(file, "jit-", ".dump") || (current && current->file == dump.file) ||
	    !read_header(file, &dump))
		return;

	void *kept = arena_copy(&dumps->system->arena, &dump, sizeof(dump));
	struct table_entry *entry =
		kept ? table_insert(&dumps->by_memory, (uintptr_t)memory, 0) : NULL;
	if (entry)
		entry->pointer = kept;
	else
		dumps->system->failed = true;
}

static void map_function(struct jit_dumps *dumps, const struct dump *dump, struct image *image,
			 uint64_t start)
{
	size_t size;
	image_code(image, 0, &size);
	struct mapping mapping = { start, start + size, .image = image, .executable = true };
	dump->memory->has_jit_code = true;
	model_fill(dumps->system, dump->memory, &mapping);
}

static void on_load(struct jit_dumps *dumps, const struct dump *dump, struct span in)
{
	uint32_t pid = span_u32(&in);
	span_bytes(&in, sizeof(uint32_t) + sizeof(uint64_t)); /* the thread, another address */
	uint64_t start = span_u64(&in), size = span_u64(&in), index = span_u64(&in);
	const char *name = span_string(&in);
	if (in.overrun || !size || size > in.left)
		return;

	const struct image_description *file = dump->file;
	AUTO_TEXT struct text path = { 0 };
	text_printf(&path, "%.*sjitted-%" PRIu32 "-%" PRIu64 ".so",
		    (int)(strlen(file->path) - strlen(file->short_name)), file->path, pid, index);
	/* The code ends the entry: padding comes before it. */
	struct image *image = image_set_add_function(dumps->images, text_terminated(&path), name,
						     in.at + in.left - size, size);
	struct table_entry *entry = image ? table_insert(&dumps->loads, file->index, index) : NULL;
	if (!entry || path.failed) {
		dumps->system->failed = true;
		return;
	}
	entry->pointer = image;
	map_function(dumps, dump, image, start);
}

static void on_move(struct jit_dumps *dumps, const struct dump *dump, struct span in)
{
	span_array(&in, 3, sizeof(uint64_t)); /* the process and thread, two other addresses */
	uint64_t start = span_u64(&in);
	span_u64(&in); /* the size */
	struct image *image = table_pointer(&dumps->loads, dump->file->index, span_u64(&in));
	if (image && !in.overrun)
		map_function(dumps, dump, image, start);
}

/* A dump that is cut short or damaged counts up to there. */
static void replay_until(struct jit_dumps *dumps, struct dump *dump, uint64_t limit)
{
	struct moment *now = &dumps->system->now, saved = *now;

	for (struct span in = dump->entries; !dumps->system->failed; dump->entries = in) {
		uint32_t type = span_u32(&in), size = span_u32(&in);
		uint64_t time = span_u64(&in);
		struct span body = span_take(&in, (uint64_t)size - ENTRY_HEADER_SIZE);
		now->time =
			dump->counts_ticks ? perf_time_of_ticks(&dumps->conversion, time) : time;
		if (in.overrun || now->time > limit)
			break;
		if (type == ENTRY_LOAD)
			on_load(dumps, dump, body);
		else if (type == ENTRY_MOVE)
			on_move(dumps, dump, body);
	}
	*now = saved;
}

void jit_catch_up(struct jit_dumps *dumps, struct memory *memory)
{
	struct dump *dump = table_pointer(&dumps->by_memory, (uintptr_t)memory, 0);
	if (dump)
		replay_until(dumps, dump, dumps->system->now.time);
}

void jit_finish(struct jit_dumps *dumps)
{
	dumps->system->now.sequence++;
	vec_for_each(task, &dumps->system->tasks) {
		struct memory *memory = &(*task)->own_memory;
		struct dump *dump = table_pointer(&dumps->by_memory, (uintptr_t)memory, 0);
		if (dump)
			replay_until(dumps, dump, END_OF_TIME - 1);
	}
}
