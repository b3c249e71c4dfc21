/* Asking the servers in $DEBUGINFOD_URLS for a file. Their client library brings some 30 others
 * with it, so it is loaded only then. */
#include <errno.h>

#include "base/on_demand.h"
#include "image/internal.h"

/* Declared here, so that the build does not need the library's header. */
struct debuginfod_library {
	void *(*begin)(void);
	void (*end)(void *client);
	/* Gives a descriptor and a path to free, or a negated errno value. */
	int (*find)(void *client, const unsigned char *id, int id_size, char **path);
};

/* Older recordings pad the ids of MD5 and xxHash to the length of SHA-1's. */
static int unpadded_size(const struct build_id *id)
{
	static const uint8_t zeros[BUILD_ID_LONGEST], sizes[] = { 8, 16 };

	for (size_t i = 0; id->size == BUILD_ID_LONGEST && i < COUNT_OF(sizes); i++)
		if (memcmp(id->bytes + sizes[i], zeros, id->size - sizes[i]) == 0)
			return sizes[i];
	return id->size;
}

static int download(enum served_file kind, const struct build_id *id, char **path)
{
	const char *find =
		kind == SERVED_CODE ? "debuginfod_find_executable" : "debuginfod_find_debuginfo";
	const char *const names[] = { "debuginfod_begin", "debuginfod_end", find, NULL };
	struct debuginfod_library library;
	if (load_on_demand("libdebuginfod.so.1", names, NULL, &library) < 0)
		return -ENOSYS;
	void *client = library.begin();
	if (!client)
		return -ENOSYS;

	int fd = library.find(client, id->bytes, unpadded_size(id), path);
	library.end(client);
	return fd;
}

struct path ask_debuginfod(struct image_set *set, enum served_file kind, const struct build_id *id)
{
	const char *servers = getenv("DEBUGINFOD_URLS");
	if (!id->size || !servers || !*servers || set->debuginfod_is_down)
		return (struct path){ .text = "" };

	AUTO_FREE char *path = NULL;
	AUTO_CLOSE int fd = download(kind, id, &path);

	/* Each further file would wait as long for the same answer. */
	if (fd == -ENOSYS || fd == -ETIME || fd == -ECONNREFUSED || fd == -EHOSTUNREACH)
		set->debuginfod_is_down = true;
	return path_of("%s", fd >= 0 && path ? path : "");
}
