/* The QEMU plugin behind `record --emulate`. It describes each block of code once, when QEMU
 * translates it, so that running the block costs only a store of its number. */
#include <stdio.h>

#include "arch/x86/decode.h"
#include "emulate/plugin/code.h"
#include "emulate/plugin/environment.h"
#include "emulate/plugin/exec.h"
#include "emulate/plugin/guest.h"
#include "emulate/plugin/qemu.h"
#include "emulate/plugin/report.h"
#include "emulate/plugin/signals.h"
#include "emulate/plugin/syscalls.h"

static bool started;
static uint32_t next_block_number;

/* Whether it is a string instruction with a rep prefix. These have no operand bytes. */
static bool repeats(const uint8_t *code, size_t size)
{
	static const char other_prefixes[] = "\x26\x2e\x36\x3e\x64\x65\x66\x67";
	bool has_rep = false;
	for (size_t i = 0; i + 1 < size; i++) {
		bool is_rep = code[i] == 0xf2 || code[i] == 0xf3, is_rex = code[i] >> 4 == 4;
		if (!is_rep && !is_rex &&
		    !memchr(other_prefixes, code[i], sizeof(other_prefixes) - 1))
			return false;
		has_rep |= is_rep;
	}
	uint8_t opcode = code[size - 1];
	return has_rep &&
	       ((opcode >= 0xa4 && opcode <= 0xaf) || (opcode >= 0x6c && opcode <= 0x6f));
}

static enum block_kind kind_of(const struct insn *last, const uint8_t *code)
{
	switch (last->class) {
	case INSN_PLAIN:
		return repeats(code, last->length) ? BLOCK_REPEAT : BLOCK_PLAIN;
	case INSN_CONDITIONAL:
		return BLOCK_CONDITIONAL;
	case INSN_JUMP:
		return BLOCK_JUMP;
	case INSN_CALL:
		/* A call to the next instruction only fetches the IP: PT keeps no return for it. */
		return last->displacement ? BLOCK_CALL : BLOCK_JUMP;
	case INSN_INDIRECT_CALL:
		return BLOCK_INDIRECT_CALL;
	case INSN_RETURN:
		return BLOCK_RETURN;
	case INSN_INTERRUPT:
	case INSN_SYSCALL:
		return BLOCK_KERNEL_ENTRY;
	default:
		return BLOCK_INDIRECT_JUMP;
	}
}

/* Describes the first @count instructions. False if the last is not whole: QEMU lists the start of
 * one that is invalid, and 7.2 also of one that crosses a page and so is left to the next block. */
static bool describe(const struct qemu_block *translation, size_t count, struct guest_block *block)
{
	const struct qemu_instruction *last = qemu_plugin_tb_get_insn(translation, count - 1);
	uint64_t address = qemu_plugin_insn_vaddr(last);
	size_t size = qemu_plugin_insn_size(last);
	block->target = address + size;
	block->size = address + size - block->start;
	block->instructions = count;
	block->last_size = size;
	block->kind = BLOCK_PLAIN;

	struct insn decoded;
	if (!x86_decode(guest_bytes(address), size, CODE_MODE_64, &decoded))
		return false;
	block->kind = kind_of(&decoded, guest_bytes(address));
	if (insn_is_direct(decoded.class))
		block->target += decoded.displacement;
	return true;
}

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
	size_t count = qemu_plugin_tb_n_insns(translation);
	const struct qemu_instruction *first = qemu_plugin_tb_get_insn(translation, 0);
	/* QEMU makes up the vsyscall page, which has no bytes. */
	if (!first || !qemu_plugin_insn_haddr(first) || !qemu_plugin_insn_size(first))
		return;
	struct guest_block block = { .start = qemu_plugin_insn_vaddr(first) };
	if (!started)
		start(translation, block.start, qemu_plugin_insn_haddr(first));
	if (!report_is_wanted())
		return;
	if (!describe(translation, count, &block) && count > 1)
		describe(translation, count - 1, &block);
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

static const char *argument(char **arguments, int count, const char *prefix)
{
	for (int i = 0; i < count; i++)
		if (!strncmp(arguments[i], prefix, strlen(prefix)))
			return arguments[i] + strlen(prefix);
	return NULL;
}

int qemu_plugin_install(uint64_t plugin, const struct qemu_description *qemu, int count,
			char **arguments)
{
	if (strcmp(qemu->target, "x86_64") != 0 || qemu->interface > QEMU_NEWEST_INTERFACE) {
		fprintf(stderr, "hindtrace: cannot use plugin interface %d of QEMU for %s\n",
			qemu->interface, qemu->target);
		return -1;
	}
	const char *channel = argument(arguments, count, "channel=");
	const char *ring = argument(arguments, count, "ring=");
	const char *program = argument(arguments, count, "program=");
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
