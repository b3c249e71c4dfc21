#include "image/pieces.h"

#include "base/prefix.h"
#include "base/search.h"
#include "image/internal.h"

enum { MOST_PIECES = 64, MOST_PAIRED = 256 };

struct extent {
	uint64_t start, end;
};

/* Offsets are addresses in the kernel, and keep their distances in a module. */
static bool address_of(struct image *image, uint64_t offset, uint64_t *address)
{
	*address = offset;
	return image->description.kind != IMAGE_FILE ||
	       binary_address_of(&image->code, offset, address);
}

/* Any four bytes after the opcode of an x86 jump are tried. One that is not an operand will hardly
 * lead to the right place. */
static bool branches_into(struct image *image, struct extent from, struct extent to, bool by_call)
{
	enum { CALL = 0xe8, JUMP = 0xe9, ESCAPE = 0x0f, CONDITIONAL = 0x80 };
	uint64_t source, target;
	size_t size;
	const uint8_t *code = image_has_file(image) ? image_code(image, from.start, &size) : NULL;
	if (!code || (image->code.machine != EM_X86_64 && image->code.machine != EM_386) ||
	    !address_of(image, from.start, &source) || !address_of(image, to.start, &target))
		return false;

	size = min_u64(size, from.end - from.start);
	for (size_t at = 1; at + 4 <= size; at++) {
		uint8_t opcode = code[at - 1];
		if (source + at + 4 + (int32_t)load_u32(code + at) - target < to.end - to.start &&
		    (opcode == JUMP || (by_call && opcode == CALL) ||
		     (at > 1 && code[at - 2] == ESCAPE && (opcode & 0xf0) == CONDITIONAL)))
			return true;
	}
	return false;
}

static struct extent past_start(struct extent code)
{
	return (struct extent){ .start = code.start + 1, .end = max_u64(code.end, code.start + 1) };
}

static bool take_numbered(const char **at, const char *prefix)
{
	const char *rest = *at;
	if (!take_prefix(&rest, prefix) || !strspn(rest, "0123456789"))
		return false;
	*at = rest + strspn(rest, "0123456789");
	return true;
}

/* Clang numbers what it outlines from 1. BOLT and GCC 8 use the same names for what is
 * jumped to. */
static enum piece_kind take_suffix(const char **at)
{
	bool is_first_of_bolt = has_prefix(*at, ".cold.0");

	if (take_numbered(at, ".cold."))
		return is_first_of_bolt ? PIECE_JUMPED_TO : PIECE_OUTLINED;
	if (take_numbered(at, ".org."))
		return PIECE_OLD_ENTRY;
	return take_prefix(at, ".cold") || take_prefix(at, ".warm") || take_prefix(at, ".eh") ||
			       take_numbered(at, ".__part.")
		       ? PIECE_JUMPED_TO
		       : NO_PIECE;
}

struct piece_name {
	enum piece_kind kind;
	size_t owner_length;
	size_t suffixes;  /* BOLT splits the compiler's pieces again */
	const char *tail; /* what ThinLTO has added since */
};

static struct piece_name parse_name(const char *name)
{
	for (const char *dot = name; (dot = strchr(dot + 1, '.'));) {
		struct piece_name piece = { .owner_length = dot - name, .tail = dot };
		for (enum piece_kind kind; (kind = take_suffix(&piece.tail)); piece.suffixes++)
			if (!piece.kind || kind == PIECE_OLD_ENTRY)
				piece.kind = kind;
		const char *end = piece.tail;
		take_numbered(&end, ".llvm.");
		if (piece.kind && !*end)
			return piece;
	}
	return (struct piece_name){ .kind = NO_PIECE };
}

static void add_to_index(struct image *image, const struct symbol_entry *entry)
{
	struct keyed item = { .key = hash_bytes(entry->name, strcspn(entry->name, "@")),
			      .pointer = (void *)entry };
	if (!entry->is_stub && !vec_push(&image->by_name, item))
		image->set->out_of_memory = true;
}

/* A piece may be named after any alias of its function. */
static void index_names(struct image *image)
{
	vec_for_each(entry, &image->symbols.entries)
		add_to_index(image, entry);
	vec_for_each(entry, &image->symbols.aliases)
		add_to_index(image, entry);
	if (!sort_keyed(image->by_name.items, image->by_name.count))
		image->set->out_of_memory = true;
}

static size_t first_with_hash(const struct image *image, uint64_t hash)
{
	return PARTITION_POINT(at, image->by_name.count, image->by_name.items[at].key < hash);
}

/* Goes through the symbols of one name. */
struct name_cursor {
	const struct image *image;
	const char *name;
	size_t length, next;
	uint64_t hash;
};

static struct name_cursor symbols_named(struct image *image, const char *name, size_t length)
{
	uint64_t hash = hash_bytes(name, length);

	image_load_once(image, &image->sought_name_index, index_names);
	return (struct name_cursor){ .image = image,
				     .name = name,
				     .length = length,
				     .next = first_with_hash(image, hash),
				     .hash = hash };
}

static const struct symbol_entry *next_symbol(struct name_cursor *cursor)
{
	const struct keyed *items = cursor->image->by_name.items;

	while (cursor->next < cursor->image->by_name.count &&
	       items[cursor->next].key == cursor->hash) {
		const struct symbol_entry *entry = items[cursor->next++].pointer;
		if (strcspn(entry->name, "@") == cursor->length &&
		    !memcmp(entry->name, cursor->name, cursor->length))
			return entry;
	}
	return NULL;
}

static bool has_symbols(struct name_cursor cursor)
{
	return next_symbol(&cursor);
}

/* A static function of the piece's own source file hides a global one. */
static int nearness(const struct image *image, const struct symbol_entry *piece,
		    const struct symbol_entry *candidate)
{
	if (candidate->source && candidate->source == piece->source)
		return 2;
	return !*symbol_table_source(&image->symbols, candidate);
}

static struct extent extent_of(const struct symbol *symbol)
{
	return (struct extent){ .start = symbol->start, .end = symbol->end };
}

static size_t count_below(struct name_cursor cursor, uint64_t offset)
{
	size_t count = 0;
	for (const struct symbol_entry *entry; (entry = next_symbol(&cursor));)
		count += entry->symbol.start < offset;
	return count;
}

/* A linker keeps both in the order of their files, so they pair up if each function has a piece. */
static const struct symbol_entry *
owner_by_order(struct image *image, const struct symbol_entry *piece, struct name_cursor owners)
{
	struct name_cursor pieces = symbols_named(image, piece->name, strcspn(piece->name, "@"));
	size_t place = count_below(pieces, piece->symbol.start);
	size_t count = count_below(owners, UINT64_MAX);
	const struct symbol_entry *owner = NULL;

	if (count <= MOST_PAIRED && count == count_below(pieces, UINT64_MAX))
		for (struct name_cursor all = owners; (owner = next_symbol(&all));)
			if (count_below(owners, owner->symbol.start) == place)
				break;
	return owner;
}

static const struct symbol_entry *
choose_owner(struct image *image, const struct symbol_entry *piece, struct name_cursor named)
{
	const struct symbol_entry *best = NULL, *entry;
	bool is_tied = false;

	for (struct name_cursor all = named; (entry = next_symbol(&all));) {
		int lead = best ? nearness(image, piece, entry) - nearness(image, piece, best) : 1;
		if (lead > 0) {
			best = entry;
			is_tied = false;
		}
		is_tied |= !lead && entry->symbol.start != best->symbol.start;
	}
	if (!is_tied)
		return best;

	struct extent own = extent_of(&piece->symbol);
	for (struct name_cursor all = named; (entry = next_symbol(&all));)
		if (branches_into(image, extent_of(&entry->symbol), own, true) ||
		    branches_into(image, own, past_start(extent_of(&entry->symbol)), false))
			return entry;
	return owner_by_order(image, piece, named);
}

/* ThinLTO may have renamed the function too. BOLT calls a static function NAME/1. */
static struct name_cursor possible_owners(struct image *image, const char *name,
					  const struct piece_name *parsed, struct text *scratch)
{
	size_t length = parsed->owner_length;

	text_bytes(scratch, name, length);
	text_string(scratch, parsed->tail);
	if (scratch->failed)
		image->set->out_of_memory = true;
	struct name_cursor owners =
		symbols_named(image, text_terminated(scratch), scratch->failed ? 0 : scratch->size);
	if (!has_symbols(owners))
		owners = symbols_named(image, name, length);
	return has_symbols(owners)
		       ? owners
		       : symbols_named(image, name, min_u64(length, strcspn(name, "/")));
}

struct piece piece_of_symbol(struct image *image, const struct symbol *symbol)
{
	const struct symbol_entry *entry = &image->symbols.entries.items[symbol->index];
	struct piece_name parsed =
		*entry->name ? parse_name(entry->name) : (struct piece_name){ 0 };

	/* Go's main.cold is a function of the package main. */
	if (!parsed.kind || entry->is_stub || image_is_generated(image) ||
	    !strcmp(symbol_table_source(&image->symbols, entry), "go.go"))
		return (struct piece){ .kind = NO_PIECE };

	AUTO_TEXT struct text scratch = { 0 };
	struct name_cursor owners = possible_owners(image, entry->name, &parsed, &scratch);
	if (!has_symbols(owners) && symbol->binding != STB_LOCAL)
		return (struct piece){ .kind = NO_PIECE };

	struct unwind_entry unwind;
	if (parsed.kind == PIECE_OUTLINED && parsed.suffixes == 1 && image_has_file(image) &&
	    unwind_entry_at(image, symbol->start, &unwind) && unwind.continues_a_frame)
		parsed.kind = PIECE_JUMPED_TO;
	const struct symbol_entry *owner = choose_owner(image, entry, owners);
	if (owner && owner->symbol.start == symbol->start)
		return (struct piece){ .kind = NO_PIECE };
	return (struct piece){ .kind = parsed.kind,
			       .owner =
				       owner ? image_symbol_at(image, owner->symbol.start) : NULL };
}

/* Without a frame to continue, a piece looks like the target of a tail call. But that is never
 * entered in its middle, and never jumps back. */
static bool is_piece_of(struct image *image, const struct unwind_entry *piece,
			const struct unwind_entry *other)
{
	struct extent own = { .start = piece->start, .end = piece->end };
	struct extent others = { .start = other->start, .end = other->end };
	struct extent start = { .start = own.start, .end = own.start + 1 };

	if (piece->continues_a_frame)
		return branches_into(image, others, own, false) ||
		       branches_into(image, own, past_start(others), false);
	return branches_into(image, others, start, false) &&
	       (branches_into(image, own, past_start(others), false) ||
		branches_into(image, others, past_start(own), false));
}

/* Neighbours in assembly jump into each other, while a piece has been moved away. */
static bool lies_right_after(const struct unwind_entry *entry, const struct unwind_entry *other)
{
	enum { LONGEST_PADDING = 64 };
	return entry->start - other->end < LONGEST_PADDING;
}

/* In .eh_frame, the entries of a function's pieces directly follow its own. */
bool owner_of_unwind_entry(struct image *image, const struct unwind_entry *piece,
			   struct unwind_entry *out)
{
	struct unwind_entry latest = *piece, before = *piece;

	for (unsigned i = 0, passed = 0;
	     i < MOST_PIECES && unwind_entry_before(image, before.place, &before); i++) {
		if (!latest.continues_a_frame && lies_right_after(&latest, &before))
			break;
		/* One that it has no jump to or from may be a fellow piece. */
		if (is_piece_of(image, &latest, &before) ||
		    (latest.start != piece->start && piece->continues_a_frame &&
		     is_piece_of(image, piece, &before)))
			latest = before;
		else if (!before.continues_a_frame && passed++)
			break;
	}
	*out = latest;
	return latest.start != piece->start;
}
