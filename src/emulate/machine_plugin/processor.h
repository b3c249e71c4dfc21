/* What the plugin can learn of QEMU's one processor, in any release. The plugin interface hides the
 * virtual clock, and in older releases the guest's memory, so this also calls functions that QEMU
 * exports for its own modules. */
#ifndef EMULATE_MACHINE_PLUGIN_PROCESSOR_H
#define EMULATE_MACHINE_PLUGIN_PROCESSOR_H

#include "arch/instruction.h"
#include "emulate/plugin/qemu.h"

typedef void qemu_memory_callback(unsigned cpu, uint32_t access, uint64_t address, void *data);

/* The name of a function that this QEMU does not export, or NULL. */
const char *processor_connect(void);

/* The rest is for the processor's own thread. */

/* By the page tables that are in force, but whatever they permit. */
bool processor_read(uint64_t address, void *bytes, size_t size);
bool processor_write(uint64_t address, const void *bytes, size_t size);
/* In a memory callback. */
uint64_t processor_physical_address(uint32_t access, uint64_t address);

/* Of the code at @address. Only while QEMU translates it. */
enum code_mode processor_code_mode(uint64_t address);

/* At the start of a block of 64-bit code. @label is as in "RDI=". It is slow. */
uint64_t processor_register(const char *label);

/* The TSC. Only while QEMU translates. */
uint64_t processor_clock_now(void);
/* The TSC as it was when QEMU last attended to its devices, which it does on waking. */
uint64_t processor_clock_lately(void);

/* QEMU 9 and later run one translation at every address at which its page is mapped. */
bool processor_moves_blocks(void);
/* In a block callback with QEMU_CALLBACK_READS_REGISTERS: where the block is this time. */
uint64_t processor_block_address(void);

/* A counter to which each instruction can add as it starts. */
uint64_t *processor_counter(void);
void processor_count(struct qemu_instruction *instruction, uint64_t amount);
void processor_watch_memory(struct qemu_instruction *instruction, qemu_memory_callback *callback,
			    void *data);

/* Soon drops all translations and hooks, and then calls @done. */
void processor_reset(uint64_t plugin, void (*done)(void));

#endif
