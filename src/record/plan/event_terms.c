#include "record/plan/event_terms.h"

#include <inttypes.h>

#include "base/quantity.h"

enum { MOST_PRECISE = 3, BRANCH_LEVELS = 7 };

/* In the order of their bits. */
static const char *const branch_filters[] = {
	"u",	    "k",	 "hv",	      "any",	  "any_call", "any_ret", "ind_call",
	"abort_tx", "in_tx",	 "no_tx",     "cond",	  "stack",    "ind_jmp", "call",
	"no_flags", "no_cycles", "save_type", "hw_index", "priv",     "counter",
};
static const char *const aux_actions[] = { "start-paused", "pause", "resume" };

static int index_of(const char *word, size_t length, const char *const *names, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (strlen(names[i]) == length && !strncasecmp(word, names[i], length))
			return i;
	return -1;
}

int parse_branch_filter(const char *text, struct hind_error *err, uint64_t *out)
{
	uint64_t bits = 0;
	do {
		size_t length = strcspn(text, ",");
		int bit = index_of(text, length, branch_filters, COUNT_OF(branch_filters));
		if (bit < 0) {
			AUTO_TEXT struct text known = { 0 };
			for (size_t i = 0; i < COUNT_OF(branch_filters); i++)
				text_printf(&known, " %s", branch_filters[i]);
			return fail(err, HIND_ERR_ARGUMENT,
				    "unknown branch filter '%.*s'; choose from:%s", (int)length,
				    text, text_terminated(&known));
		}
		bits |= (uint64_t)1 << bit;
		text += length;
	} while (*text++);
	*out = bits & ~(uint64_t)BRANCH_LEVELS ? bits : bits | BRANCH_SAMPLE_ANY;
	return 0;
}

/* A record's size has 16 bits. */
static int parse_stack_size(const char *text, struct hind_error *err, uint32_t *out)
{
	enum { LARGEST = 65528 };
	uint64_t size;
	if (parse_number(text, NULL, &size) || !size || size > LARGEST)
		return fail(err, HIND_ERR_ARGUMENT,
			    "the size of the stack to copy is from 8 to %d bytes, not '%s'",
			    LARGEST, text);
	*out = align_up(size, sizeof(uint64_t));
	return 0;
}

static int parse_fp_word(const char *word, struct hind_error *err, enum call_graph *out,
			 struct call_graph_limits *limits)
{
	uint64_t depth;
	if (!strcmp(word, "defer"))
		*out = CALL_GRAPH_DEFERRED;
	else if (!parse_number(word, NULL, &depth) && depth && depth <= UINT16_MAX)
		limits->depth = depth;
	else
		return fail(err, HIND_ERR_ARGUMENT,
			    "fp may be followed by defer and by a number of frames, not by '%s'",
			    word);
	return 0;
}

int parse_call_graph(const char *text, struct hind_error *err, enum call_graph *out,
		     struct call_graph_limits *limits)
{
	AUTO_FREE char *words = strdup(text);
	char *rest = words;
	if (!words)
		return fail_memory(err);

	const char *kind = strsep(&rest, ",");
	if (!strcmp(kind, "fp")) {
		*out = CALL_GRAPH_FP;
		while (rest)
			TRY(parse_fp_word(strsep(&rest, ","), err, out, limits));
	} else if (!strcmp(kind, "dwarf")) {
		*out = CALL_GRAPH_DWARF;
		if (rest)
			TRY(parse_stack_size(rest, err, &limits->stack_size));
	} else if (!strcmp(text, "lbr")) {
		*out = CALL_GRAPH_LBR;
	} else if (!strcmp(text, "no")) {
		*out = CALL_GRAPH_NONE;
	} else {
		return fail(err, HIND_ERR_ARGUMENT,
			    "cannot record call graphs by '%s'; use fp, dwarf or lbr", text);
	}
	return 0;
}

size_t unquoted_length(const char *text, const char *stops)
{
	size_t length = 0;
	for (bool quoted = false; text[length] && (quoted || !strchr(stops, text[length]));
	     length++)
		quoted ^= text[length] == '\'';
	return length;
}

static int term_number(const char *term, const char *value, uint64_t largest,
		       struct hind_error *err, uint64_t *out)
{
	if (parse_number(value, NULL, out) || *out > largest)
		return fail(err, HIND_ERR_ARGUMENT,
			    "the term %s takes a number from 0 to %" PRIu64 ", not '%s'", term,
			    largest, value);
	return 0;
}

/* These give 1 if they know the term. */

static int apply_word_term(struct event *event, const char *term, const char *value,
			   struct hind_error *err)
{
	if (!strcmp(term, "name")) {
		event->name = value;
	} else if (!strcmp(term, "call-graph")) {
		TRY(parse_call_graph(value, err, &event->call_graph, &event->call_graph_limits));
	} else if (!strcmp(term, "stack-size")) {
		TRY(parse_stack_size(value, err, &event->call_graph_limits.stack_size));
	} else if (!strcmp(term, "branch_type")) {
		event->chose_branches = true;
		if (strcmp(value, "no") != 0)
			TRY(parse_branch_filter(value, err, &event->attr.branch_sample_type));
	} else if (!strcmp(term, "aux-action")) {
		int bit = index_of(value, strlen(value), aux_actions, COUNT_OF(aux_actions));
		if (bit < 0)
			return fail(err, HIND_ERR_ARGUMENT,
				    "aux-action is start-paused, pause or resume, not '%s'", value);
		event->attr.aux_action |= 1U << bit;
	} else {
		return 0;
	}
	return 1;
}

static int apply_number_term(struct event *event, const char *term, const char *value,
			     struct hind_error *err)
{
	struct perf_attr *attr = &event->attr;
	uint64_t number;
	if (!strcmp(term, "period") || !strcmp(term, "freq")) {
		TRY(term_number(term, value, INT64_MAX, err, &attr->sample_period));
		attr->freq = !strcmp(term, "freq");
		event->chose_period = true;
	} else if (!strcmp(term, "aux-sample-size")) {
		TRY(term_number(term, value, UINT32_MAX, err, &number));
		attr->aux_sample_size = number;
	} else if (!strcmp(term, "aux-output")) {
		TRY(term_number(term, value, 1, err, &number));
		attr->aux_output = number;
	} else if (!strcmp(term, "max-stack")) {
		TRY(term_number(term, value, UINT16_MAX, err, &number));
		attr->sample_max_stack = number;
	} else if (!strcmp(term, "inherit") || !strcmp(term, "no-inherit")) {
		TRY(term_number(term, value, 1, err, &number));
		event->no_inherit = number == (term[0] == 'n');
	} else {
		return 0;
	}
	return 1;
}

static int apply_format_term(struct event *event, const char *term, const char *value,
			     struct hind_error *err)
{
	struct pmu_field field = pmu_field(&event->pmu, term);
	uint64_t number;
	if (!field.mask)
		return 0;
	TRY(term_number(term, value, pmu_field_largest(field), err, &number));
	pmu_field_set(field, &event->attr, number);
	if (!field.word)
		event->chosen_config |= field.mask;
	return 1;
}

static int refuse_term(const struct event *event, const char *term, struct hind_error *err)
{
	AUTO_LISTING struct listing terms = { 0 };
	TRY(listing_read(pmu_path(&event->pmu, "format", "").text, err, &terms));
	AUTO_TEXT struct text known = { 0 };
	for (int i = 0; i < terms.count; i++)
		text_printf(&known, "%s, ", terms.entries[i]->d_name);
	return fail(err, HIND_ERR_ARGUMENT,
		    "unknown term '%s' for %s; valid terms: %sconfig, name, period, freq, "
		    "call-graph, stack-size, branch_type, aux-sample-size",
		    term, event->pmu.host ? event->pmu.name : "this event",
		    text_terminated(&known));
}

/* Cuts the next term out of *@terms. One without a value has the value 1. */
static const char *take_term(char **terms, const char **value)
{
	char *rest = *terms, *end = rest + unquoted_length(rest, ",");
	*terms = *end ? end + 1 : end;
	*end = '\0';
	const char *term = strsep(&rest, "=");
	if (rest && *rest == '\'' && end - rest >= 2 && end[-1] == '\'') {
		rest++;
		end[-1] = '\0';
	}
	*value = rest ? rest : "1";
	return term + strspn(term, " ");
}

static int apply_term(struct event *event, const char *term, const char *value,
		      struct hind_error *err)
{
	int known = apply_word_term(event, term, value, err);
	if (!known)
		known = apply_number_term(event, term, value, err);
	return known ? known : apply_format_term(event, term, value, err);
}

/* A file of events/ holds terms. One with the value ? is left to the user. */
static int apply_alias(struct event_list *list, struct event *event, const char *alias,
		       struct hind_error *err)
{
	char *terms = arena_string(&list->strings,
				   setting_read(pmu_path(&event->pmu, "events", alias)).text);
	if (!terms)
		return fail_memory(err);
	if (!*terms)
		return refuse_term(event, alias, err);
	while (*terms) {
		const char *value, *term = take_term(&terms, &value);
		if (strcmp(value, "?") != 0)
			TRY(apply_term(event, term, value, err));
	}
	return 0;
}

int event_apply_terms(struct event_list *list, struct event *event, const char *terms,
		      struct hind_error *err)
{
	char *rest = arena_string(&list->strings, terms);
	if (!rest)
		return fail_memory(err);
	while (*rest) {
		const char *value, *term = take_term(&rest, &value);
		int known = apply_term(event, term, value, err);
		TRY(known ? known : apply_alias(list, event, term, err));
	}
	return 0;
}

/* The first letter of a kind leaves out all that no letter names. */
static void include_level(struct event *event, char letter)
{
	struct perf_attr *attr = &event->attr;
	bool first = !event->chose_levels;
	event->chose_levels = true;
	attr->exclude_user = letter != 'u' && (first || attr->exclude_user);
	attr->exclude_kernel = letter != 'k' && (first || attr->exclude_kernel);
	attr->exclude_hv = letter != 'h' && (first || attr->exclude_hv);
}

static void include_machine(struct event *event, char letter)
{
	struct perf_attr *attr = &event->attr;
	bool first = !event->chose_machines;
	event->chose_machines = true;
	attr->exclude_guest = letter != 'G' && (first || attr->exclude_guest);
	attr->exclude_host = letter != 'H' && (first || attr->exclude_host);
}

int event_apply_modifiers(struct event *event, const char *letters, struct hind_error *err)
{
	struct perf_attr *attr = &event->attr;
	for (const char *at = letters; *at; at++) {
		if (strchr("ukh", *at))
			include_level(event, *at);
		else if (strchr("GH", *at))
			include_machine(event, *at);
		else if (*at == 'p' && attr->precise_ip < MOST_PRECISE)
			attr->precise_ip++;
		else if (*at == 'P')
			event->most_precise = true;
		else if (*at == 'I')
			attr->exclude_idle = 1;
		else if (*at == 'S')
			event->reads_counts = true;
		else if (*at == 'D')
			attr->pinned = !event->is_member;
		else if (*at == 'e')
			attr->exclusive = !event->is_member;
		else
			return fail(
				err, HIND_ERR_ARGUMENT,
				"'%s' is not a list of modifiers; use u, k, h, G, H, I, P, S, D, "
				"e, and p up to three times",
				letters);
	}
	if (event->most_precise)
		attr->precise_ip = MOST_PRECISE;
	return 0;
}
