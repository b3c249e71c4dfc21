#include "cli/progress.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/clock.h"

enum { FIRST_DRAW_NS = NS_PER_SECOND / 2, REDRAW_NS = NS_PER_SECOND / 10 };

static const int stop_signals[] = { SIGINT, SIGTERM };

static struct {
	const char *label; /* NULL outside progress_begin() and progress_end() */
	bool enabled, drawn;
	uint64_t next_draw_ns;
	struct sigaction saved[COUNT_OF(stop_signals)];
} line;

static volatile sig_atomic_t stop_signal;

/* The far end of a pipe is often a pager, or a filter that prints. */
static bool output_may_reach_terminal(void)
{
	struct stat status;
	return isatty(STDOUT_FILENO) || fstat(STDOUT_FILENO, &status) < 0 ||
	       S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode);
}

static bool terminal_can_show_line(void)
{
	const char *type = getenv("TERM");
	pid_t foreground = tcgetpgrp(STDERR_FILENO);
	bool in_background = foreground > 0 && foreground != getpgrp();
	return isatty(STDERR_FILENO) && !in_background && !(type && !strcmp(type, "dumb"));
}

static void note_stop_signal(int number)
{
	stop_signal = number;
}

struct progress progress_begin(const char *label, enum progress_output output)
{
	progress_end();
	line.label = label;
	bool may_block = output == OUTPUT_MEANWHILE && output_may_reach_terminal();
	line.enabled = !may_block && output != OUTPUT_BY_SCRIPT;
	line.next_draw_ns = monotonic_ns() + FIRST_DRAW_NS;

	struct sigaction action = { .sa_handler = note_stop_signal, .sa_flags = SA_RESETHAND };
	for (size_t i = 0; i < COUNT_OF(stop_signals); i++) {
		sigaction(stop_signals[i], NULL, &line.saved[i]);
		/* A write to a pipe or a terminal can block, and the request would never
		 * be seen. */
		if (!may_block && line.saved[i].sa_handler != SIG_IGN)
			sigaction(stop_signals[i], &action, NULL);
	}
	return (struct progress){ .update = progress_update };
}

static void draw(uint64_t done, uint64_t total)
{
	if (total)
		fprintf(stderr, "\r%s: %d%%\033[K", line.label,
			(int)(100.0 * (double)min_u64(done, total) / (double)total));
	else
		fprintf(stderr, "\r%s: %" PRIu64 " MiB\033[K", line.label, done >> 20);
	line.drawn = true;
}

bool progress_update(void *context, uint64_t done, uint64_t total)
{
	(void)context;
	if (line.enabled && monotonic_ns() >= line.next_draw_ns) {
		line.next_draw_ns = monotonic_ns() + REDRAW_NS;
		if (terminal_can_show_line())
			draw(done, total);
	}
	return !stop_signal;
}

void progress_erase(void)
{
	if (line.drawn)
		fputs("\r\033[K", stderr);
	line.drawn = false;
}

void progress_end(void)
{
	progress_erase();
	for (size_t i = 0; line.label && i < COUNT_OF(stop_signals); i++)
		sigaction(stop_signals[i], &line.saved[i], NULL);
	line.label = NULL;
	line.enabled = false;
}

int progress_stop_signal(void)
{
	return stop_signal;
}
