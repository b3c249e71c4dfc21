#include "api/batch.h"

#include <sys/mman.h>

#include "base/escape.h"
#include "base/name_pool.h"
#include "base/pages.h"
#include "base/vec.h"

enum { FIRST_ROOM = 1024, RECENT_TEXTS = 1024 };

struct known_text {
	const char *text; /* in the pool, or NULL */
	int32_t index;
};

/* The distinct texts of a column. */
struct text_dictionary {
	struct text bytes;
	VEC(int32_t) offsets;

	struct name_pool pool;
	struct table indexes; /* by address in the pool: one more than the index */
	/* By the address that a text came from, which may hold another by now. */
	struct known_text recent[RECENT_TEXTS];
};

struct column_store {
	void *values;
	uint8_t *present;
	bool has_absent;
	struct text_dictionary *dictionary; /* NULL for numbers */
};

struct batch_store {
	struct hind_batch given;
	const struct batch_layout *layout;
	size_t room; /* in rows, and a multiple of 8 */
	struct hind_column *columns;
	struct text escaped, origin;
	struct column_store stores[];
};

static void forget_lookups(struct text_dictionary *dictionary)
{
	name_pool_free(&dictionary->pool);
	table_free(&dictionary->indexes);
}

void hind_batch_free(struct hind_batch *batch)
{
	struct batch_store *whole = (struct batch_store *)batch;
	if (!batch)
		return;

	for (size_t i = 0; i < batch->column_count; i++) {
		struct column_store *store = &whole->stores[i];
		if (store->dictionary) {
			forget_lookups(store->dictionary);
			text_free(&store->dictionary->bytes);
			vec_free(&store->dictionary->offsets);
		}
		free(store->dictionary);
		free(store->values);
		free(store->present);
	}
	text_free(&whole->escaped);
	text_free(&whole->origin);
	free(whole->columns);
	free(whole);
}

/* Faulting a column in by 4 KiB at a time costs more than filling it. */
static void ask_for_huge_pages(char *values, size_t size)
{
	size_t before = (uintptr_t)values % (size_t)getpagesize();
	if (size >= (size_t)2 * HUGE_PAGE_SIZE)
		madvise(values - before, before + size, MADV_HUGEPAGE);
}

static bool grow(struct batch_store *whole)
{
	size_t room = whole->room ? 2 * whole->room : FIRST_ROOM;

	for (size_t i = 0; i < whole->given.column_count; i++) {
		struct column_store *store = &whole->stores[i];
		size_t size = room * (store->dictionary ? sizeof(int32_t) : sizeof(uint64_t));
		void *values = realloc(store->values, size);
		if (!values)
			return false;
		store->values = values;
		ask_for_huge_pages(values, size);

		uint8_t *present = realloc(store->present, room / 8);
		if (!present)
			return false;
		store->present = present;
		memset(present + whole->room / 8, 0xff, (room - whole->room) / 8);
	}
	whole->room = room;
	return true;
}

static bool start_column(const struct column *column, struct column_store *store,
			 struct hind_column *out)
{
	out->name = column->name;
	out->type = column->type == DATUM_SIGNED ? HIND_COLUMN_SIGNED : HIND_COLUMN_UNSIGNED;
	if (column->type != DATUM_TEXT)
		return true;

	out->type = HIND_COLUMN_TEXT;
	store->dictionary = calloc(1, sizeof(*store->dictionary));
	return store->dictionary && vec_push(&store->dictionary->offsets, 0) &&
	       text_reserve(&store->dictionary->bytes, 1);
}

static bool start_batch(struct batch_store *whole)
{
	const struct batch_layout *layout = whole->layout;

	text_name(&whole->origin, layout->host, 0);
	text_char(&whole->origin, '\0');
	size_t second = whole->origin.size;
	text_string(&whole->origin, layout->recording);
	whole->given.host = text_terminated(&whole->origin);
	whole->given.columns = whole->columns =
		calloc(layout->chosen_count, sizeof(*whole->columns));
	if (!whole->columns || whole->origin.failed)
		return false;
	whole->given.recording = whole->given.host + second;

	for (size_t i = 0; i < layout->chosen_count; i++)
		if (!start_column(&layout->columns[layout->chosen[i]], &whole->stores[i],
				  &whole->columns[i]))
			return false;
	return grow(whole);
}

struct hind_batch *batch_create(const struct batch_layout *layout)
{
	struct batch_store *whole =
		calloc(1, sizeof(*whole) + layout->chosen_count * sizeof(*whole->stores));
	if (!whole)
		return NULL;
	whole->layout = layout;
	whole->given.column_count = layout->chosen_count;
	if (start_batch(whole))
		return &whole->given;
	hind_batch_free(&whole->given);
	return NULL;
}

static NEVER_INLINE int look_up(struct text_dictionary *dictionary, const char *text,
				struct text *escaped, struct hind_error *err,
				struct known_text *out)
{
	escaped->size = 0;
	text_name(escaped, text, 0);
	const char *pooled = name_pool_intern(&dictionary->pool, text_terminated(escaped));
	uint64_t number = pooled ? table_intern(&dictionary->indexes, (uintptr_t)pooled, 0) : 0;
	if (!number || escaped->failed)
		return fail_memory(err);

	*out = (struct known_text){ .text = pooled, .index = (int32_t)(number - 1) };
	if (number < dictionary->offsets.count)
		return 0;
	if (dictionary->bytes.size + escaped->size > INT32_MAX)
		return fail(err, HIND_ERR_LIMIT,
			    "a column has over 2 GiB of text; ask for fewer rows in a batch");
	text_bytes(&dictionary->bytes, pooled, escaped->size);
	if (dictionary->bytes.failed ||
	    !vec_push(&dictionary->offsets, (int32_t)dictionary->bytes.size))
		return fail_memory(err);
	return 0;
}

int batch_add_row(struct hind_batch *batch, const struct datum *values, size_t count,
		  struct hind_error *err)
{
	struct batch_store *whole = (struct batch_store *)batch;
	const size_t *chosen = whole->layout->chosen, row = batch->row_count;
	if (row == whole->room && !grow(whole))
		return fail_memory(err);

	for (size_t i = 0, columns = batch->column_count; i < columns; i++) {
		struct column_store *store = &whole->stores[i];
		struct datum value = chosen[i] < count ? values[chosen[i]] : (struct datum){ 0 };
		if (!value.present) {
			store->present[row / 8] &= ~(1U << row % 8);
			store->has_absent = true;
		}
		if (!store->dictionary) {
			((uint64_t *)store->values)[row] = value.present ? value.number : 0;
		} else if (!value.present) {
			((int32_t *)store->values)[row] = -1;
		} else {
			size_t place = hash_pair((uintptr_t)value.text, 0) % RECENT_TEXTS;
			struct known_text *known = &store->dictionary->recent[place];
			if (!known->text || strcmp(known->text, value.text) != 0)
				TRY(look_up(store->dictionary, value.text, &whole->escaped, err,
					    known));
			((int32_t *)store->values)[row] = known->index;
		}
	}
	batch->row_count++;
	return 0;
}

void batch_finish(struct hind_batch *batch)
{
	struct batch_store *whole = (struct batch_store *)batch;

	for (size_t i = 0; i < batch->column_count; i++) {
		const struct column_store *store = &whole->stores[i];
		struct hind_column *column = &whole->columns[i];
		column->values = store->values;
		column->present = store->has_absent ? store->present : NULL;
		if (!store->dictionary)
			continue;
		forget_lookups(store->dictionary);
		column->texts = store->dictionary->bytes.bytes;
		column->text_offsets = store->dictionary->offsets.items;
		column->text_count = store->dictionary->offsets.count - 1;
	}
}
