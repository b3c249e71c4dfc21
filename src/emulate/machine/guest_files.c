#include "emulate/machine/guest_files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>

enum { FIRST_READ_SIZE = 16 << 10, LONGEST_READ = 1 << 20 };

int guest_open(struct vm *vm, const char *path, int flags)
{
	return (int)vm_call(vm, SYS_openat, AT_FDCWD, vm_put_string(vm, path), flags | O_CLOEXEC);
}

void guest_close(struct vm *vm, int fd)
{
	if (fd >= 0)
		vm_call(vm, SYS_close, fd);
}

/* Closes @fd. */
static int read_to_end(struct vm *vm, int fd, struct text *out)
{
	int64_t count;
	out->size = 0;
	for (int64_t size = FIRST_READ_SIZE;; size = LONGEST_READ) {
		uint64_t room = vm_put(vm, NULL, size);
		count = vm_order(vm, ORDER_READ_FULLY, 0, (uint64_t[6]){ fd, room, size });
		if (count > 0)
			text_bytes(out, vm_bytes(vm, room), count);
		if (count < size)
			break;
	}
	guest_close(vm, fd);
	return count < 0 ? (int)count : out->failed ? -ENOMEM : 0;
}

int guest_read_file(struct vm *vm, const char *path, struct text *out)
{
	int fd = guest_open(vm, path, O_RDONLY);
	out->size = 0;
	return fd < 0 ? fd : read_to_end(vm, fd, out);
}

int guest_list_folder(struct vm *vm, const char *path, struct text *out)
{
	int fd = guest_open(vm, path, O_RDONLY | O_DIRECTORY);
	int64_t count = fd;
	out->size = 0;
	while (fd >= 0) {
		uint64_t room = vm_put(vm, NULL, FIRST_READ_SIZE);
		count = vm_call(vm, SYS_getdents64, fd, room, FIRST_READ_SIZE);
		if (count <= 0)
			break;
		for (int64_t at = 0; at < count;) {
			const char *entry = vm_bytes(vm, room + at);
			const char *name = entry + offsetof(struct dirent64, d_name);
			if (name[0] != '.')
				text_bytes(out, name, strlen(name) + 1);
			at += load_u16(entry + offsetof(struct dirent64, d_reclen));
		}
	}
	guest_close(vm, fd);
	return count < 0 ? (int)count : out->failed ? -ENOMEM : 0;
}

/* Through a pipe, since /proc/PID/mem refuses some of the kernel's mappings. */
int guest_read_memory(struct vm *vm, uint64_t address, size_t size, struct text *out)
{
	int ends[2];
	uint64_t room = vm_put(vm, NULL, sizeof(ends));
	TRY((int)vm_call(vm, SYS_pipe2, room, O_NONBLOCK));
	memcpy(ends, vm_bytes(vm, room), sizeof(ends));
	vm_call(vm, SYS_write, ends[1], address, size);
	guest_close(vm, ends[1]);
	TRY(read_to_end(vm, ends[0], out));
	return out->size == size ? 0 : -EFAULT;
}
