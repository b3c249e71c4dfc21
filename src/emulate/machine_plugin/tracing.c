#include "emulate/machine_plugin/tracing.h"

#include "base/table.h"
#include "base/vec.h"
#include "emulate/machine_plugin/modules.h"
#include "emulate/machine_plugin/processor.h"
#include "emulate/machine_plugin/records.h"
#include "emulate/machine_plugin/reports.h"
#include "emulate/machine_plugin/signals.h"
#include "emulate/plugin/blocks.h"

/* Linux maps its table of interrupt handlers here, for user mode too. */
#define IDT_ADDRESS 0xfffffe0000000000

enum {
	VECTORS = 256,
	EXCEPTIONS = 32,
	NMI_VECTOR = 2,
	/* A handler's first push is this near to its start. */
	HANDLER_REACH = 64,
};

struct idt_gate {
	uint16_t low, selector, flags, middle;
	uint32_t high, unused;
};

static bool is_tracing;
static uint64_t text_start, text_end;
static bool has_sent_text;
static struct table sent_pages;
static uint64_t handlers[VECTORS], lowest_handler, highest_handler;

static VEC(uint64_t) starts; /* of the blocks, by number */
/* What the instructions of the last block have added up, and what all of them would. */
static uint64_t *progress, whole_progress;

void tracing_start(uint64_t start, uint64_t end)
{
	struct idt_gate gates[VECTORS];
	if (!processor_read(IDT_ADDRESS, gates, sizeof(gates)))
		reports_fail(
			"cannot find the kernel's interrupt handlers; use Linux 4.15 or later");
	lowest_handler = UINT64_MAX;
	for (size_t i = 0; i < VECTORS; i++) {
		handlers[i] = gates[i].low | (uint64_t)gates[i].middle << 16 |
			      (uint64_t)gates[i].high << 32;
		lowest_handler = min_u64(lowest_handler, handlers[i] ? handlers[i] : UINT64_MAX);
		highest_handler = max_u64(highest_handler, handlers[i]);
	}
	text_start = start;
	text_end = end;
	progress = processor_counter();
	is_tracing = true;
}

static ALWAYS_INLINE void end_block(void)
{
	if (UNLIKELY(*progress != whole_progress))
		reports_add(CPU_CUT, *progress, NULL, 0);
	*progress = whole_progress = 0;
	if (UNLIKELY(records_are_waiting()))
		records_report();
}

void tracing_stop(void)
{
	if (is_tracing) {
		records_report();
		reports_add(CPU_STOP, 0, NULL, 0);
	}
	is_tracing = false;
}

/* A callback's data is the block's number, and above that its whole progress. */
static ALWAYS_INLINE void begin_block(const void *data)
{
	whole_progress = (uintptr_t)data >> 32;
	reports_add_block((uintptr_t)data);
}

static void on_block(unsigned cpu, void *data)
{
	(void)cpu;
	if (!is_tracing)
		return;
	end_block();
	begin_block(data);
}

static void on_movable_block(unsigned cpu, void *data)
{
	(void)cpu;
	if (!is_tracing)
		return;
	end_block();
	uint64_t address = processor_block_address();
	if (address != starts.items[(uint32_t)(uintptr_t)data])
		reports_add(CPU_MOVED, address, NULL, 0);
	begin_block(data);
}

static void enter_handler(enum cpu_report_type type, const void *data)
{
	if (!is_tracing)
		return;
	end_block();
	reports_add(CPU_CLOCK, processor_clock_lately(), NULL, 0);
	reports_add_handler(type);
	begin_block(data);
}

static void on_interrupt(unsigned cpu, void *data)
{
	(void)cpu;
	enter_handler(CPU_INTERRUPT, data);
}

static void on_exception(unsigned cpu, void *data)
{
	(void)cpu;
	enter_handler(CPU_EXCEPTION, data);
}

/* The processor aligns the stack to 16 bytes and pushes five words, the return address last, and
 * then perhaps an error code. So a handler's first push shows where that address is. */
static void on_push(unsigned cpu, uint32_t access, uint64_t address, void *data)
{
	(void)cpu, (void)access, (void)data;
	uint64_t saved;
	if (reports_await_return())
		reports_give_return(processor_read((address + 8) | 8, &saved, sizeof(saved))
					    ? saved
					    : UNKNOWN_RETURN);
}

/* The vector whose handler starts at @address or up to @reach bytes before, or -1. */
static int vector_near(uint64_t address, uint64_t reach)
{
	if (address < lowest_handler || address - reach > highest_handler)
		return -1;
	for (int vector = 0; vector < VECTORS; vector++)
		if (address - handlers[vector] <= reach)
			return vector;
	return -1;
}

/* Of a constant, a register, or the return address of a direct call. */
static bool is_push(uint8_t opcode)
{
	return opcode == 0x6a || opcode == 0x68 || (opcode & 0xf8) == 0x50 || opcode == 0xe8;
}

/* Gives the block's whole progress. */
static uint64_t watch_instructions(struct qemu_block *translation, const struct guest_block *block,
				   const uint8_t *code)
{
	bool starts_handler = vector_near(block->start, HANDLER_REACH) >= 0;
	uint64_t whole = 0;
	for (size_t i = 0; i < block->instructions; i++) {
		struct qemu_instruction *instruction = qemu_plugin_tb_get_insn(translation, i);
		if (starts_handler && is_push(code[whole >> PROGRESS_SIZE_SHIFT]))
			processor_watch_memory(instruction, on_push, NULL);
		uint64_t amount = qemu_plugin_insn_size(instruction) << PROGRESS_SIZE_SHIFT | 1;
		processor_count(instruction, amount);
		whole += amount;
	}
	return whole;
}

/* The page tables of user mode may lack it, but it is one piece of RAM. */
static void send_text(const uint8_t *in_ram)
{
	for (uint64_t at = text_start; at < text_end; at += GUEST_PAGE_SIZE)
		reports_add(CPU_PAGE, at, in_ram + (at - text_start), GUEST_PAGE_SIZE);
	has_sent_text = true;
}

static void send_pages(const struct guest_block *block, const uint8_t *in_ram)
{
	if (block->start >= text_start && block->start < text_end) {
		if (!has_sent_text && in_ram)
			send_text(in_ram - (block->start - text_start));
		return;
	}
	uint8_t page[GUEST_PAGE_SIZE];
	for (uint64_t at = block->start - block->start % sizeof(page);
	     at < block->start + block->size; at += sizeof(page)) {
		size_t known = sent_pages.count;
		if (table_intern(&sent_pages, at, 0) > known &&
		    processor_read(at, page, sizeof(page)))
			reports_add(CPU_PAGE, at, page, sizeof(page));
	}
}

static void watch_block(struct qemu_block *translation, uint64_t start, uint64_t whole)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	void *data = (void *)(uintptr_t)(whole << 32 | (starts.count - 1));
	int vector = vector_near(start, 0);
	bool may_move = !is_kernel_address(start) && processor_moves_blocks();
	qemu_block_callback *callback = may_move     ? on_movable_block
					: vector < 0 ? on_block
					: vector < EXCEPTIONS && vector != NMI_VECTOR
						? on_exception
						: on_interrupt;
	qemu_plugin_register_vcpu_tb_exec_cb(
		translation, callback,
		may_move ? QEMU_CALLBACK_READS_REGISTERS : QEMU_CALLBACK_USES_NO_REGISTERS, data);
}

void tracing_on_translation(struct qemu_block *translation)
{
	static struct {
		struct guest_block block;
		uint8_t code[2 * GUEST_PAGE_SIZE];
	} report;
	size_t count = qemu_plugin_tb_n_insns(translation);
	if (!is_tracing || !count)
		return;
	end_block();
	reports_add(CPU_CLOCK, processor_clock_now(), NULL, 0);

	const struct qemu_instruction *first = qemu_plugin_tb_get_insn(translation, 0);
	const struct qemu_instruction *last = qemu_plugin_tb_get_insn(translation, count - 1);
	uint64_t start = qemu_plugin_insn_vaddr(first);
	uint64_t size = qemu_plugin_insn_vaddr(last) + qemu_plugin_insn_size(last) - start;
	if (size > sizeof(report.code) || !processor_read(start, report.code, size))
		return;
	enum code_mode mode = processor_code_mode(start);
	report.block = describe_block(translation, report.code, mode);
	if (is_kernel_address(start))
		send_pages(&report.block, qemu_plugin_insn_haddr(first));
	if (!vec_push(&starts, start))
		reports_fail("ran out of memory");
	reports_add(CPU_BLOCK, mode, &report, sizeof(report.block) + report.block.size);
	watch_block(translation, start,
		    watch_instructions(translation, &report.block, report.code));
	modules_on_translation(translation, &report.block, report.code);
	signals_on_translation(translation, start);
}

void tracing_on_translations_dropped(void)
{
	starts.count = 0;
	if (is_tracing)
		reports_add(CPU_FORGET_BLOCKS, 0, NULL, 0);
}
