#include "system/layout.h"

#include "support/test.h"

enum { PAGES = 96, PAGE = 4096, IMAGES = 3 };

/* Layouts only compare images, so any distinct aligned addresses will do. */
static uint64_t images[IMAGES];

struct page {
	struct image *image; /* NULL if it is not mapped */
	uint64_t offset;
	bool executable;
	uint32_t era;
};

struct snapshot {
	const struct layout *layout;
	struct page pages[PAGES];
};

static struct mapping random_mapping(uint64_t *seed)
{
	uint64_t first = random_below(seed, PAGES);
	uint64_t longest = min_u64(PAGES - first, random_below(seed, 8) ? 3 : PAGES);
	return (struct mapping){
		.start = first * PAGE,
		.end = (first + 1 + random_below(seed, longest)) * PAGE,
		.offset = (first + random_below(seed, 2)) * PAGE,
		.image = (struct image *)&images[random_below(seed, IMAGES)],
		.executable = random_below(seed, 4),
	};
}

/* True if that replaced code. */
static bool map_pages(struct page *pages, const struct mapping *mapping, uint32_t era)
{
	bool replaced = false;
	for (uint64_t address = mapping->start; address < mapping->end; address += PAGE) {
		struct page *old = &pages[address / PAGE];
		struct page page = { .image = mapping->image,
				     .offset = mapping->offset + address - mapping->start,
				     .executable = mapping->executable,
				     .era = era };
		replaced |= old->image && old->executable && old->era == era &&
			    (old->image != page.image || old->offset != page.offset ||
			     !page.executable);
		*old = page;
	}
	return replaced;
}

static void assert_matches(const struct snapshot *snapshot)
{
	for (uint64_t address = 0; address < (uint64_t)PAGES * PAGE; address += PAGE) {
		const struct page *page = &snapshot->pages[address / PAGE];
		const struct mapping *found = layout_find(snapshot->layout, address);
		assert_ptr_equal(found, layout_find(snapshot->layout, address + PAGE - 1));
		assert_ptr_equal(found ? found->image : NULL, page->image);
		if (found) {
			assert_int_equal(found->offset + address - found->start, page->offset);
			assert_int_equal(found->executable, page->executable);
		}
	}
}

static void edit_at_random(struct layout_store *store, struct snapshot *snapshot, uint32_t era,
			   uint64_t *seed)
{
	struct mapping mapping = random_mapping(seed);
	const struct mapping *old = layout_find(snapshot->layout, mapping.start);
	if (old && !random_below(seed, 4)) {
		snapshot->layout = layout_unmap(store, snapshot->layout, old);
		for (uint64_t address = old->start; address < old->end; address += PAGE)
			snapshot->pages[address / PAGE].image = NULL;
		return;
	}
	bool replaced;
	snapshot->layout = layout_map(store, snapshot->layout, &mapping, era, &replaced);
	assert_int_equal(replaced, map_pages(snapshot->pages, &mapping, era));
}

static void every_version_matches_a_table_of_pages(void **state)
{
	(void)state;
	enum { VERSIONS = 3000 };
	static struct snapshot versions[VERSIONS];
	struct layout_store store = { 0 };
	uint64_t seed = 1;

	for (size_t at = 1; at < VERSIONS; at++) {
		/* Now and then it starts from an older version, as a fork does. */
		versions[at] = versions[random_below(&seed, 50) ? at - 1 : random_below(&seed, at)];
		edit_at_random(&store, &versions[at], at / 200, &seed);
	}
	assert_false(store.failed);
	for (size_t at = 0; at < VERSIONS; at++)
		assert_matches(&versions[at]);
	layout_store_free(&store);
}

static void equal_ranges_are_one_mapping(void **state)
{
	(void)state;
	struct layout_store store = { 0 };
	struct mapping low = {
		.start = 0x1000, .end = 0x2000, .offset = 0, .image = (struct image *)&images[0]
	};
	struct mapping high = {
		.start = 0x5000, .end = 0x6000, .offset = 0, .image = (struct image *)&images[1]
	};
	bool replaced;

	const struct layout *one = layout_map(&store, NULL, &low, 0, &replaced);
	const struct layout *other = layout_map(&store, NULL, &high, 0, &replaced);
	other = layout_map(&store, other, &low, 0, &replaced);

	assert_ptr_equal(layout_find(one, 0x1000), layout_find(other, 0x1000));
	assert_int_equal(layout_find(other, 0x5000)->index, 1);
	assert_ptr_equal(layout_map(&store, other, &low, 0, &replaced), other);
	layout_store_free(&store);
}

/* Rising addresses are the worst order for a tree that does not balance itself. */
static void a_new_mapping_copies_only_a_short_path(void **state)
{
	(void)state;
	enum { COUNT = 50000, MOST_BYTES_EACH = 1024 };
	struct layout_store store = { 0 };
	const struct layout *layout = NULL;

	for (uint64_t at = 0; at < COUNT; at++) {
		struct mapping mapping = { .start = at * PAGE,
					   .end = (at + 1) * PAGE,
					   .offset = 0,
					   .image = (struct image *)images };
		bool replaced;
		layout = layout_map(&store, layout, &mapping, 0, &replaced);
	}
	for (uint64_t at = 0; at < COUNT; at++)
		assert_int_equal(layout_find(layout, at * PAGE)->index, at);
	assert_in_range(store.arena.reserved, 0, COUNT * MOST_BYTES_EACH);
	layout_store_free(&store);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_version_matches_a_table_of_pages),
		cmocka_unit_test(equal_ranges_are_one_mapping),
		cmocka_unit_test(a_new_mapping_copies_only_a_short_path),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
