/* The lines of `script` for an Arm SPE trace. */
#ifndef SCRIPT_SPE_H
#define SCRIPT_SPE_H

#include "script/script.h"

/* As script_write(), for a recording that `has_spe`. */
int script_write_spe(const struct recording *recording, const struct script_options *options,
		     const struct filter *filter, struct output *output, struct hind_error *err,
		     struct tally *tally);

#endif
