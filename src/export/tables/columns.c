#include "export/tables/columns.h"

void table_name_address(const struct space *space, uint64_t address, struct datum out[3])
{
	const struct mapping *mapping = space_find(space, address);

	out[0] = out[1] = out[2] = (struct datum){ 0 };
	if (!mapping)
		return;
	uint64_t offset = mapping_offset(mapping, address);
	const struct symbol *symbol = image_symbol_at(mapping->image, offset);
	if (symbol) {
		out[0] = datum_text(image_symbol_name(mapping->image, symbol));
		out[1] = datum_number(offset - symbol->start);
	}
	out[2] = datum_text(image_describe(mapping->image)->path);
}
