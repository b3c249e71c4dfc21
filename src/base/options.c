#include "base/options.h"

#include "base/prefix.h"
#include "base/quantity.h"
#include "base/suggest.h"

struct option_parser {
	const struct option_group *groups;
	char **next;
	char *settings;
	struct command_line *line;
	struct hind_error *err;
};

struct match {
	const struct option_group *group;
	const struct option_spec *option;
	bool negated;
};

int option_flag(void *field, const char *value, struct hind_error *err)
{
	(void)value, (void)err;
	*(bool *)field = true;
	return 0;
}

int option_string(void *field, const char *value, struct hind_error *err)
{
	(void)err;
	*(const char **)field = value;
	return 0;
}

int option_list(void *field, const char *value, struct hind_error *err)
{
	string_list *list = field;
	return vec_push(list, value) ? 0 : fail_memory(err);
}

int option_number(void *field, const char *value, struct hind_error *err)
{
	return parse_number(value, err, field);
}

int option_size(void *field, const char *value, struct hind_error *err)
{
	return parse_size(value, err, field);
}

int option_duration(void *field, const char *value, struct hind_error *err)
{
	return parse_duration(value, err, field);
}

bool is_listed(const char *list, const char *name)
{
	size_t length = name ? strlen(name) : 0;

	for (const char *at = list; length && (at = strstr(at, name)); at++)
		if ((at == list || at[-1] == ',') && (!at[length] || at[length] == ','))
			return true;
	return false;
}

/* Steps through every option of every group, starting from { .group = groups }. */
static bool next_option(struct match *at)
{
	while (at->group && at->group->options) {
		at->option = at->option ? at->option + 1 : at->group->options;
		if (at->option->name)
			return true;
		at->group++;
		at->option = NULL;
	}
	return false;
}

static void *field_of(const struct match *match, char *settings)
{
	return settings + match->group->offset + match->option->offset;
}

static struct match match_letter(const struct option_group *groups, char letter)
{
	struct match at = { .group = groups };
	while (next_option(&at) && at.option->letter != letter)
		continue;
	return at;
}

const struct option_spec *options_find_letter(const struct option_group *groups, char letter)
{
	return match_letter(groups, letter).option;
}

enum fit { FIT_NONE, FIT_PREFIX, FIT_WHOLE };

static enum fit fit_of(const char *name, const char *typed, size_t length)
{
	if (!length || strncmp(name, typed, length) != 0)
		return FIT_NONE;
	return name[length] ? FIT_PREFIX : FIT_WHOLE;
}

static enum fit negated_fit_of(const struct option_spec *option, const char *typed, size_t length)
{
	if (option->set != option_flag)
		return FIT_NONE;
	if (has_prefix(option->name, "no-"))
		return fit_of(option->name + 3, typed, length);
	return has_prefix(typed, "no-") ? fit_of(option->name, typed + 3, length - 3) : FIT_NONE;
}

static void explain_unknown_name(const struct option_parser *parser, const char *typed, int length)
{
	struct suggestion suggestion = suggestion_for(typed, length);
	suggestion_consider(&suggestion, "help");
	for (struct match at = { .group = parser->groups }; next_option(&at);)
		suggestion_consider(&suggestion, at.option->name);

	if (suggestion.best)
		error_set(parser->err, HIND_ERR_ARGUMENT, HIND_NO_OFFSET,
			  "unknown option --%.*s; did you mean --%s?", length, typed,
			  suggestion.best);
	else
		error_set(parser->err, HIND_ERR_ARGUMENT, HIND_NO_OFFSET, "unknown option --%.*s",
			  length, typed);
}

/* A whole name beats a prefix, and a name as it stands beats its negation. */
static int match_name(const struct option_parser *parser, const char *typed, int length,
		      struct match *out)
{
	const struct option_spec *rival = NULL;
	int best = 0;

	for (struct match at = { .group = parser->groups }; next_option(&at);) {
		enum fit plain = fit_of(at.option->name, typed, length);
		enum fit negated = negated_fit_of(at.option, typed, length);
		at.negated = negated > plain;
		int score = at.negated ? 2 * (int)negated - 1 : 2 * (int)plain;
		if (score > best) {
			best = score;
			*out = at;
			rival = NULL;
		} else if (score && score == best && plain != FIT_WHOLE) {
			rival = at.option;
		}
	}
	if (!best) {
		parser->line->unknown_name = typed;
		explain_unknown_name(parser, typed, length);
		return HIND_ERR_ARGUMENT;
	}
	if (rival)
		return fail(parser->err, HIND_ERR_ARGUMENT, "--%.*s could be --%s or --%s", length,
			    typed, out->option->name, rival->name);
	return 0;
}

static bool takes_next_word(const struct option_spec *option, const char *next)
{
	return option->value[1] == ' ' && next && next[0] != '-';
}

/* @value is the one attached to the option, or NULL. */
static int apply(struct option_parser *parser, const struct match *match, const char *value)
{
	const struct option_spec *option = match->option;

	if (value && !option->value)
		return fail(parser->err, HIND_ERR_ARGUMENT, "--%s takes no value", option->name);
	if (!value && option_value_is_optional(option))
		value = takes_next_word(option, *parser->next) ? *parser->next++ : "";
	if (!value && option->value) {
		if (!*parser->next)
			return fail(parser->err, HIND_ERR_ARGUMENT, "--%s needs a value: --%s %s",
				    option->name, option->name, option->value);
		value = *parser->next++;
	}

	void *field = field_of(match, parser->settings);
	struct hind_error cause;
	if (match->negated)
		*(bool *)field = false;
	else if (option->set && option->set(field, value, &cause) < 0)
		return fail(parser->err, cause.status, "--%s: %s", option->name, cause.message);
	return 0;
}

static int parse_name(struct option_parser *parser, const char *typed)
{
	if (!strcmp(typed, "help")) {
		parser->line->wants_help = true;
		return 0;
	}
	int length = (int)strcspn(typed, "=");
	struct match match;
	TRY(match_name(parser, typed, length, &match));
	return apply(parser, &match, typed[length] ? typed + length + 1 : NULL);
}

/* "-input" would otherwise be read as -i with the value "nput". */
static int refuse_missing_dash(const struct option_parser *parser, const char *typed)
{
	size_t length = strcspn(typed, "=");
	for (struct match at = { .group = parser->groups }; length > 2 && next_option(&at);) {
		if (fit_of(at.option->name, typed, length) == FIT_WHOLE)
			return fail(parser->err, HIND_ERR_ARGUMENT, "-%s needs two dashes: --%s",
				    at.option->name, typed);
	}
	return 0;
}

static int parse_letters(struct option_parser *parser, const char *letters)
{
	TRY(refuse_missing_dash(parser, letters));
	for (; *letters; letters++) {
		struct match match = match_letter(parser->groups, *letters);
		if (!match.option && *letters == 'h') {
			parser->line->wants_help = true;
			return 0;
		}
		if (!match.option) {
			parser->line->unknown_letter = *letters;
			return fail(parser->err, HIND_ERR_ARGUMENT, "unknown option -%c", *letters);
		}
		if (match.option->value)
			return apply(parser, &match, letters[1] ? letters + 1 : NULL);
		TRY(apply(parser, &match, NULL));
	}
	return 0;
}

int options_parse(const struct option_group *groups, bool stop_at_word, char **arguments,
		  void *settings, struct hind_error *err, struct command_line *out)
{
	struct option_parser parser = {
		.groups = groups, .next = arguments, .settings = settings, .line = out, .err = err
	};
	size_t word_count = 0;
	bool options_ended = false;

	*out = (struct command_line){ .words = arguments };
	while (*parser.next && !out->wants_help) {
		char *argument = *parser.next++;
		if (options_ended || argument[0] != '-' || !argument[1]) {
			arguments[word_count++] = argument;
			options_ended |= stop_at_word;
		} else if (argument[1] != '-') {
			TRY(parse_letters(&parser, argument + 1));
		} else if (argument[2]) {
			TRY(parse_name(&parser, argument + 2));
		} else {
			options_ended = true;
		}
	}
	arguments[word_count] = NULL;
	return 0;
}

void options_release(const struct option_group *groups, void *settings)
{
	for (struct match at = { .group = groups }; next_option(&at);) {
		string_list *list = field_of(&at, settings);
		if (at.option->set == option_list)
			vec_free(list);
	}
}
