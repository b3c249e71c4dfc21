/* PT packets and code, spelled as short texts.
 *
 * Packets are words with blanks between them. Numbers are hexadecimal.
 *   psb psbend ovf pad stop        tnt:TNT ltnt:TNT (long)      bytes:02ff
 *   tip:IP pge:IP pgd:IP fup:IP    with no IP it is suppressed; tip.16, .32, .48 and .64 send so
 *                                  many low bits, and the plain form 48 bits to sign-extend
 *   mode.16 mode.32 mode.64        tx.begin tx.commit tx.abort
 *   tsc:N tma:CRYSTAL/FAST mtc:N cyc:N cbr:N
 *   pip:CR3 pip.guest:CR3 vmcs:ADDRESS ptw:N ptw.ip:N exstop exstop.ip */
#ifndef TESTS_SUPPORT_PACKETS_H
#define TESTS_SUPPORT_PACKETS_H

#include "base/text.h"

void append_packets(struct text *out, const char *words);
/* Pairs of digits, with any blanks between them. */
void append_hex(struct text *out, const char *digits);

#endif
