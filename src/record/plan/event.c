/* The grammar of -e:
 *
 *   list   = item {"," item}
 *   item   = event | "{" event {"," event} "}" [":" modifiers]
 *   event  = (name | subsystem ":" tracepoint) [":" modifiers | "/" terms "/" [modifiers]]
 *          | "mem:" address ["/" length] [":" access] [":" modifiers] */
#include "record/plan/event.h"

#include "base/prefix.h"
#include "record/plan/event_names.h"
#include "record/plan/event_terms.h"

#define BREAKPOINT_PREFIX "mem:"

struct event_parser {
	struct event_list *list;
	const char *whole, *at;
	bool in_group;
	struct hind_error *err;
};

/* One event, in parts. Those that it lacks are NULL. */
struct event_spelling {
	const char *whole;
	char *name, *terms, *modifiers;
};

static int refuse_syntax(const struct event_parser *parser, const char *expected)
{
	return fail(parser->err, HIND_ERR_ARGUMENT,
		    "cannot read the event '%s': expected %s %s%s; an example is intel_pt/cyc/u",
		    parser->whole, expected, *parser->at ? "before " : "at its end", parser->at);
}

static int take(struct event_parser *parser, size_t length, char **out)
{
	*out = arena_copy(&parser->list->strings, parser->at, length);
	parser->at += length;
	return *out ? 0 : fail_memory(parser->err);
}

static bool accept(struct event_parser *parser, char character)
{
	parser->at += strspn(parser->at, " ");
	if (*parser->at != character)
		return false;
	parser->at++;
	return true;
}

static bool is_breakpoint(const char *text)
{
	return has_prefix(text, BREAKPOINT_PREFIX);
}

static int take_modifiers(struct event_parser *parser, char **out)
{
	accept(parser, ':');
	return take(parser, strcspn(parser->at, ",{} "), out);
}

static int take_spelling(struct event_parser *parser, struct event_spelling *out)
{
	const char *start = parser->at += strspn(parser->at, " ");
	TRY(take(parser, strcspn(start, is_breakpoint(start) ? ",{} " : ",{} /"), &out->name));
	if (!out->name[0])
		return refuse_syntax(parser, "a name");
	if (*parser->at == '/') {
		parser->at++;
		TRY(take(parser, unquoted_length(parser->at, "/"), &out->terms));
		if (!accept(parser, '/'))
			return refuse_syntax(parser, "a closing /");
		TRY(take_modifiers(parser, &out->modifiers));
	}
	out->whole = arena_copy(&parser->list->strings, start, parser->at - start);
	return out->whole ? 0 : fail_memory(parser->err);
}

/* Leaves in *@rest the modifiers that follow the name after a colon, or NULL. */
static int add_events(struct event_parser *parser, char **rest)
{
	struct event_list *list = parser->list;
	bool breakpoint = is_breakpoint(*rest);
	const char *name = strsep(rest, ":");
	if (breakpoint)
		return add_breakpoint(list, rest, parser->err);
	int found = add_named_event(list, name, !parser->in_group, parser->err);
	if (found)
		return found;
	if (!*rest || !(*rest)[strspn(*rest, "ukhpPGHISDe")])
		return refuse_event_name(list, name, parser->err);
	return add_tracepoints(list, name, strsep(rest, ":"), parser->err);
}

static int parse_event(struct event_parser *parser, size_t leader)
{
	struct event_list *list = parser->list;
	struct event_spelling spelling = { 0 };
	size_t first = list->all.count;
	TRY(take_spelling(parser, &spelling));
	char *modifiers = spelling.name;
	TRY(add_events(parser, &modifiers));

	for (size_t i = first; i < list->all.count; i++) {
		struct event *event = &list->all.items[i];
		event->is_member = parser->in_group && i > leader;
		if (!event->name)
			event->name = spelling.whole;
		if (modifiers)
			TRY(event_apply_modifiers(event, modifiers, parser->err));
		if (spelling.terms) {
			TRY(event_apply_terms(list, event, spelling.terms, parser->err));
			TRY(event_apply_modifiers(event, spelling.modifiers, parser->err));
		}
	}
	return 0;
}

static int parse_item(struct event_parser *parser)
{
	size_t leader = parser->list->all.count;
	parser->in_group = accept(parser, '{');
	do
		TRY(parse_event(parser, leader));
	while (parser->in_group && accept(parser, ','));
	if (!parser->in_group)
		return 0;

	char *modifiers;
	if (!accept(parser, '}'))
		return refuse_syntax(parser, "a closing }");
	TRY(take_modifiers(parser, &modifiers));
	for (size_t i = leader; i < parser->list->all.count; i++)
		TRY(event_apply_modifiers(&parser->list->all.items[i], modifiers, parser->err));
	return 0;
}

int event_list_parse(struct event_list *list, const char *text, struct hind_error *err)
{
	struct event_parser parser = { .list = list, .whole = text, .at = text, .err = err };
	do
		TRY(parse_item(&parser));
	while (accept(&parser, ','));
	return *parser.at ? refuse_syntax(&parser, "a comma") : 0;
}

void event_list_free(struct event_list *list)
{
	vec_for_each(event, &list->all)
		vec_free(&event->cpus);
	vec_free(&list->all);
	arena_free(&list->strings);
}
