#include "record/plan/address_filter.h"

#include <elf.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "base/quantity.h"
#include "record/functions/functions.h"
#include "record/program_path.h"

#define SEPARATORS " \t,"

/* A number or a symbol. It is "" if it was left out. */
struct filter_bound {
	char name[1024];
	char choice[16]; /* what follows # */
};

struct parsed_filter {
	char action[16];
	struct filter_bound from, to;
	struct path file; /* "" for the kernel */
};

struct resolver {
	const struct plan *plan;
	const struct event *event;
	struct image_set *images;
	struct hind_error *err;
};

static bool take_word(const char **text, const char *stops, char *word, size_t room)
{
	*text += strspn(*text, " \t");
	size_t length = strcspn(*text, stops);
	if (!length || length >= room)
		return false;
	memcpy(word, *text, length);
	word[length] = '\0';
	*text += length;
	return true;
}

static bool take_mark(const char **text, char mark)
{
	*text += strspn(*text, " \t");
	return **text == mark && ++*text;
}

static bool take_place(const char **text, struct filter_bound *place)
{
	return take_word(text, SEPARATORS "/@#", place->name, sizeof(place->name)) &&
	       (!take_mark(text, '#') ||
		take_word(text, SEPARATORS "/@", place->choice, sizeof(place->choice)));
}

/* The kernel knows no tracestop: a stop with a size is one. */
static bool stops(const struct parsed_filter *filter)
{
	return !strcmp(filter->action, "tracestop") || !strcmp(filter->action, "stop");
}

static bool take_filter(const char **text, struct parsed_filter *out)
{
	*out = (struct parsed_filter){ 0 };
	return take_word(text, SEPARATORS, out->action, sizeof(out->action)) &&
	       (stops(out) || !strcmp(out->action, "filter") || !strcmp(out->action, "start")) &&
	       take_place(text, &out->from) &&
	       (!take_mark(text, '/') || take_place(text, &out->to)) &&
	       (!take_mark(text, '@') ||
		take_word(text, SEPARATORS, out->file.text, sizeof(out->file.text)));
}

static int find_symbols(const struct resolver *resolver, const char *file, const char *name,
			symbol_list *out)
{
	if (!*file)
		return find_kernel_functions(resolver->plan->host, name, resolver->err, out);
	struct image *image = image_set_add(resolver->images, IMAGE_FILE, file, NULL);
	return image ? find_functions(image, name, resolver->err, out) : fail_memory(resolver->err);
}

/* #1 is the first by address, and #0 or #g the global one. */
static const struct symbol *choose(const symbol_list *symbols, const char *choice)
{
	uint64_t number = 0;
	if (!*choice)
		return symbols->count == 1 ? symbols->items : NULL;
	if (strcasecmp(choice, "g") != 0 && parse_number(choice, NULL, &number))
		return NULL;
	vec_for_each(symbol, symbols)
		if (number ? symbol == symbols->items + number - 1 : symbol->binding == STB_GLOBAL)
			return symbol;
	return NULL;
}

static int resolve(const struct resolver *resolver, const char *file,
		   const struct filter_bound *place, struct symbol *out)
{
	struct stat status;
	if (!strcmp(place->name, "*") && !stat(file, &status)) {
		*out = (struct symbol){ .end = status.st_size };
		return 0;
	}
	AUTO_SYMBOL_LIST symbol_list symbols = { 0 };
	TRY(find_symbols(resolver, file, place->name, &symbols));
	if (!symbols.count)
		return fail(resolver->err, HIND_ERR_ARGUMENT,
			    "--filter: the symbol '%s' is not found in %s; name the file that "
			    "defines it after @",
			    place->name, *file ? file : "the kernel, or its address is hidden");
	const struct symbol *chosen = choose(&symbols, place->choice);
	if (!chosen)
		return fail(
			resolver->err, HIND_ERR_ARGUMENT,
			"--filter: symbols named '%s': %zu; choose one by address, from '%s #1' "
			"to #%zu, or the global one with #g",
			place->name, symbols.count, place->name, symbols.count);
	*out = *chosen;
	return 0;
}

static bool is_number(const struct filter_bound *place, uint64_t *value)
{
	return !parse_number(place->name, NULL, value);
}

/* The program's symbols come before the kernel's, and alone if the kernel is not traced. */
static int imply_file(const struct resolver *resolver, struct parsed_filter *filter)
{
	const char *program = resolver->plan->request->command[0];
	uint64_t number;
	if (filter->file.text[0] || !program || is_number(&filter->from, &number))
		return 0;
	struct path path = find_program(program);
	AUTO_SYMBOL_LIST symbol_list symbols = { 0 };
	if (path.text[0])
		TRY(find_symbols(resolver, path.text, filter->from.name, &symbols));
	if (symbols.count || resolver->event->attr.exclude_kernel)
		filter->file = path;
	return 0;
}

static int settle_file(const struct resolver *resolver, struct parsed_filter *filter)
{
	TRY(imply_file(resolver, filter));
	struct path given = filter->file;
	if (!given.text[0])
		return 0;
	if (!realpath(given.text, filter->file.text))
		return fail_errno(resolver->err, "--filter: cannot find %s", given.text);
	if (strpbrk(filter->file.text, SEPARATORS))
		return fail(resolver->err, HIND_ERR_ARGUMENT,
			    "--filter: the kernel takes no space or comma in a path; move %s",
			    filter->file.text);
	if (resolver->plan->target == TARGET_CPUS)
		return fail(resolver->err, HIND_ERR_ARGUMENT,
			    "--filter: the kernel filters by file for tasks only; record a command "
			    "or -p instead of -a or -C");
	return 0;
}

static int append_filter(const struct resolver *resolver, struct parsed_filter *filter,
			 struct text *out)
{
	if (!strcmp(filter->action, "start") ||
	    (!strcmp(filter->action, "stop") && !filter->to.name[0]))
		return fail(resolver->err, HIND_ERR_ARGUMENT,
			    "--filter: Intel PT cannot %s at one address; use 'filter %s' to trace "
			    "only that range, or 'tracestop %s' to end the trace there",
			    filter->action, filter->from.name, filter->from.name);
	TRY(settle_file(resolver, filter));
	const char *file = filter->file.text;
	struct symbol range = { 0 }, last;
	uint64_t size;
	if (!is_number(&filter->from, &range.start))
		TRY(resolve(resolver, file, &filter->from, &range));
	if (is_number(&filter->to, &size)) {
		range.end = range.start + size;
	} else if (filter->to.name[0]) {
		TRY(resolve(resolver, file, &filter->to, &last));
		range.end = last.end;
	}
	if (range.end <= range.start)
		return fail(resolver->err, HIND_ERR_ARGUMENT,
			    "--filter: the range from %s is empty; give a size, or a later symbol, "
			    "after a /",
			    filter->from.name);

	text_printf(out, "%s%s 0x%" PRIx64 "/0x%" PRIx64 "%s%s", out->size ? "," : "",
		    stops(filter) ? "stop" : "filter", range.start, range.end - range.start,
		    *file ? "@" : "", file);
	return 0;
}

static int check_count(const struct event *event, const char *filters, struct hind_error *err)
{
	uint64_t count = 1;
	uint64_t most =
		setting_number(setting_read(pmu_path(&event->pmu, ".", "nr_addr_filters")), 10, 0);
	for (; *filters; filters++)
		count += *filters == ',';
	if (count > most)
		return fail(err, HIND_ERR_ARGUMENT,
			    "--filter: too many address filters: this processor's %s takes %" PRIu64
			    ", not %" PRIu64 "; remove some, or join neighbours as FIRST / LAST",
			    event->pmu.name, most, count);
	return 0;
}

static int append_all(const struct resolver *resolver, const char *filters, struct text *out)
{
	const char *at = filters;
	do {
		struct parsed_filter filter;
		if (!take_filter(&at, &filter))
			return fail(resolver->err, HIND_ERR_ARGUMENT,
				    "--filter: cannot read '%s'; an address filter is "
				    "filter|tracestop SYMBOL [/ SIZE] [@ FILE], as in "
				    "'filter main @ ./program'",
				    filters);
		TRY(append_filter(resolver, &filter, out));
		at += strspn(at, SEPARATORS);
	} while (*at);
	return check_count(resolver->event, text_terminated(out), resolver->err);
}

int address_filter_append(const struct plan *plan, const struct event *event, const char *filters,
			  struct text *out, struct hind_error *err)
{
	struct resolver resolver = { .plan = plan, .event = event, .err = err };
	TRY(image_set_create(&(struct image_search){ 0 }, err, &resolver.images));
	int status = append_all(&resolver, filters, out);
	image_set_destroy(resolver.images);
	return status;
}
