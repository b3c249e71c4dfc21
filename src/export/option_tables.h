/* The options that the commands and hind_export() both take by name. */
#ifndef EXPORT_OPTION_TABLES_H
#define EXPORT_OPTION_TABLES_H

#include "base/options.h"

/* For a group whose structure is a struct export_options. */
extern const struct option_spec format_options[];

/* For a group whose structure is a struct filter_spec. */
extern const struct option_spec filter_options[];

/* For a group whose structure is a struct chain_options. */
extern const struct option_spec stack_options[];
/* The same without --stitch-lbr, whose result a file cannot hold. */
#define DERIVED_STACK_OPTIONS (stack_options + 1)

/* For the value of --stacks. */
option_setter option_stack_rules; /* enum stack_rules */

#endif
