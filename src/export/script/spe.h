/* The lines of `script` for an Arm SPE trace. */
#ifndef EXPORT_SCRIPT_SPE_H
#define EXPORT_SCRIPT_SPE_H

#include "export/script/script.h"

/* As script_write(), for a recording that `has_spe`. */
int script_write_spe(const struct recording *recording, const struct script_options *options,
		     const struct filter *filter, struct output *output, struct hind_error *err,
		     struct tally *tally);

#endif
