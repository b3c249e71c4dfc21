#include "emulate/plugin/code.h"

#include <elf.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/table.h"
#include "emulate/plugin/guest.h"
#include "emulate/plugin/report.h"
#include "record/software/mappings.h"

/* What the recorder has of a page. */
struct reported_page {
	bool current; /* false once a file has taken its place */
	uint8_t bytes[SAVED_PAGE_SIZE];
};

/* What mmap and /proc/self/maps have told. A file has its `path` until code first runs from it, and
 * from then on `bytes`, our own view of it. With neither, code there is in no file of use. */
static mapping_list regions;
static struct table saved_pages;
static struct arena memory; /* of paths */
static struct message message;

static uint64_t page_of(uint64_t address)
{
	return address - address % GUEST_PAGE_SIZE;
}

bool code_forget(uint64_t start, uint64_t end)
{
	for (const struct guest_mapping *region = mappings_find(&regions, start, end); region;
	     region = mappings_find(&regions, region->end, end)) {
		uint64_t first = max_u64(region->start, start);
		/* A host's larger pages may hold parts of the view that are still in use. */
		if (region->bytes && getpagesize() == GUEST_PAGE_SIZE)
			munmap((void *)(region->bytes + (first - region->origin)),
			       min_u64(region->end, end) - first);
	}
	return mappings_remove(&regions, start, end);
}

static bool put_region(struct guest_mapping region)
{
	return code_forget(region.start, region.end) && mappings_put(&regions, region);
}

bool code_note_memory(uint64_t start, uint64_t end)
{
	return put_region((struct guest_mapping){ .start = start, .end = end });
}

/* Fills in `message.file`. */
static void recall_mapping(const struct guest_mapping *region)
{
	message.file.start = region->start;
	message.file.size = region->end - region->start;
	message.file.offset = region->start - region->origin;
	snprintf(message.file.path, sizeof(message.file.path), "%s", region->path);
}

/* Fills in `message.file` with the host's mapping around @address. This reads through them all. */
static bool find_mapping(uint64_t address)
{
	FILE *maps = fopen("/proc/thread-self/maps", "re");
	if (!maps)
		return false;
	AUTO_FREE char *line = NULL;
	size_t room = 0;
	uintptr_t host_address = (uintptr_t)guest_bytes(address);
	bool found = false;
	while (!found && getline(&line, &room, maps) > 0) {
		char *rest;
		uintptr_t start = strtoull(line, &rest, 16), end = strtoull(rest + 1, &rest, 16);
		found = start <= host_address && host_address < end;
		if (!found)
			continue;
		const char *path = strchr(rest, '/');
		message.file.start = guest_address(start);
		message.file.size = end - start;
		message.file.offset = strtoull(rest + strlen(" r-xp "), NULL, 16);
		snprintf(message.file.path, sizeof(message.file.path), "%.*s",
			 path ? (int)strcspn(path, "\n") : 0, path ? path : "");
	}
	fclose(maps);
	return found;
}

/* QEMU maps nothing as executable, so the host merges code with the data around it. Narrows
 * `message.file` to the ELF segment that holds @address. */
static bool narrow_to_segment(int fd, uint64_t file_size, uint64_t address)
{
	Elf64_Ehdr header;
	Elf64_Phdr segment;
	if (pread(fd, &header, sizeof(header), 0) != sizeof(header) ||
	    memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
		return false;
	uint64_t bias = message.file.start - message.file.offset, offset = address - bias;
	for (size_t i = 0; i < header.e_phnum; i++) {
		off_t at = header.e_phoff + i * sizeof(segment);
		if (pread(fd, &segment, sizeof(segment), at) != sizeof(segment))
			return false;
		uint64_t first = max_u64(page_of(segment.p_offset), message.file.offset);
		uint64_t data_end = min_u64(segment.p_offset + segment.p_filesz, file_size);
		uint64_t end = min_u64(align_up(data_end, GUEST_PAGE_SIZE),
				       message.file.offset + message.file.size);
		if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) && first <= offset &&
		    offset < data_end) {
			message.file.start = bias + first;
			message.file.size = end - first;
			message.file.offset = first;
			return true;
		}
	}
	return false;
}

static const uint8_t *view_file(uint64_t address)
{
	struct stat status;
	if (stat(message.file.path, &status) || !S_ISREG(status.st_mode))
		return NULL;
	AUTO_CLOSE int fd = open(message.file.path, O_RDONLY | O_CLOEXEC);
	if (fd < 0 || !narrow_to_segment(fd, status.st_size, address))
		return NULL;
	void *view = mmap(NULL, message.file.size, PROT_READ, MAP_PRIVATE, fd, message.file.offset);
	return view == MAP_FAILED ? NULL : view;
}

static void announce_file(const struct guest_mapping *region)
{
	message.type = MESSAGE_FILE;
	report_message(&message, strchr(message.file.path, 0) + 1);
	/* The recorder must open the file before the program can delete it. */
	report_wait_for_recorder();
	for (uint64_t at = region->start; saved_pages.count && at < region->end;
	     at += GUEST_PAGE_SIZE) {
		struct reported_page *page = table_pointer(&saved_pages, at, 0);
		if (page)
			page->current = false;
	}
}

bool code_note_file(uint64_t start, uint64_t end, int fd, uint64_t offset)
{
	char link[48], path[PATH_MAX];
	/* /proc/self is the first thread, which may have left. */
	snprintf(link, sizeof(link), "/proc/thread-self/fd/%d", fd);
	ssize_t length = readlink(link, path, sizeof(path) - 1);
	if (length <= 0)
		return code_forget(start, end);
	const char *copy = arena_copy(&memory, path, length);
	struct guest_mapping region = {
		.start = start, .end = end, .origin = start - offset, .path = copy
	};
	/* A compiler announces its jitdump by this mapping, in which nothing will run. */
	if (copy && fnmatch("*/jit-[0-9]*.dump", copy, 0) == 0) {
		recall_mapping(&region);
		announce_file(&region);
	}
	return copy && put_region(region);
}

static const struct guest_mapping *region_at(uint64_t address)
{
	const struct guest_mapping *known = mappings_find(&regions, address, address + 1);
	if (known && !known->path)
		return known;
	if (known)
		recall_mapping(known);

	struct guest_mapping region = { .start = page_of(address),
					.end = page_of(address) + GUEST_PAGE_SIZE };
	if (known || find_mapping(address)) {
		region.bytes = view_file(address);
		/* Other parts of a file that is no good here may still be code. */
		if (region.bytes || !message.file.path[0]) {
			region.start = message.file.start;
			region.end = region.start + message.file.size;
		}
	}
	if (region.bytes) {
		region.origin = region.start;
		announce_file(&region);
	}
	return put_region(region) ? mappings_find(&regions, address, address + 1) : NULL;
}

static bool save_page(struct reported_page *page, uint64_t start, size_t size)
{
	if (!page) {
		page = calloc(1, sizeof(*page));
		struct table_entry *entry = page ? table_insert(&saved_pages, start, 0) : NULL;
		if (!entry) {
			free(page);
			return false;
		}
		entry->pointer = page;
	}
	page->current = true;
	memcpy(page->bytes, guest_bytes(start), size);
	message.type = MESSAGE_PAGE;
	message.page.start = start;
	memcpy(message.page.bytes, page->bytes, sizeof(page->bytes));
	report_message(&message, &message.page + 1);
	return true;
}

static void drop_page(uint64_t start)
{
	AUTO_FREE struct reported_page *page = table_pointer(&saved_pages, start, 0);
	if (!page)
		return;
	table_remove(&saved_pages, start, 0);
	message.type = MESSAGE_UNMAP;
	message.page.start = start;
	report_message(&message, &message.page.start + 1);
}

bool code_report_unmapping(uint64_t start, uint64_t end)
{
	if ((end - start) / GUEST_PAGE_SIZE <= saved_pages.count) {
		for (; start < end; start += GUEST_PAGE_SIZE)
			drop_page(start);
		return true;
	}
	VEC(uint64_t) starts = { 0 };
	bool is_whole = true;
	for (struct table_entry *entry = NULL; (entry = table_next(&saved_pages, entry));)
		if (entry->key - start < end - start)
			is_whole &= vec_push(&starts, entry->key);
	vec_for_each(page, &starts)
		drop_page(*page);
	vec_free(&starts);
	return is_whole;
}

/* @start to @end is within what is saved of one page. */
static bool report_part(uint64_t start, uint64_t end)
{
	const struct guest_mapping *region = region_at(start);
	if (!region)
		return false;
	uint64_t page_start = page_of(start);
	struct reported_page *page = table_pointer(&saved_pages, page_start, 0);
	const uint8_t *known = NULL;
	if (page && page->current)
		known = page->bytes + (start - page_start);
	else if (region->bytes && end <= region->end)
		known = region->bytes + (start - region->origin);
	if (known && !memcmp(known, guest_bytes(start), end - start))
		return true;
	return save_page(page, page_start, max_u64(end - page_start, GUEST_PAGE_SIZE));
}

bool code_report(uint64_t start, uint64_t end)
{
	for (; start < end; start = page_of(start) + GUEST_PAGE_SIZE)
		if (!report_part(start, min_u64(end, page_of(start) + SAVED_PAGE_SIZE)))
			return false;
	return true;
}

bool code_report_file(uint64_t address)
{
	return region_at(address);
}
