/* Places in the code of a recording, and what people call them. */
#ifndef PROFILE_CODE_PLACE_H
#define PROFILE_CODE_PLACE_H

#include "arch/instruction_set.h"
#include "base/name_pool.h"
#include "lbr/edges.h"
#include "recording/recording.h"
#include "stacks/functions.h"

struct code_place {
	const struct mapping *mapping; /* NULL if nothing was mapped */
	uint64_t ip;		       /* may be in a common mapping, and so made up */
};

static inline bool place_is_mapped(struct code_place place)
{
	return mapping_holds(place.mapping, place.ip);
}

/* It may have left its mapping. */
static inline struct code_place place_plus(struct code_place place, uint64_t bytes)
{
	return (struct code_place){ .mapping = place.mapping, .ip = place.ip + bytes };
}

/* The same in every process: the linked address in an ELF file, the offset in a module or a
 * jitdump's function, and else the true address. */
uint64_t place_address(struct code_place place);
/* By the header of its file, or else by the machine that recorded. */
enum instruction_set place_isa(const struct recording *recording, struct code_place place);
/* The bytes of the instruction there, or NULL if they are missing or are none. */
const uint8_t *place_decode(struct code_place place, enum instruction_set isa, struct insn *out);

/* Finds where @site was mapped. That is quick if it is in the mapping of @near. */
struct code_place place_of_offset(const struct system *system, struct image_offset site,
				  struct code_place near);
/* Where a direct branch at @from leads, if that is @distance bytes on. */
struct code_place place_of_target(const struct system *system, struct function_set *functions,
				  struct code_place from, int64_t distance);

/* The last answer of function_range_at(). All zero is an empty one. */
struct range_cache {
	const struct mapping *mapping;
	struct function_range range;
};

/* Valid until the next call. */
const struct function_range *
range_of_place(struct range_cache *cache, struct function_set *functions, struct code_place place);

/* Each unit of a program may spell the path of a header in its own way. All zero is empty. */
struct source_paths {
	struct table by_spelling;
	struct name_pool plain;
};

/* The one copy of @path, which is an image's, without "." and "..". NULL when out of memory. */
const char *source_path_of(struct source_paths *paths, const char *path);
void source_paths_free(struct source_paths *paths);

#endif
