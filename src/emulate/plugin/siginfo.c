#include "emulate/plugin/siginfo.h"

#include "emulate/plugin/guest.h"
#include "emulate/plugin/report.h"
#include "perfdata/deaths.h"

/* Every host that QEMU's registers can be found on numbers these as x86-64 does. */
enum { STANDARD_SIGNALS = 32 };

struct received_signal {
	bool is_known;
	int32_t code;
	uint64_t detail;
};

static _Thread_local struct received_signal received[STANDARD_SIGNALS];
static void (*qemu_handler)(int number, siginfo_t *info, void *context);

static bool is_watched(uint64_t number)
{
	return number < STANDARD_SIGNALS && signal_dumps_core((int)number);
}

static void on_host_signal(int number, siginfo_t *info, void *context)
{
	bool is_fault = signal_can_be_fault(number) && info->si_code > 0;

	received[number] = (struct received_signal){
		.is_known = true,
		.code = info->si_code,
		.detail =
			is_fault ? guest_address((uintptr_t)info->si_addr) : (uint32_t)info->si_pid,
	};
	qemu_handler(number, info, context);
	/* It returns only from a fault of its own, as when the program writes to code. */
	if (is_fault)
		received[number].is_known = false;
}

void siginfo_watch(uint64_t number)
{
	struct sigaction action;
	if (!is_watched(number) || sigaction((int)number, NULL, &action) ||
	    !(action.sa_flags & SA_SIGINFO) || action.sa_handler == SIG_DFL ||
	    action.sa_handler == SIG_IGN || action.sa_sigaction == on_host_signal ||
	    (qemu_handler && action.sa_sigaction != qemu_handler))
		return;
	qemu_handler = action.sa_sigaction;
	action.sa_sigaction = on_host_signal;
	sigaction((int)number, &action, NULL);
}

void siginfo_watch_all(void)
{
	for (uint64_t number = 1; number < STANDARD_SIGNALS; number++)
		siginfo_watch(number);
}

/* For an instruction that QEMU itself refused to run. */
static int32_t code_of_exception(uint64_t number, uint64_t ip)
{
	uint8_t byte;
	switch (number) {
	case SIGSEGV:
		return guest_read(ip, &byte, 1) ? SI_KERNEL : SEGV_MAPERR;
	case SIGILL:
		return ILL_ILLOPN;
	case SIGFPE:
		return FPE_INTDIV;
	case SIGTRAP:
		return SI_KERNEL;
	default:
		return SIGNAL_CODE_UNKNOWN;
	}
}

void siginfo_report(uint64_t number, uint64_t ip)
{
	if (!is_watched(number))
		return;
	struct received_signal info = received[number];
	received[number].is_known = false;
	if (!info.is_known)
		info = (struct received_signal){ .code = code_of_exception(number, ip),
						 .detail = ip };
	report_event(THREAD_SIGNAL_INFO, number | (uint64_t)(uint32_t)info.code << 32, info.detail);
}
