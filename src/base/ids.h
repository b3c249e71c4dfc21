/* Lists of CPUs, processes or threads. */
#ifndef BASE_IDS_H
#define BASE_IDS_H

#include "base/vec.h"

typedef VEC(int32_t) id_list;

static inline void id_list_free(id_list *list)
{
	vec_free(list);
}

#define AUTO_ID_LIST AUTO(id_list_free)

#endif
