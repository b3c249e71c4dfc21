/* /proc/kcore is an ELF core file of all memory. The copy has a segment for the kernel's code and
 * one for each module. */
#include "record/live/kcore.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>

#include "base/input.h"
#include "record/destination.h"
#include "record/existing.h"

enum { COPY_SIZE = 1 << 20 };

struct core {
	struct path path;
	int fd;
	Elf64_Ehdr header;
	VEC(Elf64_Phdr) segments; /* of the original */
	VEC(Elf64_Phdr) wanted;	  /* the parts of them to copy */
};

static void core_close(struct core *core)
{
	close_at_scope_end(&core->fd);
	vec_free(&core->segments);
	vec_free(&core->wanted);
}

static int read_segments(struct core *core, struct hind_error *err)
{
	const char *name = core->path.text;
	core->fd = open(name, O_RDONLY | O_CLOEXEC);
	if (core->fd < 0)
		return fail_errno(err, "--kcore needs %s, and cannot read %s",
				  errno == ENOENT ? "a kernel built with CONFIG_PROC_KCORE"
						  : "root, and a kernel that is not locked down",
				  name);
	Elf64_Ehdr *header = &core->header;
	TRY(read_exactly(core->fd, name, 0, header, sizeof(*header), err));
	if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
	    header->e_phentsize != sizeof(Elf64_Phdr))
		return fail(err, HIND_ERR_UNSUPPORTED, "--kcore: %s is not a 64-bit core file",
			    name);
	if (!vec_extend_to(&core->segments, header->e_phnum))
		return fail_memory(err);
	return read_exactly(core->fd, name, header->e_phoff, core->segments.items,
			    header->e_phnum * sizeof(Elf64_Phdr), err);
}

static bool want_range(struct core *core, uint64_t start, uint64_t size)
{
	vec_for_each(segment, &core->segments) {
		uint64_t skipped = start - segment->p_vaddr;
		if (segment->p_type != PT_LOAD || skipped >= segment->p_filesz)
			continue;
		size = min_u64(size, segment->p_filesz - skipped);
		return vec_push(&core->wanted,
				(Elf64_Phdr){ .p_type = PT_LOAD,
					      .p_flags = PF_R | PF_W | PF_X,
					      .p_offset = segment->p_offset + skipped,
					      .p_vaddr = start,
					      .p_filesz = size,
					      .p_memsz = size });
	}
	return true;
}

static int write_headers(const struct core *core, struct output *output, struct hind_error *err)
{
	Elf64_Ehdr header = core->header;
	header.e_phoff = sizeof(header);
	header.e_phnum = core->wanted.count;
	header.e_shoff = header.e_shnum = header.e_shstrndx = 0;
	AUTO_TEXT struct text bytes = { 0 };
	text_bytes(&bytes, &header, sizeof(header));
	uint64_t offset = sizeof(header) + core->wanted.count * sizeof(Elf64_Phdr);
	vec_for_each(wanted, &core->wanted) {
		Elf64_Phdr segment = *wanted;
		segment.p_offset = offset;
		offset += segment.p_filesz;
		text_bytes(&bytes, &segment, sizeof(segment));
	}
	return output_flush(output, &bytes, err);
}

static int write_copy(const struct core *core, struct path path, struct hind_error *err)
{
	AUTO_FREE void *block = malloc(COPY_SIZE);
	if (!block)
		return fail_memory(err);
	AUTO(output_close) struct output output = { .fd = -1 };
	TRY(output_create(path.text, err, &output));
	TRY(write_headers(core, &output, err));
	vec_for_each(segment, &core->wanted) {
		for (uint64_t done = 0; done < segment->p_filesz; done += COPY_SIZE) {
			size_t size = min_u64(COPY_SIZE, segment->p_filesz - done);
			TRY(read_exactly(core->fd, core->path.text, segment->p_offset + done, block,
					 size, err));
			TRY(output_write(&output, block, size, err));
		}
	}
	return output_commit(&output, err);
}

int kcore_save(const struct host *host, const char *folder, struct hind_error *err)
{
	AUTO(core_close) struct core core = { .path = path_of("%s/kcore", host->proc), .fd = -1 };
	TRY(read_segments(&core, err));
	AUTO_MAP_LIST struct map_list maps = { 0 };
	TRY(map_list_read_kernel(&maps, host, err));
	vec_for_each(map, &maps.all)
		if (!want_range(&core, map->start, align_up(map->length, host->page_size)))
			return fail_memory(err);
	if (!core.wanted.count)
		return fail(err, HIND_ERR_SYSTEM,
			    "--kcore: the kernel hides where its code is; run as root, with "
			    "kernel.kptr_restrict below 2");

	TRY(write_copy(&core, path_of("%s/kcore", folder), err));
	TRY(save_copy(path_of("%s/kallsyms", host->proc), path_of("%s/kallsyms", folder), err));
	struct path modules = path_of("%s/modules", host->proc),
		    copy = path_of("%s/modules", folder);
	return access(modules.text, F_OK) ? save_bytes("", 0, copy, err)
					  : save_copy(modules, copy, err);
}
