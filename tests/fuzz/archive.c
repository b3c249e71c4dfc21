/* An input is a choice of command and then a tar file, since few changes survive compression. */
#include <zstd.h>

#include "fuzz/target.h"

enum { LARGEST_SEED = 64 << 10 };

static const char *const commands[] = { "info", "script", "report", "archive -o out" };

static void add_seed(seed_list *seeds, enum specimen specimen)
{
	static char tar[LARGEST_SEED];
	size_t size;

	specimen_write(specimen, 1);
	fuzz_command("archive -o seed.tar.zst", SPECIMEN_FILES);
	const char *packed = read_file("seed.tar.zst", &size);
	size = ZSTD_decompress(tar, sizeof(tar), packed, size);
	promise(!ZSTD_isError(size));
	seed_bytes(seeds, COUNT_OF(commands), tar, size);
}

static void prepare_archive(seed_list *seeds)
{
	add_seed(seeds, SPECIMEN_COMPRESSED);
	add_seed(seeds, SPECIMEN_SAMPLES);
	add_seed(seeds, SPECIMEN_PT);
}

static void run_archive(struct span input)
{
	const char *command = commands[span_u8(&input) % COUNT_OF(commands)];
	size_t room = ZSTD_compressBound(input.left);
	AUTO_FREE char *packed = malloc(room);

	promise(packed);
	write_file("run.tar.zst", packed, ZSTD_compress(packed, room, input.at, input.left, 1));
	fuzz_command(command, "-i run.tar.zst");
}

const struct fuzz_target archive_target = { .name = "archive",
					    .prepare = prepare_archive,
					    .run = run_archive };
