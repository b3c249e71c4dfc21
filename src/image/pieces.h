/* Compilers and BOLT move parts of a function elsewhere, each with a symbol or an unwind entry of
 * its own. This finds the function that such a piece belongs to. Callable from any thread. */
#ifndef IMAGE_PIECES_H
#define IMAGE_PIECES_H

#include "image/unwind.h"

enum piece_kind {
	NO_PIECE,
	PIECE_JUMPED_TO,
	PIECE_OUTLINED,	 /* its function calls it */
	PIECE_OLD_ENTRY, /* a jump that BOLT leaves where the function was */
};

struct piece {
	enum piece_kind kind;
	const struct symbol *owner; /* NULL if that cannot be told */
};

struct piece piece_of_symbol(struct image *image, const struct symbol *symbol);
/* For code with no symbol. False unless @piece is known to be one. */
bool owner_of_unwind_entry(struct image *image, const struct unwind_entry *piece,
			   struct unwind_entry *out);

#endif
