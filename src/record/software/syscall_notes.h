/* Notes in a thread's trace on each of its system calls, from which a reader works out who waited
 * for whom. Tracing is off for both. */
#ifndef RECORD_SOFTWARE_SYSCALL_NOTES_H
#define RECORD_SOFTWARE_SYSCALL_NOTES_H

#include "pt/encoder.h"
#include "record/software/syscalls.h"

void syscall_note_entry(struct pt_encoder *encoder, const struct guest_syscall *call);
void syscall_note_return(struct pt_encoder *encoder, const struct guest_syscall *call);

#endif
