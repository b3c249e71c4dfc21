/* Where a decoder will find the code that a process runs: in the files that it maps, or in one
 * file, beside the recording, that holds each version of each page of generated code. */
#ifndef RECORD_EMULATOR_CODE_H
#define RECORD_EMULATOR_CODE_H

#include "base/table.h"
#include "image/image.h"
#include "record/emulator/channel.h"
#include "record/emulator/mappings.h"
#include "record/emulator/trace.h"

/* What all processes share. */
struct code_store {
	struct trace_file *trace;
	struct image_set *images;
	const char *trigger;
	bool trigger_found;
	VEC(struct known_file) files; /* by image index */

	char *generated_path; /* PATH_MAX bytes, borrowed; "" until there is generated code */
	struct output generated;
	uint64_t generated_size;
};

/* What one process has been said to map. All zero is an empty one. */
struct code_space {
	mapping_list files; /* only their addresses */
	VEC(uint64_t) triggers;
	struct table pages; /* struct generated_page, by address */
};

/* What the recording needs to be told. */
struct code_change {
	struct perf_mmap map; /* with no path if there is nothing to tell; without pid and tid */
	bool replaces_code;   /* other code has run at these addresses */
};

/* Needs code_store_close() after a failure too. */
int code_store_open(struct code_store *store, struct trace_file *trace, const char *trigger,
		    char *generated_path, struct hind_error *err);
void code_store_close(struct code_store *store);

int code_add_file(struct code_store *store, struct code_space *space, const struct message *message,
		  struct hind_error *err, struct code_change *out);
int code_add_page(struct code_store *store, struct code_space *space, const struct message *message,
		  struct hind_error *err, struct code_change *out);
/* Notes that the block's bytes are about to run. Returns whether it holds a trigger. */
bool code_add_block(struct code_space *space, const struct guest_block *block);

/* For a fork. @copy is empty, and needs code_space_free() after a failure too. */
MUST_USE bool code_space_copy(struct code_space *space, struct code_space *copy);
void code_space_free(struct code_space *space);

#endif
