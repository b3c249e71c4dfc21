#include "cli/own_files.h"

/* @name is in the folder @built, or else in @installed. Both are relative to the command's own. */
static int find_own_file(const char *built, const char *installed, const char *name,
			 struct hind_error *err, struct path *out)
{
	AUTO_FREE char *folder = realpath("/proc/self/exe", NULL);
	if (!folder)
		return fail_errno(err, "cannot find %s through /proc/self/exe", name);
	*strrchr(folder, '/') = '\0';
	*out = path_of("%s/%s/%s", folder, built, name);
	if (access(out->text, F_OK))
		*out = path_of("%s/%s/%s", folder, installed, name);
	AUTO_FREE char *plain = realpath(out->text, NULL);
	if (plain)
		*out = path_of("%s", plain);
	return 0;
}

int find_emulation_file(const char *name, struct hind_error *err, struct path *out)
{
	return find_own_file(".", INSTALLED_PLUGIN_FOLDER, name, err, out);
}

int find_python_file(const char *name, struct hind_error *err, struct path *out)
{
	return find_own_file("python", INSTALLED_PYTHON_FOLDER, name, err, out);
}
