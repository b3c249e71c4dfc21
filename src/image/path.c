#include "image/path.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/prefix.h"

struct path path_of(const char *format, ...)
{
	struct path path;
	va_list arguments;
	va_start(arguments, format);
	int length = vsnprintf(path.text, sizeof(path.text), format, arguments);
	va_end(arguments);
	if (length < 0 || (size_t)length >= sizeof(path.text))
		path.text[0] = '\0';
	return path;
}

struct path build_id_path(const char *root, const char *folder, const struct build_id *id,
			  const char *suffix)
{
	struct build_id_text text = build_id_text(id);
	return path_of("%s%s/.build-id/%.2s/%s%s", root, folder, text.digits, text.digits + 2,
		       suffix);
}

struct path file_version_path(const char *root, const char *folder, uint64_t file_version)
{
	return path_of("%s%s/.hindtrace-1/%016" PRIx64, root, folder, file_version);
}

struct path build_id_cache_path(const char *chosen)
{
	const char *home = getenv("HOME");
	if (!chosen)
		chosen = getenv("PERF_BUILDID_DIR");
	if (chosen || !home)
		return path_of("%s", chosen ? chosen : "");
	return path_of("%s/.debug", home);
}

struct path path_undeleted(const char *path)
{
	static const char mark[] = " (deleted)";
	size_t length = strlen(path);
	if (length > strlen(mark) && has_suffix(path, mark))
		length -= strlen(mark);
	return path_of("%.*s", (int)length, path);
}

struct path path_under(const char *root, const char *path)
{
	return path_of("%s%s%s", root, *root && *path != '/' ? "/" : "", path);
}

int folder_length(const char *path)
{
	const char *slash = strrchr(path, '/');
	return slash ? slash + 1 - path : 0;
}
