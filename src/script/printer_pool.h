/* Workers with a printer each, which print the same as one printer would. */
#ifndef SCRIPT_PRINTER_POOL_H
#define SCRIPT_PRINTER_POOL_H

#include "script/batch_ring.h"
#include "script/printer.h"

struct printer_pool {
	struct thread_pool *pool;
	unsigned count;			 /* 1 if a line depends on those before it */
	struct script_printer *printers; /* by worker */
};

/* As script_printer_init(), for @options that pick no functions, have no dlfilter and keep the
 * clock. Free @workers even if this fails. */
int printer_pool_init(struct printer_pool *workers, const struct recording *recording,
		      const struct script_options *options, const struct sample_events *events,
		      const struct filter *filter, struct hind_error *err);
void printer_pool_free(struct printer_pool *workers);

/* Writes all batches of @kind. */
int printer_pool_write(const struct printer_pool *workers, const struct batch_kind *kind,
		       void *context, struct output *output, struct hind_error *err);

#endif
