/* The values that mean the same in every table. */
#ifndef EXPORT_TABLES_COLUMNS_H
#define EXPORT_TABLES_COLUMNS_H

#include "base/row.h"
#include "system/system.h"

/* The unknown thread has no name. */
static inline struct datum table_comm(int32_t tid, const char *comm)
{
	return datum_text(tid == -1 ? NULL : comm);
}

/* Fills in three values: the symbol at @address, how far into it that is, and the file. */
void table_name_address(const struct space *space, uint64_t address, struct datum out[3]);

#endif
