#include "cli/manual.h"

#include <ctype.h>

#include "cli/help.h"

/* As plain text, in which roff finds no request and changes no character. */
static void add_escaped(struct text *text, const char *words)
{
	static const char special[] = "\\-'`~^";
	static const char *const escapes[] = { "\\e", "\\-", "\\(aq", "\\(ga", "\\(ti", "\\(ha" };

	for (; *words; words++) {
		const char *found = strchr(special, *words);
		if (*words == '.' && text->size && text->bytes[text->size - 1] == '\n')
			text_string(text, "\\&");
		if (found)
			text_string(text, escapes[found - special]);
		else if (*words == '\n')
			text_string(text, "\n.br\n");
		else
			text_char(text, *words);
	}
}

static void add_line(struct text *text, const char *request, const char *words)
{
	text_string(text, request);
	add_escaped(text, words);
	text_char(text, '\n');
}

/* @command is "" for the overview. */
static void add_title(struct text *text, const char *command, const char *summary)
{
	const char *dash = *command ? "\\-" : "";

	text_printf(text, ".TH HINDTRACE%s", dash);
	for (const char *letter = command; *letter; letter++)
		text_char(text, (char)toupper(*letter));
	text_printf(text, " 1 \"\" \"hindtrace %s\" \"User Commands\"\n.nh\n.ad l\n",
		    hind_version());
	text_printf(text, ".SH NAME\nhindtrace%s%s", dash, command);
	add_line(text, " \\- ", summary);
}

static void add_option(struct text *text, const struct option_group *groups,
		       const struct option_spec *option)
{
	text_string(text, ".TP\n");
	if (own_letter(groups, option))
		text_printf(text, "\\fB\\-%c\\fR, ", option->letter);
	text_string(text, "\\fB\\-\\-");
	add_escaped(text, option->name);
	if (option_value_is_optional(option)) {
		text_string(text, "\\fR[=");
		add_escaped(text, option_optional_value(option));
	} else if (option->value) {
		text_string(text, " \\fI");
		add_escaped(text, option->value);
	}
	add_line(text, "\\fR\n", option->help);
}

void manual_command(struct text *text, const struct command *command)
{
	add_title(text, command->name, command->summary);
	text_printf(text, ".SH SYNOPSIS\n.B hindtrace %s", command->name);
	add_line(text, "\n", command->usage);
	add_line(text, ".SH DESCRIPTION\n",
		 command->description ? command->description : command->summary);

	text_string(text, ".SH OPTIONS\n");
	for (const struct option_group *group = command->groups; group && group->options; group++) {
		if (group->title && strcmp(group->title, "Options") != 0)
			add_line(text, ".SS ", group->title);
		for (const struct option_spec *option = group->options; option->name; option++)
			if (option->help)
				add_option(text, command->groups, option);
	}

	if (command->examples)
		text_string(text, ".SH EXAMPLES\n");
	for (const struct example *example = command->examples; example && example->purpose;
	     example++) {
		text_printf(text, ".TP\n\\fBhindtrace %s ", command->name);
		add_escaped(text, example->arguments);
		add_line(text, "\\fR\n", example->purpose);
	}
	text_string(text, ".SH SEE ALSO\n.BR hindtrace (1)\n");
}

static const char overview_end[] =
	".SH ENVIRONMENT\n"
	".TP\n.B BROWSER\nThe program with which view opens its page.\n"
	".TP\n.B DEBUGINFOD_URLS\nServers to ask for missing programs and debug files.\n"
	".TP\n.B HINDTRACE_PERF_VERSION\nThe default of \\-\\-perf\\-version.\n"
	".TP\n.B HINDTRACE_PYTHON\nThe Python that script \\-s runs.\n"
	".TP\n.B HINDTRACE_QEMU\nThe emulator that record \\-\\-emulate runs.\n"
	".TP\n.B HINDTRACE_QEMU_SYSTEM\nThe one that it runs with \\-\\-kernel.\n"
	".TP\n.B NO_COLOR\nUnless it is empty, annotate dims nothing by default.\n"
	".TP\n.B PERF_BUILDID_DIR\nThe build id cache, in place of \\(ti/.debug.\n"
	".TP\n.B TMPDIR\nWhere pipes and archives are unpacked, and long calls wait, in unnamed files.\n"
	".SH EXIT STATUS\n"
	".TP\n.B 0\nDone.\n"
	".TP\n.B 1\nFailed.\n"
	".TP\n.B 2\nWrong usage.\n"
	".TP\n.B 3\nThe input is cut short or damaged, and all that was readable has been given.\n"
	".TP\n.B 4\nThe change is above the limit of diff \\-\\-fail\\-above.\n"
	".SH EXAMPLES\n"
	".nf\nhindtrace record \\-\\- ls\nhindtrace report\n.fi\n"
	".SH SEE ALSO\n.BR perf (1)\n";

void manual_overview(struct text *text, const struct command *const *commands)
{
	add_title(text, "", "Show exactly what a program did, from its trace");
	text_string(text,
		    ".SH SYNOPSIS\n.B hindtrace\nCOMMAND [OPTION]...\n.br\n"
		    ".B hindtrace help\n[\\-\\-man] [COMMAND]\n.br\n"
		    ".B hindtrace help\n\\-\\-bash | \\-\\-zsh\n.br\n"
		    ".B hindtrace \\-\\-version\n"
		    ".SH DESCRIPTION\n"
		    "Records and decodes Intel PT, Arm SPE, LBR and samples in perf.data files.\n"
		    "Without tracing hardware, it traces x86\\-64 programs by binary translation.\n"
		    ".SH COMMANDS\n");
	for (; *commands; commands++) {
		text_printf(text, ".TP\n.BR hindtrace\\-%s (1)", (*commands)->name);
		add_line(text, "\n", (*commands)->summary);
	}
	text_string(text, overview_end);
}
