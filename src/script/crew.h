/* Workers with a printer each, which print the same as one printer would. */
#ifndef SCRIPT_CREW_H
#define SCRIPT_CREW_H

#include "script/batch_ring.h"
#include "script/printer.h"

struct crew {
	struct thread_pool *pool;
	unsigned count;			 /* 1 if a line depends on those before it */
	struct script_printer *printers; /* by worker */
};

/* As script_printer_init(), for @options that pick no functions, have no dlfilter and keep the
 * clock. Free @crew even if this fails. */
int crew_init(struct crew *crew, const struct recording *recording,
	      const struct script_options *options, const struct sample_events *events,
	      const struct filter *filter, struct hind_error *err);
void crew_free(struct crew *crew);

/* Writes all batches of @kind. */
int crew_write(const struct crew *crew, const struct batch_kind *kind, void *context,
	       struct output *output, struct hind_error *err);

#endif
