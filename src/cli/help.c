#include "cli/help.h"

enum { PAGE_WIDTH = 80, COMMAND_COLUMN = 16, OPTION_COLUMN = 28, EXAMPLE_COLUMN = 6 };

/* Fills lines from @margin on; the current one has already reached it. */
static void add_wrapped(struct text *text, const char *words, size_t margin)
{
	size_t column = margin;

	while (*words) {
		size_t length = strcspn(words, " \n");
		if (column > margin && column + 1 + length > PAGE_WIDTH) {
			text_char(text, '\n');
			text_repeat(text, ' ', margin);
			column = margin;
		} else if (column > margin) {
			text_char(text, ' ');
			column++;
		}
		text_bytes(text, words, length);
		column += length;
		words += length;
		if (*words == '\n') {
			text_char(text, '\n');
			text_repeat(text, ' ', margin);
			column = margin;
		}
		words += *words != '\0';
	}
	text_char(text, '\n');
}

/* Explains the term on the line that began at @line_start. */
static void add_explanation(struct text *text, size_t line_start, size_t column, const char *words)
{
	if (text->size - line_start + 2 > column) {
		text_char(text, '\n');
		line_start = text->size;
	}
	text_pad(text, line_start, -(int)column);
	add_wrapped(text, words, column);
}

static void add_option(struct text *text, const struct option_group *groups,
		       const struct option_spec *option)
{
	size_t line_start = text->size;

	if (own_letter(groups, option))
		text_printf(text, "  -%c, --%s", option->letter, option->name);
	else
		text_printf(text, "      --%s", option->name);
	if (option_value_is_optional(option))
		text_printf(text, "[=%s", option_optional_value(option));
	else if (option->value)
		text_printf(text, " %s", option->value);
	add_explanation(text, line_start, OPTION_COLUMN, option->help);
}

static void add_examples(struct text *text, const struct command *command)
{
	text_string(text, "\nExamples:\n");
	for (const struct example *example = command->examples; example->purpose; example++) {
		size_t line_start = text->size;
		text_printf(text, "  hindtrace %s%s%s", command->name,
			    *example->arguments ? " " : "", example->arguments);
		add_explanation(text, line_start, EXAMPLE_COLUMN, example->purpose);
	}
}

void help_command(struct text *text, const struct command *command)
{
	text_printf(text, "Usage: hindtrace %s %s\n\n", command->name, command->usage);
	add_wrapped(text, command->description ? command->description : command->summary, 0);

	for (const struct option_group *group = command->groups; group && group->options; group++) {
		if (group->title)
			text_printf(text, "\n%s:\n", group->title);
		for (const struct option_spec *option = group->options; option->name; option++) {
			if (option->help)
				add_option(text, command->groups, option);
		}
	}
	if (command->examples)
		add_examples(text, command);
}

void help_overview(struct text *text, const struct command *const *commands)
{
	text_string(text,
		    "Usage: hindtrace COMMAND [OPTIONS]\n\n"
		    "Shows exactly what a program did, from its trace in a perf.data file.\n\n"
		    "Commands:\n");
	for (; *commands; commands++) {
		size_t line_start = text->size;
		text_printf(text, "  %s", (*commands)->name);
		add_explanation(text, line_start, COMMAND_COLUMN, (*commands)->summary);
	}
	text_string(
		text,
		"\nTo try it on any x86-64 machine:\n"
		"  hindtrace record -- ls\n"
		"  hindtrace report\n\n"
		"'hindtrace help COMMAND' shows a command's options, and --version the version.\n"
		"Exit status: 0 done, 1 failed, 2 wrong usage, 3 damaged input read in part,\n"
		"4 above the limit of diff --fail-above.\n");
}
