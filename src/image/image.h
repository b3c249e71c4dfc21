/* The code and symbols of one file that a recording names.
 *
 * An image is looked for when its code is first needed, and its symbols are read when one is
 * first needed. Everything here but what adds to the set or says where the kernel was is
 * callable from any thread, and what is returned lives as long as the set. */
#ifndef IMAGE_IMAGE_H
#define IMAGE_IMAGE_H

#include "base/build_id.h"
#include "base/error.h"
#include "base/vec.h"
#include "perfdata/perf_changes.h"

struct image_search {
	const char *symfs;	    /* a root for every path, or NULL */
	const char *build_id_cache; /* NULL for perf's: $PERF_BUILDID_DIR or ~/.debug */
	const char *kallsyms;	    /* a copy of the recorded kernel's /proc/kallsyms, or NULL */
	const char *vmlinux;	    /* the recorded kernel's ELF file, or NULL */
	bool mangled;		    /* leave C++ and Rust names as they are */
	perf_changes changes;	    /* of the perf whose names are wanted */
};

/* What a recording says of the machine that made it. Any string may be NULL. */
struct recorded_machine {
	const char *hostname, *release;
	const char *kcore_folder; /* made by perf record --kcore */
	struct build_id kernel;
	const char *recording_path; /* where the recording is now */
};

/* Each kind has its own form of path, and its own meaning of an offset within the image. */
enum image_kind {
	/* A user-mode ELF file. The path is as recorded, and offsets are file offsets. */
	IMAGE_FILE,
	/* "[vdso]". Offsets count from the start of the mapping, whatever its pgoff. */
	IMAGE_VDSO,
	/* Memory with no file behind it. Offsets are addresses. Executable memory has the path
	 * "/tmp/perf-PID.map", which names its symbols; any other path has none. */
	IMAGE_ANONYMOUS,
	/* "[kernel.kallsyms]", without the symbol that the record appends. Offsets are addresses.
	 * See image_anchor(). */
	IMAGE_KERNEL,
	/* As recorded: "/lib/modules/.../ext4.ko.xz" or "[ext4]". Offsets count from the start of
	 * the mapping. See image_anchor(). */
	IMAGE_MODULE,
	/* One function from a jitdump. Offsets count from its start. Or only the names of the code
	 * in saved pages, with the path of the list that gave them. */
	IMAGE_JIT,
};

enum image_state {
	IMAGE_UNTOUCHED, /* nobody has needed it */
	IMAGE_FOUND,
	IMAGE_MISSING,
	IMAGE_OTHER_BUILD, /* only a file with another build id was found; it is not used */
	IMAGE_UNUSABLE,	   /* unreadable, damaged, or not a regular file */
};

struct image_description {
	uint32_t index; /* from 0, in order of addition */
	enum image_kind kind;
	const char *path;	  /* as recorded */
	const char *short_name;	  /* as in perf report's dso column */
	struct build_id build_id; /* as recorded */
	bool has_guessed_names;
	uint64_t file_version; /* see image_set_add_version(); or 0 */
};

/* The bounds are offsets within the image. */
struct symbol {
	uint64_t start, end;
	uint32_t index;	 /* from 0, in order of address */
	uint8_t binding; /* STB_* */
};

struct image;
struct image_set;

int image_set_create(const struct image_search *search, struct hind_error *err,
		     struct image_set **out);
void image_set_destroy(struct image_set *set);

/* Destroys @donor but for its @images, which become part of @set and get new indexes. They no
 * longer need the donor's archive. False when out of memory; they then still live as long
 * as @set. */
MUST_USE bool image_set_take(struct image_set *set, struct image_set *donor,
			     struct image *const *images, size_t count);

/* False when out of memory. */
MUST_USE bool image_set_describe_machine(struct image_set *set,
					 const struct recorded_machine *machine);

/* The one image with this path and build id, which may be NULL. NULL when out of memory. */
struct image *image_set_add(struct image_set *set, enum image_kind kind, const char *path,
			    const struct build_id *build_id);
/* The same for an IMAGE_FILE that has no build id, and of which our recorder has left a copy in the
 * build-id cache under the number @file_version. */
struct image *image_set_add_version(struct image_set *set, const char *path, uint64_t file_version);
/* The same for a file that the recording does not name, so that nothing is amiss if it
 * is absent. */
struct image *image_set_add_optional(struct image_set *set, enum image_kind kind, const char *path);
/* A new IMAGE_JIT with no code, or NULL. Give it all its names before any is asked for. They do not
 * overlap, and live as long as the set. */
struct image *image_set_add_jit_names(struct image_set *set, const char *path, bool are_mangled);
void image_add_jit_name(struct image *image, uint64_t offset, uint64_t size, const char *name);
/* Says that some of those names may be given to the wrong code. */
void image_mark_guessed(struct image *image);
/* A new IMAGE_JIT, or NULL. @name and @code must live as long as the set. */
struct image *image_set_add_function(struct image_set *set, const char *path, const char *name,
				     const uint8_t *code, size_t size);
/* Says where the kernel or a module was during the recording, which changes at each boot. For the
 * kernel, @symbol is what follows "[kernel.kallsyms]" in its MMAP record and @address is that
 * record's pgoff. For a module, @symbol is NULL and @address is the start of its mapping;
 * the same for a vdso that is mapped where only a 32-bit process has it. */
void image_anchor(struct image *image, const char *symbol, uint64_t address);
/* That address, or 0. */
uint64_t image_anchored_at(const struct image *image);
/* Says where the mapping of the kernel ended. */
void image_mark_end(struct image *kernel, uint64_t address);
/* Says that it was mapped as code, and not only as data. */
void image_mark_executable(struct image *image);
/* Looks for a copy of the anchored @kernel's memory. With one, its segments are at their recorded
 * addresses, and it has the code and symbols of modules too. */
bool image_find_kcore(struct image *kernel);
size_t image_set_count(const struct image_set *set);
struct image *image_set_at(const struct image_set *set, size_t index);
/* Why the kallsyms that the user gave is of no use, in a line; or NULL. Anchor the kernel first. */
const char *image_set_kallsyms_problem(struct image_set *set);
/* Fails if a lazy load ran out of memory, so that its result cannot be trusted. */
int image_set_check(const struct image_set *set, struct hind_error *err);

const struct image_description *image_describe(const struct image *image);
/* As recorded, or else that of the file that was found. */
const struct build_id *image_build_id(struct image *image);
enum image_state image_state(const struct image *image);
/* Why the image is missing or not used and what to do about it, in a line; or NULL. */
const char *image_problem(const struct image *image);

/* Whether it is an ELF file that can be run, and not only loaded as a library. */
bool image_is_program(struct image *image);

/* Whether its names are a JIT compiler's. */
bool image_is_generated(const struct image *image);

/* Where its file was found, or NULL. */
const char *image_file_path(struct image *image);

/* The bytes from @offset on, and how many follow. NULL if there are none. */
const uint8_t *image_code(struct image *image, uint64_t offset, size_t *size);

/* The symbol that covers @offset, or NULL. */
const struct symbol *image_symbol_at(struct image *image, uint64_t offset);
/* Whether a symbol starts after @start and before @end. */
bool image_has_symbol_within(struct image *image, uint64_t start, uint64_t end);
/* Demangled on first use. */
const char *image_symbol_name(struct image *image, const struct symbol *symbol);
/* The name that perf prints for @offset and how far into it that is, or NULL. For a PLT stub it
 * can be false, so it is only for text that has to equal perf's. */
const char *image_name_as_in_perf(struct image *image, uint64_t offset, uint64_t *distance);
/* The same as a symbol, which is NULL for a stub that perf has no name for. Else it sets *@name. */
const struct symbol *image_symbol_as_in_perf(struct image *image, uint64_t offset,
					     const char **name);
/* A symbol's name as the file has it. */
const char *image_symbol_linkage_name(struct image *image, const struct symbol *symbol);
/* Whether it is a PLT stub. */
bool image_symbol_is_stub(struct image *image, const struct symbol *symbol);
/* All symbols, in order of address. */
const struct symbol *image_symbols(struct image *image, size_t *count);

struct source_frame {
	const char *function; /* demangled; NULL if unknown */
	const char *file;     /* NULL if unknown */
	uint32_t line;	      /* 0 if unknown */
};

/* Where the code at @offset comes from, by DWARF. The first frame is the innermost inlined
 * function, each next one is its caller at the line of that call, and the last is the function that
 * was not inlined. Gives how many of the first @most there are: 0 without debug information. Calls
 * on one image take turns, so keep the answers that will be needed again. */
size_t image_source_at(struct image *image, uint64_t offset, struct source_frame *frames,
		       size_t most);
/* Only the file and line of the first of those frames, which is much faster. False if unknown. */
bool image_line_at(struct image *image, uint64_t offset, struct source_frame *out);

/* A function as DWARF has it, whether it was inlined or not. Any string may be NULL. */
struct source_function {
	const char *name, *linkage_name;
	const char *file;
	uint32_t line;
	bool is_static;
};

/* The function that holds @offset, and then each that was inlined there, the innermost last. Gives
 * how many of them there are, up to @most. */
size_t image_functions_at(struct image *image, uint64_t offset, struct source_function *out,
			  size_t most);

/* A stretch of the code of one inlined call. */
struct inlined_range {
	uint64_t start, end;
	uint64_t call; /* not 0, and the same for all of its stretches */
};

typedef VEC(struct inlined_range) inlined_ranges;

/* Appends those of the function that holds @offset, each after those that it lies in. They may be
 * in any piece of that function. False when out of memory. */
MUST_USE bool image_inlined_ranges(struct image *image, uint64_t offset, inlined_ranges *out);

/* Where a statement of the source begins. */
struct statement {
	uint64_t offset;
	const char *file;
	uint32_t line, column;
};

/* Those of the function from @start to @end, in order; release them with free(). An optimising GCC
 * marks them apart from the lines of instructions, which it moves. NULL if no such marks
 * are there. */
struct statement *image_statements(struct image *image, uint64_t start, uint64_t end,
				   size_t *count);

/* A loadable ELF segment. */
struct image_segment {
	uint64_t address, offset, file_size;
	bool executable;
};

const struct image_segment *image_segments(struct image *image, size_t *count);

#endif
