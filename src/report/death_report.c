#include "report/death_report.h"

#include <inttypes.h>

struct signal_code {
	int number; /* 0 for any signal */
	int code;
	const char *name, *meaning;
};

#define CODE(number, code, meaning)          \
	{                                    \
		number, code, #code, meaning \
	}

static const struct signal_code codes[] = {
	CODE(SIGSEGV, SEGV_MAPERR, "nothing is mapped there"),
	CODE(SIGSEGV, SEGV_ACCERR, "its mapping forbids that access"),
	CODE(SIGSEGV, SEGV_PKUERR, "a protection key forbids that access"),
	CODE(SIGSEGV, SI_KERNEL,
	     "a protection fault, as from an impossible pointer or return address"),
	CODE(SIGBUS, BUS_ADRALN, "it is misaligned"),
	CODE(SIGBUS, BUS_ADRERR, "the mapped file has no such page"),
	CODE(SIGBUS, SI_KERNEL, "a stack fault, as from an impossible frame pointer"),
	CODE(SIGILL, ILL_ILLOPN, "an illegal instruction"),
	CODE(SIGFPE, FPE_INTDIV, "an integer division by zero, or one that overflows"),
	CODE(SIGFPE, FPE_FLTDIV, "a floating-point division by zero"),
	CODE(SIGFPE, FPE_FLTOVF, "a floating-point overflow"),
	CODE(SIGFPE, FPE_FLTINV, "an invalid floating-point operation"),
	CODE(SIGTRAP, SI_KERNEL, "a breakpoint instruction"),
	CODE(0, SI_KERNEL, "from the kernel"),
	CODE(0, SI_USER, NULL),
	CODE(0, SI_TKILL, NULL),
	CODE(0, SI_QUEUE, NULL),
};

static struct signal_code code_of(const struct noted_signal *signal)
{
	for (size_t i = 0; i < COUNT_OF(codes); i++)
		if (codes[i].code == signal->code &&
		    (!codes[i].number || codes[i].number == signal->number))
			return codes[i];
	return (struct signal_code){ 0 };
}

static void add_name(int number, struct text *text)
{
	const char *name = sigabbrev_np(number);
	if (name)
		text_printf(text, "SIG%s", name);
	else
		text_printf(text, "signal %d", number);
}

void signal_text(const struct noted_signal *signal, int32_t pid, struct text *text)
{
	const char *meaning = code_of(signal).meaning;

	add_name(signal->number, text);
	if (signal_has_address(signal))
		text_printf(text, " at address 0x%" PRIx64, signal->address);
	if (meaning)
		text_printf(text, " (%s)", meaning);
	else if (signal->sender == pid)
		text_string(text, " (which it sent to itself)");
	else if (signal->sender)
		text_printf(text, " (sent by process %d)", signal->sender);
}

void death_end_text(const struct death *death, struct text *text)
{
	if (!death->fatal.number) {
		text_printf(text, "exited with status %d", death->exit_status);
		return;
	}
	text_string(text, "died of ");
	signal_text(&death->fatal, death->pid, text);
	if (death->fatal.tid != -1)
		text_printf(text, " in thread %d", death->fatal.tid);
}

void death_text(const struct death *death, struct text *text)
{
	const struct noted_signal *first = death->handled;

	text_printf(text, "process %d ", death->pid);
	death_end_text(death, text);
	if (!death->handled_count)
		return;
	text_string(text, ", after a handler had taken ");
	signal_text(first, death->pid, text);
	text_printf(text, " in thread %d", first->tid);
}

void signal_json(struct json *json, const char *key, const struct noted_signal *signal)
{
	AUTO_TEXT struct text name = { 0 };
	if (!signal) {
		json_string(json, key, NULL);
		return;
	}
	json_open(json, key, '{');
	add_name(signal->number, &name);
	json_take_text(json, "name", &name);
	json_signed(json, "number", signal->number);
	if (signal->code != SIGNAL_CODE_UNKNOWN) {
		json_signed(json, "code", signal->code);
		json_string(json, "code_name", code_of(signal).name);
	}
	if (signal_has_address(signal))
		json_hex(json, "address", signal->address);
	if (signal->sender)
		json_signed(json, "sender", signal->sender);
	json_id(json, "tid", signal->tid);
	if (signal->time)
		json_number(json, "time_ns", signal->time);
	json_close(json, '}');
}

void death_json(struct json *json, const char *key, const struct death *death)
{
	if (!death) {
		json_string(json, key, NULL);
		return;
	}
	json_open(json, key, '{');
	json_signed(json, "pid", death->pid);
	signal_json(json, "signal", death->fatal.number ? &death->fatal : NULL);
	if (!death->fatal.number)
		json_signed(json, "exit_status", death->exit_status);
	json_open(json, "handled", '[');
	for (size_t i = 0; i < death->handled_count; i++)
		signal_json(json, NULL, &death->handled[i]);
	json_close(json, ']');
	json_close(json, '}');
}
