#include "export/html/html.h"

enum { LONGEST_NAME = 1000 };

void page_name(struct text *text, const char *name)
{
	size_t length = strlen(name);

	text_bytes(text, name, min_u64(length, LONGEST_NAME));
	if (length > LONGEST_NAME)
		text_printf(text, "...#%08x", (uint32_t)hash_bytes(name, length));
}

void page_add_name(struct json *json, const char *key, const char *name)
{
	AUTO_TEXT struct text cut = { 0 };

	page_name(&cut, name);
	json_take_text(json, key, &cut);
}
