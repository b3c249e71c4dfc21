/* The QEMU plugin behind `record --emulate`. It describes each block of code once, when QEMU
 * translates it, so that running the block costs only a store of its number. */
#include "emulate/plugin/blocks.h"
#include "emulate/plugin/code.h"
#include "emulate/plugin/environment.h"
#include "emulate/plugin/exec.h"
#include "emulate/plugin/guest.h"
#include "emulate/plugin/qemu.h"
#include "emulate/plugin/report.h"
#include "emulate/plugin/siginfo.h"
#include "emulate/plugin/signals.h"
#include "emulate/plugin/syscalls.h"

static bool started;
static uint32_t next_block_number;

static void define_block(struct qemu_block *translation, const struct guest_block *block)
{
	static struct message message = { .type = MESSAGE_BLOCK };
	report_lock();
	if (!code_report(block->start, block->start + block->size))
		report_give_up();
	message.block = *block;
	report_message(&message, &message.block + 1);
	qemu_block_callback *callback =
		signals_is_handler(block->start) ? signals_report_handler : report_block;
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	void *number = (void *)(uintptr_t)next_block_number++;
	report_unlock();
	qemu_plugin_register_vcpu_tb_exec_cb(translation, callback, QEMU_CALLBACK_USES_NO_REGISTERS,
					     number);
}

static NEVER_INLINE void prepare_program(const struct guest_registers *guess)
{
	if (environment_of_program())
		return;
	guest_adopt_registers(guess);
	environment_restore();
}

static void on_entry_point(unsigned cpu, void *unused)
{
	(void)cpu, (void)unused;
	prepare_program(guest_guess_registers());
}

/* The program needs its environment even if the recorder has gone. */
static void start(struct qemu_block *translation, uint64_t entry_point, const void *bytes)
{
	started = true;
	guest_locate(entry_point, bytes);
	siginfo_watch_all();
	qemu_plugin_register_vcpu_tb_exec_cb(translation, on_entry_point,
					     QEMU_CALLBACK_USES_NO_REGISTERS, NULL);
	/* Tools take a process's first mapping to be its program, not its dynamic linker. */
	report_lock();
	if (qemu_plugin_start_code && !code_report_file(qemu_plugin_start_code()))
		report_give_up();
	report_unlock();
}

static void on_translation(struct qemu_block *translation)
{
	const struct qemu_instruction *first = qemu_plugin_tb_get_insn(translation, 0);
	/* QEMU makes up the vsyscall page, which has no bytes. */
	if (!first || !qemu_plugin_insn_haddr(first) || !qemu_plugin_insn_size(first))
		return;
	uint64_t address = qemu_plugin_insn_vaddr(first);
	if (!started)
		start(translation, address, qemu_plugin_insn_haddr(first));
	if (!report_is_wanted())
		return;
	struct guest_block block = describe_block(translation, guest_bytes(address), CODE_MODE_64);
	define_block(translation, &block);
}

/* No thread is running translated code now. */
static void on_translations_dropped(void)
{
	static struct message message = { .type = MESSAGE_FORGET_BLOCKS };
	report_lock();
	report_message(&message, &message.task);
	next_block_number = ~next_block_number & BLOCK_GENERATION;
	report_unlock();
}

int qemu_plugin_install(uint64_t plugin, const struct qemu_description *qemu, int count,
			char **arguments)
{
	if (!qemu_is_usable(qemu))
		return -1;
	const char *channel = qemu_argument(arguments, count, "channel=");
	const char *ring = qemu_argument(arguments, count, "ring=");
	const char *program = qemu_argument(arguments, count, "program=");
	if (!channel || !ring || !program ||
	    !report_connect(strtol(channel, NULL, 10), strtol(ring, NULL, 10), program))
		return -1;
	exec_note_program(program);
	signals_install();
	qemu_register_hooks(plugin,
			    &(struct qemu_hooks){ .translation = on_translation,
						  .translations_dropped = on_translations_dropped,
						  .syscall = syscalls_on_entry,
						  .syscall_return = syscalls_on_return,
						  .exit = signals_on_exit });
	return 0;
}
