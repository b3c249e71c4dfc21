/* The questions that a built system answers. */
#include <elf.h>

#include "system/jit.h"
#include "system/model.h"

/* Above the offset of every JIT function. */
#define NAMELESS_OFFSETS ((uint64_t)1 << 63)

size_t system_thread_count(const struct system *system)
{
	return system->tasks.count;
}

const struct thread *system_thread_at(const struct system *system, size_t index)
{
	return &system->tasks.items[index]->thread;
}

size_t system_mapping_count(const struct system *system)
{
	return system->layouts.mappings.count;
}

const struct mapping *system_mapping_at(const struct system *system, size_t index)
{
	return system->layouts.mappings.items[index];
}

uint64_t system_kernel_start(const struct system *system)
{
	return system->kernel_start;
}

uint64_t system_kernel_function(const struct system *system, const char *name)
{
	struct image *kernel = system->kernel_text.image;
	size_t count = 0;
	const struct symbol *symbols = kernel ? image_symbols(kernel, &count) : NULL;

	for (size_t i = 0; i < count; i++)
		if (symbols[i].binding == STB_GLOBAL &&
		    strcmp(image_symbol_name(kernel, &symbols[i]), name) == 0)
			return symbols[i].start;
	return 0;
}

uint64_t saved_page_offset(const struct mapping *mapping, uint64_t address)
{
	const struct saved_page *page = mapping->saved;
	uint64_t within = address - page->address;
	if (!page->names)
		return address - mapping->start + mapping->offset;

	for (size_t low = 0, high = page->range_count; low < high;) {
		size_t middle = low + (high - low) / 2;
		const struct jit_range *range = &page->ranges[middle];
		if (within < range->start)
			high = middle;
		else if (within >= range->end)
			low = middle + 1;
		else
			return address - range->function->start + range->function->offset;
	}
	/* A function that is here at another time must not name this code. */
	return image_symbol_at(page->names, address) ? address | NAMELESS_OFFSETS : address;
}

static const uint8_t *bytes_from(struct span bytes, uint64_t offset, size_t *size)
{
	span_bytes(&bytes, offset);
	*size = bytes.left;
	return bytes.left ? bytes.at : NULL;
}

bool mapping_is_generated(const struct mapping *mapping)
{
	return (int64_t)mapping->start >= 0 && image_has_jit_code(mapping->image);
}

const uint8_t *mapping_code(const struct mapping *mapping, uint64_t ip, size_t *size)
{
	if (mapping->saved)
		return bytes_from(mapping->saved->bytes, ip - mapping->saved->address, size);

	const struct mapping *patch = layout_find(mapping->patches, ip);
	if (!patch)
		return image_code(mapping->image, mapping_offset(mapping, ip), size);
	return bytes_from(*patch->bytes, mapping_offset(patch, ip), size);
}

uint64_t mapping_code_end(const struct mapping *mapping, uint64_t ip)
{
	const struct mapping *patch = layout_from(mapping->patches, ip);
	if (!patch)
		return mapping->end;
	return min_u64(mapping->end, patch->start > ip ? patch->start : patch->end);
}

static const struct system_task *task_of(const struct system *system, const struct thread *thread)
{
	return system->tasks.items[thread->index];
}

const struct thread *system_thread(const struct system *system, int32_t tid, uint64_t time)
{
	uint64_t until = END_OF_TIME;
	const struct system_task *first = table_pointer(&system->first_by_tid, tid, 0);
	return first ? timeline_at_time(&first->lives, time, &until) : &system->unknown.thread;
}

const struct thread *system_thread_on_cpu(const struct system *system, int32_t cpu, uint64_t time,
					  uint64_t *until)
{
	const struct thread *thread = NULL;
	*until = END_OF_TIME;
	if (cpu >= 0 && (size_t)cpu < system->processors.count)
		thread = timeline_at_time(&system->processors.items[cpu].tasks, time, until);
	return thread ? thread : &system->unknown.thread;
}

struct cpu_slice system_cpu_slice(const struct system *system, int32_t cpu, uint64_t time)
{
	struct cpu_slice slice = { .until = END_OF_TIME };
	if (cpu < 0 || (size_t)cpu >= system->processors.count)
		return slice;

	const struct processor *processor = &system->processors.items[cpu];
	if (!timeline_at_time(&processor->tasks, time, &slice.until))
		return slice;
	size_t at = timeline_index(&processor->tasks, time);
	slice.since = at ? processor->tasks.changes.items[at].moment.time : 0;
	slice.confirmed = at ? min_u64(processor->confirmations.items[at], slice.until) : 0;
	return slice;
}

const char *system_comm(const struct system *system, const struct thread *thread, uint64_t time,
			uint64_t *until)
{
	*until = END_OF_TIME;
	return timeline_at_time(&task_of(system, thread)->comms, time, until);
}

const char *system_comm_at(const struct system *system, const struct thread *thread, size_t number)
{
	const struct timeline *comms = &task_of(system, thread)->comms;
	return number < comms->changes.count ? comms->changes.items[number].value : NULL;
}

struct space system_code_space(const struct system *system, const struct thread *thread,
			       uint64_t time, uint64_t *until)
{
	*until = END_OF_TIME;
	struct space space;
	space.user = timeline_at_time(&task_of(system, thread)->memory->code, time, until);
	space.kernel = timeline_at_time(&system->kernel.code, time, until);
	return space;
}

struct space system_space(const struct system *system, const struct thread *thread, uint64_t time)
{
	uint64_t until = END_OF_TIME;
	struct space space;
	space.user = timeline_at_time(&task_of(system, thread)->memory->exact, time, &until);
	space.kernel = timeline_at_time(&system->kernel.exact, time, &until);
	return space;
}

const struct layout *system_layout_before_vdso(const struct system *system,
					       const struct thread *thread)
{
	return task_of(system, thread)->memory->before_vdso;
}

struct context system_context(const struct system *system, int32_t tid, uint64_t sequence)
{
	const struct system_task *first = table_pointer(&system->first_by_tid, tid, 0);
	const struct system_task *task =
		first ? timeline_at_record(&first->lives, sequence) : &system->unknown;
	return (struct context){
		.thread = &task->thread,
		.comm = timeline_at_record(&task->comms, sequence),
		.space.user = timeline_at_record(&task->memory->exact, sequence),
		.space.kernel = timeline_at_record(&system->kernel.exact, sequence),
	};
}
