/* Decodes a few packets over a few bytes of code.
 *
 * Every expectation must hold on the tuned path and on the plain one, both for the stream as one
 * chunk and for a chunk at each PSB. The answer is a list with ", " between its items:
 *   call 1000>1006       also jcc jmp ret syscall sysret int iret interrupt async abort vmentry
 *   begin 1000           syscall+end 1000>0, where tracing stops; jcc+tx, inside a transaction
 *   mismatch 1002        also no-code, loop, bad-packet, overflow */
#ifndef TESTS_SUPPORT_FLOW_FIXTURE_H
#define TESTS_SUPPORT_FLOW_FIXTURE_H

#include "base/text.h"
#include "pt/setup.h"
#include "support/test.h"
#include "system/system.h"

struct fixture {
	struct pt_setup setup; /* starts as that of a raw stream */
	struct image_set *images;
	VEC(struct mapping) mappings;
	struct text packets;
};

int fixture_create(void **state);
int fixture_destroy(void **state);
#define flow_test(function) \
	cmocka_unit_test_setup_teardown(function, fixture_create, fixture_destroy)

/* Each call makes a mapping of its own. */
void given_code(struct fixture *f, uint64_t address, const char *hex);
/* Replaces the stream. See support/packets.h. */
void given_packets(struct fixture *f, const char *words);

/* Branches and gaps. It leaves out the start at a PSB+ that opens the stream. */
void expect_branches(struct fixture *f, const char *expected);
/* The same, and each note but a PSB as its packet's name and its address: "CBR 1002". */
void expect_events(struct fixture *f, const char *expected);
/* The time of each item of expect_branches(), in hexadecimal. */
void expect_times(struct fixture *f, const char *expected);
void expect_instructions(struct fixture *f, uint64_t count);

#endif
