/* Reading lists of CPUs, processes or threads. */
#ifndef RECORD_ID_LIST_H
#define RECORD_ID_LIST_H

#include "base/error.h"
#include "base/ids.h"

/* Adds those of a list such as "0-3,8", and leaves @list sorted with no repeats. */
int id_list_parse(id_list *list, const char *text, struct hind_error *err);
/* Adds the names in @folder that are numbers, likewise. A missing folder has none. */
int id_list_read_folder(id_list *list, const char *folder, struct hind_error *err);
/* The index of @id in a sorted list, or -1. */
ptrdiff_t id_list_find(const id_list *list, int32_t id);

#endif
