/* The signals by which a user steers a recording. */
#ifndef RECORD_SIGNALS_H
#define RECORD_SIGNALS_H

#include <signal.h>

enum {
	SNAPSHOT_SIGNAL = SIGUSR2,
	/* How long a program that is told to end may take, with its clean-up still traced. */
	GRACE_NS = 2000000000,
};

/* That one, and those that ask for the end. */
static inline sigset_t steering_signals(void)
{
	sigset_t signals;
	sigemptyset(&signals);
	sigaddset(&signals, SNAPSHOT_SIGNAL);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGQUIT);
	struct sigaction hangup;
	if (!sigaction(SIGHUP, NULL, &hangup) && hangup.sa_handler != SIG_IGN) /* as under nohup */
		sigaddset(&signals, SIGHUP);
	return signals;
}

#endif
