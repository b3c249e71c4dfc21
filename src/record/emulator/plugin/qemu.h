/* The part of QEMU's plugin interface that we use. Distributions do not all ship its header.
 * Everything here is the same in interface versions 1 (QEMU 7.2 and 8) to 5 (QEMU 10.1). */
#ifndef RECORD_EMULATOR_PLUGIN_QEMU_H
#define RECORD_EMULATOR_PLUGIN_QEMU_H

#include "base/core.h"

#define EXPORTED __attribute__((visibility("default")))

enum { QEMU_NEWEST_INTERFACE = 5, QEMU_CALLBACK_USES_NO_REGISTERS = 0 };

struct qemu_block;
struct qemu_instruction;

struct qemu_description {
	const char *target;
	int oldest_interface, interface;
};

typedef void qemu_block_callback(unsigned cpu, void *data);

extern EXPORTED int qemu_plugin_version;
EXPORTED int qemu_plugin_install(uint64_t plugin, const struct qemu_description *qemu, int count,
				 char **arguments);

void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t plugin,
					   void (*callback)(uint64_t, struct qemu_block *));
void qemu_plugin_register_vcpu_tb_exec_cb(struct qemu_block *block, qemu_block_callback *callback,
					  int flags, void *data);
void qemu_plugin_register_vcpu_syscall_cb(uint64_t plugin,
					  void (*callback)(uint64_t, unsigned, int64_t, uint64_t,
							   uint64_t, uint64_t, uint64_t, uint64_t,
							   uint64_t, uint64_t, uint64_t));
void qemu_plugin_register_vcpu_syscall_ret_cb(uint64_t plugin, void (*callback)(uint64_t, unsigned,
										int64_t, int64_t));
void qemu_plugin_register_flush_cb(uint64_t plugin, void (*callback)(uint64_t));
void qemu_plugin_register_atexit_cb(uint64_t plugin, void (*callback)(uint64_t, void *),
				    void *data);

size_t qemu_plugin_tb_n_insns(const struct qemu_block *block);
struct qemu_instruction *qemu_plugin_tb_get_insn(const struct qemu_block *block, size_t index);
size_t qemu_plugin_insn_size(const struct qemu_instruction *instruction);
uint64_t qemu_plugin_insn_vaddr(const struct qemu_instruction *instruction);
void *qemu_plugin_insn_haddr(const struct qemu_instruction *instruction);

/* QEMU 10.0 declares this but does not have it. */
uint64_t qemu_plugin_start_code(void) __attribute__((weak));

/* Only in version 1. Never called: it tells which QEMU has loaded us. */
int qemu_plugin_n_vcpus(void) __attribute__((weak));

#endif
