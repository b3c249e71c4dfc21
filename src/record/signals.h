/* The signals by which a user steers a recording. */
#ifndef RECORD_SIGNALS_H
#define RECORD_SIGNALS_H

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>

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

/* Starts a thread that leaves all signals to the recorder. False if the system refuses. */
static inline bool start_helper_thread(pthread_t *thread, void *(*run)(void *), void *argument)
{
	sigset_t all, callers;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &callers);
	bool has_started = !pthread_create(thread, NULL, run, argument);
	pthread_sigmask(SIG_SETMASK, &callers, NULL);
	return has_started;
}

static inline void terminate_program(pid_t pid)
{
	kill(pid, SIGTERM);
	kill(pid, SIGCONT); /* one that is stopped would never end */
}

#endif
