#include "emulate/machine_plugin/processor.h"

#include <dlfcn.h>
#include <stdio.h>

#include "base/prefix.h"

#define OPTIONAL __attribute__((weak))

enum { QEMU_INLINE_ADD = 0, QEMU_READS_AND_WRITES = 3 };

struct qemu_counter {
	void *scoreboard;
	size_t offset;
};

/* The start of GLib's arrays. */
struct glib_array {
	uint8_t *data;
	unsigned length;
};

struct qemu_register {
	void *handle;
	const char *name;
};

void qemu_plugin_register_vcpu_mem_cb(struct qemu_instruction *instruction,
				      qemu_memory_callback *callback, int flags, int accesses,
				      void *data);
void *qemu_plugin_get_hwaddr(uint32_t access, uint64_t address);
uint64_t qemu_plugin_hwaddr_phys_addr(const void *place);
void qemu_plugin_reset(uint64_t plugin, void (*done)(void), void *data);

/* Version 1 of the interface has the first, and later ones the others. */
OPTIONAL void qemu_plugin_register_vcpu_insn_exec_inline(struct qemu_instruction *instruction,
							 int operation, void *counter,
							 uint64_t amount);
OPTIONAL void
qemu_plugin_register_vcpu_insn_exec_inline_per_vcpu(struct qemu_instruction *instruction,
						    int operation, struct qemu_counter counter,
						    uint64_t amount);
OPTIONAL void *qemu_plugin_scoreboard_new(size_t size);
OPTIONAL void *qemu_plugin_scoreboard_find(void *scoreboard, unsigned cpu);
OPTIONAL struct glib_array *qemu_plugin_get_registers(void);
OPTIONAL int qemu_plugin_read_register(void *handle, struct glib_array *bytes);
OPTIONAL struct glib_array *g_byte_array_new(void);
OPTIONAL unsigned g_array_get_element_size(struct glib_array *array);

/* These are no part of the interface. */
OPTIONAL int64_t icount_get(void);
OPTIONAL void *qemu_get_cpu(int index);
OPTIONAL void cpu_dump_state(void *cpu, FILE *file, int flags);
OPTIONAL int cpu_memory_rw_debug(void *cpu, uint64_t address, void *bytes, size_t size,
				 bool writes);

static void *scoreboard;
static char state_text[4096];
static FILE *state_file;

const char *processor_connect(void)
{
	if (qemu_plugin_scoreboard_new)
		scoreboard = qemu_plugin_scoreboard_new(sizeof(uint64_t));
	state_file = fmemopen(state_text, sizeof(state_text), "w");
	return !icount_get			     ? "icount_get"
	       : !qemu_get_cpu			     ? "qemu_get_cpu"
	       : !cpu_dump_state		     ? "cpu_dump_state"
	       : !cpu_memory_rw_debug		     ? "cpu_memory_rw_debug"
	       : !dlsym(RTLD_DEFAULT, "current_cpu") ? "current_cpu"
						     : NULL;
}

bool processor_read(uint64_t address, void *bytes, size_t size)
{
	return !cpu_memory_rw_debug(qemu_get_cpu(0), address, bytes, size, false);
}

bool processor_write(uint64_t address, const void *bytes, size_t size)
{
	return !cpu_memory_rw_debug(qemu_get_cpu(0), address, (void *)bytes, size, true);
}

uint64_t processor_physical_address(uint32_t access, uint64_t address)
{
	return qemu_plugin_hwaddr_phys_addr(qemu_plugin_get_hwaddr(access, address));
}

/* Only the monitor's text shows the registers in every release. Gives where @label is, or NULL. */
static const char *find_in_state(const char *label)
{
	if (!state_file)
		return NULL;
	rewind(state_file);
	cpu_dump_state(qemu_get_cpu(0), state_file, 0);
	fflush(state_file);
	return strstr(state_text, label);
}

uint64_t processor_register(const char *label)
{
	const char *field = find_in_state(label);
	return field ? strtoull(field + strlen(label), NULL, 16) : 0;
}

enum code_mode processor_code_mode(uint64_t address)
{
	const char *kind = address > UINT32_MAX ? NULL : find_in_state(" CS");
	return kind && has_prefix(kind, " CS32")   ? CODE_MODE_32
	       : kind && has_prefix(kind, " CS16") ? CODE_MODE_16
						   : CODE_MODE_64;
}

uint64_t processor_clock_now(void)
{
	return icount_get();
}

/* QEMU aborts if the thread of a processor asks within a block, so this poses as another. */
uint64_t processor_clock_lately(void)
{
	static void *volatile *current;
	if (!current)
		current = dlsym(RTLD_DEFAULT, "current_cpu");
	void *cpu = *current;
	*current = NULL;
	uint64_t clock = icount_get();
	*current = cpu;
	return clock;
}

bool processor_moves_blocks(void)
{
	return qemu_plugin_read_register;
}

static void *find_register(const char *name)
{
	struct glib_array *list = qemu_plugin_get_registers();
	size_t size = g_array_get_element_size(list);
	for (size_t i = 0; i < list->length; i++) {
		const struct qemu_register *entry = (const void *)(list->data + i * size);
		if (!strcmp(entry->name, name))
			return entry->handle;
	}
	return NULL;
}

uint64_t processor_block_address(void)
{
	static struct glib_array *bytes;
	static void *handle;
	if (!bytes) {
		bytes = g_byte_array_new();
		handle = find_register("rip");
	}
	bytes->length = 0;
	qemu_plugin_read_register(handle, bytes);
	return bytes->length == sizeof(uint64_t) ? load_u64(bytes->data) : 0;
}

uint64_t *processor_counter(void)
{
	static uint64_t counter;
	return scoreboard ? qemu_plugin_scoreboard_find(scoreboard, 0) : &counter;
}

void processor_count(struct qemu_instruction *instruction, uint64_t amount)
{
	if (scoreboard)
		qemu_plugin_register_vcpu_insn_exec_inline_per_vcpu(
			instruction, QEMU_INLINE_ADD,
			(struct qemu_counter){ .scoreboard = scoreboard }, amount);
	else
		qemu_plugin_register_vcpu_insn_exec_inline(instruction, QEMU_INLINE_ADD,
							   processor_counter(), amount);
}

void processor_watch_memory(struct qemu_instruction *instruction, qemu_memory_callback *callback,
			    void *data)
{
	qemu_plugin_register_vcpu_mem_cb(instruction, callback, QEMU_CALLBACK_USES_NO_REGISTERS,
					 QEMU_READS_AND_WRITES, data);
}

void processor_reset(uint64_t plugin, void (*done)(void))
{
	qemu_plugin_reset(plugin, done, NULL);
}
