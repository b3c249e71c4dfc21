/* Functions whose name or shape occurs once in each build are paired first. A linker keeps the
 * order of the rest, so those are paired by their place between the first ones. */
#include "profile/diff/code_pairs.h"

#include "arch/x86/decode.h"
#include "base/table.h"
#include "image/unwind.h"

/* Past this much with no entry, the bytes are most likely data, and are searched in strides. */
enum { LONGEST_PADDING = 256, STRIDE_IN_DATA = 64 };

/* An address or a displacement comes after the first two bytes, and takes four or one. */
static size_t fixed_bytes(const struct insn *insn)
{
	if (insn->length > sizeof(uint32_t))
		return min_u64(insn->length - sizeof(uint32_t), 2);
	return insn_is_direct(insn->class) ? 1 : insn->length;
}

struct instruction_shape instruction_shape_of(const uint8_t *code, size_t size)
{
	enum { REX_MASK = 0xf0, REX = 0x40, ESCAPE = 0x0f };
	struct insn insn;
	uint32_t bytes = 0;

	if (!x86_decode(code, size, CODE_MODE_64, &insn))
		insn = (struct insn){ .length = 1 };
	memcpy(&bytes, code, fixed_bytes(&insn));

	const uint8_t *opcode = code + (insn.length > 1 && (*code & REX_MASK) == REX);
	bool is_escaped = *opcode == ESCAPE && opcode + 1 < code + insn.length;
	return (struct instruction_shape){ .length = insn.length,
					   .bits = (uint64_t)insn.length << 32 | bytes,
					   .opcode = is_escaped ? load_u16(opcode) : *opcode };
}

static uint64_t shape_of(struct image *image, uint64_t start, uint64_t end)
{
	size_t size = 0;
	const uint8_t *code = image_code(image, start, &size);
	uint64_t shape = 1;

	size = code ? min_u64(size, end - start) : 0;
	for (size_t at = 0; at < size;) {
		struct instruction_shape instruction = instruction_shape_of(code + at, size - at);
		shape = hash_pair(shape, instruction.bits);
		at += instruction.length;
	}
	return shape;
}

static struct paired_range range_of(struct image *image, const struct unwind_entry *entry)
{
	const struct symbol *symbol = image_symbol_at(image, entry->start);
	const char *name = symbol && symbol->start == entry->start
				   ? image_symbol_linkage_name(image, symbol)
				   : NULL;

	return (struct paired_range){ .start = entry->start,
				      .end = entry->end,
				      .address = entry->address,
				      .name = name ? hash_bytes(name, strlen(name)) : 0,
				      .shape = shape_of(image, entry->start, entry->end) };
}

static int by_start(const void *left, const void *right)
{
	return compare_u64(((const struct paired_range *)left)->start,
			   ((const struct paired_range *)right)->start);
}

static bool list_ranges(struct code_pairs *pairs, int side, struct image *image)
{
	size_t count;
	const struct image_segment *segments = image_segments(image, &count);

	for (size_t i = 0; i < count; i++) {
		uint64_t at = segments[i].offset, last_end = at;
		size_t size = 0;
		if (!segments[i].executable || !image_code(image, at, &size))
			continue;
		for (uint64_t end = at + min_u64(size, segments[i].file_size); at < end;) {
			struct unwind_entry entry;
			if (!unwind_entry_at(image, at, &entry) || entry.end <= at) {
				at += at - last_end < LONGEST_PADDING ? 1 : STRIDE_IN_DATA;
				continue;
			}
			if (!vec_push(&pairs->ranges[side], range_of(image, &entry)))
				return false;
			at = last_end = entry.end;
		}
	}
	vec_sort(&pairs->ranges[side], by_start);
	return true;
}

/* False unless @offset is in an executable segment. */
static bool link_address(struct image *image, uint64_t offset, uint64_t *out)
{
	size_t count;
	const struct image_segment *segments = image_segments(image, &count);

	for (const struct image_segment *at = segments; at < segments + count; at++) {
		if (at->executable && offset - at->offset < at->file_size) {
			*out = at->address + offset - at->offset;
			return true;
		}
	}
	return false;
}

/* A symbol with no size reaches over whatever follows it. Its code ends with the first return or
 * jump that no branch leads past, though one through a table may lead anywhere. */
static uint64_t end_of_code(struct image *image, uint64_t start, uint64_t end)
{
	size_t size = 0, furthest = 0;
	const uint8_t *code = image_code(image, start, &size);
	struct insn insn;

	size = code ? min_u64(size, end - start) : 0;
	for (size_t at = 0; at < size && x86_decode(code + at, size - at, CODE_MODE_64, &insn) &&
			    insn.class != INSN_INDIRECT_JUMP;) {
		at += insn.length;
		size_t target = at + (size_t)(ptrdiff_t)insn.displacement;
		if (insn_is_direct(insn.class) && target < size)
			furthest = max_u64(furthest, target);
		if ((insn.class == INSN_RETURN || insn.class == INSN_JUMP) && furthest < at)
			return start + at;
	}
	return end;
}

/* Go's functions have no entries in .eh_frame, nor have those of the C library's start files. */
static bool list_symbols_between(struct image *image, const paired_ranges *entries,
				 paired_ranges *out)
{
	size_t count, next = 0;
	const struct symbol *symbols = image_symbols(image, &count);
	uint64_t last_end = 0;

	for (const struct symbol *symbol = symbols; symbol < symbols + count; symbol++) {
		struct unwind_entry entry = { .start = symbol->start, .end = symbol->end };
		while (next < entries->count && entries->items[next].end <= entry.start)
			next++;
		if (next < entries->count)
			entry.end = min_u64(entry.end, entries->items[next].start);
		if (entry.end <= entry.start || entry.start < last_end ||
		    image_symbol_is_stub(image, symbol) ||
		    !link_address(image, entry.start, &entry.address))
			continue;
		entry.end = end_of_code(image, entry.start, entry.end);
		if (!vec_push(out, range_of(image, &entry)))
			return false;
		last_end = entry.end;
	}
	return true;
}

/* If one build is stripped, the other's symbols would only stand between neighbours. */
static bool add_symbols(struct code_pairs *pairs, struct image *const images[SIDES])
{
	AUTO(code_pairs_free) struct code_pairs found = { 0 };

	for (int side = 0; side < SIDES; side++)
		if (!list_symbols_between(images[side], &pairs->ranges[side], &found.ranges[side]))
			return false;
	if (!found.ranges[SIDE_A].count || !found.ranges[SIDE_B].count)
		return true;
	for (int side = 0; side < SIDES; side++) {
		vec_for_each(range, &found.ranges[side])
			if (!vec_push(&pairs->ranges[side], *range))
				return false;
		vec_sort(&pairs->ranges[side], by_start);
	}
	return true;
}

static void join(struct paired_range *a, struct paired_range *b)
{
	a->partner = b;
	b->partner = a;
}

static bool pair_unique(struct code_pairs *pairs, bool by_name)
{
	AUTO(table_free) struct table seen = { 0 };
	struct paired_range several;

	for (int side = 0; side < SIDES; side++) {
		vec_for_each(range, &pairs->ranges[side]) {
			uint64_t key = by_name ? range->name : range->shape;
			if (range->partner || !key)
				continue;
			struct table_entry *entry = table_insert(&seen, key, side);
			if (!entry)
				return false;
			entry->pointer = entry->pointer ? &several : range;
		}
	}
	for (struct table_entry *entry = NULL; (entry = table_next(&seen, entry));) {
		struct paired_range *other = table_pointer(&seen, entry->key, SIDE_B);
		if (entry->subkey == SIDE_A && entry->pointer != &several && other &&
		    other != &several)
			join(entry->pointer, other);
	}
	return true;
}

/* How many ranges without a partner lie in a row from @first on, in the direction @step. */
static ptrdiff_t count_single(const struct code_pairs *pairs, int side, ptrdiff_t first, int step)
{
	ptrdiff_t count = 0;

	for (ptrdiff_t at = first; at >= 0 && at < (ptrdiff_t)pairs->ranges[side].count &&
				   !pairs->ranges[side].items[at].partner;
	     at += step)
		count++;
	return count;
}

/* Pairs those from @a and @b on while their shapes are equal; or, if @takes_changed, all of them if
 * both rows are equally long and lead to a pair. */
static void pair_row(struct code_pairs *pairs, ptrdiff_t a, ptrdiff_t b, int step,
		     bool takes_changed)
{
	struct paired_range *in_a = pairs->ranges[SIDE_A].items,
			    *in_b = pairs->ranges[SIDE_B].items;
	ptrdiff_t count_a = count_single(pairs, SIDE_A, a, step);
	ptrdiff_t count_b = count_a ? count_single(pairs, SIDE_B, b, step) : 0;

	if (takes_changed && count_b) {
		bool ends_a = (size_t)(a + count_a) == pairs->ranges[SIDE_A].count;
		bool ends_b = (size_t)(b + count_b) == pairs->ranges[SIDE_B].count;
		if (count_a != count_b || ends_a != ends_b ||
		    (!ends_a && in_a[a + count_a].partner != &in_b[b + count_b]))
			return;
	}
	for (; count_a-- && count_b-- && (takes_changed || in_a[a].shape == in_b[b].shape);
	     a += step, b += step)
		join(&in_a[a], &in_b[b]);
}

static void pair_neighbours(struct code_pairs *pairs, int step, bool takes_changed)
{
	vec_for_each(range, &pairs->ranges[SIDE_A])
		if (range->partner)
			pair_row(pairs, range - pairs->ranges[SIDE_A].items + step,
				 range->partner - pairs->ranges[SIDE_B].items + step, step,
				 takes_changed);
}

bool code_pairs_make(struct image *const images[SIDES], struct code_pairs *out)
{
	if (!list_ranges(out, SIDE_A, images[SIDE_A]) ||
	    !list_ranges(out, SIDE_B, images[SIDE_B]) || !add_symbols(out, images) ||
	    !pair_unique(out, true) || !pair_unique(out, false))
		return false;
	pair_neighbours(out, 1, false);
	pair_neighbours(out, -1, false);
	pair_neighbours(out, 1, true);
	return true;
}

void code_pairs_free(struct code_pairs *pairs)
{
	vec_free(&pairs->ranges[SIDE_A]);
	vec_free(&pairs->ranges[SIDE_B]);
}

static int find_offset(const void *key, const void *item)
{
	const struct paired_range *range = item;
	uint64_t offset = *(const uint64_t *)key;

	return (offset >= range->end) - (offset < range->start);
}

static int find_address(const void *key, const void *item)
{
	return compare_u64(*(const uint64_t *)key, ((const struct paired_range *)item)->address);
}

static const struct paired_range *search(const struct code_pairs *pairs, int side, uint64_t key,
					 int (*compare)(const void *, const void *))
{
	if (!pairs->ranges[side].count)
		return NULL;
	return bsearch(&key, pairs->ranges[side].items, pairs->ranges[side].count,
		       sizeof(struct paired_range), compare);
}

const struct paired_range *paired_range_at(const struct code_pairs *pairs, int side,
					   uint64_t offset)
{
	return search(pairs, side, offset, find_offset);
}

const struct paired_range *paired_range_linked_at(const struct code_pairs *pairs, int side,
						  uint64_t address)
{
	return search(pairs, side, address, find_address);
}
