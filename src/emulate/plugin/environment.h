/* Gives the program the environment that it was started with. launch_wrap() has disguised the
 * variables that QEMU would obey, and QEMU may have reversed the entries and dropped some. */
#ifndef EMULATE_PLUGIN_ENVIRONMENT_H
#define EMULATE_PLUGIN_ENVIRONMENT_H

/* Called before the program's first instruction, once guest_registers() is known. */
void environment_restore(void);
/* The environment that the program was started with, up to a NULL. */
char **environment_of_program(void);

#endif
