#include "translate/privileges.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>

#include "base/prefix.h"
#include "image/files.h"
#include "translate/tracee.h"

/* The kernel's limits. */
enum { SCRIPT_LINE_SIZE = 256, SCRIPT_DEPTH = 5 };

/* The name by which the recorder finds the file that the thread means. */
static struct path as_seen_by(int32_t tid, int folder, const char *path)
{
	if (take_prefix(&path, "/proc/self/") || take_prefix(&path, "/proc/thread-self/"))
		return path_of("/proc/%d/%s", tid, path);
	if (take_prefix(&path, "/dev/fd/"))
		return path_of("/proc/%d/fd/%s", tid, path);
	if (path[0] == '/')
		return path_of("/proc/%d/root%s", tid, path);
	if (folder == AT_FDCWD)
		return path_of("/proc/%d/cwd/%s", tid, path);
	return path_of("/proc/%d/fd/%d%s%s", tid, folder, path[0] ? "/" : "", path);
}

/* A script's own bits do not count, but its interpreter's do. */
static struct path follow_scripts(int32_t tid, struct path path)
{
	for (int depth = 0; depth < SCRIPT_DEPTH; depth++) {
		char line[SCRIPT_LINE_SIZE] = "";
		AUTO_CLOSE int fd = -1;
		if (open_regular(path.text, &fd) || read(fd, line, sizeof(line) - 1) < 2 ||
		    !has_prefix(line, "#!"))
			break;
		char *interpreter = line + 2 + strspn(line + 2, " \t");
		interpreter[strcspn(interpreter, " \t\n")] = '\0';
		path = as_seen_by(tid, AT_FDCWD, interpreter);
	}
	return path;
}

const char *privilege_gained_by(int32_t tid, int folder, const char *path)
{
	struct path named = as_seen_by(tid, folder, path), program = follow_scripts(tid, named);
	bool is_script = strcmp(named.text, program.text) != 0;
	struct stat file;
	struct statvfs mount;
	if (stat(program.text, &file))
		return NULL;
	bool has_capabilities = getxattr(program.text, "security.capability", NULL, 0) > 0;
	if ((!(file.st_mode & (S_ISUID | S_ISGID)) && !has_capabilities) ||
	    (!statvfs(program.text, &mount) && mount.f_flag & ST_NOSUID) ||
	    status_number(tid, "NoNewPrivs", NULL))
		return NULL;

	int64_t user = status_number(tid, "Uid", NULL);
	if (file.st_mode & S_ISUID && file.st_uid != user)
		return is_script ? "its interpreter is set-user-ID" : "it is set-user-ID";
	if (file.st_mode & S_ISGID && file.st_mode & S_IXGRP &&
	    file.st_gid != status_number(tid, "Gid", NULL))
		return is_script ? "its interpreter is set-group-ID" : "it is set-group-ID";
	if (!has_capabilities || !user)
		return NULL;
	return is_script ? "its interpreter has file capabilities"
			 : "its file gives it capabilities";
}
