/* The form of a saved kcore: an ELF core file with a segment for each piece of the
 * kernel's code. */
#ifndef RECORD_KCORE_FILE_H
#define RECORD_KCORE_FILE_H

#include <elf.h>

#include "base/text.h"
#include "base/vec.h"

typedef VEC(Elf64_Phdr) kcore_segments;

/* Starts the file in the empty @out. It takes the address and the size of each of @segments, whose
 * bytes are to follow in that order. @machine is as in ELF. */
void kcore_put_headers(uint16_t machine, const kcore_segments *segments, struct text *out);

#endif
