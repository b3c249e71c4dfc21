/* The functions of language runtimes whose work on a stack does not show in the branches. */
#ifndef STACKS_ROLES_H
#define STACKS_ROLES_H

/* on_runtime() in span_ends.c tells the runtimes apart by this order. */
enum function_role {
	NO_ROLE,
	GO_MCALL,	/* it leaves the goroutine for the scheduler */
	GO_PREEMPTS,	/* so does this, if a check for room on the stack led to it */
	GO_GOES_ON,	/* it switches to a goroutine */
	GO_RECOVERS,	/* the goroutine that was just left goes on, in an outer frame */
	OCAML_RUNSTACK, /* the outermost frame of a fiber */
	OCAML_PERFORM,
	OCAML_REPERFORM,
	OCAML_RESUME,
	JVM_RUNS_VIRTUAL_THREAD, /* it has no name, and is known by an idiom */
	V8_FINDS_HANDLER,
	V8_PASSES_FRAME,
	V8_DEOPTIMIZES,
	V8_UNPACKS_FRAME,
	V8_ENTERS_BYTECODE,	 /* it jumps into the function that has the interpreted frames */
	V8_REPLACES_ON_STACK,	 /* optimised code takes over the frame that called it */
	V8_REPLACES_INTERPRETED, /* or the one under that, which is a bytecode's handler */
};

/* For the name that a function is linked by. */
enum function_role role_of_name(const char *name);

#endif
