/* Asking the servers in $DEBUGINFOD_URLS for a file. Their client library brings some 30 others
 * with it, so it is loaded only then. */
#include <dlfcn.h>
#include <errno.h>

#include "image/internal.h"

typedef void *client_begin(void);
typedef void client_end(void *client);
/* Gives a descriptor and a path to free, or a negated errno value. */
typedef int client_find(void *client, const unsigned char *id, int id_size, char **path);

/* Older recordings pad the ids of MD5 and xxHash to the length of SHA-1's. */
static int unpadded_size(const struct build_id *id)
{
	static const uint8_t zeros[BUILD_ID_LONGEST], sizes[] = { 8, 16 };

	for (size_t i = 0; id->size == BUILD_ID_LONGEST && i < COUNT_OF(sizes); i++)
		if (memcmp(id->bytes + sizes[i], zeros, id->size - sizes[i]) == 0)
			return sizes[i];
	return id->size;
}

static int download(void *library, const char *function, const struct build_id *id, char **path)
{
	client_begin *begin = (client_begin *)dlsym(library, "debuginfod_begin");
	client_end *end = (client_end *)dlsym(library, "debuginfod_end");
	client_find *find = (client_find *)dlsym(library, function);
	void *client = begin && end && find ? begin() : NULL;
	if (!client)
		return -ENOSYS;

	int fd = find(client, id->bytes, unpadded_size(id), path);
	end(client);
	return fd;
}

struct path ask_debuginfod(struct image_set *set, enum served_file kind, const struct build_id *id)
{
	const char *servers = getenv("DEBUGINFOD_URLS");
	if (!id->size || !servers || !*servers || set->debuginfod_is_down)
		return (struct path){ .text = "" };

	void *library = dlopen("libdebuginfod.so.1", RTLD_LAZY | RTLD_NODELETE);
	const char *function =
		kind == SERVED_CODE ? "debuginfod_find_executable" : "debuginfod_find_debuginfo";
	AUTO_FREE char *path = NULL;
	AUTO_CLOSE int fd = library ? download(library, function, id, &path) : -ENOSYS;
	if (library)
		dlclose(library);

	/* Each further file would wait as long for the same answer. */
	if (fd == -ENOSYS || fd == -ETIME || fd == -ECONNREFUSED || fd == -EHOSTUNREACH)
		set->debuginfod_is_down = true;
	return path_of("%s", fd >= 0 && path ? path : "");
}
