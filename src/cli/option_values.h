/* Values of options that several commands take. */
#ifndef CLI_OPTION_VALUES_H
#define CLI_OPTION_VALUES_H

#include "base/options.h"

/* As parse_number(), but no more than @most. */
int parse_number_up_to(const char *text, uint64_t most, struct hind_error *err, uint64_t *out);

option_setter option_percent; /* double; a share, from 0 to 100 */
option_setter option_growth;  /* the same, but it may be over 100 */
/* For the letters of --itrace, where none mean periodic samples. The field is a struct itrace. */
option_setter option_sampling;

#endif
