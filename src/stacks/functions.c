#include "stacks/functions.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

#include "base/arena.h"
#include "base/prefix.h"
#include "base/table.h"
#include "base/text.h"
#include "callchain/chain.h"
#include "flow/idioms.h"
#include "image/demangle.h"
#include "image/pieces.h"
#include "stacks/namesakes.h"

#define UNKNOWN "[unknown]"

/* What makes a function the one that it is, within its image. */
struct function_identity {
	const struct symbol *symbol;
	const char *text; /* without a symbol */
};

struct known_function {
	struct function function;
	struct function_origin origin;
	struct function_identity key;
	struct known_function *namesake; /* the one before it with the same name, in any image */
};

struct function_set {
	pthread_mutex_t lock;
	struct arena arena;
	struct table by_key;  /* by image, and by a hash that counts up past collisions */
	struct table by_name; /* the latest of each name, by such a hash */
	/* Earlier answers: by symbol, by image and unwind entry, and by DWARF's name and place. */
	struct table of_symbols, of_unwind_entries, of_inlined;
	struct function nowhere;
	uint32_t last_index;
	bool uses_inlined, has_new_namesakes;
	atomic_bool failed;
};

struct function_set *function_set_create(void)
{
	struct function_set *set = calloc(1, sizeof(*set));
	if (set) {
		pthread_mutex_init(&set->lock, NULL);
		set->nowhere = (struct function){ .name = UNKNOWN,
						  .dso = UNKNOWN,
						  .index = set->last_index = FIRST_FUNCTION };
	}
	return set;
}

void function_set_destroy(struct function_set *set)
{
	if (!set)
		return;
	pthread_mutex_destroy(&set->lock);
	table_free(&set->by_key);
	table_free(&set->by_name);
	table_free(&set->of_symbols);
	table_free(&set->of_unwind_entries);
	table_free(&set->of_inlined);
	arena_free(&set->arena);
	free(set);
}

void function_set_use_inlined(struct function_set *set)
{
	set->uses_inlined = true;
}

void function_set_lock(struct function_set *set)
{
	pthread_mutex_lock(&set->lock);
}

void function_set_unlock(struct function_set *set)
{
	pthread_mutex_unlock(&set->lock);
}

int function_set_check(const struct function_set *set, struct hind_error *err)
{
	return set->failed ? fail_memory(err) : 0;
}

int function_set_finish(struct function_set *set, struct hind_error *err)
{
	VEC(struct namesake) group = { 0 };

	for (struct table_entry *entry = NULL;
	     set->has_new_namesakes && (entry = table_next(&set->by_name, entry));) {
		group.count = 0;
		for (struct known_function *known = entry->pointer; known; known = known->namesake)
			if (!vec_push(&group, (struct namesake){ .function = &known->function }))
				set->failed = true;
		if (group.count > 1 && !namesakes_tell_apart(group.items, group.count, &set->arena))
			set->failed = true;
	}
	set->has_new_namesakes = false;
	vec_free(&group);
	return function_set_check(set, err);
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

static bool add_namesake(struct function_set *set, struct known_function *new)
{
	const char *name = new->origin.name;

	for (uint64_t hash = hash_bytes(name, strlen(name));; hash++) {
		struct table_entry *entry = table_insert(&set->by_name, hash, 0);
		if (!entry)
			return false;
		struct known_function *latest = entry->pointer;
		if (latest && strcmp(latest->origin.name, name) != 0)
			continue;
		set->has_new_namesakes |= !!latest;
		new->namesake = latest;
		entry->pointer = new;
		return true;
	}
}

/* Without a linkage name, @origin gives only an image and a name, which need not last. */
static struct known_function *add_function(struct function_set *set, struct function_identity key,
					   const struct function_origin *origin)
{
	struct known_function *known = arena_alloc(&set->arena, sizeof(*known));
	if (!known || (key.text && !(key.text = arena_string(&set->arena, key.text))))
		return NULL;

	struct function *function = &known->function;
	known->key = key;
	known->origin = *origin;
	*function = (struct function){ .name = origin->linkage_name ? origin->name : key.text,
				       .dso = image_describe(origin->image)->short_name,
				       .image = origin->image,
				       .origin = origin->linkage_name ? &known->origin : NULL,
				       .index = ++set->last_index,
				       .forks = strcasestr(origin->name, "fork") };
	if (!strcmp(origin->name, UNKNOWN) &&
	    !(function->label = label_of_file(set, function->dso)))
		return NULL;
	return !function->origin || add_namesake(set, known) ? known : NULL;
}

static struct known_function *intern(struct function_set *set, struct function_identity key,
				     const struct function_origin *origin)
{
	for (uint64_t hash = key.text ? hash_bytes(key.text, strlen(key.text))
				      : (uintptr_t)key.symbol;
	     ; hash++) {
		struct table_entry *entry =
			table_insert(&set->by_key, (uintptr_t)origin->image, hash);
		if (!entry)
			return NULL;
		struct known_function *known = entry->pointer;
		if (!known)
			return entry->pointer = add_function(set, key, origin);
		if (known->key.symbol == key.symbol &&
		    (!key.text || !strcmp(known->key.text, key.text)))
			return known;
	}
}

static const struct function *find(struct function_set *set, struct function_identity key,
				   const struct function_origin *origin)
{
	pthread_mutex_lock(&set->lock);
	struct known_function *known = intern(set, key, origin);
	/* Of several symbols the first stands for it, in whatever order they are met. */
	if (known && origin->symbol &&
	    (!known->origin.symbol || origin->symbol < known->origin.symbol))
		known->origin = *origin;
	pthread_mutex_unlock(&set->lock);
	if (!known)
		set->failed = true;
	return known ? &known->function : &set->nowhere;
}

static const struct function *function_named(struct function_set *set, struct image *image,
					     const char *name)
{
	return find(set, (struct function_identity){ .text = name },
		    &(struct function_origin){ .image = image, .name = name });
}

/* Inlined code has no symbol, so what counts is its definition in the source. */
static const struct function *function_of_source(struct function_set *set,
						 const struct source_function *source,
						 const struct function_origin *origin)
{
	AUTO_TEXT struct text key = { 0 };
	const char *mangled = source->linkage_name;
	const char *variant = mangled ? constructor_variant(mangled) : NULL;

	if (!mangled || source->name == mangled || !demangle_signature(&key, mangled, false))
		text_string(&key, source->name);
	text_printf(&key, "\n%s", variant ? variant : "");
	if (source->is_static && source->file) {
		append_plain_path(&key, source->file);
		text_printf(&key, ":%u", source->line);
	}
	const char *text = text_terminated(&key);
	if (key.failed)
		set->failed = true;
	return find(set, (struct function_identity){ .text = text }, origin);
}

static bool is_clone(const struct function_origin *origin)
{
	AUTO_TEXT struct text suffix = { 0 };
	qualifier_append(&suffix, QUALIFIER_CLONE, origin);
	return suffix.size;
}

const struct function *function_of_symbol(struct function_set *set, struct image *image,
					  const struct symbol *symbol)
{
	struct function_origin origin = origin_of_symbol(image, symbol);
	struct source_function source;

	/* A JIT compiler makes a function many times, and a stub may have two halves. */
	if (image_is_generated(image) || image_symbol_is_stub(image, symbol)) {
		AUTO_TEXT struct text key = { 0 };
		text_string(&key, origin.linkage_name);
		text_char(&key, '@');
		const char *text = text_terminated(&key);
		if (key.failed)
			set->failed = true;
		return find(set, (struct function_identity){ .text = text }, &origin);
	}
	if (set->uses_inlined && image_functions_at(image, symbol->start, &source, 1) &&
	    source.name && !strcmp(source.name, origin.name) && !is_clone(&origin))
		return function_of_source(set, &source, &origin);
	return find(set, (struct function_identity){ .symbol = symbol }, &origin);
}

static void keep_string(struct function_set *set, const char **string)
{
	if (*string && !(*string = arena_string(&set->arena, *string))) {
		*string = UNKNOWN;
		set->failed = true;
	}
}

const struct function *function_set_copy(struct function_set *set, const struct function *function,
					 struct image *image)
{
	if (!image)
		return &set->nowhere;
	if (!function->origin)
		return function_named(set, image, function->name);

	struct function_identity key = {
		.text = ((const struct known_function *)function)->key.text
	};
	struct function_origin origin = *function->origin;
	if (!key.text || image_is_generated(image))
		key.text = origin.linkage_name;
	origin.image = image;
	origin.symbol = NULL;

	pthread_mutex_lock(&set->lock);
	uint32_t last_index = set->last_index;
	struct known_function *known = intern(set, key, &origin);
	if (known && known->function.index > last_index) {
		keep_string(set, &known->origin.name);
		keep_string(set, &known->origin.linkage_name);
		keep_string(set, &known->origin.file);
		known->function.name = known->origin.name;
	}
	pthread_mutex_unlock(&set->lock);
	if (!known)
		set->failed = true;
	return known ? &known->function : &set->nowhere;
}

static const void *recall(struct function_set *set, const struct table *answers, const void *key,
			  uint64_t subkey)
{
	pthread_mutex_lock(&set->lock);
	const void *answer = table_pointer(answers, (uintptr_t)key, subkey);
	pthread_mutex_unlock(&set->lock);
	return answer;
}

/* Keeps a copy of @answer, if there is the memory. */
static void remember(struct function_set *set, struct table *answers, const void *key,
		     uint64_t subkey, struct function_range answer)
{
	pthread_mutex_lock(&set->lock);
	void *copy = arena_copy(&set->arena, &answer, sizeof(answer));
	struct table_entry *entry = copy ? table_insert(answers, (uintptr_t)key, subkey) : NULL;
	if (entry)
		entry->pointer = copy;
	pthread_mutex_unlock(&set->lock);
}

const struct function *function_estimate_mark(void)
{
	static const struct function mark = { .name = ESTIMATE_NAME,
					      .dso = UNKNOWN,
					      .index = FUNCTION_ESTIMATE };
	return &mark;
}

const struct function *function_truncation_mark(void)
{
	static const struct function mark = { .name = TRUNCATION_NAME,
					      .dso = UNKNOWN,
					      .index = FUNCTION_TRUNCATION };
	return &mark;
}

static bool names_a_thunk(const char *name)
{
	return has_prefix(name, "__x86_indirect_") || has_prefix(name, "__llvm_retpoline") ||
	       strstr(name, "_return_thunk") || has_prefix(name, "__pfx_") ||
	       has_prefix(name, "__cfi_");
}

/* Linux runs a copy of a probed instruction there, in the frame of the probed function. */
static bool names_probe_slots(const char *name)
{
	return !strcmp(name, "kprobe_insn_page") || !strcmp(name, "kprobe_optinsn_page");
}

static struct function_range range_of_symbol(struct function_set *set, struct image *image,
					     const struct symbol *symbol)
{
	const struct function_range *known = recall(set, &set->of_symbols, symbol, 0);
	if (known)
		return *known;

	const char *name = image_symbol_name(image, symbol);
	struct piece piece = piece_of_symbol(image, symbol);
	struct function_range range = {
		.function = function_of_symbol(set, image, piece.owner ? piece.owner : symbol),
		.is_part = piece.kind == PIECE_JUMPED_TO || piece.kind == PIECE_OUTLINED ||
			   names_probe_slots(name),
		.is_thunk = names_a_thunk(name) || piece.kind == PIECE_OUTLINED ||
			    piece.kind == PIECE_OLD_ENTRY,
		.is_outlined = piece.kind == PIECE_OUTLINED,
		.role = strstr(name, "@plt")
				? NO_ROLE
				: role_of_name(image_symbol_linkage_name(image, symbol)),
		.saves_context = strstr(name, "setjmp") || strstr(name, "getcontext"),
	};
	remember(set, &set->of_symbols, symbol, 0, range);
	return range;
}

static const struct function *function_of_unwind_entry(struct function_set *set,
						       struct image *image,
						       const struct unwind_entry *entry)
{
	char name[256];
	snprintf(name, sizeof(name), "%.200s+0x%" PRIx64, image_describe(image)->short_name,
		 entry->address);
	return function_named(set, image, name);
}

static struct function_range range_of_unwind_entry(struct function_set *set, struct image *image,
						   const struct unwind_entry *entry)
{
	const struct function_range *known =
		recall(set, &set->of_unwind_entries, image, entry->start);
	if (known)
		return *known;

	struct unwind_entry owner;
	struct function_range range = {
		.is_part = entry->continues_a_frame,
		.has_others = image_symbol_at(image, entry->start) ||
			      image_has_symbol_within(image, entry->start, entry->end),
	};
	if (!range.has_others && owner_of_unwind_entry(image, entry, &owner)) {
		const struct symbol *symbol = image_symbol_at(image, owner.start);
		range.function = symbol && symbol->start == owner.start
					 ? range_of_symbol(set, image, symbol).function
					 : function_of_unwind_entry(set, image, &owner);
		range.is_part = true;
	} else {
		range.function = function_of_unwind_entry(set, image, entry);
	}
	remember(set, &set->of_unwind_entries, image, entry->start, range);
	return range;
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
		range = range_of_unwind_entry(set, image, &entry);
		range.start = ip - (offset - entry.start);
		range.end = ip + (entry.end - offset);
		range.saves_context =
			ip == range.start && code_saves_context(mapping, ip, range.end);
	} else if (image_describe(image)->kind == IMAGE_ANONYMOUS &&
		   !mapping_is_generated(mapping)) {
		/* Code that the kernel made is an image named after its one symbol. */
		const char *name = image_describe(image)->path;
		bool is_part = names_probe_slots(name);
		range = (struct function_range){ .function = function_named(set, image, name),
						 .start = mapping->start,
						 .end = mapping->end,
						 .is_part = is_part };
	} else {
		range = (struct function_range){ .function = function_named(set, image, UNKNOWN) };
	}
	range.is_generated = mapping_is_generated(mapping);
	return range;
}

static const struct function *inlined_function(struct function_set *set, struct image *image,
					       const struct source_function *source)
{
	if (!source->name)
		return function_named(set, image, UNKNOWN);

	/* The strings of one image never move, so their addresses stand for them. */
	const char *linkage_name = source->linkage_name ? source->linkage_name : source->name;
	uint64_t place = (uintptr_t)source->file + ((uint64_t)source->line << 48);
	const struct function_range *known = recall(set, &set->of_inlined, linkage_name, place);
	if (known)
		return known->function;

	struct function_origin origin = { .image = image,
					  .name = source->name,
					  .linkage_name = linkage_name,
					  .file = source->file,
					  .line = source->line };
	struct function_range found = { .function = function_of_source(set, source, &origin) };
	remember(set, &set->of_inlined, linkage_name, place, found);
	return found.function;
}

size_t functions_inlined_at(struct function_set *set, const struct mapping *mapping, uint64_t ip,
			    const struct function *out[MOST_INLINED])
{
	struct source_function sources[MOST_INLINED + 1];
	size_t count = mapping ? image_functions_at(mapping->image, mapping_offset(mapping, ip),
						    sources, COUNT_OF(sources))
			       : 0;

	for (size_t i = 1; i < count; i++)
		out[i - 1] = inlined_function(set, mapping->image, &sources[i]);
	return count ? count - 1 : 0;
}

bool function_is_in_linker(const struct function *function)
{
	return has_prefix(function->dso, "ld-linux") || has_prefix(function->dso, "ld-2.");
}

int function_compare(const struct function *a, const struct function *b)
{
	int order = strcmp(a->name, b->name);
	if (order || a->image == b->image)
		return order;
	return compare_u64(a->image ? image_describe(a->image)->index + 1 : 0,
			   b->image ? image_describe(b->image)->index + 1 : 0);
}
