#include "pt/overlap.h"

#include "pt/packet.h"

enum {
	BLOCK_SIZE = 16 << 10,
	MOST_PADDING = 7,
	/* Fewer bytes than this could be the same by chance. */
	SHORTEST_OVERLAP = 16,
};

struct overlap_search {
	const struct perf_file *file;
	const struct aux_buffer *earlier, *later;
	uint64_t earlier_end; /* without any zeros that may be padding */
	struct hind_error *err;
};

static int find_end(struct overlap_search *search)
{
	uint8_t tail[MOST_PADDING];
	size_t count = min_u64(search->earlier->size, sizeof(tail));

	search->earlier_end = search->earlier->size;
	TRY(perf_aux_read(search->file, search->earlier, search->earlier_end - count, tail, count,
			  search->err));
	while (count && !tail[--count])
		search->earlier_end--;
	return 0;
}

/* 1 if the earlier buffer from @start to its end is the same as the later from @later_start. */
static int try_overlap(const struct overlap_search *search, uint64_t start, uint64_t later_start,
		       struct overlap *out)
{
	uint8_t earlier[BLOCK_SIZE], later[BLOCK_SIZE];
	uint64_t size = search->earlier_end - min_u64(start, search->earlier_end);
	if (size < SHORTEST_OVERLAP || size > search->later->size - later_start)
		return 0;

	/* A wrong guess shows early, so the first read is small. */
	for (uint64_t done = 0, count = 256; done < size; done += count, count = BLOCK_SIZE) {
		count = min_u64(count, size - done);
		TRY(perf_aux_read(search->file, search->earlier, start + done, earlier, count,
				  search->err));
		TRY(perf_aux_read(search->file, search->later, later_start + done, later, count,
				  search->err));
		if (memcmp(earlier, later, count) != 0)
			return 0;
	}
	*out = (struct overlap){ .repeated = later_start + size,
				 .padding = search->earlier->size - search->earlier_end };
	return 1;
}

/* 1 if there is a PSB at or after *@offset, which is then moved to it. */
static int next_psb(const struct overlap_search *search, const struct aux_buffer *buffer,
		    uint64_t *offset)
{
	uint8_t block[BLOCK_SIZE];

	while (*offset + PT_PSB_SIZE <= buffer->size) {
		size_t count = min_u64(sizeof(block), buffer->size - *offset);
		TRY(perf_aux_read(search->file, buffer, *offset, block, count, search->err));
		const uint8_t *psb = pt_find_psb(block, count);
		*offset += psb ? (size_t)(psb - block) : count - (PT_PSB_SIZE - 1);
		if (psb)
			return 1;
	}
	return 0;
}

/* Looks for the later buffer's first PSB in the earlier one. */
static int search_by_content(const struct overlap_search *search, struct overlap *out)
{
	uint64_t anchor = 0;
	int status = next_psb(search, search->later, &anchor);
	if (status <= 0)
		return status;

	for (uint64_t start = 0; (status = next_psb(search, search->earlier, &start)) > 0;
	     start += PT_PSB_SIZE)
		if ((status = try_overlap(search, start, anchor, out)))
			break;
	return status;
}

int find_overlap(const struct perf_file *file, const struct aux_buffer *earlier,
		 const struct aux_buffer *later, struct hind_error *err, struct overlap *out)
{
	struct overlap_search search = {
		.file = file, .earlier = earlier, .later = later, .earlier_end = 0, .err = err
	};
	int status = 0;

	*out = (struct overlap){ 0 };
	TRY(find_end(&search));
	/* The offsets are only a hint: the kernel does not count the wraps of a snapshot's ring. */
	if (later->offset >= earlier->offset)
		status = try_overlap(&search, later->offset - earlier->offset, 0, out);
	if (!status)
		status = search_by_content(&search, out);
	return status < 0 ? status : 0;
}
