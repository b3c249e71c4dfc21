#include "export/sqlite/database_file.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/core.h"

enum { SECTOR_SIZE = 4096 };

struct file_handle {
	sqlite3_file base;
	struct database_file *file;
};

static int fd_of(sqlite3_file *handle)
{
	return ((struct file_handle *)handle)->file->fd;
}

static int note_failure(sqlite3_file *handle)
{
	((struct file_handle *)handle)->file->system_errno = errno;
	return SQLITE_IOERR;
}

static int read_bytes(sqlite3_file *handle, void *bytes, int size, sqlite3_int64 position)
{
	ssize_t count = pread(fd_of(handle), bytes, size, position);
	if (count < 0)
		return note_failure(handle);
	memset((char *)bytes + count, 0, size - count);
	return count < size ? SQLITE_IOERR_SHORT_READ : SQLITE_OK;
}

static int write_bytes(sqlite3_file *handle, const void *bytes, int size, sqlite3_int64 position)
{
	for (ssize_t done = 0, count; done < size; done += count) {
		count = pwrite(fd_of(handle), (const char *)bytes + done, size - done,
			       position + done);
		if (count < 0)
			return note_failure(handle);
	}
	return SQLITE_OK;
}

static int set_size(sqlite3_file *handle, sqlite3_int64 size)
{
	return ftruncate(fd_of(handle), size) ? note_failure(handle) : SQLITE_OK;
}

static int get_size(sqlite3_file *handle, sqlite3_int64 *out)
{
	struct stat status;
	if (fstat(fd_of(handle), &status))
		return note_failure(handle);
	*out = status.st_size;
	return SQLITE_OK;
}

static int do_nothing(sqlite3_file *handle)
{
	(void)handle;
	return SQLITE_OK;
}

/* Nobody else has the file, so there is nothing to lock or to wait for. */
static int grant(sqlite3_file *handle, int request)
{
	(void)handle, (void)request;
	return SQLITE_OK;
}

static int is_reserved(sqlite3_file *handle, int *out)
{
	(void)handle;
	*out = false;
	return SQLITE_OK;
}

static int control(sqlite3_file *handle, int operation, void *argument)
{
	(void)handle, (void)operation, (void)argument;
	return SQLITE_NOTFOUND;
}

static int sector_size(sqlite3_file *handle)
{
	(void)handle;
	return SECTOR_SIZE;
}

static const sqlite3_io_methods methods = {
	.iVersion = 1,
	.xClose = do_nothing,
	.xRead = read_bytes,
	.xWrite = write_bytes,
	.xTruncate = set_size,
	.xSync = grant,
	.xFileSize = get_size,
	.xLock = grant,
	.xUnlock = grant,
	.xCheckReservedLock = is_reserved,
	.xFileControl = control,
	.xSectorSize = sector_size,
	.xDeviceCharacteristics = do_nothing,
};

static int open_file(sqlite3_vfs *system, const char *path, sqlite3_file *handle, int flags,
		     int *granted_flags)
{
	struct database_file *file = (struct database_file *)system;

	if (!(flags & SQLITE_OPEN_MAIN_DB))
		return file->usual->xOpen(file->usual, path, handle, flags, granted_flags);
	*(struct file_handle *)handle =
		(struct file_handle){ .base = { .pMethods = &methods }, .file = file };
	if (granted_flags)
		*granted_flags = flags;
	return SQLITE_OK;
}

/* SQLite asks whether a crash has left a journal. */
static int find_file(sqlite3_vfs *system, const char *path, int flags, int *out)
{
	(void)system, (void)path, (void)flags;
	*out = false;
	return SQLITE_OK;
}

int database_file_open(struct database_file *file, int fd, sqlite3 **out)
{
	file->usual = sqlite3_vfs_find(NULL);
	if (!file->usual)
		return SQLITE_NOMEM;
	file->fd = fd;
	snprintf(file->name, sizeof(file->name), "/hindtrace-%p", (void *)file);
	file->system = *file->usual;
	file->system.zName = file->name;
	file->system.szOsFile = max_u64(file->usual->szOsFile, sizeof(struct file_handle));
	file->system.xOpen = open_file;
	file->system.xAccess = find_file;

	int result = sqlite3_vfs_register(&file->system, false);
	return result ? result
		      : sqlite3_open_v2(file->name, out,
					SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, file->name);
}

void database_file_close(struct database_file *file)
{
	if (file->usual)
		sqlite3_vfs_unregister(&file->system);
	file->usual = NULL;
}
