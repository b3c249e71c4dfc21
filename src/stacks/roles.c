#include "stacks/roles.h"

#include "base/prefix.h"

static const struct {
	const char *name;
	enum function_role role;
} roles[] = {
	{ .name = "runtime.mcall", .role = GO_MCALL },
	{ .name = "runtime.goschedImpl", .role = GO_PREEMPTS },
	{ .name = "runtime.preemptPark", .role = GO_PREEMPTS },
	{ .name = "gogo", .role = GO_GOES_ON },
	{ .name = "runtime.gogo", .role = GO_GOES_ON },
	{ .name = "runtime.recovery", .role = GO_RECOVERS },
	{ .name = "caml_runstack", .role = OCAML_RUNSTACK },
	{ .name = "caml_perform", .role = OCAML_PERFORM },
	{ .name = "caml_reperform", .role = OCAML_REPERFORM },
	{ .name = "caml_resume", .role = OCAML_RESUME },
	{ .name = "Builtins_InterpreterEnterAtBytecode", .role = V8_ENTERS_BYTECODE },
	{ .name = "Builtins_InterpreterEnterAtNextBytecode", .role = V8_ENTERS_BYTECODE },
	{ .name = "Builtins_BaselineOnStackReplacement", .role = V8_REPLACES_ON_STACK },
	{ .name = "Builtins_InterpreterOnStackReplacement", .role = V8_REPLACES_INTERPRETED },
	{ .name = "Builtins_InterpreterOnStackReplacement_ToBaseline",
	  .role = V8_REPLACES_ON_STACK },
};

/* The arguments that follow these differ between versions. */
static const struct {
	const char *start;
	enum function_role role;
} methods[] = {
	{ .start = "7Isolate20UnwindAndFindHandlerE", .role = V8_FINDS_HANDLER },
	{ .start = "18StackFrameIterator7AdvanceE", .role = V8_PASSES_FRAME },
	{ .start = "11Deoptimizer3NewE", .role = V8_DEOPTIMIZES },
	{ .start = "11Deoptimizer25DoComputeUnoptimizedFrameE", .role = V8_UNPACKS_FRAME },
	{ .start = "11Deoptimizer27DoComputeConstructStubFrameE", .role = V8_UNPACKS_FRAME },
	{ .start = "11Deoptimizer33DoComputeConstructCreateStubFrameE", .role = V8_UNPACKS_FRAME },
	{ .start = "11Deoptimizer33DoComputeConstructInvokeStubFrameE", .role = V8_UNPACKS_FRAME },
	{ .start = "11Deoptimizer28DoComputeBuiltinContinuationE", .role = V8_UNPACKS_FRAME },
};

#define V8_NAMESPACE "_ZN2v88internal"

enum function_role role_of_name(const char *name)
{
	if (has_prefix(name, V8_NAMESPACE)) {
		for (size_t i = 0; i < COUNT_OF(methods); i++)
			if (has_prefix(name + strlen(V8_NAMESPACE), methods[i].start))
				return methods[i].role;
		return NO_ROLE;
	}
	for (size_t i = 0; i < COUNT_OF(roles); i++) {
		if (*name != *roles[i].name || !has_prefix(name, roles[i].name))
			continue;
		/* Go has a suffix for functions that are written in assembly. */
		const char *suffix = name + strlen(roles[i].name);
		if (!*suffix || !strcmp(suffix, ".abi0"))
			return roles[i].role;
	}
	return NO_ROLE;
}
