#include "base/build_id.h"

#include <elf.h>

struct build_id build_id_of(const void *bytes, size_t size)
{
	struct build_id id = { .size = min_u64(size, BUILD_ID_LONGEST) };
	if (size)
		memcpy(id.bytes, bytes, id.size);
	return id;
}

struct build_id_text build_id_text(const struct build_id *id)
{
	static const char digits[] = "0123456789abcdef";
	struct build_id_text text = { 0 };
	for (size_t i = 0; i < id->size; i++) {
		text.digits[2 * i] = digits[id->bytes[i] >> 4];
		text.digits[2 * i + 1] = digits[id->bytes[i] & 15];
	}
	return text;
}

bool build_id_equal(const struct build_id *a, const struct build_id *b)
{
	for (size_t i = 0; i < BUILD_ID_LONGEST; i++)
		if ((i < a->size ? a->bytes[i] : 0) != (i < b->size ? b->bytes[i] : 0))
			return false;
	return true;
}

static void skip_padding(struct span *notes, const uint8_t *start, size_t alignment)
{
	size_t used = notes->at - start;
	span_bytes(notes, align_up(used, alignment) - used);
}

struct build_id build_id_in_notes(struct span notes, size_t alignment)
{
	for (const uint8_t *start = notes.at; notes.left;) {
		uint32_t owner_size = span_u32(&notes), size = span_u32(&notes);
		uint32_t type = span_u32(&notes);
		const uint8_t *owner = span_bytes(&notes, owner_size);
		skip_padding(&notes, start, alignment);
		const uint8_t *bytes = span_bytes(&notes, size);
		if (notes.overrun)
			break;
		if (type == NT_GNU_BUILD_ID && owner_size == sizeof(ELF_NOTE_GNU) &&
		    memcmp(owner, ELF_NOTE_GNU, owner_size) == 0)
			return build_id_of(bytes, size);
		skip_padding(&notes, start, alignment);
	}
	return (struct build_id){ 0 };
}
