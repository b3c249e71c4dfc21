#include "support/annotations.h"

const char *annotated(const char *arguments, const char *items)
{
	need_program("python3");
	return run_ok("hindtrace annotate --json %s | python3 -S -c 'import json, sys\n"
		      "a = json.load(sys.stdin)\nfor item in (%s): print(*item)'",
		      arguments, items);
}
