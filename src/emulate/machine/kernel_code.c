#include "emulate/machine/kernel_code.h"

#include "base/prefix.h"
#include "record/destination.h"
#include "record/kcore_file.h"
#include "record/named_code.h"

/* Our reader takes no more. */
enum { MOST_KCORE_SEGMENTS = 1024 };

struct kernel_page {
	bool is_in_kcore;
	uint8_t *original; /* NULL until `bytes` changes */
	uint8_t bytes[GUEST_PAGE_SIZE];
};

/* A BPF program, a trampoline, or a function of a new module. It stays out of the kcore, since perf
 * would drop the whole segment when it goes. */
struct named_code {
	uint64_t start, size;
	uint8_t *bytes;
	char *name;
};

void kernel_code_free(struct kernel_code *code)
{
	for (struct table_entry *entry = NULL; (entry = table_next(&code->pages, entry));) {
		free(((struct kernel_page *)entry->pointer)->original);
		free(entry->pointer);
	}
	table_free(&code->pages);
	vec_for_each(named, &code->named) {
		free(named->bytes);
		free(named->name);
	}
	vec_free(&code->named);
}

static bool is_text(const struct kernel_code *code, uint64_t address)
{
	return address >= code->text_start && address < code->text_end;
}

static struct kernel_page *page_at(const struct kernel_code *code, uint64_t address)
{
	return table_pointer(&code->pages, address - address % GUEST_PAGE_SIZE, 0);
}

static struct named_code *named_at(const struct kernel_code *code, uint64_t address)
{
	if (is_text(code, address))
		return NULL;
	vec_for_each(named, &code->named)
		if (address - named->start < named->size)
			return named;
	return NULL;
}

bool kernel_code_add_page(struct kernel_code *code, uint64_t address, const uint8_t *bytes)
{
	if (page_at(code, address))
		return true;
	struct kernel_page *page = malloc(sizeof(*page));
	struct table_entry *entry = page ? table_insert(&code->pages, address, 0) : NULL;
	if (!entry) {
		free(page);
		return false;
	}
	page->is_in_kcore = is_text(code, address);
	page->original = NULL;
	memcpy(page->bytes, bytes, sizeof(page->bytes));
	entry->pointer = page;
	return true;
}

bool kernel_code_drop_named(struct kernel_code *code, uint64_t address, uint32_t size,
			    struct perf_ksymbol *dropped)
{
	vec_for_each(named, &code->named) {
		if (named->start >= address + size || address >= named->start + named->size)
			continue;
		dropped->address = named->start;
		dropped->length = named->size;
		free(named->bytes);
		free(named->name);
		*named = code->named.items[--code->named.count];
		return true;
	}
	return false;
}

bool kernel_code_add_named(struct kernel_code *code, const struct perf_ksymbol *symbol)
{
	if (!symbol->length || is_text(code, symbol->address))
		return true;
	struct named_code named = { .start = symbol->address,
				    .size = symbol->length,
				    .bytes = calloc(symbol->length, 1),
				    .name = strdup(symbol->name) };
	if (named.bytes && named.name && vec_push(&code->named, named))
		return true;
	free(named.bytes);
	free(named.name);
	return false;
}

uint32_t kernel_code_own_length(const struct kernel_code *code, const struct perf_ksymbol *symbol)
{
	uint32_t length = symbol->length;
	if (!names_bpf_trampoline(symbol->name))
		return length;
	vec_for_each(named, &code->named)
		if (named->start > symbol->address && has_prefix(named->name, "bpf_"))
			length = min_u64(length, named->start - symbol->address);
	return length;
}

bool kernel_code_cut_trampoline(struct kernel_code *code, uint64_t address,
				struct perf_ksymbol *rest, const uint8_t **bytes)
{
	struct named_code *named = named_at(code, address);
	if (!named || named->start == address || !names_bpf_trampoline(named->name))
		return false;
	named->size = address - named->start;
	*rest = (struct perf_ksymbol){ .address = named->start,
				       .length = named->size,
				       .name = named->name };
	*bytes = named->bytes;
	return true;
}

bool kernel_code_covers(const struct kernel_code *code, uint64_t address)
{
	return named_at(code, address) || page_at(code, address);
}

static bool keep_original(struct kernel_page *page)
{
	if (!page->original && (page->original = malloc(sizeof(page->bytes))))
		memcpy(page->original, page->bytes, sizeof(page->bytes));
	return page->original;
}

static int put_bytes(struct kernel_code *code, uint64_t address, const uint8_t *bytes, size_t size,
		     bool runs)
{
	int differs = 0;
	for (size_t count; size; address += count, bytes += count, size -= count) {
		struct named_code *named = named_at(code, address);
		struct kernel_page *page = named ? NULL : page_at(code, address);
		size_t offset = named ? address - named->start : address % GUEST_PAGE_SIZE;
		count = min_u64(size, (named ? named->size : GUEST_PAGE_SIZE) - offset);
		uint8_t *known = named ? named->bytes : page ? page->bytes : NULL;
		if (page)
			page->is_in_kcore |= runs;
		if (!known || !memcmp(known + offset, bytes, count))
			continue;
		if (page && !keep_original(page))
			return -1;
		memcpy(known + offset, bytes, count);
		differs = 1;
	}
	return differs;
}

int kernel_code_change(struct kernel_code *code, uint64_t address, const uint8_t *bytes,
		       size_t size)
{
	return put_bytes(code, address, bytes, size, false);
}

int kernel_code_run(struct kernel_code *code, uint64_t address, const uint8_t *bytes, size_t size)
{
	return put_bytes(code, address, bytes, size, true);
}

typedef VEC(uint64_t) page_addresses;

static int by_address(const void *left, const void *right)
{
	return compare_u64(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* Joins the pages that are no more than @gap apart. */
static bool join_pages(const page_addresses *pages, uint64_t gap, kcore_segments *out)
{
	out->count = 0;
	vec_for_each(address, pages) {
		bool joins = out->count &&
			     *address - vec_last(out)->p_vaddr - vec_last(out)->p_filesz <= gap;
		if (!joins && !vec_push(out, (Elf64_Phdr){ .p_vaddr = *address }))
			return false;
		Elf64_Phdr *last = vec_last(out);
		last->p_filesz = *address + GUEST_PAGE_SIZE - last->p_vaddr;
	}
	return true;
}

static bool list_segments(const struct kernel_code *code, kcore_segments *out)
{
	page_addresses pages = { 0 };
	bool is_whole = true;
	for (struct table_entry *entry = NULL; (entry = table_next(&code->pages, entry));)
		if (((const struct kernel_page *)entry->pointer)->is_in_kcore)
			is_whole &= vec_push(&pages, entry->key);
	vec_sort(&pages, by_address);
	is_whole = is_whole && join_pages(&pages, 0, out);
	for (uint64_t gap = GUEST_PAGE_SIZE; is_whole && out->count > MOST_KCORE_SEGMENTS; gap *= 2)
		is_whole = join_pages(&pages, gap, out);
	vec_free(&pages);
	return is_whole;
}

int kernel_code_save(const struct kernel_code *code, struct path path, struct hind_error *err)
{
	AUTO_TEXT struct text file = { 0 };
	kcore_segments segments = { 0 };
	file.failed = !list_segments(code, &segments);
	kcore_put_headers(EM_X86_64, &segments, &file);
	vec_for_each(segment, &segments) {
		for (uint64_t done = 0; done < segment->p_filesz; done += GUEST_PAGE_SIZE) {
			const struct kernel_page *page = page_at(code, segment->p_vaddr + done);
			if (page)
				text_bytes(&file, page->original ? page->original : page->bytes,
					   GUEST_PAGE_SIZE);
			else
				text_repeat(&file, 0, GUEST_PAGE_SIZE);
		}
	}
	vec_free(&segments);
	return file.failed ? fail_memory(err) : save_bytes(file.bytes, file.size, path, err);
}
