#include "image/bounds.h"

#include "image/unwind.h"

bool code_offset_of(const struct binary *binary, uint64_t address, uint64_t *offset)
{
	vec_for_each(segment, &binary->segments)
		if (segment->executable && address - segment->address < segment->file_size)
			return binary_offset_of(binary, address, offset);
	return false;
}

/* Code in assembly often has plain labels. An import's value may be its PLT stub. */
bool function_offset_of(const struct binary *code, const GElf_Sym *symbol, uint64_t *offset)
{
	unsigned type = GELF_ST_TYPE(symbol->st_info);
	return (type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_NOTYPE) &&
	       symbol->st_shndx != SHN_UNDEF && symbol->st_shndx != SHN_ABS &&
	       code_offset_of(code, symbol->st_value, offset);
}

bool function_starts_at(struct image *image, uint64_t offset)
{
	struct unwind_entry entry;
	if (unwind_entry_at(image, offset, &entry) && entry.start == offset)
		return !entry.continues_a_frame;
	const struct symbol *symbol = image_symbol_at(image, offset);
	return symbol && symbol->start == offset;
}

uint64_t function_end(struct image *image, uint64_t offset)
{
	struct unwind_entry entry;
	if (unwind_entry_at(image, offset, &entry))
		return entry.end;
	const struct symbol *symbol = image_symbol_at(image, offset);
	return symbol ? symbol->end : offset + 1;
}
