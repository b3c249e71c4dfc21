#include "image/companions.h"

#include "base/prefix.h"
#include "image/internal.h"

#define CODE_FILE_MAGIC "hindtrace generated code "
#define CODE_FILE_VERSION "1\n"

/* The ".XXXXXXXX.code" that ends @path, or NULL. */
static const char *code_file_suffix(const char *path)
{
	enum { MARK_DIGITS = 8 };
	size_t length = strlen(path), suffix_length = 1 + MARK_DIGITS + strlen(".code");
	if (length < suffix_length)
		return NULL;

	const char *suffix = path + length - suffix_length;
	bool fits = suffix[0] == '.' && strspn(suffix + 1, "0123456789abcdef") == MARK_DIGITS &&
		    strcmp(suffix + 1 + MARK_DIGITS, ".code") == 0;
	return fits ? suffix : NULL;
}

bool names_code_file(const char *path)
{
	return code_file_suffix(path);
}

bool names_jitdump(const char *path)
{
	const char *name = path + folder_length(path);
	return take_prefix(&name, "jit-") &&
	       has_prefix(name + strspn(name, "0123456789-"), ".dump");
}

static bool starts_with(const struct binary *binary, const char *text)
{
	return binary->size >= strlen(text) && memcmp(binary->bytes, text, strlen(text)) == 0;
}

bool is_newer_code_file(const struct binary *binary)
{
	return starts_with(binary, CODE_FILE_MAGIC) &&
	       !starts_with(binary, CODE_FILE_MAGIC CODE_FILE_VERSION);
}

bool image_is_code_file(struct image *image)
{
	return names_code_file(image->description.path) &&
	       starts_with(image_binary(image), CODE_FILE_MAGIC);
}

static bool try_beside(const char *recording, const char *name,
		       bool (*attempt)(void *context, const char *path), void *context)
{
	const char *suffix = code_file_suffix(name);
	/* The second is for a code file that was renamed with its recording. */
	return attempt(context,
		       path_of("%.*s%s", folder_length(recording), recording, name).text) ||
	       (suffix && attempt(context, path_of("%s%s", recording, suffix).text));
}

bool try_moved_companion(const struct image_set *set, const char *path,
			 bool (*attempt)(void *context, const char *path), void *context)
{
	const char *name = path + folder_length(path);
	struct path target;

	if (*set->symfs && attempt(context, path_under(set->symfs, name).text))
		return true;
	if (!set->recording_path)
		return false;
	return try_beside(set->recording_path, name, attempt, context) ||
	       (realpath(set->recording_path, target.text) &&
		try_beside(target.text, name, attempt, context));
}
