#include "emulate/plugin/environment.h"

#include "emulate/plugin/guest.h"
#include "emulate/plugin/report.h"

static char **entries;

char **environment_of_program(void)
{
	return entries;
}

/* The stack holds the number of arguments, their addresses and 0, then those of the entries and 0.
 * The entries' strings lie together further up. */
static bool rewrite_stack(uint64_t rsp)
{
	uint64_t *stack = (uint64_t *)guest_bytes(rsp), *slots = stack + 1 + stack[0] + 1;
	uint64_t next = UINT64_MAX;
	size_t count = 0, room = 0, needed = 0;
	for (; slots[count] && entries[count]; count++) {
		next = min_u64(next, slots[count]);
		room += strlen((const char *)guest_bytes(slots[count])) + 1;
		needed += strlen(entries[count]) + 1;
	}
	if (slots[count] || entries[count] || needed > room)
		return false;
	for (size_t i = 0; i < count; i++) {
		size_t size = strlen(entries[i]) + 1;
		memcpy((void *)guest_bytes(next), entries[i], size);
		slots[i] = next;
		next += size;
	}
	return true;
}

void environment_restore(void)
{
	/* QEMU's own strings are what /proc/self/environ shows. Its libraries must not see them. */
	static char *none[] = { NULL };
	entries = environ ? environ : none;
	environ = none;
	bool was_disguised = false;
	for (char **entry = entries; *entry; entry++)
		was_disguised |= launch_toggle_disguise(*entry);

	const struct guest_registers *registers = guest_registers();
	if (!(registers && rewrite_stack(registers->rsp)) && was_disguised)
		report_blame("saw changed names for its LD_, QEMU_ and like variables, which "
			     "cannot be put right under this QEMU");
}
