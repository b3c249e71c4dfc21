#include "cli/completion.h"

typedef void option_writer(struct text *text, const struct option_spec *option, char letter);

static void add_options(struct text *text, const struct command *command, option_writer *add)
{
	for (const struct option_group *group = command->groups; group && group->options; group++) {
		for (const struct option_spec *option = group->options; option->name; option++) {
			if (option->help)
				add(text, option, own_letter(command->groups, option));
		}
	}
}

/* A value such as "pt|spe" lists its own choices. */
static bool has_choices(const struct option_spec *option)
{
	return option->value && strchr(option->value, '|');
}

static void add_choices(struct text *text, const struct option_spec *option)
{
	for (const char *at = option->value; *at; at++)
		if (*at != '[' && *at != ']')
			text_char(text, *at == '|' ? ' ' : *at);
}

static void add_bash_name(struct text *text, const struct option_spec *option, char letter)
{
	if (letter)
		text_printf(text, " -%c", letter);
	text_printf(text, " --%s", option->name);
}

static void add_bash_choices(struct text *text, const struct option_spec *option, char letter)
{
	if (!has_choices(option) || option_value_is_optional(option))
		return;
	text_printf(text, "\t\t[[ $previous != --%s", option->name);
	if (letter)
		text_printf(text, " && $previous != -%c", letter);
	text_string(text, " ]] || choices='");
	add_choices(text, option);
	text_string(text, "'\n");
}

static const char bash_start[] =
	"# bash completion for hindtrace\n"
	"_hindtrace() {\n"
	"\tlocal word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}\n"
	"\tlocal options='' choices=''\n"
	"\tcase ${COMP_WORDS[1]} in\n";

/* With no reply, bash completes the name of a file. */
static const char bash_end[] =
	"\tif [[ \" ${COMP_WORDS[*]:0:COMP_CWORD} \" == *' -- '* ]]; then\n"
	"\t\tCOMPREPLY=()\n"
	"\t\t[[ $previous != -- ]] || mapfile -t COMPREPLY < <(compgen -c -- \"$word\")\n"
	"\t\treturn 0\n"
	"\tfi\n"
	"\t[[ $word != -* ]] || choices=\"--help$options\"\n"
	"\tmapfile -t COMPREPLY < <(compgen -W \"$choices\" -- \"$word\")\n"
	"}\n"
	"complete -o default -o bashdefault -F _hindtrace hindtrace\n";

void completion_bash(struct text *text, const struct command *const *commands)
{
	text_string(text, bash_start);
	for (const struct command *const *command = commands; *command; command++) {
		text_printf(text, "\t%s)\n\t\toptions='", (*command)->name);
		add_options(text, *command, add_bash_name);
		text_string(text, "'\n");
		add_options(text, *command, add_bash_choices);
		text_string(text, "\t\t;;\n");
	}
	text_string(text, "\tesac\n\tif ((COMP_CWORD == 1)) || [[ $previous == help ]]; then\n"
			  "\t\toptions=' --version' choices='help");
	for (; *commands; commands++)
		text_printf(text, " %s", (*commands)->name);
	text_string(text, "'\n\tfi\n");
	text_string(text, bash_end);
}

/* For within single quotes, and within one part of a specification for _arguments. */
static void add_zsh_escaped(struct text *text, const char *words)
{
	for (; *words; words++) {
		if (*words == '\'')
			text_string(text, "'\\''");
		else if (strchr("[]:\\", *words))
			text_printf(text, "\\%c", *words);
		else
			text_char(text, *words == '\n' ? ' ' : *words);
	}
}

static void add_zsh_meaning(struct text *text, const struct option_spec *option)
{
	text_char(text, '[');
	add_zsh_escaped(text, option->help);
	text_char(text, ']');
	if (option->value) {
		text_string(text, option_value_is_optional(option) ? "::" : ":");
		add_zsh_escaped(text, option->value);
		text_char(text, ':');
	}
	if (has_choices(option)) {
		text_char(text, '(');
		add_choices(text, option);
		text_char(text, ')');
	} else if (option->value) {
		bool is_folder = strstr(option->value, "DIR") || strstr(option->value, "FOLDER");
		bool is_file = strstr(option->value, "FILE") || strstr(option->value, "ELF");
		text_string(text, is_folder ? "_files -/" : is_file ? "_files" : " ");
	}
	text_string(text, "' \\\n");
}

static void add_zsh_option(struct text *text, const struct option_spec *option, char letter)
{
	bool is_optional = option_value_is_optional(option);

	if (letter) {
		text_printf(text, "\t\t'*-%c%s", letter,
			    is_optional	    ? "-"
			    : option->value ? "+"
					    : "");
		add_zsh_meaning(text, option);
	}
	text_printf(text, "\t\t'*--%s%s", option->name,
		    is_optional	    ? "=-"
		    : option->value ? "="
				    : "");
	add_zsh_meaning(text, option);
}

void completion_zsh(struct text *text, const struct command *const *commands)
{
	static const char *const words[] = { [WORDS_NONE] = "",
					     [WORDS_ANYWHERE] = " '*:name:()'",
					     [WORDS_FILES] = " '*:file:_files'",
					     [WORDS_LAST] = " '*::program:_normal'" };

	text_string(text, "#compdef hindtrace\n\nlocal -a subcommands=(\n");
	for (const struct command *const *command = commands; *command; command++) {
		text_printf(text, "\t'%s:", (*command)->name);
		add_zsh_escaped(text, (*command)->summary);
		text_string(text, "'\n");
	}
	text_string(text, "\t'help:Show the options of a command'\n)\n\n"
			  "if ((CURRENT == 2)) || [[ $words[2] == help ]]; then\n"
			  "\t_describe command subcommands\n\treturn\nfi\n"
			  "shift words\n((CURRENT--))\ncase $words[1] in\n");
	for (; *commands; commands++) {
		text_printf(text, "%s)\n\t_arguments -s -S \\\n", (*commands)->name);
		add_options(text, *commands, add_zsh_option);
		text_printf(text, "\t\t'--help[show these options]'%s\n\t;;\n",
			    words[(*commands)->words]);
	}
	text_string(text, "esac\n");
}
