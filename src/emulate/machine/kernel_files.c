#include "emulate/machine/kernel_files.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/output.h"
#include "base/prefix.h"
#include "emulate/machine/unpack.h"

#define BZIMAGE_IN_TREE "arch/x86/boot/bzImage"

/* Of the x86 boot protocol. */
enum {
	SECTOR = 0x200,
	SETUP_SIZE = 64 << 10,
	SETUP_SECTORS_AT = 0x1f1,
	SETUP_MAGIC_AT = 0x202,
	SETUP_VERSION_AT = 0x20e,
	SETUP_FLAGS_AT = 0x236,
	SETUP_PAYLOAD_AT = 0x248,
	SETUP_PAYLOAD_SIZE_AT = 0x24c,
	FLAG_64_BIT_KERNEL = 1,
};
/* The type of the note that gives a kernel's PVH entry point. */
enum { PVH_NOTE = 18 };

static const char *const needed_options[] = {
	"X86_64",   "BLK_DEV_INITRD", "BINFMT_ELF", "SERIAL_8250_CONSOLE",
	"PCI",	    "VIRTIO_PCI",     "NET_9P",	    "NET_9P_VIRTIO",
	"9P_FS",    "DEVTMPFS",	      "PROC_FS",    "KALLSYMS",
	"SIGNALFD", "PERF_EVENTS",
};

static bool exists(struct path path)
{
	return !access(path.text, F_OK);
}

static struct path folder_of(const char *path)
{
	int length = folder_length(path);
	return path_of("%.*s", length ? length - 1 : 0, path);
}

/* The build tree that @image was made in, or "". */
static struct path tree_of(const char *image)
{
	if (has_suffix(image, "/" BZIMAGE_IN_TREE))
		return path_of("%.*s", (int)(strlen(image) - strlen("/" BZIMAGE_IN_TREE)), image);
	struct path folder = folder_of(image);
	bool is_tree = exists(path_of("%s/.config", folder.text)) ||
		       exists(path_of("%s/" BZIMAGE_IN_TREE, folder.text));
	return is_tree ? folder : (struct path){ .text = "" };
}

static void take_release(struct kernel_files *files, const char *text, size_t size)
{
	size_t length = 0;
	while (length < min_u64(size, sizeof(files->release) - 1) && isgraph((uint8_t)text[length]))
		length++;
	snprintf(files->release, sizeof(files->release), "%.*s", (int)length, text);
}

static bool read_banner(struct kernel_files *files, const struct binary *kernel)
{
	static const char cue[] = "Linux version ";
	const char *at = (const char *)kernel->bytes, *end = at + kernel->size;
	while ((at = memmem(at, end - at, cue, strlen(cue))) && (at += strlen(cue)) < end) {
		if (isdigit((uint8_t)*at)) {
			take_release(files, at, end - at);
			return true;
		}
	}
	return false;
}

static int refuse_processor(const struct kernel_files *files, struct hind_error *err)
{
	return fail(err, HIND_ERR_UNSUPPORTED,
		    "--kernel: %s is not for x86-64; build it with CONFIG_X86_64",
		    files->image.text);
}

/* *@packed_at is the offset of the compressed kernel, or 0 if it is no bzImage. */
static int read_setup(struct kernel_files *files, int fd, struct hind_error *err,
		      uint64_t *packed_at)
{
	*packed_at = 0;
	char setup[SETUP_SIZE];
	ssize_t size = pread(fd, setup, sizeof(setup), 0);
	if (size < 2 * SECTOR || memcmp(setup + SETUP_MAGIC_AT, "HdrS", 4) != 0)
		return 0;
	ssize_t at = load_u16(setup + SETUP_VERSION_AT) + SECTOR;
	if (at < size)
		take_release(files, setup + at, size - at);
	*packed_at = ((uint8_t)setup[SETUP_SECTORS_AT] + 1) * SECTOR +
		     (uint64_t)load_u32(setup + SETUP_PAYLOAD_AT);
	if (!(load_u16(setup + SETUP_FLAGS_AT) & FLAG_64_BIT_KERNEL))
		return refuse_processor(files, err);
	uint64_t end = *packed_at + load_u32(setup + SETUP_PAYLOAD_SIZE_AT);
	return (uint64_t)lseek(fd, 0, SEEK_END) < end
		       ? fail(err, HIND_ERR_FORMAT,
			      "--kernel: %s is cut short; copy or build it again",
			      files->image.text)
		       : 0;
}

static bool has_pvh_entry(const struct binary *kernel)
{
	struct section section = binary_section_named(kernel, ".notes");
	struct span notes = binary_section_bytes(kernel, &section);
	while (notes.left) {
		uint32_t name_size = span_u32(&notes), size = span_u32(&notes);
		uint32_t type = span_u32(&notes);
		struct span name = span_take(&notes, align_up(name_size, 4));
		if (type == PVH_NOTE && !strcmp(span_string(&name), "Xen"))
			return true;
		span_bytes(&notes, align_up(size, 4));
	}
	return false;
}

/* The host does that many times faster than the guest. */
static int unpack(struct kernel_files *files, uint64_t packed_at, struct hind_error *err)
{
	AUTO(binary_close) struct binary kernel = { 0 };
	if (binary_open_packed(files->image.text, packed_at, &kernel) ||
	    kernel.machine != EM_X86_64 || !has_pvh_entry(&kernel))
		return 0;
	files->unpacked_fd = memfd_create("kernel", MFD_CLOEXEC);
	struct output copy = output_to_descriptor(files->unpacked_fd, "the unpacked kernel");
	return output_write(&copy, kernel.bytes, kernel.size, err);
}

static bool is_older(const char *path, const char *other)
{
	struct stat a, b;
	return !stat(path, &a) && !stat(other, &b) && a.st_mtime < b.st_mtime;
}

/* Gives 1 if it cannot be booted. */
static int read_vmlinux(struct kernel_files *files, struct hind_error *err)
{
	const char *path = files->image.text;
	AUTO(binary_close) struct binary kernel = { 0 };
	if (binary_open(path, &kernel) || !kernel.machine || kernel.is_cut ||
	    !read_banner(files, &kernel))
		return fail(err, HIND_ERR_FORMAT,
			    "--kernel: %s is not a Linux kernel; name a vmlinuz, a vmlinux or a "
			    "build tree",
			    path);
	if (kernel.machine != EM_X86_64)
		return refuse_processor(files, err);
	return !has_pvh_entry(&kernel);
}

static int open_image(const struct kernel_files *files, struct hind_error *err, int *fd)
{
	int error = open_regular(files->image.text, fd);
	return error ? fail(err, HIND_ERR_SYSTEM, "--kernel: cannot read %s: %s", files->image.text,
			    file_error_text(error))
		     : 0;
}

static int read_image(struct kernel_files *files, const char *tree, bool unpacks_itself,
		      struct hind_error *err)
{
	AUTO_CLOSE int fd = -1;
	TRY(open_image(files, err, &fd));
	uint64_t packed_at;
	TRY(read_setup(files, fd, err, &packed_at));
	if (packed_at)
		return unpacks_itself ? 0 : unpack(files, packed_at, err);
	int needs_bzimage = read_vmlinux(files, err);
	TRY(needs_bzimage);
	struct path bzimage = path_of("%s/" BZIMAGE_IN_TREE, tree);
	bool has_bzimage = *tree && exists(bzimage) && !is_older(bzimage.text, files->image.text);
	if (needs_bzimage && !has_bzimage)
		return fail(err, HIND_ERR_UNSUPPORTED,
			    "--kernel: QEMU boots a vmlinux only if it has CONFIG_PVH, which %s "
			    "lacks; turn that on, or run make bzImage",
			    files->image.text);
	if (has_bzimage && (needs_bzimage || unpacks_itself))
		files->image = bzimage;
	return 0;
}

static int choose_image(const char *given, struct hind_error *err, struct path *image,
			struct path *tree)
{
	struct stat status;
	if (!realpath(given, image->text) || stat(image->text, &status))
		return fail_errno(err, "--kernel: cannot read %s", given);
	*tree = S_ISDIR(status.st_mode) ? *image : tree_of(image->text);
	if (!S_ISDIR(status.st_mode))
		return 0;
	*image = path_of("%s/vmlinux", tree->text);
	if (!exists(*image))
		*image = path_of("%s/" BZIMAGE_IN_TREE, tree->text);
	return exists(*image)
		       ? 0
		       : fail(err, HIND_ERR_SYSTEM,
			      "--kernel: the folder %s has neither vmlinux nor " BZIMAGE_IN_TREE
			      "; build the kernel, or name its image",
			      given);
}

static struct path first_that_exists(const struct path *paths, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (exists(paths[i]))
			return paths[i];
	return (struct path){ .text = "" };
}

static int find_modules(struct kernel_files *files, const char *tree, const char *given,
			struct hind_error *err)
{
	struct path folder = folder_of(files->image.text);
	struct path above = folder_of(folder.text);
	const char *root = given ? given : above.text, *release = files->release;
	if (given && access(path_of("%s/.", given).text, R_OK))
		return fail_errno(err, "--modules: cannot read %s", given);
	/* Some distributions keep the image among the modules. */
	const struct path places[] = {
		path_of("%s", given ? "" : tree),
		path_of("%s/lib/modules/%s", root, release),
		path_of("%s/usr/lib/modules/%s", root, release),
		path_of("%s/%s", root, release),
		path_of("%s", given ? given : ""),
	};
	files->modules = first_that_exists(places, COUNT_OF(places));
	return 0;
}

char kernel_option(const struct kernel_files *files, const char *option)
{
	if (!files->config.size)
		return 0;
	struct path key = path_of("\nCONFIG_%s=", option);
	const char *found = strstr(files->config.bytes, key.text);
	if (!found)
		return 'n';
	return found[strlen(key.text)];
}

static int check_config(struct kernel_files *files, const char *tree, struct hind_error *err)
{
	struct path folder = folder_of(files->image.text);
	const struct path places[] = {
		*tree ? path_of("%s/.config", tree) : (struct path){ .text = "" },
		path_of("%s/config-%s", folder.text, files->release),
		has_suffix(folder.text, files->release) ? path_of("%s/config", folder.text)
							: (struct path){ .text = "" },
	};
	struct path path = first_that_exists(places, COUNT_OF(places));
	AUTO_TEXT struct text lines = { 0 };
	if (read_regular(path.text, &lines) || !lines.size)
		return 0;
	text_printf(&files->config, "\n%s", text_terminated(&lines));
	text_terminated(&files->config);
	if (files->config.failed)
		return fail_memory(err);

	AUTO_TEXT struct text missing = { 0 };
	for (size_t i = 0; i < COUNT_OF(needed_options); i++)
		if (kernel_option(files, needed_options[i]) == 'n')
			text_printf(&missing, "%sCONFIG_%s", missing.size ? ", " : "",
				    needed_options[i]);
	return missing.size
		       ? fail(err, HIND_ERR_UNSUPPORTED,
			      "--kernel: the kernel lacks %s, by %s; build it with that, or use "
			      "a distribution's generic kernel",
			      text_terminated(&missing), path.text)
		       : 0;
}

int kernel_files_find(const char *given, const char *modules, bool unpacks_itself,
		      struct hind_error *err, struct kernel_files *out)
{
	*out = (struct kernel_files){ .unpacked_fd = -1 };
	struct path tree;
	elf_version(EV_CURRENT);
	TRY(choose_image(given, err, &out->image, &tree));
	TRY(read_image(out, tree.text, unpacks_itself, err));
	TRY(find_modules(out, tree.text, modules, err));
	return check_config(out, tree.text, err);
}

void kernel_files_close(struct kernel_files *files)
{
	close_at_scope_end(&files->unpacked_fd);
	text_free(&files->config);
}
