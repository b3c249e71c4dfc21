/* The routines that an IFUNC's resolver can choose from. */
#include "image/bounds.h"
#include "image/internal.h"
#include "image/named_functions.h"
#include "image/relocations.h"

enum { LONGEST_RESOLVER = 4096, LONGEST_TABLE = 64, MOST_NESTED_CALLS = 2 };

struct candidate_search {
	struct image *image;
	named_functions *found;
	size_t met; /* functions, whether or not `found` had them */
	bool failed;
};

static bool add_if_function(struct candidate_search *search, uint64_t address)
{
	struct image *image = search->image;
	uint64_t start;
	if (!code_offset_of(&search->image->code, address, &start) ||
	    !function_starts_at(image, start))
		return false;
	search->met++;
	vec_for_each(known, search->found)
		if (known->start == start)
			return true;
	search->failed |= !vec_push(
		search->found,
		(struct named_function){ .start = start, .end = function_end(image, start) });
	return true;
}

/* The linked address that the pointer at @address will hold. */
static uint64_t relocated_word(const struct binary *file, uint64_t address)
{
	struct relocation_cursor in = { .file = file };
	for (GElf_Rela relocation; next_relocation(&in, &relocation);) {
		if (relocation.r_offset != address)
			continue;
		struct elf_symbols symbols = binary_symbols(file, SHT_DYNSYM);
		GElf_Sym symbol = { 0 };
		elf_symbol_at(&symbols, GELF_R_SYM(relocation.r_info), &symbol);
		return symbol.st_value + relocation.r_addend;
	}
	return word_in_file(file, address);
}

static uint64_t pointer_at(struct image *image, uint64_t address)
{
	pthread_mutex_lock(&image->lock);
	uint64_t pointer = relocated_word(&image->code, address);
	pthread_mutex_unlock(&image->lock);
	return pointer;
}

/* It may be a routine's, or that of up to @most pointers to routines. */
static void consider_address(struct candidate_search *search, uint64_t address, size_t most)
{
	const struct binary *code = &search->image->code;
	uint64_t offset;
	if (add_if_function(search, address) || address % 8 ||
	    !binary_offset_of(code, address, &offset))
		return;
	for (size_t i = 0;
	     i < most && add_if_function(search, pointer_at(search->image, address + 8 * i));)
		i++;
}

/* Any four bytes after a fitting opcode are tried. One that is not an operand will hardly be the
 * exact address of a function. Code that names no routine may leave the choice to what it calls. */
static void search_code(struct candidate_search *search, uint64_t start, uint64_t end, int calls)
{
	enum { LEA = 0x8d, LOAD = 0x8b, MOVE_IMMEDIATE = 0xb8, STORE_IMMEDIATE = 0xc7 };
	enum { CALL = 0xe8, JUMP = 0xe9, SHORT_JUMP = 0xeb };
	const struct binary *file = image_binary(search->image);
	size_t size;
	uint64_t address;
	const uint8_t *code = image_code(search->image, start, &size);
	if (file->machine != EM_X86_64 || !binary_address_of(file, start, &address))
		return;
	size = min_u64(size, min_u64(end - start, LONGEST_RESOLVER));
	bool is_fixed = file->segments.items[0].address;

	size_t known = search->met;
	for (size_t at = 1; at + 4 <= size; at++) {
		uint8_t last = code[at - 1], second = at > 1 ? code[at - 2] : 0,
			third = at > 2 ? code[at - 3] : 0;
		uint32_t operand = load_u32(code + at);
		bool is_relative = (last & 0xc7) == 0x05, is_indexed = (last & 0xc7) == 0xc5;
		if (is_relative && (second == LEA || second == LOAD))
			consider_address(search, address + at + 4 + (int32_t)operand,
					 second == LEA ? LONGEST_TABLE : 1);
		else if (is_fixed && ((last & 0xf8) == MOVE_IMMEDIATE ||
				      second == STORE_IMMEDIATE || (third == LOAD && is_indexed)))
			consider_address(search, operand, LONGEST_TABLE);
	}
	if (search->met > known || !calls)
		return;

	for (size_t at = 1; at < size; at++) {
		uint64_t target = start;
		if (code[at - 1] == SHORT_JUMP)
			target += at + 1 + (int8_t)code[at];
		else if ((code[at - 1] == CALL || code[at - 1] == JUMP) && at + 4 <= size)
			target += at + 4 + (int32_t)load_u32(code + at);
		if (target != start && function_starts_at(search->image, target))
			search_code(search, target, function_end(search->image, target), calls - 1);
	}
}

bool image_find_routines(struct image *image, const struct named_function *resolver,
			 named_functions *out)
{
	struct candidate_search search = { .image = image, .found = out };

	search_code(&search, resolver->start, resolver->end, MOST_NESTED_CALLS);
	return !search.failed;
}
