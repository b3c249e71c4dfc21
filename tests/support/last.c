#include "support/last.h"

void need_crashes(void)
{
	need_program("python3");
	run_ok("test -e crashes || cc -O2 -g -fno-omit-frame-pointer -fno-stack-protector -pthread "
	       "-o crashes " CRASHES_SOURCE);
}

int marked_line(const char *path, const char *word)
{
	return (int)strtol(run_ok("grep -nE '/[*/] %s( |$)' %s", word, path), NULL, 10);
}

const char *ask_last(const char *options, const char *expression)
{
	write_text(
		"ask.py",
		format("import json, sys\n"
		       "last = json.load(sys.stdin)\n"
		       "def own(key):\n"
		       "    return ['%%s:%%d' %% (item['function'], item['line']) for item in last[key]\n"
		       "            if '/tests/programs/' in (item['file'] or '')]\n"
		       "print(%s, end='')\n",
		       expression));
	return run_ok("hindtrace last --json %s | python3 -S ask.py", options);
}

const char *own_stack(const char *options)
{
	return ask_last(options, "*[frame.split(':')[0] for frame in own('stack')]");
}
