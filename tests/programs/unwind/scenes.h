/* What scenes.c and self_sampler.c share. */
#ifndef TESTS_PROGRAMS_UNWIND_SCENES_H
#define TESTS_PROGRAMS_UNWIND_SCENES_H

/* A function that keeps its own frame and name. STAY() keeps a last call from becoming a jump. */
#define SCENE __attribute__((noinline, used))
#define STAY() __asm__ volatile("" : : : "memory")

void probe(void);
void handle_signal(int number, void (*handler)(int));

#endif
