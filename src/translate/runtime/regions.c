#include "translate/runtime/regions.h"

#include <sys/mman.h>

#include "base/search.h"
#include "translate/runtime/generated.h"
#include "translate/runtime/messages.h"
#include "translate/runtime/trigger.h"

/* NULL if the recorder is gone. */
static const struct mapping_answer *query(struct runtime_thread *thread, uint64_t address, int fd,
					  bool only_looks)
{
	struct process_message message;
	message.type = ASK_MAPPING;
	message.time = read_tsc();
	message.mapping =
		(struct mapping_question){ .address = address,
					   .fd = fd,
					   .distrusts_files = thread->process->distrusts_files,
					   .only_looks = only_looks };
	return ask_recorder(thread, &message, message.mapping) ? &thread->process->slot->mapping
							       : NULL;
}

/* The regions are in order, and do not overlap. */
static uint32_t first_ending_after(const struct runtime_process *process, uint64_t address)
{
	return PARTITION_POINT(at, process->region_count, process->regions[at].end <= address);
}

static bool has_region_in(const struct runtime_process *process, uint64_t start, uint64_t end)
{
	uint32_t index = first_ending_after(process, start);
	return index < process->region_count && process->regions[index].start < end;
}

const struct code_region *known_region(const struct runtime_process *process, uint64_t address)
{
	uint32_t index = first_ending_after(process, address);
	bool found = index < process->region_count && process->regions[index].start <= address;
	return found ? &process->regions[index] : NULL;
}

static void insert_region(struct runtime_process *process, uint32_t index,
			  struct code_region region)
{
	for (uint32_t i = process->region_count++; i > index; i--)
		process->regions[i] = process->regions[i - 1];
	process->regions[index] = region;
}

static void delete_region(struct runtime_process *process, uint32_t index)
{
	process->region_count--;
	for (uint32_t i = index; i < process->region_count; i++)
		process->regions[i] = process->regions[i + 1];
}

/* Code from a file is not compared before it runs, so no thread may stay in what is dropped. */
static void drop_code(struct runtime_thread *thread, const struct code_region *region,
		      uint64_t start, uint64_t end)
{
	if (region->is_generated)
		drop_generated_code(thread, start, end);
	else if (cache_drop_range(thread, start, end))
		cache_clear_of_threads(thread);
}

static void remove_range(struct runtime_thread *thread, uint64_t start, uint64_t end)
{
	struct runtime_process *process = thread->process;
	while (has_region_in(process, start, end)) {
		uint32_t index = first_ending_after(process, start);
		struct code_region old = process->regions[index], below = old, above = old;
		drop_code(thread, &old, max_u64(start, old.start), min_u64(end, old.end));
		delete_region(process, index);
		below.end = start;
		above.start = end;
		if (above.start < above.end)
			insert_region(process, index, above);
		if (below.start < below.end)
			insert_region(process, index, below);
	}
}

/* An instruction in the page below may reach into the range, so that page goes too. */
void forget_regions(struct runtime_thread *thread, uint64_t start, uint64_t size, bool is_code)
{
	uint64_t end = align_up(start + size, CODE_PAGE_SIZE);
	if (!is_code && !has_region_in(thread->process, start, end))
		return;
	if (thread->process->region_count >= MOST_REGIONS - 1)
		cache_empty(thread);
	remove_range(thread, start - min_u64(start, CODE_PAGE_SIZE), end);
}

void note_protection(struct runtime_thread *thread, uint64_t start, uint64_t size, int protection)
{
	const struct code_region *region = known_region(thread->process, start);
	bool stays_code = (protection & (PROT_READ | PROT_EXEC)) == (PROT_READ | PROT_EXEC);
	if (region && start + size <= region->end && stays_code &&
	    (region->is_generated || !(protection & PROT_WRITE)))
		return;
	thread->process->patches_files |=
		region && !region->is_generated && protection & PROT_WRITE;
	forget_regions(thread, start, size, protection & PROT_EXEC);
}

void note_unmapping(struct runtime_thread *thread, uint64_t start, uint64_t size)
{
	uint64_t end = align_up(start + size, CODE_PAGE_SIZE);
	bool had_region = has_region_in(thread->process, start, end);
	forget_regions(thread, start, size, false);
	if (!outdate_generated_pages(thread, start, end) && !had_region)
		return;
	struct process_message message;
	message.type = TELL_UNMAP;
	message.time = read_tsc();
	message.unmapped.start = start;
	message.unmapped.size = end - start;
	tell_recorder(thread, &message, message.unmapped);
}

bool is_foreign_breakpoint(struct runtime_thread *thread, uint64_t address)
{
	const struct runtime_process *process = thread->process;
	if (process->patches_files || process->distrusts_files)
		return false;
	const struct mapping_answer *answer = query(thread, address, -1, true);
	return answer && answer->is_patched;
}

/* The answer may cover regions that are known already. Only the hole around @address is filled. */
static void add_region(struct runtime_thread *thread, uint64_t address,
		       const struct mapping_answer *answer)
{
	struct runtime_process *process = thread->process;
	uint32_t index = first_ending_after(process, address);
	struct code_region region = { .start = answer->start,
				      .end = answer->end,
				      .is_generated = answer->kind == MAPPING_GENERATED,
				      .is_over_file = answer->is_over_file,
				      .is_patched = answer->is_patched,
				      .had_other_code = answer->had_other_code };
	if (index)
		region.start = max_u64(region.start, process->regions[index - 1].end);
	if (index < process->region_count)
		region.end = min_u64(region.end, process->regions[index].start);
	insert_region(process, index, region);
	add_triggers(process, answer);
}

static const struct mapping_answer *ask(struct runtime_thread *thread, uint64_t address, int fd)
{
	struct runtime_process *process = thread->process;
	const struct mapping_answer *answer = query(thread, address, fd, false);
	if (!answer)
		return NULL;
	if (answer->kind == MAPPING_FILE && answer->had_other_code) {
		/* The recorder has started a version for it. Its fragments will not look at a
		 * thread's version, so each thread has to log the new one first. */
		remove_range(thread, answer->start, answer->end);
		outdate_generated_pages(thread, answer->start, answer->end);
		cache_clear_of_threads(thread);
		process->changes += NEXT_VERSION;
	}
	if (answer->kind <= MAPPING_GENERATED)
		add_region(thread, address, answer);
	return answer;
}

/* There may be two questions for one fragment, and each may add two regions. */
bool has_room_for_regions(const struct runtime_process *process)
{
	return process->region_count < MOST_REGIONS - 4;
}

void note_mapped_file(struct runtime_thread *thread, uint64_t address, int fd)
{
	if (has_room_for_regions(thread->process) && !known_region(thread->process, address))
		ask(thread, address, fd);
}

const struct code_region *find_region(struct runtime_thread *thread, uint64_t address)
{
	const struct code_region *region = known_region(thread->process, address);
	if (region)
		return region;
	if (page_of(address) == 0xffffffffff600000) {
		thread->reason = LEAVE_VSYSCALL;
		return NULL;
	}
	const struct mapping_answer *answer = ask(thread, address, -1);
	if (!answer) {
		thread->reason = LEAVE_ON_REQUEST;
	} else if (answer->kind == MAPPING_DATA || answer->kind == MAPPING_NONE) {
		thread->fault.address = address;
		thread->fault.code = answer->kind == MAPPING_DATA ? SEGV_ACCERR : SEGV_MAPERR;
	} else if (answer->kind > MAPPING_NONE) {
		thread->reason = answer->kind == MAPPING_HIDDEN	       ? LEAVE_HIDDEN_MAPPINGS
				 : answer->kind == MAPPING_RESTARTABLE ? LEAVE_RSEQ
								       : LEAVE_UNREADABLE_CODE;
	}
	return known_region(thread->process, address);
}
