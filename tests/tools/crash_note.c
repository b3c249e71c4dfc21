/* Linked into the tests' copy of the command, to tell them of a crash wherever it ran. A status
 * cannot: a line may ignore it, and record also passes on that of a program which has crashed. */
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const int crashes[] = { SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGSYS };
static char note_path[PATH_MAX];

static void note_crash(int number)
{
	close(open(note_path, O_WRONLY | O_CREAT, 0666));
	raise(number);
}

__attribute__((constructor)) static void watch_for_crashes(void)
{
	static char spare_stack[1 << 16];
	const char *folder = getenv("HINDTRACE_TEST_FAILURES");
	struct sigaction action = { .sa_handler = note_crash,
				    .sa_flags = SA_RESETHAND | SA_ONSTACK };
	stack_t stack;

	if (!folder)
		return;
	snprintf(note_path, sizeof(note_path), "%s/crash", folder);
	/* A sanitizer keeps the stack and the handlers that it has set, and writes its
	 * own report. */
	if (!sigaltstack(NULL, &stack) && stack.ss_flags & SS_DISABLE)
		sigaltstack(&(stack_t){ .ss_sp = spare_stack, .ss_size = sizeof(spare_stack) },
			    NULL);
	for (size_t i = 0; i < sizeof(crashes) / sizeof(*crashes); i++) {
		struct sigaction before;
		if (!sigaction(crashes[i], NULL, &before) && before.sa_handler == SIG_DFL)
			sigaction(crashes[i], &action, NULL);
	}
}
