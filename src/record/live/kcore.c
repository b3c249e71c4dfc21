/* /proc/kcore is an ELF core file of all memory. The copy has a segment for the kernel's code, one
 * for each module, and others for BPF programs and trampolines. */
#include "record/live/kcore.h"

#include <errno.h>
#include <fcntl.h>

#include "base/input.h"
#include "base/prefix.h"
#include "record/destination.h"
#include "record/existing.h"
#include "record/kcore_file.h"

enum { COPY_SIZE = 1 << 20, LONGEST_MADE_CODE = 1 << 20 };

struct core {
	struct path path;
	int fd;
	Elf64_Ehdr header;
	kcore_segments segments; /* of the original */
	kcore_segments wanted;	 /* the parts of them to copy */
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
				(Elf64_Phdr){ .p_offset = segment->p_offset + skipped,
					      .p_vaddr = start,
					      .p_filesz = size });
	}
	return true;
}

/* A symbol outside the kernel's own file. */
struct outer_symbol {
	uint64_t address;
	bool is_made; /* by the kernel as it runs, and so is in no module */
};

typedef VEC(struct outer_symbol) outer_symbols;

static int by_address(const void *left, const void *right)
{
	const struct outer_symbol *a = left, *b = right;
	return compare_u64(a->address, b->address);
}

static bool list_outer_symbols(struct text *kallsyms, outer_symbols *out)
{
	text_terminated(kallsyms);
	size_t position = 0;
	for (char *line; (line = next_line(kallsyms, &position));) {
		const char *owner = strrchr(line, '[');
		struct outer_symbol symbol = {
			.address = strtoull(line, NULL, 16),
			.is_made = owner &&
				   (!strcmp(owner, "[bpf]") || has_prefix(owner, "[__builtin__")),
		};
		if (owner && !vec_push(out, symbol))
			return false;
	}
	vec_sort(out, by_address);
	return !kallsyms->failed;
}

/* Leaves out the start of it that is wanted already, and joins it to what ends there. */
static bool want_more(struct core *core, uint64_t start, uint64_t end)
{
	vec_for_each(wanted, &core->wanted)
		if (start - wanted->p_vaddr < wanted->p_filesz)
			start = wanted->p_vaddr + wanted->p_filesz;
	size_t count = core->wanted.count;
	if (start < end && !want_range(core, start, end - start))
		return false;
	Elf64_Phdr *added = vec_last(&core->wanted), *before = added - 1;
	if (core->wanted.count > count && before->p_vaddr + before->p_filesz == added->p_vaddr &&
	    before->p_offset + before->p_filesz == added->p_offset) {
		before->p_filesz += added->p_filesz;
		core->wanted.count--;
	}
	return true;
}

/* The list gives no sizes, so such code is taken to reach the next symbol. */
static bool want_made_code(struct core *core, struct text *kallsyms)
{
	outer_symbols symbols = { 0 };
	bool is_whole = list_outer_symbols(kallsyms, &symbols);
	vec_for_each(symbol, &symbols) {
		uint64_t end = symbol->address + LONGEST_MADE_CODE;
		if (symbol != vec_last(&symbols))
			end = min_u64(end, symbol[1].address);
		if (symbol->is_made)
			is_whole &= want_more(core, symbol->address, end);
	}
	vec_free(&symbols);
	return is_whole;
}

static int write_copy(const struct core *core, struct path path, struct hind_error *err)
{
	AUTO_FREE void *block = malloc(COPY_SIZE);
	if (!block)
		return fail_memory(err);
	AUTO(output_close) struct output output = { .fd = -1 };
	TRY(output_create(path.text, err, &output));
	AUTO_TEXT struct text headers = { 0 };
	kcore_put_headers(core->header.e_machine, &core->wanted, &headers);
	TRY(output_flush(&output, &headers, err));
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

	AUTO_TEXT struct text kallsyms = { 0 };
	errno = read_regular(path_of("%s/kallsyms", host->proc).text, &kallsyms);
	if (errno)
		return fail_errno(err, "cannot read %s/kallsyms", host->proc);
	TRY(save_bytes(kallsyms.bytes, kallsyms.size, path_of("%s/kallsyms", folder), err));
	if (!want_made_code(&core, &kallsyms))
		return fail_memory(err);
	TRY(write_copy(&core, path_of("%s/kcore", folder), err));
	struct path modules = path_of("%s/modules", host->proc),
		    copy = path_of("%s/modules", folder);
	return access(modules.text, F_OK) ? save_bytes("", 0, copy, err)
					  : save_copy(modules, copy, err);
}

int kcore_read(const struct host *host, uint64_t address, size_t size, struct text *out,
	       struct hind_error *err)
{
	AUTO(core_close) struct core core = { .path = path_of("%s/kcore", host->proc), .fd = -1 };
	TRY(read_segments(&core, err));
	char *room = text_reserve(out, size);
	if (!room || !want_range(&core, address, size))
		return fail_memory(err);
	if (core.wanted.count && core.wanted.items[0].p_filesz == size &&
	    !read_exactly(core.fd, core.path.text, core.wanted.items[0].p_offset, room, size, NULL))
		out->size = size;
	return 0;
}
