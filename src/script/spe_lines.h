/* The samples of one SPE record differ in little but their event, so a line is put together from
 * four pieces that are each formatted as seldom as can be: who, when, which event, and the rest. */
#ifndef SCRIPT_SPE_LINES_H
#define SCRIPT_SPE_LINES_H

#include "samples/spe/samples.h"
#include "script/format.h"

/* Copying this much whatever the size is faster than a loop that ends unpredictably. */
enum { USUAL_PIECE = 64 };

/* At least USUAL_PIECE bytes can be read, whatever the size. */
struct snippet {
	const char *bytes;
	size_t size;
};

/* What to print. Immutable once it is made. */
struct spe_layout {
	const struct spe_sampler *sampler;
	bool has_lines;
	bool needs_records;	  /* the rest of a line depends on more than the PC */
	struct script_event rest; /* prints all that follows the event's name */
	struct text labels[SPE_MOST_EVENTS];
};

/* Free @layout even if this fails. */
int spe_layout_init(struct spe_layout *layout, const struct spe_sampler *sampler,
		    const struct script_format *format, struct hind_error *err);
void spe_layout_free(struct spe_layout *layout);

/* What the lines of one record are made of. */
struct spe_lines {
	struct snippet who;
	const struct space *space;
	uint64_t pc; /* the payload of its packet */
	uint64_t time;
	unsigned events;		       /* from spe_sampler_events_of() */
	const struct spe_operation *operation; /* only if the layout `needs_records` */
};

/* For one thread. The caller sets the first two, and leaves the rest zero. */
struct spe_writer {
	const struct spe_layout *layout;
	struct script_memory *memory;

	struct text time;
	uint64_t time_from, time_span; /* what it holds for */
	struct space space;
	uint64_t view; /* of that space. Set it to 0 if the cache of texts may have been cleared */
	struct text scratch;
};

void spe_writer_free(struct spe_writer *writer);

/* Sets `text->failed` when out of memory. */
void spe_writer_add(struct spe_writer *writer, const struct spe_lines *lines, struct text *text);

#endif
