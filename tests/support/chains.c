#include "support/chains.h"

const char *chains_of(const char *command)
{
	return run_ok(
		"%s >chains.txt && awk '/^\\t/ { line = line (line ? \" \" : \"\") $2; next } "
		"line { print line; line = \"\" } END { if (line) print line }' chains.txt",
		command);
}
