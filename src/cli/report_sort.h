/* report --sort. perf's keys say what a row is, and our columns say in which order rows come. */
#ifndef CLI_REPORT_SORT_H
#define CLI_REPORT_SORT_H

#include "base/options.h"

enum row_key { KEY_SYMBOL = 1 << 0, KEY_SOURCE_LINE = 1 << 1 };

/* All zero is the default: a row for each function, in the usual order. */
struct sort_order {
	unsigned keys;	   /* enum row_key */
	char columns[256]; /* the rest of the list */
};

/* The field is a struct sort_order. */
option_setter option_sort;

#endif
