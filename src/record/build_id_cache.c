#include "record/build_id_cache.h"

#include <errno.h>
#include <fcntl.h>

#include "base/table.h"
#include "image/binary.h"
#include "record/destination.h"
#include "record/signals.h"

/* Those that wait beyond this are opened by name when their turn comes. */
enum { MOST_OPEN_FILES = 128 };

struct copy {
	struct copy *next;
	const struct identified_code *code;
	int fd; /* or -1 */
	struct stat status;
};

struct build_id_cache {
	const char *folder;
	struct path kallsyms;
	pthread_t thread;
	bool has_thread;

	pthread_mutex_t lock;
	pthread_cond_t news;
	struct copy *first, **end;
	size_t waiting;
	bool is_closing;

	int status; /* these two are the thread's until it ends */
	struct hind_error error;
};

uint64_t file_version_of(const struct stat *status)
{
	uint64_t facts[] = {
		status->st_dev,		 status->st_ino,	  status->st_size,
		status->st_mtim.tv_sec,	 status->st_mtim.tv_nsec, status->st_ctim.tv_sec,
		status->st_ctim.tv_nsec,
	};
	return max_u64(hash_bytes(facts, sizeof(facts)), 1);
}

static const char *member_of(const struct identified_code *code)
{
	return code->kind == IMAGE_KERNEL ? "kallsyms" : code->kind == IMAGE_VDSO ? "vdso" : "elf";
}

/* Stripping keeps a build id, so a smaller copy gives way to a file that may have symbols. */
static bool is_there(const struct build_id_cache *cache, const struct identified_code *code,
		     const struct stat *status)
{
	struct path link = build_id_path(cache->folder, "", &code->id, "");
	struct path path = code->file_version
				   ? file_version_path(cache->folder, "", code->file_version)
				   : path_of("%s/%s", link.text, member_of(code));
	struct stat found;
	return !stat(path.text, &found) && found.st_size >= status->st_size;
}

/* Deleting or renaming it changes only its ctime. */
static bool is_unchanged(int fd, const struct stat *then)
{
	struct stat now;
	return !fstat(fd, &now) && now.st_dev == then->st_dev && now.st_ino == then->st_ino &&
	       now.st_size == then->st_size && now.st_mtim.tv_sec == then->st_mtim.tv_sec &&
	       now.st_mtim.tv_nsec == then->st_mtim.tv_nsec;
}

/* The kernel shares the blocks where the file system can, but refuses to go between two kinds. */
static int copy_bytes(int fd, off_t size, struct output *output, struct hind_error *err)
{
	off_t done = 0;
	while (done < size && copy_file_range(fd, &done, output->fd, NULL, size - done, 0) > 0)
		continue;
	char block[32 << 10];
	for (ssize_t count; done < size && (count = pread(fd, block, sizeof(block), done)) > 0;
	     done += count)
		TRY(output_write(output, block, count, err));
	return done == size;
}

/* A copy, since a hard link would change with a file that is overwritten in place. */
static int save_file(struct copy *copy, struct path path, struct hind_error *err)
{
	AUTO(output_close) struct output output = { .fd = -1 };
	if (copy->fd < 0)
		open_regular(copy->code->path, &copy->fd);
	TRY(create_private(path.text, err, &output));
	int is_whole = copy_bytes(copy->fd, copy->status.st_size, &output, err);
	TRY(is_whole);
	if (!is_whole || !is_unchanged(copy->fd, &copy->status))
		return fail(err, HIND_ERR_SYSTEM, "%s changed before it could be copied to %s",
			    copy->code->path, path.text);
	return output_commit(&output, err);
}

static int save_code(const struct build_id_cache *cache, struct copy *copy, struct path path,
		     struct hind_error *err)
{
	TRY(make_folders(path, err));
	if (copy->code->kind == IMAGE_FILE || copy->fd >= 0)
		return save_file(copy, path, err);
	if (copy->code->kind == IMAGE_KERNEL)
		return save_copy(cache->kallsyms, path, err);
	AUTO(binary_close) struct binary vdso = { 0 };
	errno = binary_open_own_vdso(&vdso);
	return errno ? fail_errno(err, "cannot read the vdso")
		     : save_bytes(vdso.bytes, vdso.size, path, err);
}

/* As in perf, the copy is CACHE/PATH/ID/MEMBER, and CACHE/.build-id/ leads to its folder. */
static int make_copy(const struct build_id_cache *cache, struct copy *copy, struct hind_error *err)
{
	const struct identified_code *code = copy->code;
	if (is_there(cache, code, &copy->status))
		return 0;
	if (code->file_version)
		return save_code(cache, copy,
				 file_version_path(cache->folder, "", code->file_version), err);
	struct path link = build_id_path(cache->folder, "", &code->id, "");
	struct path folder = path_of("%s/%s", code->path + (code->path[0] == '/'),
				     build_id_text(&code->id).digits);
	TRY(save_code(cache, copy, path_of("%s/%s/%s", cache->folder, folder.text, member_of(code)),
		      err));
	TRY(make_folders(link, err));
	unlink(link.text);
	if (symlink(path_of("../../%s", folder.text).text, link.text) && errno != EEXIST)
		return fail_errno(err, "cannot create %s", link.text);
	return 0;
}

/* NULL once the cache is closing and none is left. */
static struct copy *take_next(struct build_id_cache *cache)
{
	pthread_mutex_lock(&cache->lock);
	while (!cache->first && !cache->is_closing)
		pthread_cond_wait(&cache->news, &cache->lock);
	struct copy *copy = cache->first;
	if (copy) {
		cache->first = copy->next;
		if (!--cache->waiting)
			cache->end = &cache->first;
	}
	pthread_mutex_unlock(&cache->lock);
	return copy;
}

static void *make_copies(void *context)
{
	struct build_id_cache *cache = context;
	for (struct copy *copy; (copy = take_next(cache)); free(copy)) {
		int status = make_copy(cache, copy, cache->status ? NULL : &cache->error);
		cache->status = cache->status ? cache->status : status;
		if (copy->fd >= 0) {
			fcntl(copy->fd, F_SETLEASE, F_UNLCK);
			close(copy->fd);
		}
	}
	return NULL;
}

struct build_id_cache *build_id_cache_open(const char *folder, const char *kallsyms)
{
	struct build_id_cache *cache = calloc(1, sizeof(*cache));
	if (!cache)
		return NULL;
	cache->folder = folder;
	cache->kallsyms = path_of("%s", kallsyms);
	cache->end = &cache->first;
	pthread_mutex_init(&cache->lock, NULL);
	pthread_cond_init(&cache->news, NULL);

	/* Without a thread, the copies are made at the end. */
	cache->has_thread = start_helper_thread(&cache->thread, make_copies, cache);
	return cache;
}

/* With a lease, whoever opens the file to overwrite it waits until it has been copied. The kernel
 * tells us of that by a signal, for which SIGURG is one that does nothing. Another user's file gets
 * no lease, and then a change spoils the copy. */
static void delay_writers(int fd)
{
	if (!fcntl(fd, F_SETSIG, SIGURG) && !fcntl(fd, F_SETLEASE, F_RDLCK))
		fcntl(fd, F_SETOWN, 0);
}

int build_id_cache_add(struct build_id_cache *cache, const struct identified_code *code, int fd,
		       const struct stat *status, struct hind_error *err)
{
	if (is_there(cache, code, status))
		return 0;
	struct copy *copy = malloc(sizeof(*copy));
	if (!copy)
		return fail_memory(err);
	*copy = (struct copy){ .code = code, .fd = -1, .status = *status };

	pthread_mutex_lock(&cache->lock);
	if (fd >= 0 && cache->waiting < MOST_OPEN_FILES)
		copy->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	if (copy->fd >= 0 && cache->has_thread)
		delay_writers(copy->fd);
	*cache->end = copy;
	cache->end = &copy->next;
	cache->waiting++;
	pthread_cond_signal(&cache->news);
	pthread_mutex_unlock(&cache->lock);
	return 0;
}

int build_id_cache_close(struct build_id_cache *cache, struct hind_error *err)
{
	if (!cache)
		return 0;
	pthread_mutex_lock(&cache->lock);
	cache->is_closing = true;
	pthread_cond_signal(&cache->news);
	pthread_mutex_unlock(&cache->lock);
	if (cache->has_thread)
		pthread_join(cache->thread, NULL);
	else
		make_copies(cache);

	int status = cache->status;
	if (status)
		error_set(err, status, HIND_NO_OFFSET,
			  "%s; without this copy, decoding needs the same files and kernel",
			  cache->error.message);
	pthread_cond_destroy(&cache->news);
	pthread_mutex_destroy(&cache->lock);
	free(cache);
	return status;
}
