#include "record/emulator/plugin/signals.h"

#include <stdio.h>

#include "base/table.h"
#include "record/emulator/plugin/guest.h"
#include "record/emulator/plugin/qemu.h"
#include "record/emulator/plugin/report.h"

/* x86-64 Linux's numbers and layouts, whatever the host's are. */
enum { GUEST_SIGILL = 4, GUEST_SIGTRAP, GUEST_SIGBUS = 7, GUEST_SIGFPE, GUEST_SIGSEGV = 11 };

struct guest_action {
	uint64_t handler, flags, restorer;
};

struct guest_frame {
	uint64_t restorer;
	uint64_t flags, link, stack[3];
	uint64_t r8_to_r15[8], rdi, rsi, rbp, rbx, rdx, rax, rcx, rsp, rip;
};

enum { AS_HANDLER, AS_RESTORER };
enum { MOST_STACKED_FRAMES = 64 };

static struct table signal_code; /* by address and role */

static void note_address(uint64_t address, int role)
{
	struct table_entry *entry = table_insert(&signal_code, address, role);
	if (entry)
		entry->number = 1;
	else
		report_give_up();
}

void signals_note_action(uint64_t action)
{
	struct guest_action copy;
	if (!action || !guest_read(action, &copy, sizeof(copy)))
		return;
	report_lock();
	note_address(copy.handler, AS_HANDLER);
	note_address(copy.restorer, AS_RESTORER);
	report_unlock();
}

bool signals_is_handler(uint64_t address)
{
	return table_number(&signal_code, address, AS_HANDLER);
}

/* A handler starts with its context in rdx, just above the address that it returns to. */
static bool read_frame(uint64_t rsp, uint64_t rdx, struct guest_frame *frame)
{
	struct guest_frame copy;
	if (rdx != rsp + sizeof(uint64_t) || !guest_read(rsp, &copy, sizeof(copy)) ||
	    !table_number(&signal_code, copy.restorer, AS_RESTORER))
		return false;
	*frame = copy;
	return true;
}

static bool is_fault(uint64_t number)
{
	return number == GUEST_SIGILL || number == GUEST_SIGTRAP || number == GUEST_SIGBUS ||
	       number == GUEST_SIGFPE || number == GUEST_SIGSEGV;
}

static void report_delivery(const struct guest_registers *registers)
{
	struct guest_frame frame;
	uint64_t number = registers->rdi;
	report_lock();
	bool delivered = read_frame(registers->rsp, registers->rdx, &frame);
	/* Signals that arrive together interrupt each other's handlers before these start. */
	for (int i = 0; delivered && i < MOST_STACKED_FRAMES && signals_is_handler(frame.rip);
	     i++) {
		uint64_t earlier_number = frame.rdi;
		if (!read_frame(frame.rsp, frame.rdx, &frame))
			break;
		number = earlier_number;
	}
	report_unlock();
	if (delivered)
		report_event(is_fault(number) ? THREAD_FAULT : THREAD_SIGNAL, frame.rip,
			     registers->rsp);
}

void signals_report_handler(unsigned cpu, void *number)
{
	const struct guest_registers *registers = guest_registers();
	if (registers)
		report_delivery(registers);
	report_block(cpu, number);
}

static void report_death(bool by_fault)
{
	const struct guest_registers *registers = guest_registers();
	if (registers)
		report_event(by_fault ? THREAD_FAULT : THREAD_SIGNAL, registers->rip, 0);
	report_urgently();
}

/* All that QEMU 7.2 does before it dies of a signal that dumps core is print a line. That line is
 * our cue, and is not the program's output, so it goes no further. */
static ssize_t filter_qemu_message(void *unused, const char *text, size_t size)
{
	static const char cue[] = "qemu: uncaught target signal ";
	(void)unused;
	if (size > sizeof(cue) && !memcmp(text, cue, sizeof(cue) - 1)) {
		char digits[] = { text[sizeof(cue) - 1], text[sizeof(cue)], 0 };
		report_death(is_fault(strtoul(digits, NULL, 10)));
		return size;
	}
	ssize_t written = write(STDERR_FILENO, text, size);
	return written < 0 ? 0 : written;
}

static void on_exit_of_qemu(uint64_t plugin, void *unused)
{
	(void)plugin;
	(void)unused;
	report_death(false);
}

void signals_install(uint64_t plugin)
{
	FILE *filter =
		fopencookie(NULL, "w", (cookie_io_functions_t){ .write = filter_qemu_message });
	if (filter && !setvbuf(filter, NULL, _IOLBF, BUFSIZ))
		stderr = filter;
	qemu_plugin_register_atexit_cb(plugin, on_exit_of_qemu, NULL);
}
