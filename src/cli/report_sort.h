/* report --sort and --rows. perf's keys say what a row is, and our columns say in which order rows
 * come. */
#ifndef CLI_REPORT_SORT_H
#define CLI_REPORT_SORT_H

#include "profile/groups/group.h"

#define PERFS_USUAL_KEYS "comm,dso,sym"

/* All zero is the default: a row for each function, in the usual order. */
struct sort_order {
	unsigned keys;			      /* enum group_key */
	unsigned levels[GROUP_KEY_COUNT + 1]; /* those, as typed; 0 ends them */
	bool by_children;
	char columns[256]; /* the rest of the list */
};

/* Adds the keys and the columns in @list. */
int sort_order_add(struct sort_order *order, const char *list, struct hind_error *err);
/* Adds all of @list as columns, though some may be named like keys. */
int sort_order_add_columns(struct sort_order *order, const char *list, struct hind_error *err);

/* Whether it has sym, and else only what is among perf's default keys. */
bool sort_list_is_perfs_usual(const char *list);

#endif
