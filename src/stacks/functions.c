#include "stacks/functions.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

#include "base/arena.h"
#include "base/prefix.h"
#include "base/table.h"
#include "base/text.h"
#include "flow/idioms.h"
#include "image/unwind.h"
#include "lbr/chain.h"

#define UNKNOWN "[unknown]"

struct function_set {
	pthread_mutex_t lock;
	struct arena arena;
	struct table by_name; /* by image, and by a hash that counts up past collisions */
	struct function nowhere;
	atomic_bool failed;
};

struct function_set *function_set_create(void)
{
	struct function_set *set = calloc(1, sizeof(*set));
	if (set) {
		pthread_mutex_init(&set->lock, NULL);
		set->nowhere = (struct function){ .name = UNKNOWN, .dso = UNKNOWN };
	}
	return set;
}

void function_set_destroy(struct function_set *set)
{
	if (!set)
		return;
	pthread_mutex_destroy(&set->lock);
	table_free(&set->by_name);
	arena_free(&set->arena);
	free(set);
}

int function_set_check(const struct function_set *set, struct hind_error *err)
{
	return set->failed ? fail_memory(err) : 0;
}

/* NULL when out of memory. */
static const char *label_of_file(struct function_set *set, const char *dso)
{
	if (*dso == '[')
		return dso;
	AUTO_TEXT struct text label = { 0 };
	text_printf(&label, "[%s]", dso);
	return arena_text(&set->arena, &label);
}

static struct function *intern(struct function_set *set, struct image *image, const char *name,
			       size_t length)
{
	struct table_entry *entry;

	for (uint64_t hash = hash_bytes(name, length);; hash++) {
		if (!(entry = table_insert(&set->by_name, (uintptr_t)image, hash)))
			return NULL;
		struct function *known = entry->pointer;
		if (!known)
			break;
		if (strncmp(known->name, name, length) == 0 && !known->name[length])
			return known;
	}

	struct function *function = arena_alloc(&set->arena, sizeof(*function));
	char *copy = arena_copy(&set->arena, name, length);
	if (!function || !copy)
		return NULL;
	*function = (struct function){ .name = copy,
				       .dso = image_describe(image)->short_name,
				       .image = image,
				       .forks = strcasestr(copy, "fork") };
	if (!strcmp(copy, UNKNOWN) && !(function->label = label_of_file(set, function->dso)))
		return NULL;
	return entry->pointer = function;
}

static const struct function *find(struct function_set *set, struct image *image, const char *name,
				   size_t length)
{
	pthread_mutex_lock(&set->lock);
	const struct function *function = intern(set, image, name, length);
	pthread_mutex_unlock(&set->lock);
	if (!function)
		set->failed = true;
	return function ? function : &set->nowhere;
}

const struct function *function_named(struct function_set *set, struct image *image,
				      const char *name)
{
	return image ? find(set, image, name, strlen(name)) : &set->nowhere;
}

const struct function *function_estimate_mark(void)
{
	static const struct function mark = { .name = ESTIMATE_NAME, .dso = UNKNOWN };
	return &mark;
}

/* Where ".cold" or ".cold.2" starts, or NULL. */
static const char *cold_suffix(const char *name)
{
	const char *suffix = strstr(name, ".cold");
	return suffix && (!suffix[5] || suffix[5] == '.') ? suffix : NULL;
}

static bool names_a_thunk(const char *name)
{
	return has_prefix(name, "__x86_indirect_") || has_prefix(name, "__llvm_retpoline") ||
	       strstr(name, "_return_thunk");
}

static struct function_range range_of_symbol(struct function_set *set, struct image *image,
					     const struct symbol *symbol)
{
	const char *name = image_symbol_name(image, symbol), *suffix = cold_suffix(name);

	return (struct function_range){
		.function = find(set, image, name, suffix ? (size_t)(suffix - name) : strlen(name)),
		.is_part = cold_suffix(image_symbol_linkage_name(image, symbol)),
		.is_thunk = names_a_thunk(name),
		.saves_context = strstr(name, "setjmp") || strstr(name, "getcontext"),
	};
}

/* _init has no size, so its symbol reaches over the code that lazy PLT stubs share. */
static bool is_past_init(struct image *image, const struct symbol *symbol, uint64_t offset)
{
	struct unwind_entry entry;
	return strcmp(image_symbol_linkage_name(image, symbol), "_init") == 0 &&
	       unwind_entry_at(image, offset, &entry) && entry.start > symbol->start;
}

struct function_range function_range_at(struct function_set *set, const struct mapping *mapping,
					uint64_t ip)
{
	if (!mapping)
		return (struct function_range){ .function = &set->nowhere };

	struct image *image = mapping->image;
	uint64_t offset = mapping_offset(mapping, ip);
	const struct symbol *symbol = image_symbol_at(image, offset);
	struct unwind_entry entry;
	struct function_range range;

	if (symbol && !is_past_init(image, symbol, offset)) {
		range = range_of_symbol(set, image, symbol);
		range.start = ip - (offset - symbol->start);
		range.end = range.start + (symbol->end - symbol->start);
		/* JIT functions that overlap in memory lie apart in their image. */
		range.has_others = mapping->saved ||
				   image_has_symbol_within(image, symbol->start, symbol->end);
	} else if (unwind_entry_at(image, offset, &entry)) {
		char name[256];
		snprintf(name, sizeof(name), "%.200s+0x%" PRIx64, image_describe(image)->short_name,
			 entry.address);
		range = (struct function_range){ .function = function_named(set, image, name),
						 .start = ip - (offset - entry.start),
						 .end = ip + (entry.end - offset),
						 .is_part = entry.continues_a_frame };
		range.has_others = image_symbol_at(image, entry.start) ||
				   image_has_symbol_within(image, entry.start, entry.end);
		range.saves_context =
			ip == range.start && code_saves_context(mapping, ip, range.end);
	} else {
		range = (struct function_range){ .function = function_named(set, image, UNKNOWN) };
	}
	return range;
}

size_t functions_inlined_at(struct function_set *set, const struct mapping *mapping, uint64_t ip,
			    const struct function *out[MOST_INLINED])
{
	struct source_frame frames[MOST_INLINED + 1];
	size_t count = mapping ? image_source_at(mapping->image, mapping_offset(mapping, ip),
						 frames, COUNT_OF(frames))
			       : 0;

	for (size_t i = 0; i + 1 < count; i++) {
		const char *name = frames[count - 2 - i].function;
		out[i] = function_named(set, mapping->image, name ? name : UNKNOWN);
	}
	return count ? count - 1 : 0;
}

int function_compare(const struct function *a, const struct function *b)
{
	int order = strcmp(a->name, b->name);
	if (order || a->image == b->image)
		return order;
	return compare_u64(a->image ? image_describe(a->image)->index + 1 : 0,
			   b->image ? image_describe(b->image)->index + 1 : 0);
}
