#include "emulate/machine/initramfs.h"

#include <errno.h>
#include <fts.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/output.h"
#include "base/prefix.h"
#include "base/table.h"
#include "emulate/machine/qemu_command.h"
#include "emulate/machine/unpack.h"

static const struct needed_module {
	const char *name, *option;
} needed_modules[] = {
	{ .name = "virtio_pci", .option = "VIRTIO_PCI" },
	{ .name = "9pnet_virtio", .option = "NET_9P_VIRTIO" },
	{ .name = "9p", .option = "9P_FS" },
};

struct initramfs_maker {
	const struct kernel_files *kernel;
	struct initramfs *out;
	struct text archive;
	uint32_t inodes;
	/* By module_key(): the paths of all modules, and which have been met. An unpacked package
	 * has no modules.dep. */
	struct table paths, met;
};

static void maker_free(struct initramfs_maker *maker)
{
	text_free(&maker->archive);
	table_free(&maker->paths);
	table_free(&maker->met);
}

/* In cpio's "newc" format. */
static void add_entry(struct initramfs_maker *maker, const char *name, unsigned mode,
		      const void *bytes, size_t size)
{
	struct text *archive = &maker->archive;
	text_printf(archive, "070701%08x%08x%016x%08x%08x%08zx%032x%08zx%08x%s", ++maker->inodes,
		    mode, 0, 1, 0, size, 0, strlen(name) + 1, 0, name);
	text_repeat(archive, 0, 4 - archive->size % 4);
	text_bytes(archive, bytes, size);
	text_repeat(archive, 0, -archive->size % 4);
}

/* In a module's name, - and _ are the same. */
static uint64_t module_key(const char *name, size_t length)
{
	struct path plain = path_of("%.*s", (int)length, name);
	for (char *dash = plain.text; (dash = strchr(dash, '-'));)
		*dash = '_';
	return hash_bytes(plain.text, strlen(plain.text));
}

static bool note_module(struct initramfs_maker *maker, const FTSENT *file)
{
	static const char *const suffixes[] = { ".ko", ".ko.xz", ".ko.zst", ".ko.gz" };
	size_t length = strcspn(file->fts_name, ".");
	for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
		if (strcmp(file->fts_name + length, suffixes[i]) != 0)
			continue;
		char *path = arena_string(&maker->out->strings, file->fts_path);
		struct table_entry *entry =
			path ? table_insert(&maker->paths, module_key(file->fts_name, length), 0)
			     : NULL;
		if (!entry)
			return false;
		entry->pointer = path;
	}
	return true;
}

static int list_modules(struct initramfs_maker *maker, struct hind_error *err)
{
	char *roots[] = { (char *)maker->kernel->modules.text, NULL };
	if (!roots[0][0])
		return 0;
	FTS *walk = fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_NOSTAT, NULL);
	if (!walk)
		return fail_errno(err, "cannot read %s", roots[0]);
	bool is_whole = true;
	for (FTSENT *file; is_whole && (file = fts_read(walk));) {
		if (file->fts_level && file->fts_name[0] == '.')
			fts_set(walk, file, FTS_SKIP);
		else
			is_whole = note_module(maker, file);
	}
	fts_close(walk);
	return is_whole ? 0 : fail_memory(err);
}

/* @key ends with "=". The value is "" if there is none. */
static const char *module_info(const struct binary *module, const char *key)
{
	struct section section = binary_section_named(module, ".modinfo");
	for (struct span in = binary_section_bytes(module, &section); in.left;) {
		const char *entry = span_string(&in);
		if (take_prefix(&entry, key))
			return entry;
	}
	return "";
}

static int open_module(const struct kernel_files *kernel, const char *path, struct hind_error *err,
		       struct binary *out)
{
	int error = binary_open_packed(path, 0, out);
	if (error)
		return fail(err, HIND_ERR_SYSTEM, "cannot read the module %s: %s", path,
			    file_error_text(error));
	const char *version = module_info(out, "vermagic=");
	size_t length = strcspn(version, " ");
	if (kernel->release[0] &&
	    (length != strlen(kernel->release) || !has_prefix(version, kernel->release)))
		return fail(err, HIND_ERR_ARGUMENT,
			    "%s is for Linux %.*s, but the kernel is %s; name its own modules with "
			    "--modules",
			    path, (int)length, version, kernel->release);
	return 0;
}

/* With those that it depends on. One that has no file is taken to be built in. */
/* NOLINTNEXTLINE(misc-no-recursion): no module is met twice */
static int add_module(struct initramfs_maker *maker, const char *name, size_t length,
		      struct hind_error *err)
{
	uint64_t key = module_key(name, length);
	const char *path = table_pointer(&maker->paths, key, 0);
	if (!path || table_number(&maker->met, key, 0))
		return 0;
	if (!table_intern(&maker->met, key, 0))
		return fail_memory(err);
	AUTO(binary_close) struct binary module = { 0 };
	TRY(open_module(maker->kernel, path, err, &module));
	for (const char *other = module_info(&module, "depends="); *other;) {
		size_t other_length = strcspn(other, ",");
		TRY(add_module(maker, other, other_length, err));
		other += other_length + (other[other_length] == ',');
	}
	const char *copy = arena_copy(&maker->out->strings, name, length);
	if (!copy || !vec_push(&maker->out->modules, copy))
		return fail_memory(err);
	add_entry(maker, path_of("%s.ko", copy).text, S_IFREG | 0644, module.bytes, module.size);
	return 0;
}

static int add_needed_module(struct initramfs_maker *maker, const struct needed_module *needed,
			     struct hind_error *err)
{
	const struct kernel_files *kernel = maker->kernel;
	size_t length = strlen(needed->name);
	char value = kernel_option(kernel, needed->option);
	if (value == 'm' && !table_pointer(&maker->paths, module_key(needed->name, length), 0))
		return fail(err, HIND_ERR_SYSTEM,
			    "the kernel has CONFIG_%s as a module, but %s.ko is not %s%s; name the "
			    "folder of its modules with --modules",
			    needed->option, needed->name,
			    kernel->modules.text[0] ? "in "
						    : "in a lib/modules beside its boot folder",
			    kernel->modules.text);
	return value == 'y' ? 0 : add_module(maker, needed->name, length, err);
}

static bool may_need_modules(const struct kernel_files *kernel)
{
	for (size_t i = 0; i < COUNT_OF(needed_modules); i++)
		if (kernel_option(kernel, needed_modules[i].option) != 'y')
			return true;
	return false;
}

int initramfs_make(const struct kernel_files *kernel, const char *init, struct hind_error *err,
		   struct initramfs *out)
{
	*out = (struct initramfs){ .fd = memfd_create("initramfs", MFD_CLOEXEC) };
	AUTO(maker_free) struct initramfs_maker maker = { .kernel = kernel, .out = out };
	AUTO_TEXT struct text program = { 0 };
	if (out->fd < 0)
		return fail_errno(err, "cannot make the guest's initramfs");
	errno = read_regular(init, &program);
	if (errno)
		return fail_errno(err, "cannot emulate: reinstall hindtrace, which lacks %s", init);
	add_entry(&maker, INIT_NAME, S_IFREG | 0755, program.bytes, program.size);
	add_entry(&maker, HOST_MOUNT_POINT, S_IFDIR | 0755, NULL, 0);
	if (may_need_modules(kernel))
		TRY(list_modules(&maker, err));
	for (size_t i = 0; i < COUNT_OF(needed_modules); i++)
		TRY(add_needed_module(&maker, &needed_modules[i], err));
	add_entry(&maker, "TRAILER!!!", 0, NULL, 0);
	struct output file = output_to_descriptor(out->fd, "the guest's initramfs");
	return output_flush(&file, &maker.archive, err);
}

void initramfs_close(struct initramfs *initramfs)
{
	close_at_scope_end(&initramfs->fd);
	vec_free(&initramfs->modules);
	arena_free(&initramfs->strings);
}
