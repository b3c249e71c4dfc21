/* What the files of this folder share. */
#ifndef IMAGE_INTERNAL_H
#define IMAGE_INTERNAL_H

#include <pthread.h>
#include <stdatomic.h>

#include "base/arena.h"
#include "base/sort.h"
#include "base/table.h"
#include "base/text.h"
#include "image/binary.h"
#include "image/companions.h"
#include "image/files.h"
#include "image/symbol_table.h"

enum { LONGEST_ANCHOR = 63 };

/* How a search for a file went. */
struct finding {
	enum image_state state;
	char *problem;
};

/* The linked addresses of a function and of its entry in .eh_frame. */
struct unwind_row {
	uint64_t start, entry;
};

struct open_archive;
struct frame_rules;
struct kallsyms;
struct lines;

struct image {
	struct image_description description;
	struct image_set *set;
	char anchor_symbol[LONGEST_ANCHOR + 1];
	uint64_t anchor, mapped_end;
	bool is_executable, is_optional, is_taken;

	/* Each group below is filled in once, under the lock, and then its flag is raised. */
	pthread_mutex_t lock;

	_Atomic bool sought_code;
	bool searched; /* for the file, which the kernel's symbols may need without its code */
	bool is_kcore;
	struct finding code_finding;
	struct binary code;
	char *code_path;
	struct span bytes;	      /* by offset; not for the kernel */
	uint64_t slide;		      /* from the kernel file's addresses to the recording's */
	struct text linked_code;      /* of a module */
	struct section_place *places; /* of a module's sections in that */
	const char *function;	      /* of JIT code */

	_Atomic bool sought_symbols;
	struct finding symbol_finding; /* only if symbols do not come with the code */
	struct text perf_map;
	VEC(struct perf_map_line) perf_map_lines;
	struct symbol_table symbols;
	struct symbol_table perf_stubs; /* see add_plt_stubs() */
	bool is_bare; /* it has no symbols but stubs, and so none at all in perf */

	_Atomic bool sought_name_index, sought_unwind_rows; /* a group each */
	VEC(struct keyed) by_name; /* the symbols' entries and aliases, by the hash of a name */
	VEC(struct unwind_row) unwind_rows; /* in place of .eh_frame_hdr */

	/* These are read under the lock too. */
	bool sought_debug, sought_lines;
	struct binary debug;
	struct lines *lines;
	struct frame_rules *frame_rules;
};

struct image_set {
	const char *symfs;	    /* "" for none */
	const char *build_id_cache; /* NULL for none */
	const char *kallsyms_path, *vmlinux;
	const char *kcore_kallsyms; /* the list that came with the kcore in use, or NULL */
	const char *release, *kcore_folder, *recording_path; /* see struct recorded_machine */
	bool is_running_kernel;
	bool mangled;
	perf_changes changes;
	_Atomic bool out_of_memory, debuginfod_is_down;

	const struct open_archive *archive; /* or NULL */
	/* Of perf archive, or NULL. The first is the one that was given as the cache, and
	 * is owned. */
	struct open_archive *chosen_packed_cache;
	const struct open_archive *packed_cache;
	bool has_chosen_cache;
	bool is_sealed;		    /* what the archive lacks is not looked for on this machine */
	bool keeps_symbol_findings; /* and no option names other symbols */

	struct arena arena;
	VEC(struct image *) images;
	struct table by_identity;
	struct image *kernel;
	/* A list of the sets whose images it has taken. Those still belong to them. */
	struct image_set *donors, *next_donor;

	pthread_mutex_t kallsyms_lock; /* taken after an image's */
	struct kallsyms *kallsyms;
};

/* Calls @attempt on each place where perf's caches may keep the @member ("elf", "debug", "vdso" or
 * "kallsyms") of build @id, until it gives true. */
bool try_caches(const struct image_set *set, const struct build_id *id, const char *member,
		bool (*attempt)(void *context, const char *path), void *context);

/* The same for each place to which the companion that was at @path may have moved. */
bool try_moved_companion(const struct image_set *set, const char *path,
			 bool (*attempt)(void *context, const char *path), void *context);
bool is_newer_code_file(const struct binary *binary);

void finding_set(struct image_set *set, struct finding *finding, enum image_state state,
		 const char *format, ...) PRINTF_LIKE(4);

/* Calls @load under the image's lock and raises @done, unless that is raised already. */
void image_load_once(struct image *image, _Atomic bool *done, void (*load)(struct image *));

/* Does not look for it: a kernel that only samples were taken of is not to be called missing. */
static inline bool image_has_file(const struct image *image)
{
	return image->sought_code && image->code.elf;
}

/* Looks for the file on first use. It is closed if there is none. */
const struct binary *image_binary(struct image *image);

/* These are called under the image's lock. */
void find_code(struct image *image);
/* Each is true if the image now has its file. The first takes an image as its @context. */
bool try_code(void *context, const char *path);
bool find_file(struct image *image);
bool find_vmlinux(struct image *kernel);
bool find_module(struct image *module);
/* Gives a closed binary if the code, which has been found, has no separate debug file. */
const struct binary *find_debug_file(struct image *image);
/* The file into which dwz has moved what several debug files share. False if it is not found. */
bool find_shared_debug_file(struct image *image, const char *link, const struct build_id *id,
			    struct binary *out);
void add_kallsyms_symbols(struct image *image);
void add_vmlinux_symbols(struct image *kernel);
void add_perf_map_symbols(struct image *image);

const uint8_t *kernel_code(const struct image *kernel, uint64_t address, size_t *size);

/* These give every name with its recorded address, aliases included. The first is false if there
 * is no list; the second then uses the kernel's file, and takes the kernel's lock. */
typedef void symbol_visitor(void *context, const char *name, uint64_t address, bool is_global);
bool visit_kallsyms(struct image_set *set, symbol_visitor *visit, void *context);
void visit_kernel_symbols(struct image_set *set, symbol_visitor *visit, void *context);
/* Whether the list at @path has the kernel where the recording has it. */
bool kallsyms_is_of_this_boot(struct image_set *set, const char *path);
/* From a file of ELF notes under /sys. Its size is 0 if there is none. */
struct build_id live_build_id(const char *notes_path);

/* The file that the kernel's symbol list was read from, or NULL. */
const char *kallsyms_source(struct image_set *set);
/* Where the perf map that was at @path is now, if it is anywhere. */
struct path perf_map_source(const struct image_set *set, const char *path);

/* Each of these is true if the set's archive has that, which is then in place. */
bool unpack_code(struct image *image);
bool unpack_kcore(struct image *kernel);
bool unpack_debug_file(struct image *image);
bool unpack_shared_debug_file(struct image_set *set, const struct build_id *id, struct binary *out);
bool unpack_lack_of_symbols(struct image *image);
/* As read_regular(), but from the set's archive if it has one. */
int read_symbol_list(const struct image_set *set, const char *path, struct text *contents);
bool symbol_list_exists(const struct image_set *set, const char *path);
/* Whether there is a list for the path ARCHIVED_KALLSYMS. */
bool has_archived_kallsyms(const struct image_set *set);
/* If the build id cache is a file, unpacks it. */
int unpack_chosen_cache(struct image_set *set, struct hind_error *err);
#define ARCHIVED_KALLSYMS "kallsyms"

enum served_file { SERVED_CODE, SERVED_DEBUG_FILE };
/* The path of the downloaded file, or "" if there is no server or none has it. */
struct path ask_debuginfod(struct image_set *set, enum served_file kind, const struct build_id *id);

void image_release(struct image *image);
void kallsyms_destroy(struct kallsyms *kallsyms);
void lines_destroy(struct lines *lines);
void frame_rules_destroy(struct frame_rules *rules);

/* The process whose /tmp/perf-PID.map this is, as digits followed by ".map"; or NULL. */
const char *perf_map_process(const char *path);

#endif
