/* Kernels and modules, which come compressed in many ways. */
#ifndef EMULATE_MACHINE_UNPACK_H
#define EMULATE_MACHINE_UNPACK_H

#include "image/binary.h"

/* As binary_open_compressed(), which also takes a bzImage, but with zstd whatever libdw was built
 * with. @packed_at is where in the file the compressed part starts. */
int binary_open_packed(const char *path, uint64_t packed_at, struct binary *out);

#endif
