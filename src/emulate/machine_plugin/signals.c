#include "emulate/machine_plugin/signals.h"

#include "emulate/machine_plugin/processor.h"
#include "emulate/machine_plugin/reports.h"

/* In the kernel's struct ksignal, the siginfo follows the action. */
enum { KERNEL_ACTION_SIZE = 32 };

static uint64_t functions[SIGNAL_STEP_COUNT];

void signals_start(uint64_t text_start, const void *offsets)
{
	for (size_t step = 0; step < SIGNAL_STEP_COUNT; step++) {
		uint32_t offset = load_u32((const uint32_t *)offsets + step);
		functions[step] = offset ? text_start + offset : 0;
	}
}

void signals_stop(void)
{
	memset(functions, 0, sizeof(functions));
}

static bool read_arguments(enum signal_step step, struct guest_siginfo *info)
{
	uint64_t first = processor_register("RDI=");
	switch (step) {
	case SIGNAL_HANDLED:
		/* The first says that there was no room for the handler's frame. */
		return !(uint32_t)first &&
		       processor_read(processor_register("RSI=") + KERNEL_ACTION_SIZE, info,
				      sizeof(*info));
	case SIGNAL_FATAL:
		return processor_read(first, info, sizeof(*info));
	default:
		info->detail = first;
		return true;
	}
}

static void on_function(unsigned cpu, void *data)
{
	(void)cpu;
	const uint64_t *function = data;
	enum signal_step step = (enum signal_step)(function - functions);
	struct guest_siginfo info = { 0 };
	if (*function && read_arguments(step, &info))
		reports_add(CPU_SIGNAL, step, &info, sizeof(info));
}

void signals_on_translation(struct qemu_block *translation, uint64_t start)
{
	for (size_t step = 0; step < SIGNAL_STEP_COUNT; step++)
		if (start && start == functions[step])
			qemu_plugin_register_vcpu_tb_exec_cb(translation, on_function,
							     QEMU_CALLBACK_READS_REGISTERS,
							     &functions[step]);
}
