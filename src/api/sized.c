#include "api/sized.h"

/* Beyond it, a size is surely a member that was never set. */
enum { LARGEST_STRUCTURE = 4096 };

int sized_options_read(const void *options, const char *type, struct hind_error *err, void *out,
		       size_t size)
{
	if (!options)
		return 0;

	const uint8_t *bytes = options;
	size_t given = *(const size_t *)options;
	if (given < sizeof(size_t) || given > LARGEST_STRUCTURE || given % sizeof(size_t))
		return fail(err, HIND_ERR_ARGUMENT,
			    "the options have a size of %zu; set it to sizeof(struct %s)", given,
			    type);
	for (size_t at = size; at < given; at++)
		if (bytes[at])
			return fail(err, HIND_ERR_UNSUPPORTED,
				    "struct %s has a member set at byte %zu, which libhindtrace "
				    "%s does not know; use a later version",
				    type, at, hind_version());
	memcpy(out, options, min_u64(given, size));
	return 0;
}

int sized_room_check(const void *items, size_t count, size_t size, const char *type,
		     size_t our_size, struct hind_error *err)
{
	if (size < our_size || size > LARGEST_STRUCTURE)
		return fail(err, HIND_ERR_ARGUMENT,
			    "%zu bytes is the wrong size; give sizeof(struct %s)", size, type);
	if (!items || !count)
		return fail(err, HIND_ERR_ARGUMENT, "give at least one struct %s", type);
	return 0;
}

void sized_results_spread(void *items, size_t count, size_t our_size, size_t size)
{
	uint8_t *bytes = items;

	while (size > our_size && count--) {
		memmove(bytes + count * size, bytes + count * our_size, our_size);
		memset(bytes + count * size + our_size, 0, size - our_size);
	}
}
