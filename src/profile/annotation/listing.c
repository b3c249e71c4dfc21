/* The instructions that have a cost are known exactly. Those between them are found by decoding
 * from each to the next. */
#include "base/search.h"
#include "image/pieces.h"
#include "profile/annotation/steps.h"

/* In bytes. A symbol with no size can reach over anything. */
enum { LONGEST_GAP = 1 << 20 };

struct listing_maker {
	struct annotation *annotation;
	struct range_cache ranges;
	struct table numbers; /* of the instructions in `known` */
	VEC(struct annotated_instruction) known;
	seen_targets seen;
};

static void listing_maker_free(struct listing_maker *listing)
{
	table_free(&listing->numbers);
	vec_free(&listing->known);
	vec_free(&listing->seen);
}

static struct annotated_piece piece_around(struct code_place place,
					   const struct function_range *range)
{
	struct annotated_piece piece = { .place = place, .is_part = range->is_part };

	if (range->end) {
		piece.start = place_address(place) - (place.ip - range->start);
		piece.end = piece.start + (range->end - range->start);
		piece.offset = mapping_offset(place.mapping, place.ip) - (place.ip - range->start);
	}
	return piece;
}

static uint32_t find_piece(const struct annotation *annotation, const struct annotated_piece *like)
{
	vec_for_each(piece, &annotation->pieces)
		if (piece->start == like->start && piece->offset == like->offset)
			return piece - annotation->pieces.items;
	return NO_INDEX;
}

static const struct function_range *own_range(struct listing_maker *listing,
					      struct code_place place)
{
	const struct function_range *range =
		range_of_place(&listing->ranges, listing->annotation->code.functions, place);
	return range->function == listing->annotation->function ? range : NULL;
}

/* NO_INDEX when out of memory. */
static uint32_t add_piece(struct annotation *annotation, struct code_place place,
			  const struct function_range *range)
{
	struct annotated_piece piece = piece_around(place, range);
	uint32_t index = find_piece(annotation, &piece);
	if (index != NO_INDEX)
		return index;

	piece.symbol = piece.end ? image_symbol_at(place.mapping->image, piece.offset) : NULL;
	if (piece.symbol && piece.symbol->start != piece.offset)
		piece.symbol = NULL;
	return vec_push(&annotation->pieces, piece) ? annotation->pieces.count - 1 : NO_INDEX;
}

static struct annotated_instruction instruction_of(struct code_place place,
						   enum instruction_set isa, uint32_t piece)
{
	struct annotated_instruction instruction = { .place = place,
						     .address = place_address(place),
						     .isa = isa,
						     .piece = piece,
						     .line = NO_INDEX,
						     .inlined_call = NO_INDEX,
						     .loop = NO_INDEX };
	instruction.code = place_decode(place, isa, &instruction.decoded);
	return instruction;
}

static bool add_cost(void *context, struct code_place place, enum instruction_set isa,
		     const struct code_cost *cost)
{
	struct listing_maker *listing = context;
	const struct function_range *range = own_range(listing, place);
	if (!range)
		return true;

	struct annotated_instruction new =
		instruction_of(place, isa, add_piece(listing->annotation, place, range));
	uint64_t version = new.code ? hash_bytes(new.code, new.decoded.length) : 0;
	uint64_t number = table_intern(&listing->numbers, new.address, version + new.piece);
	if (new.piece == NO_INDEX || !number ||
	    (number > listing->known.count && !vec_push(&listing->known, new)))
		return false;

	/* The latest copy of a page has the most code around the instruction. */
	struct annotated_instruction *known = &listing->known.items[number - 1];
	if (place.mapping && place.mapping->index > known->place.mapping->index)
		known->place = place;
	code_cost_add(&known->cost, cost);
	code_cost_add(&listing->annotation->cost, cost);
	return true;
}

static bool add_seen_target(void *context, struct code_place from, struct code_place to,
			    uint64_t count)
{
	struct listing_maker *listing = context;

	return !own_range(listing, from) ||
	       vec_push(&listing->seen,
			(struct seen_target){ .from = from, .to = to, .count = count });
}

static bool add_unused_pieces(struct listing_maker *listing)
{
	struct annotation *annotation = listing->annotation;
	const struct function_origin *origin = annotation->function->origin;
	if (!origin || !origin->symbol || image_is_generated(origin->image))
		return true;

	size_t count;
	const struct symbol *symbols = image_symbols(origin->image, &count);
	for (const struct symbol *symbol = symbols; symbol < symbols + count; symbol++) {
		if (symbol != origin->symbol &&
		    piece_of_symbol(origin->image, symbol).owner != origin->symbol)
			continue;
		struct code_place place = place_of_offset(
			annotation->code.recording->system,
			(struct image_offset){ .image = origin->image, .offset = symbol->start },
			(struct code_place){ 0 });
		const struct function_range *range =
			place.mapping ? own_range(listing, place) : NULL;
		if (range && add_piece(annotation, place, range) == NO_INDEX)
			return false;
	}
	return true;
}

static int compare_pieces(const void *left, const void *right)
{
	const struct annotated_piece *a = left, *b = right;
	int order = compare_u64(a->is_part, b->is_part);
	if (!order)
		order = compare_u64(a->start, b->start);
	return order ? order : compare_u64(a->offset, b->offset);
}

/* Of the versions at an address, the busiest comes first. */
static int compare_instructions(const void *left, const void *right)
{
	const struct annotated_instruction *a = left, *b = right;
	int order = compare_u64(a->piece, b->piece);
	if (!order)
		order = compare_u64(a->address, b->address);
	if (!order)
		order = compare_u64(b->cost.self.count, a->cost.self.count);
	if (!order)
		order = compare_u64(a->decoded.length, b->decoded.length);
	return order || !a->code ? order : memcmp(a->code, b->code, a->decoded.length);
}

static bool sort_known(struct listing_maker *listing)
{
	struct annotation *annotation = listing->annotation;
	const struct annotated_piece *unsorted =
		arena_copy(&annotation->texts, annotation->pieces.items,
			   annotation->pieces.count * sizeof(*unsorted));
	if (!unsorted)
		return false;

	vec_sort(&annotation->pieces, compare_pieces);
	vec_for_each(known, &listing->known)
		known->piece = find_piece(annotation, &unsorted[known->piece]);
	vec_sort(&listing->known, compare_instructions);
	return true;
}

/* Where @address is, by the instructions on either side of it, which may be NULL. */
static struct code_place place_between(const struct annotation *annotation,
				       const struct annotated_piece *piece,
				       const struct annotated_instruction *const sides[2],
				       uint64_t address)
{
	for (size_t i = 0; i < 2; i++) {
		struct code_place place = { 0 };
		if (sides[i])
			place = place_plus(sides[i]->place, address - sides[i]->address);
		if (place_is_mapped(place))
			return place;
	}
	if (mapping_is_generated(piece->place.mapping))
		return (struct code_place){ 0 };
	return place_of_offset(
		annotation->code.recording->system,
		(struct image_offset){ .image = piece->place.mapping->image,
				       .offset = piece->offset + address - piece->start },
		piece->place);
}

/* A recorder's copy of generated code may have zeros in place of what did not run. */
static bool was_not_saved(const struct annotated_instruction *instruction)
{
	return instruction->place.mapping->saved && !*instruction->code;
}

/* Lists the code from @address up to the instruction @next, or for NULL to the piece's end. */
static bool fill_gap(struct listing_maker *listing, uint32_t index, uint64_t address,
		     const struct annotated_instruction *next)
{
	struct annotation *annotation = listing->annotation;
	const struct annotated_piece *piece = &annotation->pieces.items[index];
	uint64_t end = next ? next->address : piece->end;
	if (!piece->end || address >= end || end - address > LONGEST_GAP)
		return true;

	bool follows = annotation->instructions.count > piece->first_instruction;
	struct annotated_instruction last = follows ? *vec_last(&annotation->instructions)
						    : (struct annotated_instruction){ 0 };
	const struct annotated_instruction *const sides[] = { follows ? &last : NULL, next };
	enum instruction_set isa = follows ? last.isa
				   : next  ? next->isa
					   : place_isa(annotation->code.recording, piece->place);
	while (address < end) {
		struct code_place place = place_between(annotation, piece, sides, address);
		size_t size;
		if (!place.mapping || !mapping_code(place.mapping, place.ip, &size))
			break;
		struct annotated_instruction new = instruction_of(place, isa, index);
		bool fits = new.code &&new.decoded.length <= end - address && !was_not_saved(&new);
		if (fits && own_range(listing, place) && !vec_push(&annotation->instructions, new))
			return false;
		address += fits ? new.decoded.length : 1;
	}
	return true;
}

static bool add_known(struct annotation *annotation, const struct annotated_instruction *known)
{
	if (!vec_push(&annotation->instructions, *known))
		return false;
	struct annotated_instruction *new = vec_last(&annotation->instructions);
	if (annotation->instructions.count == 1 || new[-1].piece != new->piece ||
	    new[-1].address != new->address)
		return true;

	/* A thread can wait at an address before the code that it runs there is in place. */
	if (instruction_has_run(new)) {
		new[-1].has_versions = new->has_versions = true;
	} else {
		code_cost_add(&new[-1].cost, &new->cost);
		annotation->instructions.count--;
	}
	return true;
}

static bool list_pieces(struct listing_maker *listing)
{
	struct annotation *annotation = listing->annotation;
	size_t next = 0;

	for (uint32_t index = 0; index < annotation->pieces.count; index++) {
		struct annotated_piece *piece = &annotation->pieces.items[index];
		uint64_t address = piece->start;
		piece->first_instruction = annotation->instructions.count;
		for (; next < listing->known.count && listing->known.items[next].piece == index;
		     next++) {
			const struct annotated_instruction *known = &listing->known.items[next];
			if (!fill_gap(listing, index, address, known) ||
			    !add_known(annotation, known))
				return false;
			address = max_u64(address,
					  known->address + max_u64(known->decoded.length, 1));
		}
		if (!fill_gap(listing, index, address, NULL))
			return false;
		piece->end_instruction = annotation->instructions.count;
	}
	return true;
}

uint32_t annotation_find_address(const struct annotation *annotation, uint32_t piece,
				 uint64_t address)
{
	const struct annotated_instruction *instructions = annotation->instructions.items;
	uint32_t first = annotation->pieces.items[piece].first_instruction;
	uint32_t end = annotation->pieces.items[piece].end_instruction;
	uint32_t found = first + PARTITION_POINT(at, end - first,
						 instructions[first + at].address < address);

	return found < end && instructions[found].address == address ? found : NO_INDEX;
}

uint32_t annotation_instruction_at(const struct annotation *annotation, struct code_place place)
{
	struct function_range range =
		function_range_at(annotation->code.functions, place.mapping, place.ip);
	struct annotated_piece around = piece_around(place, &range);
	uint32_t piece =
		range.function == annotation->function ? find_piece(annotation, &around) : NO_INDEX;
	uint32_t first = piece == NO_INDEX
				 ? NO_INDEX
				 : annotation_find_address(annotation, piece, place_address(place));
	if (first == NO_INDEX)
		return NO_INDEX;

	const struct annotated_instruction *instructions = annotation->instructions.items;
	struct insn decoded;
	const uint8_t *code = place_decode(place, instructions[first].isa, &decoded);
	for (uint32_t at = first; code && at < annotation->pieces.items[piece].end_instruction &&
				  instructions[at].address == instructions[first].address;
	     at++)
		if (instructions[at].decoded.length == decoded.length &&
		    !memcmp(instructions[at].code, code, decoded.length))
			return at;
	return first;
}

int annotation_list_instructions(struct annotation *annotation, struct hind_error *err)
{
	AUTO(listing_maker_free) struct listing_maker listing = { .annotation = annotation };
	struct cost_visitor visitor = { .instruction = add_cost,
					.target = add_seen_target,
					.context = &listing };

	TRY(code_profile_visit(&annotation->code, annotation->code.events.items, &visitor, err));
	if (!add_unused_pieces(&listing))
		return fail_memory(err);
	bool fits =
		!annotation->pieces.count || (sort_known(&listing) && list_pieces(&listing) &&
					      annotation_add_targets(annotation, &listing.seen) &&
					      annotation_disassemble(annotation));
	return fits ? 0 : fail_memory(err);
}
