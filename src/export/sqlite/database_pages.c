#include "export/sqlite/database_pages.h"

enum { INTERIOR_PAGE = 5, LEAF_PAGE = 13, INTERIOR_HEADER = 12, LEAF_HEADER = 8 };
enum { CELL_COUNT_AT = 3, CONTENT_AT = 5, LAST_CHILD_AT = 8, FILE_PAGE_COUNT_AT = 28 };
enum { TYPE_NULL = 0, TYPE_ZERO = 8 };
enum {
	LONGEST_VARINT = 9,
	LONGEST_RECORD = 1 + PAGED_MOST_COLUMNS * (1 + sizeof(uint64_t)),
	MOST_CHILDREN = (DATABASE_PAGE_SIZE - INTERIOR_HEADER) / (2 + 4 + LONGEST_VARINT),
	LOCKING_PAGE = (1 << 30) / DATABASE_PAGE_SIZE + 1, /* which must stay unused */
};

/* Cells fill it from the end, and their offsets from the start. */
struct page {
	uint8_t bytes[DATABASE_PAGE_SIZE];
	size_t header, cells, content;
};

struct subtree {
	uint64_t last_id;
	uint32_t page;
};

struct table_pages {
	struct output leaves;
	struct page page;
	uint64_t last_id;
	VEC(struct subtree) level; /* the leaves, and then each level above them */

	struct output *database;
	uint64_t page_count; /* of the database */
};

static void put_big_endian(uint8_t *bytes, uint64_t value, size_t size)
{
	for (; size--; value >>= 8)
		bytes[size] = value;
}

/* @value is below 2^56. Gives the size. */
static size_t put_varint(uint8_t *bytes, uint64_t value)
{
	size_t size = (70 - __builtin_clzll(value | 1)) / 7;

	for (size_t at = size; at--; value >>= 7)
		bytes[at] = (value & 0x7f) | (at + 1 < size ? 0x80 : 0);
	return size;
}

static void start_page(struct page *page, uint8_t type)
{
	*page = (struct page){ .bytes = { type },
			       .header = type == LEAF_PAGE ? LEAF_HEADER : INTERIOR_HEADER,
			       .content = DATABASE_PAGE_SIZE };
}

/* Where a new cell of this @size goes. */
static uint8_t *add_cell(struct page *page, size_t size)
{
	page->content -= size;
	put_big_endian(page->bytes + page->header + 2 * page->cells++, page->content, 2);
	return page->bytes + page->content;
}

static const uint8_t *sealed(struct page *page)
{
	put_big_endian(page->bytes + CELL_COUNT_AT, page->cells, 2);
	put_big_endian(page->bytes + CONTENT_AT, page->content, 2);
	return page->bytes;
}

int table_pages_create(const char *path, struct hind_error *err, struct table_pages **out)
{
	struct table_pages *pages = calloc(1, sizeof(*pages));
	if (!pages)
		return fail_memory(err);
	start_page(&pages->page, LEAF_PAGE);

	int status = output_create_scratch(path, err, &pages->leaves);
	if (status < 0)
		free(pages);
	else
		*out = pages;
	return status;
}

void table_pages_destroy(struct table_pages *pages)
{
	if (!pages)
		return;
	output_close(&pages->leaves);
	vec_free(&pages->level);
	free(pages);
}

/* Its header has a type for each column. The id's is null, since the cell holds that. */
static size_t encode_record(const uint64_t *numbers, size_t count, uint8_t *record)
{
	static const uint8_t type_by_size[] = { 0, 1, 2, 3, 4, 5, 5, 6, 6 };
	static const uint8_t size_by_type[] = { 0, 1, 2, 3, 4, 6, 8 };
	uint8_t *body = record + 1 + count;

	record[0] = 1 + count;
	record[1] = TYPE_NULL;
	for (size_t at = 1; at < count; at++) {
		uint64_t number = numbers[at];
		if (number <= 1) {
			record[1 + at] = TYPE_ZERO + number;
			continue;
		}
		uint8_t type = type_by_size[8 - __builtin_clrsbll((int64_t)number) / 8];
		uint64_t bytes = __builtin_bswap64(number << (64 - 8 * size_by_type[type]));
		record[1 + at] = type;
		memcpy(body, &bytes, sizeof(bytes));
		body += size_by_type[type];
	}
	return body - record;
}

static int put_leaf_aside(struct table_pages *pages, struct hind_error *err)
{
	if (!vec_push(&pages->level, (struct subtree){ .last_id = pages->last_id }))
		return fail_memory(err);
	TRY(output_write(&pages->leaves, sealed(&pages->page), DATABASE_PAGE_SIZE, err));
	start_page(&pages->page, LEAF_PAGE);
	return 0;
}

int table_pages_add(struct table_pages *pages, const uint64_t *numbers, size_t count,
		    struct hind_error *err)
{
	struct page *page = &pages->page;
	uint8_t record[LONGEST_RECORD], head[2 * LONGEST_VARINT];
	size_t size = encode_record(numbers, count, record), head_size = put_varint(head, size);

	head_size += put_varint(head + head_size, numbers[0]);
	if (page->header + 2 * (page->cells + 1) + head_size + size > page->content)
		TRY(put_leaf_aside(pages, err));
	uint8_t *cell = add_cell(page, head_size + size);
	memcpy(cell, head, head_size);
	memcpy(cell + head_size, record, size);
	pages->last_id = numbers[0];
	return 0;
}

static int write_at(struct output *file, uint64_t offset, const void *bytes, size_t size,
		    struct hind_error *err)
{
	if (lseek(file->fd, (off_t)offset, SEEK_SET) < 0)
		return fail_errno(err, "cannot write %s", file->name);
	return output_write(file, bytes, size, err);
}

/* Writes the current page at *@number, or for 0 at the end of the database. */
static int store_page(struct table_pages *pages, uint32_t *number, struct hind_error *err)
{
	if (!*number) {
		pages->page_count += pages->page_count + 1 == LOCKING_PAGE ? 2 : 1;
		if (pages->page_count >= INT32_MAX)
			return fail(err, HIND_ERR_UNSUPPORTED,
				    "%s would be too large for SQLite; export a part with --time",
				    pages->database->name);
		*number = pages->page_count;
	}
	return write_at(pages->database, (*number - 1ULL) * DATABASE_PAGE_SIZE, pages->page.bytes,
			DATABASE_PAGE_SIZE, err);
}

static int move_leaves(struct table_pages *pages, uint32_t root, struct hind_error *err)
{
	for (size_t at = 0; at < pages->level.count; at++) {
		TRY(output_read_back(&pages->leaves, at * DATABASE_PAGE_SIZE, pages->page.bytes,
				     DATABASE_PAGE_SIZE, err));
		pages->level.items[at].page = pages->level.count == 1 ? root : 0;
		TRY(store_page(pages, &pages->level.items[at].page, err));
	}
	return 0;
}

/* The children are shared out evenly, since a page must have at least two. */
static int add_level(struct table_pages *pages, uint32_t root, struct hind_error *err)
{
	struct subtree *level = pages->level.items;
	size_t count = pages->level.count, parents = (count + MOST_CHILDREN - 1) / MOST_CHILDREN;

	for (size_t parent = 0, child = 0; parent < parents; parent++, child++) {
		start_page(&pages->page, INTERIOR_PAGE);
		for (; child + 1 < (parent + 1) * count / parents; child++) {
			uint8_t cell[4 + LONGEST_VARINT];
			put_big_endian(cell, level[child].page, 4);
			size_t size = 4 + put_varint(cell + 4, level[child].last_id);
			memcpy(add_cell(&pages->page, size), cell, size);
		}
		put_big_endian(pages->page.bytes + LAST_CHILD_AT, level[child].page, 4);
		sealed(&pages->page);
		level[parent] = (struct subtree){ .last_id = level[child].last_id,
						  .page = parents == 1 ? root : 0 };
		TRY(store_page(pages, &level[parent].page, err));
	}
	pages->level.count = parents;
	return 0;
}

int table_pages_install(struct table_pages *pages, struct output *database, uint32_t root,
			struct hind_error *err)
{
	off_t size = lseek(database->fd, 0, SEEK_END);
	if (size < 0)
		return fail_errno(err, "cannot write %s", database->name);
	pages->database = database;
	pages->page_count = size / DATABASE_PAGE_SIZE;

	TRY(put_leaf_aside(pages, err));
	TRY(move_leaves(pages, root, err));
	while (pages->level.count > 1)
		TRY(add_level(pages, root, err));

	uint8_t count[4];
	put_big_endian(count, pages->page_count, sizeof(count));
	return write_at(database, FILE_PAGE_COUNT_AT, count, sizeof(count), err);
}
