/* How many rows the tables of report and diff show, unless the user says. */
#ifndef CLI_TABLE_SIZE_H
#define CLI_TABLE_SIZE_H

#include "base/core.h"

#define NO_LIMIT_GIVEN UINT64_MAX
#define USUAL_MIN_PERCENT 0.5 /* of a tree */

/* Beside @other_rows. 0 if standard output is no terminal. */
uint64_t table_rows_on_screen(unsigned other_rows);

#endif
