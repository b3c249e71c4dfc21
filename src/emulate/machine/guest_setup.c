#include "emulate/machine/guest_setup.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/random.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "base/prefix.h"
#include "emulate/machine/guest_files.h"

#define NINE_P_OPTIONS "trans=virtio,version=9p2000.L,msize=512000,access=any"

static const struct own_mount {
	const char *type, *folder;
	const char *option; /* NULL if the guest can do without it */
} own_mounts[] = {
	{ .type = "proc", .folder = "/proc", .option = "CONFIG_PROC_FS" },
	{ .type = "devtmpfs", .folder = "/dev", .option = "CONFIG_DEVTMPFS" },
	{ .type = "sysfs", .folder = "/sys" },
	{ .type = "devpts", .folder = "/dev/pts" },
	{ .type = "tmpfs", .folder = GUEST_SCRATCH },
	{ .type = "tracefs", .folder = "/sys/kernel/tracing" },
	{ .type = "debugfs", .folder = "/sys/kernel/debug" },
	{ .type = "bpf", .folder = "/sys/fs/bpf" },
	{ .type = "cgroup2", .folder = "/sys/fs/cgroup" },
};

static int load_modules(struct vm *vm, const struct initramfs *initramfs, struct hind_error *err)
{
	vec_for_each(name, &initramfs->modules) {
		int fd = guest_open(vm, path_of("/%s.ko", *name).text, O_RDONLY);
		int64_t result =
			fd < 0 ? fd : vm_call(vm, SYS_finit_module, fd, vm_put_string(vm, ""));
		guest_close(vm, fd);
		if (result < 0 && result != -EEXIST)
			return fail(err, HIND_ERR_SYSTEM,
				    "the kernel refuses its module %s (%s); name those that were "
				    "built with it with --modules",
				    *name, strerror((int)-result));
	}
	return 0;
}

static int64_t mount_at(struct vm *vm, const char *source, const char *folder, const char *type,
			uint64_t flags, const char *options)
{
	return vm_call(vm, SYS_mount, vm_put_string(vm, source), vm_put_string(vm, folder),
		       vm_put_string(vm, type), flags, vm_put_string(vm, options));
}

static void make_folder(struct vm *vm, const char *path)
{
	vm_call(vm, SYS_mkdirat, AT_FDCWD, vm_put_string(vm, path), 0755);
}

static int mount_host(struct vm *vm, bool is_work, const char *folder, struct hind_error *err)
{
	int64_t result =
		is_work ? mount_at(vm, WORK_TAG, folder, "9p", 0, NINE_P_OPTIONS ",cache=mmap")
			: mount_at(vm, ROOT_TAG, folder, "9p", MS_RDONLY,
				   NINE_P_OPTIONS ",cache=loose");
	const char *lacking = result == -ENODEV	  ? "CONFIG_9P_FS"
			      : result == -EINVAL ? "CONFIG_NET_9P_VIRTIO"
			      : result == -ENOENT ? "CONFIG_VIRTIO_PCI"
						  : NULL;
	if (lacking && !strcmp(folder, HOST_MOUNT_POINT))
		return fail(err, HIND_ERR_UNSUPPORTED,
			    "the guest cannot mount the host's files, because the kernel lacks %s; "
			    "build it with that, or name the folder of its modules with --modules",
			    lacking);
	return result < 0 ? vm_fail(result, path_of("mount %s", folder).text, err) : 0;
}

/* The kernel then names files as the host does. */
static int enter_host_root(struct vm *vm, bool is_work, struct hind_error *err)
{
	TRY(mount_host(vm, is_work, HOST_MOUNT_POINT, err));
	vm_call(vm, SYS_chdir, vm_put_string(vm, HOST_MOUNT_POINT));
	mount_at(vm, ".", "/", "", MS_MOVE, "");
	int64_t result = vm_call(vm, SYS_chroot, vm_put_string(vm, "."));
	return result < 0 ? vm_fail(result, "change the root folder", err) : 0;
}

static int mount_own(struct vm *vm, struct hind_error *err)
{
	static const char *const links[][2] = { { "/proc/self/fd", "/dev/fd" },
						{ "fd/0", "/dev/stdin" },
						{ "fd/1", "/dev/stdout" },
						{ "fd/2", "/dev/stderr" } };
	for (size_t i = 0; i < COUNT_OF(own_mounts); i++) {
		const struct own_mount *own = &own_mounts[i];
		if (has_prefix(own->folder, "/dev/"))
			make_folder(vm, own->folder);
		int64_t result = mount_at(vm, own->type, own->folder, own->type, 0, "");
		if (result < 0 && own->option)
			return fail(err, HIND_ERR_UNSUPPORTED,
				    "the guest cannot mount %s (%s); build the kernel with %s",
				    own->folder, strerror((int)-result), own->option);
	}
	for (size_t i = 0; i < COUNT_OF(links); i++)
		vm_call(vm, SYS_symlinkat, vm_put_string(vm, links[i][0]), AT_FDCWD,
			vm_put_string(vm, links[i][1]));
	return 0;
}

int check_working_folder(const char *folder, struct hind_error *err)
{
	struct path inside = path_of("%s/", folder);
	if (has_prefix(inside.text, "/proc/") || has_prefix(inside.text, "/sys/") ||
	    !strcmp(folder, "/dev"))
		return fail(
			err, HIND_ERR_UNSUPPORTED,
			"the working folder, %s, would hide the guest's own; record from another",
			folder);
	return 0;
}

/* It may lie in one of the guest's own file systems. */
static int mount_working_folder(struct vm *vm, const char *folder, struct hind_error *err)
{
	for (const char *slash = folder; (slash = strchr(slash + 1, '/'));)
		make_folder(vm, path_of("%.*s", (int)(slash - folder), folder).text);
	make_folder(vm, folder);
	return mount_host(vm, true, folder, err);
}

/* Or getrandom() would wait for a long time on a processor without RDRAND. */
static void seed_random(struct vm *vm)
{
	struct {
		int bits, size;
		uint8_t bytes[64];
	} seed = { .bits = 8 * sizeof(seed.bytes), .size = sizeof(seed.bytes) };
	if (getentropy(seed.bytes, sizeof(seed.bytes)))
		return;
	int fd = guest_open(vm, "/dev/random", O_RDONLY);
	vm_call(vm, SYS_ioctl, fd, RNDADDENTROPY, vm_put(vm, &seed, sizeof(seed)));
	guest_close(vm, fd);
}

/* The guest has no other interface, so this leads nowhere but to itself. */
static void raise_loopback(struct vm *vm)
{
	struct ifreq request = { .ifr_name = "lo", .ifr_flags = IFF_UP };
	int fd = (int)vm_call(vm, SYS_socket, AF_INET, SOCK_DGRAM);
	vm_call(vm, SYS_ioctl, fd, SIOCSIFFLAGS, vm_put(vm, &request, sizeof(request)));
	guest_close(vm, fd);
}

static void take_after_host(struct vm *vm)
{
	struct utsname host;
	if (!uname(&host))
		vm_call(vm, SYS_sethostname, vm_put_string(vm, host.nodename),
			strlen(host.nodename));
	struct setting mask = setting_find(path_of("/proc/self/status"), "Umask");
	vm_call(vm, SYS_umask, setting_number(mask, 8, S_IWGRP | S_IWOTH));
}

int guest_set_up(struct vm *vm, const struct initramfs *initramfs, const char *working_folder,
		 struct hind_error *err)
{
	bool works_in_root = !strcmp(working_folder, "/");
	/* Without a /dev/console the standard descriptors are free, and ours would get them. */
	for (int fd = 0; fd >= 0 && fd <= STDERR_FILENO;)
		fd = guest_open(vm, "/", O_RDONLY);
	TRY(load_modules(vm, initramfs, err));
	TRY(enter_host_root(vm, works_in_root, err));
	TRY(mount_own(vm, err));
	if (!works_in_root)
		TRY(mount_working_folder(vm, working_folder, err));
	seed_random(vm);
	raise_loopback(vm);
	take_after_host(vm);
	int64_t result = vm_call(vm, SYS_chdir, vm_put_string(vm, working_folder));
	return result < 0 ? vm_fail(result, "enter the working folder", err) : 0;
}
