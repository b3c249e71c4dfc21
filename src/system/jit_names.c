#include "system/jit_names.h"

#include "base/search.h"
#include "base/sort.h"
#include "image/companions.h"
#include "image/path.h"
#include "system/jit_match.h"
#include "system/jitdump.h"

enum {
	MOST_ANCESTORS = 16,
	/* These bound the index of a list that claims absurd sizes. */
	PAGES_FOR_EACH_FUNCTION = 16,
	SPARE_PAGES = 1 << 20,
};

/* A function's offset in its image is its address, as in a perf map. If another function has that,
 * it gets one from here on, which is above every user address. */
#define FIRST_SPARE_OFFSET ((uint64_t)1 << 60)

typedef VEC(struct keyed) keyed_list;

/* The functions of one jitdump or perf map. */
struct jit_listing {
	struct image *file;
	VEC(struct jit_function *) functions; /* in the order of the file */
	keyed_list by_page;		      /* each of them, under each page that it touches */
};

enum source { FROM_JITDUMP, FROM_PERF_MAP, SOURCE_COUNT };

struct process_names {
	const char *code_path; /* NULL unless it or a descendant has generated code */
	struct jit_listing listings[SOURCE_COUNT];
	struct process_names *ancestor; /* the nearest that lists any function, or NULL */
	struct process_names *founder;	/* the farthest, which may be this one; or NULL */

	/* Only of a founder. */
	struct image *image;
	keyed_list used; /* the functions that own some code, by address */
};

struct namer {
	struct system *system;
	struct image_set *images;
	struct process_names *processes; /* by index */
	struct jit_history history;
	struct jit_matcher *matcher;
};

static struct jit_function *add_function(struct namer *namer, struct jit_listing *listing,
					 struct jit_function function)
{
	if (function.start >= FIRST_SPARE_OFFSET || function.size > UINT32_MAX)
		return NULL;
	struct jit_function *kept = arena_copy(&namer->system->arena, &function, sizeof(function));
	if (!kept || !vec_push(&listing->functions, kept))
		namer->system->failed = true;
	return kept;
}

static void read_jitdump(struct namer *namer, struct jit_listing *listing, struct image *file,
			 bool is_a_guess)
{
	struct jitdump dump;
	if (!file || !jitdump_open(file, &dump))
		return;

	AUTO(table_free) struct table loads = { 0 };
	listing->file = file;
	for (struct jitdump_entry entry; jitdump_next(&dump, &entry);) {
		struct jit_function function = { .start = entry.start,
						 .size = entry.size,
						 .name = entry.name,
						 .code = entry.code,
						 .must_agree = is_a_guess };
		if (entry.type == JITDUMP_LOAD) {
			struct jit_function *kept = add_function(namer, listing, function);
			struct table_entry *slot =
				kept ? table_insert(&loads, entry.index, 0) : NULL;
			if (slot)
				slot->pointer = kept;
			namer->system->failed |= kept && !slot;
		} else if (entry.type == JITDUMP_MOVE && table_pointer(&loads, entry.index, 0)) {
			function = *(struct jit_function *)table_pointer(&loads, entry.index, 0);
			function.start = entry.start;
			add_function(namer, listing, function);
		}
	}
}

static struct image *optional_file(struct namer *namer, enum image_kind kind, struct path path)
{
	struct image *image = image_set_add_optional(namer->images, kind, path.text);
	namer->system->failed |= !image;
	return image;
}

/* Older recordings, and those of a compiler that does not map its dump, announce none. */
static void guess_jitdump(struct namer *namer, struct process_names *names, int32_t pid)
{
	struct jit_listing *listing = &names->listings[FROM_JITDUMP];
	const struct path places[] = {
		path_of("%.*sjit-%d.dump", folder_length(names->code_path), names->code_path, pid),
		path_of("/tmp/jit-%d.dump", pid),
	};

	for (size_t i = 0; i < COUNT_OF(places) && !listing->file; i++)
		read_jitdump(namer, listing, optional_file(namer, IMAGE_FILE, places[i]), true);
}

static void read_perf_map(struct namer *namer, struct jit_listing *listing, int32_t pid)
{
	size_t count = 0;
	listing->file = optional_file(namer, IMAGE_ANONYMOUS, path_of("/tmp/perf-%d.map", pid));
	const struct perf_map_line *lines =
		listing->file ? image_perf_map_lines(listing->file, &count) : NULL;

	for (size_t i = 0; i < count; i++)
		add_function(namer, listing,
			     (struct jit_function){ .start = lines[i].start,
						    .size = lines[i].size,
						    .name = lines[i].name });
}

static bool index_by_page(struct jit_listing *listing)
{
	uint64_t room = SPARE_PAGES;

	vec_for_each(item, &listing->functions) {
		uint64_t first = (*item)->start / SAVED_PAGE_SPAN;
		uint64_t count = ((*item)->start + (*item)->size - 1) / SAVED_PAGE_SPAN - first + 1;
		room += PAGES_FOR_EACH_FUNCTION;
		if (count > room)
			continue;
		room -= count;
		for (uint64_t page = first; page < first + count; page++)
			if (!vec_push(&listing->by_page,
				      (struct keyed){ .key = page * SAVED_PAGE_SPAN,
						      .pointer = *item }))
				return false;
	}
	return sort_keyed(listing->by_page.items, listing->by_page.count);
}

/* The one that gives its path to the image, or NULL if the process lists no function. */
static const struct jit_listing *first_listing(const struct process_names *names)
{
	for (size_t source = 0; source < SOURCE_COUNT; source++)
		if (names->listings[source].functions.count)
			return &names->listings[source];
	return NULL;
}

static void read_listings(struct namer *namer, const struct saving_process *process)
{
	struct process_names *names = &namer->processes[process->index];

	if (process->jitdump)
		read_jitdump(namer, &names->listings[FROM_JITDUMP], process->jitdump, false);
	else
		guess_jitdump(namer, names, process->pid);
	read_perf_map(namer, &names->listings[FROM_PERF_MAP], process->pid);
	for (size_t source = 0; source < SOURCE_COUNT; source++)
		namer->system->failed |= !index_by_page(&names->listings[source]);

	if (process->parent) {
		struct process_names *parent = &namer->processes[process->parent->index];
		names->ancestor = first_listing(parent) ? parent : parent->ancestor;
		names->founder = parent->founder;
	}
	if (!names->founder && first_listing(names)) {
		const char *path = image_describe(first_listing(names)->file)->path;
		names->founder = names;
		names->image = image_set_add_jit_names(namer->images, path, names_jitdump(path));
		namer->system->failed |= !names->image;
	}
}

static void add_candidates(struct namer *namer, const struct jit_listing *listing, uint64_t page)
{
	const keyed_list *index = &listing->by_page;
	size_t first = PARTITION_POINT(at, index->count, index->items[at].key < page);

	for (size_t at = first; at < index->count && index->items[at].key == page; at++)
		namer->system->failed |=
			!vec_push(&namer->history.functions, index->items[at].pointer);
}

/* A jitdump has the bytes, so a perf map counts only for pages that no jitdump knows. */
static void gather_candidates(struct namer *namer, const struct process_names *names, uint64_t page)
{
	struct jit_history *history = &namer->history;
	const struct process_names *lineage[1 + MOST_ANCESTORS];
	size_t depth = 0;

	for (; names && depth < COUNT_OF(lineage); names = names->ancestor)
		lineage[depth++] = names;
	history->functions.count = 0;
	for (size_t source = 0; source < SOURCE_COUNT && !history->functions.count; source++) {
		for (size_t i = depth; i--;) {
			history->inherited_count = history->functions.count;
			add_candidates(namer, &lineage[i]->listings[source], page);
		}
	}
}

static void note_names(struct namer *namer, struct process_names *founder, struct saved_page *page)
{
	page->names = page->range_count ? founder->image : NULL;
	for (size_t i = 0; i < page->range_count; i++) {
		struct jit_function *function = page->ranges[i].function;
		if (!function->is_used &&
		    !vec_push(&founder->used,
			      (struct keyed){ .key = function->start, .pointer = function }))
			namer->system->failed = true;
		function->is_used = true;
	}
}

static bool name_pages(struct namer *namer, const struct saving_process *process)
{
	const struct process_names *names = &namer->processes[process->index];
	struct jit_history *history = &namer->history;
	size_t count = process->generated.count;
	AUTO_FREE struct keyed *pages = calloc(count + 1, sizeof(*pages));

	for (size_t i = 0; pages && i < count; i++)
		pages[i] = (struct keyed){ .key = process->generated.items[i]->address,
					   .pointer = process->generated.items[i] };
	if (!pages || !sort_keyed(pages, count))
		return false;

	for (size_t i = 0; i < count;) {
		uint64_t address = pages[i].key;
		for (history->copies.count = 0; i < count && pages[i].key == address; i++)
			if (!vec_push(&history->copies, pages[i].pointer))
				return false;
		gather_candidates(namer, names, address);
		if (!history->functions.count)
			continue;
		if (jit_is_guesswork(namer->matcher, history))
			image_mark_guessed(names->founder->image);
		if (!jit_match(namer->matcher, history, &namer->system->arena))
			return false;
		vec_for_each(copy, &history->copies)
			note_names(namer, names->founder, *copy);
	}
	return true;
}

static bool add_symbols(struct process_names *founder)
{
	uint64_t taken = 0, spare = FIRST_SPARE_OFFSET + UINT32_MAX + 1;

	if (!sort_keyed(founder->used.items, founder->used.count))
		return false;
	vec_for_each(item, &founder->used) {
		struct jit_function *function = item->pointer;
		if (function->start >= taken) {
			function->offset = function->start;
			taken = function->start + function->size;
		} else {
			function->offset = spare;
			spare += function->size;
		}
		image_add_jit_name(founder->image, function->offset, function->size,
				   function->name);
	}
	return true;
}

/* A child runs what its ancestors compiled, even if they never ran it. */
static void mark_needed(struct namer *namer, const struct saved_pages *pages)
{
	for (size_t i = pages->processes.count; i--;) {
		const struct saving_process *process = pages->processes.items[i];
		struct process_names *names = &namer->processes[i];
		if (process->code_path)
			names->code_path = process->code_path;
		if (names->code_path && process->parent)
			namer->processes[process->parent->index].code_path = names->code_path;
	}
}

static void free_names(struct process_names *names)
{
	for (size_t source = 0; source < SOURCE_COUNT; source++) {
		vec_free(&names->listings[source].functions);
		vec_free(&names->listings[source].by_page);
	}
	vec_free(&names->used);
}

void jit_names_assign(const struct saved_pages *pages, struct image_set *images)
{
	struct system *system = pages->system;
	size_t count = pages->processes.count;
	AUTO_FREE struct process_names *processes = calloc(count + 1, sizeof(*processes));
	AUTO_FREE struct jit_matcher *matcher = jit_matcher_create();
	struct namer namer = {
		.system = system, .images = images, .processes = processes, .matcher = matcher
	};
	if (!processes || !matcher) {
		system->failed = true;
		return;
	}
	mark_needed(&namer, pages);
	for (size_t i = 0; i < count && !system->failed; i++) {
		if (processes[i].code_path)
			read_listings(&namer, pages->processes.items[i]);
		if (processes[i].founder && !system->failed)
			system->failed |= !name_pages(&namer, pages->processes.items[i]);
	}
	for (size_t i = 0; i < count; i++) {
		system->failed |= !add_symbols(&processes[i]);
		free_names(&processes[i]);
	}
	vec_free(&namer.history.functions);
	vec_free(&namer.history.copies);

	vec_for_each(entry, &system->layouts.mappings) {
		struct mapping *mapping = *entry;
		if (mapping->saved && mapping->saved->names) {
			mapping->image = mapping->saved->names;
			mapping->offset = mapping->start;
		}
	}
}
