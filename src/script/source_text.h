/* The lines of source files, for the field `srccode`. For one thread. All zero is a valid start. */
#ifndef SCRIPT_SOURCE_TEXT_H
#define SCRIPT_SOURCE_TEXT_H

#include "base/table.h"
#include "base/text.h"
#include "image/image.h"

struct source_text {
	struct table files;	 /* by the hash of a path */
	size_t size;		 /* of those */
	struct table last_lines; /* by thread: a hash of the place that it was last shown at */
};

void source_text_free(struct source_text *sources);

/* Appends "|LINE TEXT" and a newline. Nothing if the file or the line is missing, or if thread @tid
 * was last shown there. */
void source_text_print(struct source_text *sources, int32_t tid, const struct source_frame *place,
		       struct text *text);

#endif
