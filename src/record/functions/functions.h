/* Finds functions by name, for --trigger and --filter. */
#ifndef RECORD_FUNCTIONS_FUNCTIONS_H
#define RECORD_FUNCTIONS_FUNCTIONS_H

#include "base/vec.h"
#include "image/image.h"
#include "perfdata/record.h"
#include "record/host.h"

/* In order of address, one for each address. */
typedef VEC(struct symbol) symbol_list;

static inline void symbol_list_free(symbol_list *list)
{
	vec_free(list);
}

#define AUTO_SYMBOL_LIST AUTO(symbol_list_free)

/* Fills the empty list @out with the functions of @image that are called @name. It refuses an
 * IFUNC. */
int find_functions(struct image *image, const char *name, struct hind_error *err, symbol_list *out);
/* The same for code in the running kernel. Finds none if it hides its addresses. */
int find_kernel_functions(const struct host *host, const char *name, struct hind_error *err,
			  symbol_list *out);

/* A trigger means the function that the program's calls reach, under any of its names. The bounds
 * are file offsets. `end` is more than `start`, but only by 1 if nothing tells the size. */
struct trigger_function {
	uint64_t start, end;
	/* It is an IFUNC's resolver, so the trigger is the routine whose address it returns. */
	bool is_resolver;
};

/* In order of address, one for each address. */
typedef VEC(struct trigger_function) trigger_list;

static inline void trigger_list_free(trigger_list *list)
{
	vec_free(list);
}

#define AUTO_TRIGGER_LIST AUTO(trigger_list_free)

/* Fills the empty list @out with what the trigger @name means in the file that opens as @path,
 * which may be /proc/PID/fd/N. image/function_name.h says how a name may be spelt, and the file's
 * debug file is searched too. Left out are PLT stubs, unless @name ends in "@plt", and the dynamic
 * linker's own copies of libc's functions. A file that cannot be read, or is not ELF, has none. It
 * reads every symbol, so call it once for each file. */
int find_trigger_functions(const char *path, const char *name, struct hind_error *err,
			   trigger_list *out);

/* Appends the routines that @resolver can choose from, by the addresses in its x86-64 code. It is
 * for a recorder that can neither see the resolver return nor read a slot in time. */
int find_candidate_routines(const char *path, const struct trigger_function *resolver,
			    struct hind_error *err, trigger_list *out);

/* The rest is in ifunc.c. */

struct chosen_routine {
	/* Addresses in the process, perhaps in its vdso. Both are 0 if no slot tells. */
	uint64_t start, end;
	/* Why none does: one is still to be filled as the file is loaded, or else all are bound
	 * lazily, so that the first call will run the resolver. With neither, there is no slot. */
	bool awaits_relocation, awaits_first_call;
};

/* Reads what the @resolver of the file at @path, whose code process @pid has as @map, has returned
 * there. It is in the slots that the dynamic linker has relocated. Needs leave to trace @pid. */
int read_chosen_routine(int32_t pid, const struct perf_mmap *map, const char *path,
			const struct trigger_function *resolver, struct hind_error *err,
			struct chosen_routine *out);

#endif
