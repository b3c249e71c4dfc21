#include "stacks/namesakes.h"

#include "image/demangle.h"
#include "system/jit.h"

/* Of the qualifiers of one step, the first that separates the most is taken. */
static const struct step {
	enum qualifier first, last;
} steps[] = {
	{ .first = QUALIFIER_SIGNATURE, .last = QUALIFIER_SIGNATURE },
	{ .first = QUALIFIER_VARIANT, .last = QUALIFIER_VARIANT },
	{ .first = QUALIFIER_CLONE, .last = QUALIFIER_CLONE },
	{ .first = QUALIFIER_UNIT, .last = QUALIFIER_FOLDER },
	{ .first = QUALIFIER_PLACE, .last = QUALIFIER_PLACE },
};

struct renaming {
	struct arena *arena;
	struct text text;
	bool failed;
};

/* Takes the text, and leaves it empty. */
static const char *keep_text(struct renaming *renaming)
{
	const char *copy = renaming->text.size ? arena_text(renaming->arena, &renaming->text) : "";
	renaming->failed |= !copy || renaming->text.failed;
	renaming->text.size = 0;
	return copy ? copy : "";
}

static int by_qualifier(const void *left, const void *right)
{
	return strcmp(((const struct namesake *)left)->qualifier,
		      ((const struct namesake *)right)->qualifier);
}

static int by_image(const void *left, const void *right)
{
	return compare_u64((uintptr_t)((const struct namesake *)left)->function->image,
			   (uintptr_t)((const struct namesake *)right)->function->image);
}

/* How many at the start of a sorted group are equal. */
static size_t count_alike(const struct namesake *group, size_t count,
			  int (*compare)(const void *, const void *))
{
	size_t alike = 1;
	while (alike < count && !compare(group, group + alike))
		alike++;
	return alike;
}

/* Sorts by the qualifiers of @kind, and gives the number of different ones. */
static size_t sort_by(struct renaming *renaming, struct namesake *group, size_t count,
		      enum qualifier kind)
{
	size_t different = 0;

	for (size_t i = 0; i < count; i++) {
		qualifier_append(&renaming->text, kind, group[i].function->origin);
		group[i].qualifier = keep_text(renaming);
	}
	qsort(group, count, sizeof(*group), by_qualifier);
	for (size_t i = 0; i < count; i += count_alike(group + i, count - i, by_qualifier))
		different++;
	return different;
}

static void qualify(struct renaming *renaming, struct namesake *group, size_t count,
		    const struct step *step)
{
	if (count < 2 || step == steps + COUNT_OF(steps))
		return;

	enum qualifier best = step->first, kind = step->first;
	size_t most = 0;
	for (; kind <= step->last && most < count; kind++) {
		size_t different = sort_by(renaming, group, count, kind);
		best = different > most ? kind : best;
		most = max_u64(most, different);
	}
	if (best + 1 != kind)
		sort_by(renaming, group, count, best);

	for (size_t i = 0; i < count && most > 1; i++) {
		if (!*group[i].qualifier)
			continue;
		text_string(&renaming->text,
			    best == QUALIFIER_SIGNATURE ? "" : group[i].function->name);
		text_string(&renaming->text, group[i].qualifier);
		group[i].function->name = keep_text(renaming);
	}
	for (size_t i = 0, alike; i < count; i += alike) {
		alike = count_alike(group + i, count - i, by_qualifier);
		qualify(renaming, group + i, alike, step + 1);
	}
}

/* Statics of different files are no overloads, and their files are shorter than their parameters.
 * Rust's symbol tables name no source files. */
static const struct step *first_step(struct renaming *renaming, struct namesake *group,
				     size_t count)
{
	const struct step *step = steps;

	for (size_t i = 0; i < count; i++) {
		const struct function_origin *origin = group[i].function->origin;
		if (count < 2 || !origin->symbol || has_rust_hash(origin->linkage_name))
			return step;
	}
	if (sort_by(renaming, group, count, QUALIFIER_UNIT) == count && *group->qualifier)
		while (step->first != QUALIFIER_UNIT)
			step++;
	return step;
}

/* Stubs, generated code and the dynamic linker's copies are the same function wherever they are.
 * perf inject --jit makes a file of each compilation. */
static bool differs_by_dso(const struct function *function)
{
	const struct symbol *symbol = function->origin->symbol;
	return symbol && !image_symbol_is_stub(function->image, symbol) &&
	       !image_has_jit_code(function->image) && !function_is_in_linker(function);
}

/* libc can be run too. */
static bool is_in_library(const struct function *function)
{
	return image_describe(function->image)->kind != IMAGE_FILE ||
	       strstr(function->dso, ".so") || !image_is_program(function->image);
}

static void label_by_dso(struct renaming *renaming, struct namesake *group, size_t count)
{
	size_t kept = 0;

	for (size_t i = 0; i < count; i++)
		if (differs_by_dso(group[i].function))
			group[kept++] = (struct namesake){ .function = group[i].function,
							   .qualifier = group[i].function->name };
	qsort(group, kept, sizeof(*group), by_qualifier);
	for (size_t i = 0; i < kept; i++) {
		struct function *function = group[i].function;
		bool is_shared = (i && !by_qualifier(group + i, group + i - 1)) ||
				 (i + 1 < kept && !by_qualifier(group + i, group + i + 1));
		if (!is_shared || !is_in_library(function))
			continue;
		text_string(&renaming->text, function->name);
		qualifier_append(&renaming->text, QUALIFIER_DSO, function->origin);
		function->label = keep_text(renaming);
	}
}

bool namesakes_tell_apart(struct namesake *group, size_t count, struct arena *arena)
{
	struct renaming renaming = { .arena = arena };

	for (size_t i = 0; i < count; i++) {
		group[i].function->name = group[i].function->origin->name;
		group[i].function->label = NULL;
	}
	qsort(group, count, sizeof(*group), by_image);
	for (size_t i = 0, alike; i < count; i += alike) {
		alike = count_alike(group + i, count - i, by_image);
		qualify(&renaming, group + i, alike, first_step(&renaming, group + i, alike));
	}
	label_by_dso(&renaming, group, count);
	text_free(&renaming.text);
	return !renaming.failed;
}
