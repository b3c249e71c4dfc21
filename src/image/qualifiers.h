/* What can be added to a function's name to tell it from others of that name. It has no blank
 * if it can be helped, since scripts split lines at those. */
#ifndef IMAGE_QUALIFIERS_H
#define IMAGE_QUALIFIERS_H

#include "base/text.h"
#include "image/image.h"

struct function_origin {
	struct image *image;
	const char *name, *linkage_name;
	const struct symbol *symbol; /* NULL if it is known only as inlined */
	const char *file;	     /* of such a one, or NULL */
	uint32_t line;
};

struct function_origin origin_of_symbol(struct image *image, const struct symbol *symbol);

enum qualifier {
	QUALIFIER_SIGNATURE, /* "work(int)" or "work::h0123456789abcdef", which is the whole name */
	QUALIFIER_VARIANT,   /* "[deleting]" */
	QUALIFIER_CLONE,     /* "[clone.isra.0]" */
	QUALIFIER_UNIT,	     /* "[util.c]", from the symbol table */
	QUALIFIER_FILE,	     /* the same from DWARF, which is slower to read */
	QUALIFIER_FOLDER,    /* "[net/util.c]" */
	QUALIFIER_PLACE,     /* "[0x11d0]", or "[/src/util.h:12]" without a symbol */
	QUALIFIER_DSO,	     /* "[libz.so.1]" */
};

/* Appends nothing if the function has none of this kind. */
void qualifier_append(struct text *out, enum qualifier kind, const struct function_origin *origin);
/* Where what looks like one starts at the end of the first @length bytes of @name; or 0. */
size_t last_qualifier(const char *name, size_t length);

/* Appends @path without "." and "..", since each unit may reach a header in its own way. */
void append_plain_path(struct text *out, const char *path);

#endif
