#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>

#include "base/suggest.h"
#include "cli/completion.h"
#include "cli/help.h"
#include "cli/input.h"
#include "cli/manual.h"
#include "cli/messages.h"
#include "cli/perf_only.h"
#include "cli/progress.h"

/* X(NAME) registers NAME_command. Help lists them in this order. */
/* clang-format off */
#define COMMANDS(X) \
	X(record) \
	X(info) \
	X(report) \
	X(view) \
	X(annotate) \
	X(diff) \
	X(last) \
	X(script) \
	X(inject) \
	X(export) \
	X(dump) \
	X(archive) \
	X(evlist) \
	X(buildid_list) \
	/* end */
/* clang-format on */

#define DECLARE(name) extern const struct command name##_command;
#define ADDRESS(name) &name##_command,
COMMANDS(DECLARE)
static const struct command *const commands[] = { COMMANDS(ADDRESS) NULL };

static int find_command(const char *name, struct hind_error *err, const struct command **out)
{
	struct suggestion suggestion = suggestion_for(name, strlen(name));
	suggestion_consider(&suggestion, "help");
	suggestion_consider(&suggestion, "--help");
	suggestion_consider(&suggestion, "--version");

	for (const struct command *const *command = commands; *command; command++) {
		if (!strcmp((*command)->name, name)) {
			*out = *command;
			return 0;
		}
		suggestion_consider(&suggestion, (*command)->name);
	}
	if (explain_perf_command(name, err))
		return HIND_ERR_ARGUMENT;
	if (suggestion.best)
		return fail(err, HIND_ERR_ARGUMENT, "unknown command '%s'; did you mean '%s'?",
			    name, suggestion.best);
	return fail(err, HIND_ERR_ARGUMENT, "unknown command '%s'; %s", name,
		    name[0] == '-' ? "options go after the command"
				   : "'hindtrace help' lists them");
}

static bool asks_for_help(const char *word)
{
	return !strcmp(word, "help") || !strcmp(word, "--help") || !strcmp(word, "-h");
}

static bool asks_for_version(const char *word)
{
	return !strcmp(word, "version") || !strcmp(word, "--version") || !strcmp(word, "-v");
}

typedef void overview_writer(struct text *text, const struct command *const *commands);
typedef void command_writer(struct text *text, const struct command *command);

/* @topic is a command's name, or NULL. */
static int show_topic(const char *topic, overview_writer *overview, command_writer *detail,
		      struct hind_error *err)
{
	AUTO_TEXT struct text text = { 0 };
	if (topic && !asks_for_help(topic)) {
		const struct command *command = NULL;
		TRY(find_command(topic, err, &command));
		detail(&text, command);
	} else {
		overview(&text, commands);
	}
	return print_text(&text, err);
}

static int show_help(const char *topic, struct hind_error *err)
{
	return show_topic(topic, help_overview, help_command, err);
}

static int run_help(char **words, struct hind_error *err)
{
	AUTO_TEXT struct text text = { 0 };
	const char *first = words[0] ? words[0] : "";

	if (!strcmp(first, "--man"))
		return show_topic(words[1], manual_overview, manual_command, err);
	if (!strcmp(first, "--bash"))
		completion_bash(&text, commands);
	else if (!strcmp(first, "--zsh"))
		completion_zsh(&text, commands);
	else
		return show_help(words[0], err);
	return print_text(&text, err);
}

static int show_version(struct hind_error *err)
{
	AUTO_TEXT struct text text = { 0 };
	/* Tools that run perf ask what it can do, and may be given a link to us in its place. */
	if (strcmp(program_invocation_short_name, "perf") == 0) {
		const struct perf_version *version;
		TRY(input_perf_version(&(struct input_settings){ 0 }, err, &version));
		text_printf(&text, "perf version %s.0-", version->name);
	}
	text_printf(&text, "hindtrace%s%s\n", text.size ? "-" : " ", hind_version());
	return print_text(&text, err);
}

static int show_usage(void)
{
	AUTO_TEXT struct text text = { 0 };
	help_overview(&text, commands);
	fputs(text_terminated(&text), stderr);
	return STATUS_USAGE;
}

static int parse_and_run(const struct command *command, char **arguments, void *settings,
			 struct hind_error *err)
{
	struct command_line line;
	int status = options_parse(command->groups, command->words == WORDS_LAST, arguments,
				   settings, err, &line);
	if (status)
		explain_perf_option(command->name, &line, err);
	if (!status && line.wants_help)
		return show_help(command->name, err);
	if (!status && line.words[0] && command->words == WORDS_NONE)
		status = fail(
			err, HIND_ERR_ARGUMENT, "unexpected argument '%s'%s", line.words[0],
			access(line.words[0], F_OK) ? "" : "; to read that file, put -i before it");
	if (!status)
		return command->run(settings, line.words, err);

	status = print_error(err);
	print_message("'hindtrace help %s' lists the options", command->name);
	return status;
}

static int run_command(const struct command *command, char **arguments, struct hind_error *err)
{
	AUTO_FREE void *settings = calloc(1, command->settings_size);
	if (!settings)
		return fail_memory(err);
	if (command->defaults)
		memcpy(settings, command->defaults, command->settings_size);

	int status = parse_and_run(command, arguments, settings, err);
	options_release(command->groups, settings);
	return status;
}

static int dispatch(char **arguments, struct hind_error *err)
{
	if (asks_for_help(arguments[0]))
		return run_help(arguments + 1, err);
	if (asks_for_version(arguments[0]))
		return show_version(err);

	const struct command *command = NULL;
	TRY(find_command(arguments[0], err, &command));
	return run_command(command, arguments + 1, err);
}

static void do_nothing(int number)
{
	(void)number;
}

/* Makes a closed pipe or a file size limit fail the write, so that the command can clean up.
 * SIG_IGN would do too, but the programs that we start inherit that, and must get it only if we
 * did. */
static void survive_signal(int number)
{
	struct sigaction action = { .sa_handler = do_nothing, .sa_flags = SA_RESTART };
	if (signal(number, SIG_IGN) != SIG_IGN)
		sigaction(number, &action, NULL);
}

/* Otherwise the next file that is opened would get the number, and messages or results with it.
 * What holds the place can be neither read nor written, and a program that we start finds it
 * closed. */
static void reserve_closed_descriptors(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/", O_PATH | O_CLOEXEC) < 0)
			return;
}

int main(int count, char **arguments)
{
	reserve_closed_descriptors();
	if (count < 2)
		return show_usage();
	survive_signal(SIGPIPE);
	survive_signal(SIGXFSZ);

	struct hind_error err = { 0 };
	int status = dispatch(arguments + 1, &err);
	progress_end();
	/* Dying of the signal tells a calling shell to stop too. */
	if (progress_stop_signal())
		raise(progress_stop_signal());
	return status < 0 ? (int)print_error(&err) : status;
}
