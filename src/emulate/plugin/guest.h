/* The emulated program's memory and registers. */
#ifndef EMULATE_PLUGIN_GUEST_H
#define EMULATE_PLUGIN_GUEST_H

#include "base/arena.h"

/* How QEMU's state of an x86-64 processor starts. */
struct guest_registers {
	uint64_t rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8_to_r15[8], rip;
};

/* Called with the first code that QEMU translates. */
void guest_locate(uint64_t address, const void *bytes);

const uint8_t *guest_bytes(uint64_t address);
uint64_t guest_address(uintptr_t host_address);

/* These fail on a bad address. @size is at most a page. */
MUST_USE bool guest_read(uint64_t address, void *bytes, size_t size);
MUST_USE bool guest_write(uint64_t address, const void *bytes, size_t size);
char *guest_string(struct arena *arena, uint64_t address);

/* The plugin interface gives no registers at a fault, and before QEMU 9 none at all. But on an
 * x86-64 host, translated code keeps their address in rbp (on Arm, in x19), and calls us directly.
 * This is only a guess until guest_adopt_registers() has checked it. */
static ALWAYS_INLINE const struct guest_registers *guest_guess_registers(void)
{
	const struct guest_registers *registers = NULL;
#ifdef __x86_64__
	__asm__ volatile("mov %%rbp, %0" : "=r"(registers));
#elif defined(__aarch64__)
	__asm__ volatile("mov %0, x19" : "=r"(registers));
#endif
	return registers;
}

/* Called at the first block of each thread. */
void guest_adopt_registers(const struct guest_registers *guess);
/* Those of the calling thread, or NULL if they could not be found. At the start of a block
 * they can be changed. */
struct guest_registers *guest_registers(void);

#endif
