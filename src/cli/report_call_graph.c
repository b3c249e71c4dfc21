#include "cli/report_call_graph.h"

#include <stdio.h>

#include "base/prefix.h"
#include "base/quantity.h"
#include "cli/messages.h"
#include "cli/option_values.h"

static bool take_layout(struct call_graph_spec *spec, const char *word)
{
	static const struct {
		const char *name;
		enum graph_layout layout;
	} layouts[] = { { "graph", LAYOUT_TREE },
			{ "flat", LAYOUT_CHAINS },
			{ "fractal", LAYOUT_FRACTAL },
			{ "folded", LAYOUT_CHAINS } };

	for (size_t i = 0; i < COUNT_OF(layouts); i++) {
		if (has_prefix(layouts[i].name, word)) {
			spec->style.layout = layouts[i].layout;
			return true;
		}
	}
	return false;
}

/* As in perf, the start of a word is enough. The first number is the threshold. */
static int take_word(struct call_graph_spec *spec, const char *word, unsigned *numbers,
		     struct hind_error *err)
{
	if (strchr("0123456789.", *word) && (*numbers)++)
		return parse_number(word, err, &spec->style.most_chains);
	if (strchr("0123456789.", *word)) {
		spec->has_min_percent = true;
		return option_percent(&spec->style.min_percent, word, err);
	}

	if (take_layout(spec, word))
		return 0;
	if (has_prefix("none", word))
		spec->is_none = true;
	else if (has_prefix("caller", word))
		spec->order = ORDER_CALLER;
	else if (has_prefix("callee", word))
		spec->order = ORDER_CALLEE;
	else if (has_prefix("function", word))
		spec->has_lines = false;
	else if (has_prefix("address", word) || has_prefix("srcline", word))
		spec->has_lines = true;
	else if (has_prefix("branch", word))
		return fail(
			err, HIND_ERR_ARGUMENT,
			"a tree has no branches; use --branches, or 'hindtrace script -F brstacksym'");
	else if (!has_prefix("percent", word) && !has_prefix("period", word) &&
		 !has_prefix("count", word))
		return fail(
			err, HIND_ERR_ARGUMENT,
			"'%s' is not graph, fractal, flat, folded, none, caller, callee, function, "
			"srcline, address, percent, period, count or a number",
			word);
	return 0;
}

int option_call_graph(void *field, const char *value, struct hind_error *err)
{
	struct call_graph_spec *spec = field;
	unsigned numbers = 0;

	spec->is_given = true;
	spec->is_none = false;
	for (size_t length; *(value += strspn(value, ",")); value += length) {
		char word[64];
		length = strcspn(value, ",");
		snprintf(word, sizeof(word), "%.*s", (int)length, value);
		if (is_listed("fp,dwarf,lbr", word)) {
			print_warning(
				"-g %s says how to record stacks; report shows those that the "
				"recording has",
				word);
			/* The bytes of stack to copy are no threshold. */
			if (value[length] == ',')
				length += 1 + strspn(value + length + 1, "0123456789");
			continue;
		}
		TRY(take_word(spec, word, &numbers, err));
	}
	return 0;
}

int option_tree(void *field, const char *value, struct hind_error *err)
{
	struct call_graph_spec *spec = field;

	(void)value;
	if (!spec->order)
		spec->order = ORDER_CALLER;
	return option_call_graph(spec, "", err);
}

int option_inverted(void *field, const char *value, struct hind_error *err)
{
	(void)value, (void)err;
	struct call_graph_spec *spec = field;

	spec->is_given = true;
	spec->order = ORDER_CALLER;
	return 0;
}
