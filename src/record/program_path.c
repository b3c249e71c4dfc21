#include "record/program_path.h"

#include <sys/stat.h>

struct path find_program(const char *name)
{
	if (strchr(name, '/'))
		return path_of("%s", name);
	const char *folders = getenv("PATH");
	for (const char *at = folders ? folders : "/usr/local/bin:/usr/bin:/bin";; at++) {
		int length = strcspn(at, ":");
		struct path path = path_of("%.*s%s%s", length, at, length ? "/" : "", name);
		struct stat status;
		if (!stat(path.text, &status) && S_ISREG(status.st_mode) &&
		    !access(path.text, X_OK))
			return path;
		at += length;
		if (!*at)
			return (struct path){ .text = "" };
	}
}

int require_program(const char *name, struct hind_error *err, struct path *out)
{
	*out = find_program(name);
	if (out->text[0])
		return 0;
	return fail(err, HIND_ERR_SYSTEM, "cannot run %s: it is not found in PATH%s", name,
		    access(name, X_OK) ? "" : "; put ./ before it to run it from here");
}
