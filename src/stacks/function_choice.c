#include "stacks/function_choice.h"

#include "base/arena.h"
#include "base/escape.h"
#include "base/prefix.h"
#include "image/named_functions.h"

struct typed_name {
	const char *text;
	size_t position; /* in the choice's `names` */
	bool is_met, met_resolver;
};

/* What one name means in an image. */
struct chosen_code {
	struct typed_name *typed;
	uint64_t start, end;
	const struct function *function; /* in the choice's own set, which is never finished */
	bool is_resolver, is_stub;
};

struct searched_image {
	bool is_searched;
	VEC(struct chosen_code) code;
};

struct function_choice {
	const char *names;
	unsigned flags;
	struct arena texts;
	VEC(struct typed_name) typed;
	VEC(struct searched_image) images; /* by index */
	struct function_set *functions;
	bool failed;
};

/* The commas in "f(int, char)" and "map<int, char>::at" are part of the name. */
static const char *end_of_name(const char *at)
{
	for (int depth = 0; *at && (*at != ',' || depth > 0);) {
		if (take_prefix(&at, "operator")) {
			at += strspn(at, "<>=-");
		} else {
			depth += !!strchr("(<[", *at) - !!strchr(")>]", *at);
			at++;
		}
	}
	return at;
}

static bool split_names(struct function_choice *choice)
{
	for (const char *at = choice->names, *end;; at = end + 1) {
		end = choice->flags & CHOICE_IS_LIST ? end_of_name(at) : at + strlen(at);
		at += choice->flags & CHOICE_IS_LIST ? strspn(at, " ") : 0;
		struct typed_name name = { .text = arena_copy(&choice->texts, at, end - at),
					   .position = at - choice->names };
		bool is_name = at < end || !*choice->names;
		if (!name.text || (is_name && !vec_push(&choice->typed, name)))
			return false;
		if (!*end)
			return true;
	}
}

int function_choice_create(const char *names, unsigned flags, struct hind_error *err,
			   struct function_choice **out)
{
	struct function_choice *choice = names ? calloc(1, sizeof(*choice)) : NULL;
	if (choice)
		*choice = (struct function_choice){ .names = names,
						    .flags = flags,
						    .functions = function_set_create() };
	if (names && !(choice && choice->functions && split_names(choice))) {
		function_choice_destroy(choice);
		return fail_memory(err);
	}
	*out = choice;
	return 0;
}

void function_choice_destroy(struct function_choice *choice)
{
	if (!choice)
		return;
	vec_for_each(image, &choice->images)
		vec_free(&image->code);
	vec_free(&choice->images);
	vec_free(&choice->typed);
	arena_free(&choice->texts);
	function_set_destroy(choice->functions);
	free(choice);
}

int function_choice_check(const struct function_choice *choice, struct hind_error *err)
{
	if (!choice)
		return 0;
	return choice->failed ? fail_memory(err) : function_set_check(choice->functions, err);
}

/* A program may have the name of its C++ namespace, as with "db::get". */
static const char *without_dso(const char *text, const struct image *image)
{
	const char *rest = text;
	if (!image || !(take_prefix(&rest, image_describe(image)->path) ||
			take_prefix(&rest, image_describe(image)->short_name)))
		return text;
	return rest[0] == ':' && rest[1] != ':' ? rest + 1 : text;
}

static bool add_code(struct function_choice *choice, struct image *image, struct chosen_code model,
		     const named_functions *found)
{
	const struct mapping whole = { .end = UINT64_MAX, .image = image };
	struct searched_image *searched = &choice->images.items[image_describe(image)->index];

	vec_for_each(function, found) {
		model.start = function->start;
		model.end = function->end;
		model.is_resolver = function->is_resolver;
		model.function = function_range_at(choice->functions, &whole, model.start).function;
		if (!vec_push(&searched->code, model))
			return false;
	}
	return true;
}

static bool search_image(struct function_choice *choice, struct image *image,
			 struct typed_name *typed)
{
	AUTO_NAMED_FUNCTIONS named_functions found = { 0 }, routines = { 0 }, stubs = { 0 };
	const char *name = without_dso(typed->text, image);
	struct chosen_code model = { .typed = typed };

	if (!image_find_functions(image, name, &found) ||
	    (choice->flags & CHOICE_WITH_STUBS && !image_find_stubs(image, name, &stubs)))
		return false;
	vec_for_each(function, &found)
		if (function->is_resolver && !image_find_routines(image, function, &routines))
			return false;
	return add_code(choice, image, model, &found) &&
	       add_code(choice, image, model, &routines) &&
	       add_code(choice, image, (struct chosen_code){ .typed = typed, .is_stub = true },
			&stubs);
}

/* NULL for no image, or when out of memory. */
static const struct searched_image *searched(struct function_choice *choice, struct image *image)
{
	size_t index = image ? image_describe(image)->index : 0;
	choice->failed |= !vec_extend_to(&choice->images, index + 1);
	if (!image || choice->failed)
		return NULL;

	if (!choice->images.items[index].is_searched) {
		choice->images.items[index].is_searched = true;
		vec_for_each(typed, &choice->typed)
			choice->failed |= !search_image(choice, image, typed);
	}
	return &choice->images.items[index];
}

/* A JIT compiler's names may have commas anywhere, so one can span several of the list's. */
static bool is_typed_as_shown(struct function_choice *choice, const struct image *image,
			      const char *shown)
{
	size_t length = strlen(shown);
	bool is_typed = false;

	vec_for_each(typed, &choice->typed) {
		const char *at = without_dso(choice->names + typed->position, image);
		if (*at != *shown || strncmp(at, shown, length) != 0 ||
		    (at[length] && !(at[length] == ',' && choice->flags & CHOICE_IS_LIST)))
			continue;
		is_typed = true;
		for (struct typed_name *part = typed; part <= vec_last(&choice->typed); part++)
			part->is_met |=
				part == typed || choice->names + part->position < at + length;
	}
	return is_typed;
}

/* A whole function, or else the code at an offset. */
struct asked_code {
	struct image *image;
	const struct function *function;
	uint64_t offset;
	const char *shown; /* may be NULL for the second */
};

/* For functions of different sets. One that was only inlined has no symbol. */
static bool are_the_same(const struct function *a, const struct function *b)
{
	if (!a->origin || !b->origin)
		return !a->origin && !b->origin && !strcmp(a->name, b->name);
	if (a->origin->symbol && b->origin->symbol && !image_is_generated(a->image))
		return a->origin->symbol == b->origin->symbol;
	return !strcmp(a->origin->linkage_name, b->origin->linkage_name);
}

/* perf's names for stubs can be false. */
static bool is_code_of(const struct chosen_code *code, const struct asked_code *asked)
{
	if (asked->function)
		return are_the_same(asked->function, code->function);
	return asked->offset >= code->start && asked->offset < code->end &&
	       (!asked->shown || code->is_stub || !strcmp(asked->shown, code->function->name));
}

static bool has(struct function_choice *choice, struct asked_code asked)
{
	const struct searched_image *known = searched(choice, asked.image);
	const struct function_origin *origin = asked.function ? asked.function->origin : NULL;
	bool is_resolver = false, is_chosen = false;

	for (size_t i = 0; known && i < known->code.count; i++) {
		const struct chosen_code *code = &known->code.items[i];
		if (code->is_resolver && is_code_of(code, &asked))
			is_resolver = code->typed->met_resolver = true;
	}
	if (is_resolver)
		return false;
	for (size_t i = 0; known && i < known->code.count; i++)
		if (is_code_of(&known->code.items[i], &asked))
			is_chosen = known->code.items[i].typed->is_met = true;
	if (origin)
		is_chosen |= is_typed_as_shown(choice, asked.image, origin->name);
	return (asked.shown && is_typed_as_shown(choice, asked.image, asked.shown)) || is_chosen;
}

bool function_choice_has(struct function_choice *choice, const struct function *function)
{
	struct asked_code asked = { .image = function->image,
				    .function = function,
				    .shown = function->name };
	return !choice || has(choice, asked) ||
	       (function->label && is_typed_as_shown(choice, function->image, function->label));
}

bool function_choice_has_code(struct function_choice *choice, struct image *image, uint64_t offset,
			      const char *shown)
{
	return !choice ||
	       has(choice, (struct asked_code){ .image = image, .offset = offset, .shown = shown });
}

bool function_choice_is_in(struct function_choice *choice, struct image *image)
{
	const struct searched_image *known = searched(choice, image);

	for (size_t i = 0; known && i < known->code.count; i++)
		if (!known->code.items[i].is_resolver)
			return true;
	return false;
}

bool function_choice_met_only_resolver(const struct function_choice *choice)
{
	vec_for_each(typed, &choice->typed)
		if (typed->met_resolver && !typed->is_met)
			return true;
	return false;
}

void function_choice_list_unmet(const struct function_choice *choice, const char *rest,
				struct text *lines)
{
	if (!choice)
		return;
	vec_for_each(typed, &choice->typed) {
		if (typed->is_met)
			continue;
		text_string(lines, typed->met_resolver ? "only the resolver of the IFUNC '"
						       : "no function '");
		text_name(lines, typed->text, 0);
		text_printf(lines, "' %s\n", rest);
	}
}
