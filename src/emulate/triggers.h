/* Where the function of --trigger starts in each emulated process. */
#ifndef EMULATE_TRIGGERS_H
#define EMULATE_TRIGGERS_H

#include "emulate/channel.h"
#include "record/functions/functions.h"
#include "record/software/code.h"

/* Set `name`, which may be NULL. */
struct trigger_search {
	const char *name;
	bool found;
	VEC(struct emulated_file) files; /* by image index */
};

struct trigger_address {
	uint64_t address;
	enum block_trigger kind;
};

typedef VEC(struct trigger_address) trigger_addresses;

/* Brings a process's @addresses up to date with the file that @change maps. */
int triggers_follow_file(struct trigger_search *search, const struct code_change *change,
			 struct hind_error *err, trigger_addresses *addresses);
enum block_trigger triggers_within(const trigger_addresses *addresses, uint64_t start,
				   uint64_t size);
void trigger_search_free(struct trigger_search *search);

#endif
