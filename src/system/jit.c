#include "system/jit.h"

#include <inttypes.h>

#include "base/prefix.h"
#include "base/text.h"
#include "image/companions.h"
#include "system/jitdump.h"

/* How many mappings with no function are passed in search of one. */
enum { MOST_EMPTY_PIECES = 64 };

struct open_jitdump {
	const struct image_description *file;
	struct memory *memory;
	struct jitdump reader;
};

void jit_dumps_free(struct jit_dumps *dumps)
{
	table_free(&dumps->by_memory);
	table_free(&dumps->loads);
}

bool jit_is_function(const struct image *image)
{
	const char *name = image_describe(image)->short_name;
	return take_prefix(&name, "jitted-") &&
	       has_prefix(name + strspn(name, "0123456789-"), ".so");
}

bool image_has_jit_code(const struct image *image)
{
	return image_is_generated(image) || names_code_file(image_describe(image)->path) ||
	       jit_is_function(image);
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

void jit_notice(struct jit_dumps *dumps, struct memory *memory, struct image *file)
{
	struct open_jitdump dump = { .file = image_describe(file), .memory = memory };
	const struct open_jitdump *current = table_pointer(&dumps->by_memory, (uintptr_t)memory, 0);
	if (!names_jitdump(dump.file->path) || (current && current->file == dump.file) ||
	    !jitdump_open(file, &dump.reader))
		return;

	void *kept = arena_copy(&dumps->system->arena, &dump, sizeof(dump));
	struct table_entry *entry =
		kept ? table_insert(&dumps->by_memory, (uintptr_t)memory, 0) : NULL;
	if (entry)
		entry->pointer = kept;
	else
		dumps->system->failed = true;
}

static void map_function(struct jit_dumps *dumps, const struct open_jitdump *dump,
			 struct image *image, uint64_t start)
{
	size_t size;
	image_code(image, 0, &size);
	struct mapping mapping = {
		.start = start, .end = start + size, .image = image, .executable = true
	};
	dump->memory->has_jit_code = true;
	model_fill(dumps->system, dump->memory, &mapping);
}

static void on_load(struct jit_dumps *dumps, const struct open_jitdump *dump,
		    const struct jitdump_entry *load)
{
	const struct image_description *file = dump->file;
	AUTO_TEXT struct text path = { 0 };
	text_printf(&path, "%.*sjitted-%" PRIu32 "-%" PRIu64 ".so",
		    (int)(strlen(file->path) - strlen(file->short_name)), file->path, load->pid,
		    load->index);
	struct image *image = image_set_add_function(dumps->images, text_terminated(&path),
						     load->name, load->code, load->size);
	struct table_entry *entry =
		image ? table_insert(&dumps->loads, file->index, load->index) : NULL;
	if (!entry || path.failed) {
		dumps->system->failed = true;
		return;
	}
	entry->pointer = image;
	map_function(dumps, dump, image, load->start);
}

static void on_move(struct jit_dumps *dumps, const struct open_jitdump *dump,
		    const struct jitdump_entry *move)
{
	struct image *image = table_pointer(&dumps->loads, dump->file->index, move->index);
	if (image)
		map_function(dumps, dump, image, move->start);
}

/* A dump that is cut short or damaged counts up to there. */
static void replay_until(struct jit_dumps *dumps, struct open_jitdump *dump, uint64_t limit)
{
	struct moment *now = &dumps->system->now, saved = *now;
	struct jitdump_entry entry;

	for (struct jitdump in = dump->reader; !dumps->system->failed && jitdump_next(&in, &entry);
	     dump->reader = in) {
		now->time = in.counts_ticks ? perf_time_of_ticks(&dumps->conversion, entry.time)
					    : entry.time;
		if (now->time > limit)
			break;
		if (entry.type == JITDUMP_LOAD)
			on_load(dumps, dump, &entry);
		else if (entry.type == JITDUMP_MOVE)
			on_move(dumps, dump, &entry);
	}
	*now = saved;
}

void jit_catch_up(struct jit_dumps *dumps, struct memory *memory)
{
	struct open_jitdump *dump = table_pointer(&dumps->by_memory, (uintptr_t)memory, 0);
	if (dump)
		replay_until(dumps, dump, dumps->system->now.time);
}

void jit_finish(struct jit_dumps *dumps)
{
	dumps->system->now.sequence++;
	vec_for_each(task, &dumps->system->tasks) {
		struct memory *memory = &(*task)->own_memory;
		struct open_jitdump *dump = table_pointer(&dumps->by_memory, (uintptr_t)memory, 0);
		if (dump)
			replay_until(dumps, dump, END_OF_TIME - 1);
	}
}
