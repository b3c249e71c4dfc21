#include "translate/runtime/generated.h"

#include "translate/runtime/messages.h"
#include "translate/runtime/regions.h"

/* With the rest of an instruction that starts at its end. */
enum { KEPT_SIZE = CODE_PAGE_SIZE + 16 };

/* Each live fragment in it was made from `bytes`. */
struct code_page {
	uint64_t start;
	uint32_t next_in_bucket, first_fragment;
	bool is_outdated; /* the recording has something else at its address */
	uint8_t bytes[KEPT_SIZE];
	bool is_sent[KEPT_SIZE];
};

static struct code_page *page_at(const struct runtime_process *process, uint32_t number)
{
	return number ? (struct code_page *)process->arenas[ARENA_PAGES].start + number - 1 : NULL;
}

static uint32_t page_count(const struct runtime_process *process)
{
	return process->arenas[ARENA_PAGES].used / sizeof(struct code_page);
}

static uint32_t *page_bucket(struct runtime_process *process, uint64_t start)
{
	return &process->page_buckets[start / CODE_PAGE_SIZE % PAGE_BUCKETS];
}

static struct code_page *find_page(struct runtime_process *process, uint64_t start)
{
	struct code_page *page = page_at(process, *page_bucket(process, start));
	while (page && page->start != start)
		page = page_at(process, page->next_in_bucket);
	return page;
}

bool make_room_for_page(struct runtime_process *process)
{
	return arena_make_room(&process->arenas[ARENA_PAGES], sizeof(struct code_page));
}

static struct code_page *add_page(struct runtime_process *process, uint64_t start)
{
	if (!make_room_for_page(process))
		return NULL;
	struct code_page *page = arena_take(&process->arenas[ARENA_PAGES], sizeof(*page));
	page->start = start;
	page->is_outdated = known_region(process, start)->had_other_code;
	page->next_in_bucket = *page_bucket(process, start);
	*page_bucket(process, start) = page_count(process);
	return page;
}

void add_fragment_to_page(struct runtime_process *process, struct code_page *page,
			  struct fragment *fragment)
{
	fragment->next_in_page = page->first_fragment;
	page->first_fragment = fragment_number(process, fragment);
}

/* Drops the fragments that differ from the @size bytes of @code, which is at @ip. */
static void drop_unlike(struct runtime_thread *thread, struct code_page *page, uint64_t ip,
			const uint8_t *code, size_t size)
{
	for (uint32_t *at = &page->first_fragment; *at;) {
		struct fragment *fragment = fragment_at(thread->process, *at);
		uint64_t start = max_u64(ip, fragment->ip);
		uint64_t end = min_u64(ip + size, fragment->ip + fragment->size);
		if (fragment->is_live && start < end &&
		    memcmp(page->bytes + (start - page->start), code + (start - ip), end - start) !=
			    0)
			cache_drop(thread, fragment);
		if (fragment->is_live)
			at = &fragment->next_in_page;
		else
			*at = fragment->next_in_page;
	}
}

void drop_changed_code(struct runtime_thread *thread, uint64_t ip)
{
	struct code_page *page = find_page(thread->process, page_of(ip));
	if (page)
		drop_unlike(thread, page, page->start, pointer_to(page->start), KEPT_SIZE);
}

static void send_bytes(struct runtime_thread *thread, const struct code_page *page, size_t offset,
		       size_t size, bool starts_afresh)
{
	struct process_message message;
	message.type = TELL_CODE;
	message.time = 0;
	message.code.address = page->start + offset;
	message.code.size = size;
	message.code.starts_page_afresh = starts_afresh;
	memcpy(message.code.bytes, page->bytes + offset, size);
	tell_recorder(thread, &message, message.code.bytes[size - 1]);
}

static void send_whole_page(struct runtime_thread *thread, const struct code_page *page)
{
	struct process_message message = { .type = TELL_PAGE, .code.address = page->start };
	memcpy(message.code.bytes, pointer_to(page->start), CODE_PAGE_SIZE);
	tell_recorder(thread, &message, message.code);
}

/* The page's new copy in the recording has only what can still run. Stale bytes would make each
 * later fragment that lands on them cost another version. */
static void send_afresh(struct runtime_thread *thread, struct code_page *page, size_t offset,
			size_t size)
{
	memset(page->is_sent, false, sizeof(page->is_sent));
	memset(page->is_sent + offset, true, size);
	for (const struct fragment *fragment = fragment_at(thread->process, page->first_fragment);
	     fragment; fragment = fragment_at(thread->process, fragment->next_in_page))
		memset(page->is_sent + (fragment->ip - page->start), true, fragment->size);

	bool is_first = true;
	for (size_t start = 0, end = 0; start < KEPT_SIZE; start = ++end) {
		while (end < KEPT_SIZE && page->is_sent[end])
			end++;
		if (end > start) {
			send_bytes(thread, page, start, end - start, is_first);
			is_first = false;
		}
	}
	page->is_outdated = false;
}

struct code_page *report_generated_code(struct runtime_thread *thread, uint64_t ip,
					const uint8_t *bytes, size_t size)
{
	struct code_page *page = find_page(thread->process, page_of(ip));
	if (!page)
		page = add_page(thread->process, page_of(ip));
	if (!page) {
		thread->reason = LEAVE_NO_MEMORY;
		return NULL;
	}
	size_t offset = ip - page->start;
	bool replaces = page->is_outdated, is_news = false;
	for (size_t i = 0; i < size; i++) {
		replaces |= page->is_sent[offset + i] && page->bytes[offset + i] != bytes[i];
		is_news |= !page->is_sent[offset + i];
	}
	if (replaces) {
		drop_changed_code(thread, ip);
		drop_unlike(thread, page, ip, bytes, size);
		cache_start_version(thread);
	}
	if (page->is_outdated && known_region(thread->process, ip)->is_over_file)
		send_whole_page(thread, page);
	memcpy(page->bytes + offset, bytes, size);
	memset(page->is_sent + offset, true, size);
	if (replaces)
		send_afresh(thread, page, offset, size);
	else if (is_news)
		send_bytes(thread, page, offset, size, false);
	return page;
}

static void empty_page(struct runtime_thread *thread, struct code_page *page, bool outdates)
{
	struct runtime_process *process = thread->process;
	if (page->first_fragment)
		process->dead_size += CODE_PAGE_SIZE; /* the page itself may never be used again */
	for (struct fragment *fragment = fragment_at(process, page->first_fragment); fragment;
	     fragment = fragment_at(process, fragment->next_in_page))
		if (fragment->is_live)
			cache_drop(thread, fragment);
	page->first_fragment = 0;
	page->is_outdated |= outdates;
}

static bool empty_pages(struct runtime_thread *thread, uint64_t start, uint64_t end, bool outdates)
{
	struct runtime_process *process = thread->process;
	bool found = false, by_address = (end - start) / CODE_PAGE_SIZE < page_count(process);
	uint32_t count = by_address ? (end - start) / CODE_PAGE_SIZE : page_count(process);
	for (uint32_t i = 0; i < count; i++) {
		struct code_page *page = by_address ? find_page(process, start + i * CODE_PAGE_SIZE)
						    : page_at(process, i + 1);
		if (page && page->start - start < end - start) {
			found |= !page->is_outdated;
			empty_page(thread, page, outdates);
		}
	}
	return found;
}

void drop_generated_code(struct runtime_thread *thread, uint64_t start, uint64_t end)
{
	empty_pages(thread, start, end, false);
}

bool outdate_generated_pages(struct runtime_thread *thread, uint64_t start, uint64_t end)
{
	return empty_pages(thread, start, end, true);
}
