#include "record/software/code_file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#include "base/clock.h"
#include "base/table.h"

static const char header[32] = "hindtrace generated code 1\n";

struct page_copy *page_copy_create(void)
{
	struct page_copy *copy = calloc(1, sizeof(*copy));
	if (copy)
		copy->references = 1;
	return copy;
}

void page_copy_release(struct page_copy *copy)
{
	if (copy && !--copy->references)
		free(copy);
}

/* The name is unique, so that a recording keeps its code when it becomes ".old" or is renamed. */
static int create(struct code_file *file, struct hind_error *err)
{
	const struct destination *recording = file->recording;
	const char *beside = recording->form == PERF_FORM_FILE ? recording->name : "perf.data";
	AUTO_FREE char *folder = beside[0] == '/' ? NULL : getcwd(NULL, 0);
	char path[PATH_MAX];
	uint32_t mark = hash_pair(monotonic_ns(), time(NULL));
	if (snprintf(path, sizeof(path), "%s%s%s.%08" PRIx32 ".code", folder ? folder : "",
		     folder ? "/" : "", beside, mark) >= (int)sizeof(path))
		return fail(err, HIND_ERR_LIMIT, "the path of %s is too long", beside);
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, PRIVATE_FILE);
	if (fd < 0)
		return fail_errno(err, "cannot create %s for generated code", path);
	memcpy(file->path, path, sizeof(path));
	file->output = output_to_descriptor(fd, file->path);
	file->output.owns_fd = true;
	file->size = sizeof(header);
	return output_write(&file->output, header, sizeof(header), err);
}

static void write_at(struct code_file *file, uint64_t offset, const uint8_t *bytes, size_t size)
{
	if (!file->status)
		file->status = lseek(file->output.fd, offset, SEEK_SET) < 0
				       ? fail_errno(&file->error, "cannot seek in %s", file->path)
				       : output_write(&file->output, bytes, size, &file->error);
}

void code_file_add(struct code_file *file, struct page_copy *copy)
{
	if (!file->size && !file->status)
		file->status = create(file, &file->error);
	if (copy->file_offset || file->status)
		return;
	copy->file_offset = file->size;
	file->size += SAVED_PAGE_SIZE;
	write_at(file, copy->file_offset, copy->bytes, SAVED_PAGE_SIZE);
}

void code_file_update(struct code_file *file, struct page_copy *copy, size_t offset,
		      const uint8_t *bytes, size_t size)
{
	if (!memcmp(copy->bytes + offset, bytes, size))
		return;
	memcpy(copy->bytes + offset, bytes, size);
	if (copy->file_offset)
		write_at(file, copy->file_offset + offset, bytes, size);
}

void code_file_close(struct code_file *file)
{
	output_close(&file->output);
}
