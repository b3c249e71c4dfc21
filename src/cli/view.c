#include "view/view.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>

#include "cli/many_inputs.h"
#include "cli/messages.h"
#include "cli/option_values.h"
#include "cli/progress.h"

struct view_settings {
	struct input_settings input;
	struct filter_spec filter;
	struct viewer_options viewer;
	bool no_open;
};

static int option_port(void *field, const char *value, struct hind_error *err)
{
	uint64_t port;
	TRY(parse_number_up_to(value, UINT16_MAX, err, &port));
	*(uint16_t *)field = (uint16_t)port;
	return 0;
}

#define SETTING(name) offsetof(struct view_settings, name)

static const struct option_spec view_options[] = {
	{ 0, "port", "PORT", option_port, SETTING(viewer.port),
	  "listen on this port of 127.0.0.1 (default: any that is free)" },
	{ 0, "no-open", NULL, option_flag, SETTING(no_open),
	  "print the address, but start no browser" },
	{ 0, "prefix", "DIR", option_string, SETTING(viewer.source.source_prefix),
	  "look for source files under DIR" },
	{ 0, "prefix-strip", "N", option_number, SETTING(viewer.source.stripped_parts),
	  "first take N folders off the start of their paths" },
	{ 0 },
};

/* It gets none of our streams or signals, so that it neither holds up a pipe nor ends with us. */
static void open_browser(const char *address)
{
	const char *chosen = getenv("BROWSER"), *program = chosen && *chosen ? chosen : "xdg-open";
	posix_spawn_file_actions_t files;
	posix_spawnattr_t attributes;
	sigset_t none;
	pid_t child;

	sigemptyset(&none);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSID);
	posix_spawn_file_actions_init(&files);
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		posix_spawn_file_actions_addopen(&files, fd, "/dev/null", O_RDWR, 0);
	int failure = posix_spawnp(&child, program, &files, &attributes,
				   (char *[]){ (char *)program, (char *)address, NULL }, environ);
	posix_spawn_file_actions_destroy(&files);
	posix_spawnattr_destroy(&attributes);
	if (failure)
		print_warning("cannot start %s: %s; open the address in a browser yourself",
			      program, strerror(failure));
}

/* A signal stays pending, so that no later work can miss it. */
static bool goes_on(void *context, uint64_t done, uint64_t total)
{
	sigset_t pending;

	sigpending(&pending);
	return !sigismember(&pending, SIGINT) && !sigismember(&pending, SIGTERM) &&
	       progress_update(context, done, total);
}

static void viewer_release(struct viewer **viewer)
{
	viewer_stop(*viewer);
}

static int run_view(void *data, char **words, struct hind_error *err)
{
	(void)words;
	struct view_settings *settings = data;
	AUTO(inputs_close) struct inputs inputs = { 0 };
	AUTO(filter_free) struct filter filter = { 0 };
	AUTO(viewer_release) struct viewer *viewer = NULL;
	AUTO_TEXT struct text line = { 0 };
	const struct tally *tally;
	sigset_t stop_signals;

	TRY(inputs_open(&settings->input, &(struct itrace){ 0 }, &settings->filter, err, &inputs));
	struct recording *recording = inputs.recording;
	TRY(recording_filter(recording, &settings->filter, err, &filter));
	settings->viewer.filter = &filter;
	input_advise_on_stacks(recording, &settings->viewer.chains);
	/* They are how a server is meant to end. Its threads inherit this, so we alone get them. */
	sigemptyset(&stop_signals);
	sigaddset(&stop_signals, SIGINT);
	sigaddset(&stop_signals, SIGTERM);
	pthread_sigmask(SIG_BLOCK, &stop_signals, NULL);
	TRY(viewer_start(recording, settings->viewer, err, &viewer));
	text_printf(&line, "%s\n", viewer_address(viewer));
	TRY(print_text(&line, err));
	if (!settings->no_open)
		open_browser(viewer_address(viewer));

	progress_begin("Reading", OUTPUT_AFTERWARDS);
	int status = viewer_read(viewer, (struct progress){ .update = goes_on }, err, &tally);
	progress_end();
	if (status < 0)
		return status == HIND_ERR_CANCELLED ? STATUS_DONE : status;
	status = input_finish(recording, tally);
	print_message("serving until Ctrl-C");
	sigwait(&stop_signals, &(int){ 0 });
	return status;
}

const struct command view_command = {
	.name = "view",
	.summary = "Explore a recording in a browser, down to each call and instruction",
	.usage = "[OPTIONS]",
	.description =
		"Shows a recording in a browser: a timeline, a flame graph and each function. "
		"It prints the address of a page, and serves that until Ctrl-C. It listens only "
		"on this machine, and answers only those who know the address.",
	.examples =
		(const struct example[]){
			{ "-i app.data",
			  "Open a timeline, a flame graph and a table of functions." },
			{ "--comms worker --time 40%-50%",
			  "Only those threads, for a tenth of the run." },
			{ "--no-open --port 8080",
			  "On a server; then ssh -L 8080:127.0.0.1:8080 to it, and open the address." },
			{ 0 },
		},
	.groups =
		(const struct option_group[]){
			{ "Input", input_options, SETTING(input) },
			{ "Server", view_options, 0 },
			{ "Call stacks of samples", stack_options, SETTING(viewer.chains) },
			{ "Filters", filter_options, SETTING(filter) },
			{ 0 },
		},
	.settings_size = sizeof(struct view_settings),
	.run = run_view,
};
