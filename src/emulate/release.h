/* Which release of QEMU is installed. The plugin has to know before QEMU will talk to it. */
#ifndef EMULATE_RELEASE_H
#define EMULATE_RELEASE_H

/* Runs `@qemu --version`. Gives a QEMU_RELEASE(), or 0 if there is no such answer. */
unsigned ask_qemu_release(const char *qemu);

#endif
