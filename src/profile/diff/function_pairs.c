#include "profile/diff/function_pairs.h"

#include <ctype.h>

#include "base/prefix.h"
#include "stacks/function_key.h"

/* A function that ran. Those with equal files and keys become one pair. */
struct keyed_function {
	const struct function_total *total;
	struct file_pair *file; /* NULL if nothing was mapped */
	int side;
	uint64_t key;
	uint64_t loose_key; /* of what may still be equal when keys are not; or 0 */
};

struct function_pairing {
	struct function_pairs *pairs;
	VEC(struct keyed_function) functions;
	struct table defined; /* by image and key; key 0 says that the image has been read */
	bool failed;
};

static void pairing_free(struct function_pairing *pairing)
{
	vec_free(&pairing->functions);
	table_free(&pairing->defined);
}

static const struct function *function_of(const struct keyed_function *keyed)
{
	return keyed->total->function;
}

/* The subkey of tables that hold something of each side of each file. */
static uint64_t scope_of(const struct keyed_function *keyed, int side)
{
	return (keyed->file ? keyed->file->number : 0) * SIDES + side;
}

static void put(struct function_pairing *pairing, struct table *table, uint64_t key,
		uint64_t subkey, void *value)
{
	struct table_entry *entry = table_insert(table, key, subkey);
	pairing->failed |= !entry;
	if (entry)
		entry->pointer = value;
}

/* Without the addresses that HotSpot puts in the names of lambdas. */
static uint64_t hash_generated_name(const char *name, size_t length)
{
	uint64_t hash = 1;

	for (const char *at = name; at < name + length;) {
		if (take_prefix(&at, "0x"))
			at += strspn(at, "0123456789abcdef");
		else
			hash = hash_pair(hash, (unsigned char)*at++);
	}
	return hash;
}

/* V8 ends a name with its line and column. */
static size_t length_without_line(const char *name)
{
	size_t length = strlen(name);

	for (size_t at = length;
	     at && (isdigit((unsigned char)name[at - 1]) || name[at - 1] == ':'); at--)
		length = name[at - 1] == ':' ? at - 1 : length;
	return length;
}

/* Of a name as it is shown, without what says which copy it is. */
static size_t length_without_copy(const char *name)
{
	const char *mark = strstr(name, "[clone");
	return mark		   ? (size_t)(mark - name)
	       : strchr(name, '@') ? strlen(name)
				   : source_length(name);
}

static bool is_stub(const struct function *function)
{
	const struct symbol *symbol = function->origin->symbol;
	return symbol && image_symbol_is_stub(function->image, symbol);
}

static bool find_keys(struct keyed_function *keyed)
{
	const struct function *function = function_of(keyed);
	const char *name = function->origin ? function->origin->name : function->name;
	struct function_keys keys;

	if (keyed->file && keyed->file->is_generated) {
		keyed->key = hash_generated_name(name, strlen(name));
		keyed->loose_key = hash_generated_name(name, length_without_line(name));
		return true;
	}
	if (keyed->file && keyed->file->is_rebuilt && function->origin) {
		keyed->loose_key =
			is_stub(function) ? 0 : hash_bytes(name, length_without_copy(name));
		return function_key_in_file(function->origin, &keyed->key);
	}
	if (!function_keys_of(function, &keys))
		return false;
	/* "[unknown]" is all the rest of its file, in any build. */
	keyed->key = function->label && !function->origin ? 1 : keys.in_build;
	return true;
}

/* Whether the file of the other side has the function of @keyed too, which then merely did
 * not run. */
static bool is_defined_opposite(struct function_pairing *pairing,
				const struct keyed_function *keyed)
{
	struct image *image = keyed->file->images[!keyed->side];
	if (keyed->file->is_generated)
		return false;

	size_t count = 0;
	const struct symbol *symbols = table_number(&pairing->defined, (uintptr_t)image, 0)
					       ? NULL
					       : image_symbols(image, &count);
	put(pairing, &pairing->defined, (uintptr_t)image, 0, image);
	for (size_t i = 0; i < count; i++) {
		const char *name = image_symbol_linkage_name(image, &symbols[i]);
		struct function_origin origin = {
			.image = image, .name = name, .linkage_name = name, .symbol = &symbols[i]
		};
		uint64_t key = 0;
		pairing->failed |= !function_key_in_file(&origin, &key);
		put(pairing, &pairing->defined, (uintptr_t)image, key, image);
	}
	return table_number(&pairing->defined, (uintptr_t)image, keyed->key);
}

/* For a function whose source file or parameters have changed. Its plain name must be that of one
 * unpaired function on each side. */
static void pair_by_plain_names(struct function_pairing *pairing)
{
	AUTO(table_free) struct table ran = { 0 };
	AUTO(table_free) struct table singles = { 0 };
	struct keyed_function several = { 0 };

	vec_for_each(keyed, &pairing->functions)
		if (keyed->loose_key)
			put(pairing, &ran, keyed->key, scope_of(keyed, keyed->side), keyed);
	vec_for_each(keyed, &pairing->functions) {
		if (!keyed->loose_key ||
		    table_number(&ran, keyed->key, scope_of(keyed, !keyed->side)))
			continue;
		uint64_t scope = scope_of(keyed, keyed->side);
		struct keyed_function *known = table_pointer(&singles, keyed->loose_key, scope);
		if (!known || known->key != keyed->key)
			put(pairing, &singles, keyed->loose_key, scope, known ? &several : keyed);
	}

	AUTO(table_free) struct table partners = { 0 };
	for (struct table_entry *entry = NULL; (entry = table_next(&singles, entry));) {
		struct keyed_function *b = entry->pointer;
		struct keyed_function *a =
			b->side == SIDE_B ? table_pointer(&singles, entry->key, scope_of(b, SIDE_A))
					  : NULL;
		if (a && a != &several && !is_defined_opposite(pairing, a) &&
		    !is_defined_opposite(pairing, b))
			put(pairing, &partners, b->key, entry->subkey, a);
	}
	vec_for_each(keyed, &pairing->functions) {
		const struct keyed_function *a =
			table_pointer(&partners, keyed->key, scope_of(keyed, keyed->side));
		keyed->key = a ? a->key : keyed->key;
	}
}

/* Where in .eh_frame a function of a rebuilt file is, or NULL. */
static const struct paired_range *range_of(const struct keyed_function *keyed)
{
	const struct function *function = function_of(keyed);
	const char *offset = strrchr(function->name, '+');

	if (!keyed->file || !keyed->file->has_code_pairs)
		return NULL;
	if (function->origin)
		return function->origin->symbol && !is_stub(function)
			       ? paired_range_at(&keyed->file->code, keyed->side,
						 function->origin->symbol->start)
			       : NULL;
	return offset && has_prefix(offset, "+0x")
		       ? paired_range_linked_at(&keyed->file->code, keyed->side,
						strtoull(offset + 1, NULL, 16))
		       : NULL;
}

/* The name of code with no symbol is its address, which says nothing in another build. */
static void pair_by_code(struct function_pairing *pairing)
{
	AUTO(table_free) struct table by_range = { 0 };

	vec_for_each(keyed, &pairing->functions) {
		const struct function *function = function_of(keyed);
		if (keyed->file && keyed->file->is_rebuilt && !function->origin &&
		    !function->label) {
			file_pair_code(&pairing->pairs->files, keyed->file);
			keyed->key = hash_pair(keyed->key, keyed->side);
		}
	}
	vec_for_each(keyed, &pairing->functions) {
		const struct paired_range *range = range_of(keyed);
		if (range)
			put(pairing, &by_range, (uintptr_t)range, 0, keyed);
	}
	vec_for_each(keyed, &pairing->functions) {
		const struct paired_range *range =
			function_of(keyed)->origin ? NULL : range_of(keyed);
		const struct keyed_function *partner =
			range ? table_pointer(&by_range, (uintptr_t)range->partner, 0) : NULL;
		keyed->key = partner ? partner->key : keyed->key;
	}
}

/* A name gets qualifiers only in a recording in which a namesake ran too. */
static bool is_qualified(const char *name, const char *plain)
{
	return take_prefix(&name, plain) && *name && strchr("([", *name) && !strstr(name, "[clone");
}

/* B's name comes first, since that is the one to look for now. NULL when out of memory. */
static const char *name_of_pair(const struct function_pair *pair, struct arena *arena)
{
	const struct function *best = NULL;
	bool differ = false;

	for (int side = SIDES; side--;) {
		for (const struct paired_function *at = pair->members[side]; at; at = at->next) {
			const struct function *function = at->total->function;
			differ |= best && best->origin && function->origin &&
				  strcmp(best->name, function->name) != 0;
			if (!best || (function->origin && !best->origin) ||
			    is_qualified(function->name, best->name))
				best = function;
		}
	}
	if (!best || !differ)
		return best ? best->name : NULL;
	return arena_copy(arena, best->name, length_without_copy(best->name));
}

static bool add_member(struct function_pairs *pairs, struct table *by_key,
		       const struct keyed_function *keyed)
{
	const struct function *function = function_of(keyed);
	struct paired_function *member = arena_alloc(&pairs->arena, sizeof(*member));
	struct table_entry *entry = table_insert(by_key, keyed->key, scope_of(keyed, SIDE_A));
	if (!member || !entry || !vec_reserve(&pairs->list, 1) ||
	    !vec_extend_to(&pairs->by_function[keyed->side], function->index + 1ULL))
		return false;

	struct function_pair *pair = entry->pointer;
	if (!pair) {
		const struct file_pair *file = keyed->file;
		if (!(pair = entry->pointer = arena_alloc(&pairs->arena, sizeof(*pair))))
			return false;
		pair->file = file;
		pair->shown.index = pairs->list.count;
		pair->shown.dso = file && file->is_generated ? "[JIT]"
				  : file && file->images[SIDE_B]
					  ? image_describe(file->images[SIDE_B])->short_name
					  : function->dso;
		pairs->list.items[pairs->list.count++] = pair;
	}
	*member = (struct paired_function){ .total = keyed->total,
					    .next = pair->members[keyed->side] };
	pair->members[keyed->side] = member;
	pairs->by_function[keyed->side].items[function->index] = pair;
	return true;
}

int function_pairs_make(const function_totals *const totals[SIDES], struct hind_error *err,
			struct function_pairs *out)
{
	AUTO(pairing_free) struct function_pairing pairing = { .pairs = out };
	AUTO(table_free) struct table by_key = { 0 };

	for (int side = 0; side < SIDES; side++)
		vec_for_each(total, totals[side])
			file_pairs_add(&out->files, side, total->function->image);
	TRY(file_pairs_finish(&out->files, err));

	for (int side = 0; side < SIDES; side++) {
		vec_for_each(total, totals[side]) {
			struct keyed_function keyed = {
				.total = total,
				.file = file_pair_of(&out->files, side, total->function->image),
				.side = side,
			};
			if (!find_keys(&keyed) || !vec_push(&pairing.functions, keyed))
				return fail_memory(err);
		}
	}
	pair_by_plain_names(&pairing);
	pair_by_code(&pairing);

	vec_for_each(keyed, &pairing.functions)
		if (!add_member(out, &by_key, keyed))
			return fail_memory(err);
	vec_for_each(pair, &out->list)
		pairing.failed |= !((*pair)->shown.name = name_of_pair(*pair, &out->arena));
	return pairing.failed || out->files.failed ? fail_memory(err) : 0;
}

void function_pairs_free(struct function_pairs *pairs)
{
	file_pairs_free(&pairs->files);
	vec_free(&pairs->list);
	vec_free(&pairs->by_function[SIDE_A]);
	vec_free(&pairs->by_function[SIDE_B]);
	arena_free(&pairs->arena);
}
