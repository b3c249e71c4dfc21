/* The QEMU plugin behind `record --emulate --kernel`. While the kernel boots, it only looks for the
 * marked instructions of the guest's first process. */
#include <stdio.h>

#include "emulate/machine_plugin/modules.h"
#include "emulate/machine_plugin/processor.h"
#include "emulate/machine_plugin/records.h"
#include "emulate/machine_plugin/reports.h"
#include "emulate/machine_plugin/signals.h"
#include "emulate/machine_plugin/tracing.h"

static uint64_t plugin_id;
static struct machine_channel *channel;
static uint8_t *ram;

static void register_hooks(void);

static void on_reset(void)
{
	register_hooks();
	const uint64_t *arguments = channel->mailbox.arguments;
	tracing_start(arguments[0], arguments[1]);
	modules_start(arguments[1], arguments[2]);
	signals_start(arguments[0], arguments + 3);
}

static void on_order(unsigned cpu, uint32_t access, uint64_t address, void *data)
{
	(void)cpu, (void)access, (void)data;
	struct mailbox *mailbox = &channel->mailbox;
	if (address != MAILBOX_ADDRESS)
		return;
	if (!processor_read(MAILBOX_ADDRESS, mailbox, sizeof(*mailbox)) ||
	    !processor_read(MAILBOX_DATA, channel->data, channel->data_size))
		reports_fail("cannot read the guest's memory");
	reports_await_order();
	if (!processor_write(MAILBOX_ADDRESS, mailbox, sizeof(*mailbox)) ||
	    !processor_write(MAILBOX_DATA, channel->data, channel->data_size))
		reports_fail("cannot write the guest's memory");

	/* QEMU 7.2 can crash in a second reset, so the callbacks stay after the trace. */
	if (mailbox->kind == ORDER_START_TRACE)
		processor_reset(plugin_id, on_reset);
	if (mailbox->kind == ORDER_STOP_TRACE) {
		tracing_stop();
		signals_stop();
		modules_start(UINT64_MAX, 0);
	}
}

static void on_itself(unsigned cpu, uint32_t access, uint64_t address, void *instruction)
{
	(void)cpu;
	if (!ram)
		ram = (uint8_t *)instruction - processor_physical_address(access, address);
}

static void on_ring_page(unsigned cpu, uint32_t access, uint64_t address, void *data)
{
	(void)cpu, (void)data;
	if (channel->mailbox.kind == ORDER_SHOW_RING)
		records_add_page(ram + processor_physical_address(access, address));
}

static void watch_mark(struct qemu_instruction *instruction)
{
	static const uint8_t opcode[] = { 0x81, 0x3f };
	uint8_t *code = qemu_plugin_insn_haddr(instruction);
	if (!code || qemu_plugin_insn_size(instruction) != sizeof(opcode) + sizeof(uint32_t) ||
	    memcmp(code, opcode, sizeof(opcode)) != 0)
		return;
	uint32_t mark = load_u32(code + sizeof(opcode));
	qemu_memory_callback *callback = mark == MARK_ORDER	  ? on_order
					 : mark == MARK_ITSELF	  ? on_itself
					 : mark == MARK_RING_PAGE ? on_ring_page
								  : NULL;
	if (callback)
		processor_watch_memory(instruction, callback, code);
}

static void on_translation(struct qemu_block *translation)
{
	for (size_t i = 0; i < qemu_plugin_tb_n_insns(translation); i++) {
		struct qemu_instruction *instruction = qemu_plugin_tb_get_insn(translation, i);
		if (qemu_plugin_insn_vaddr(instruction) - INIT_ADDRESS >= INIT_SIZE)
			break;
		watch_mark(instruction);
	}
	tracing_on_translation(translation);
}

static void register_hooks(void)
{
	qemu_register_hooks(
		plugin_id,
		&(struct qemu_hooks){ .translation = on_translation,
				      .translations_dropped = tracing_on_translations_dropped });
}

int qemu_plugin_install(uint64_t plugin, const struct qemu_description *qemu, int count,
			char **arguments)
{
	const char *memory = qemu_argument(arguments, count, "channel=");
	const char *wake = qemu_argument(arguments, count, "wake=");
	if (!qemu_is_usable(qemu) || !memory || !wake)
		return -1;
	const char *missing = processor_connect();
	if (missing) {
		fprintf(stderr,
			"hindtrace's plugin needs %s, which only a QEMU that was configured with "
			"--enable-modules exports\n",
			missing);
		return -1;
	}
	channel = reports_connect((int)strtol(memory, NULL, 10), (int)strtol(wake, NULL, 10));
	if (!channel)
		return -1;
	plugin_id = plugin;
	register_hooks();
	return 0;
}
