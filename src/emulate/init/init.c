/* The first process of an emulated machine. It needs no library, and only carries out the
 * recorder's orders: see machine/mailbox.h. A child that it forks does the same until its exec. */
#include <asm/unistd.h>
#include <linux/mman.h>

#include "emulate/machine/mailbox.h"

enum { PAGE = 4096 };

_Noreturn void init_main(void);

static int64_t system_call(uint64_t number, const uint64_t arguments[6])
{
	register uint64_t fourth __asm__("r10") = arguments[3];
	register uint64_t fifth __asm__("r8") = arguments[4];
	register uint64_t sixth __asm__("r9") = arguments[5];
	__asm__ volatile("syscall"
			 : "+a"(number)
			 : "D"(arguments[0]), "S"(arguments[1]), "d"(arguments[2]), "r"(fourth),
			   "r"(fifth), "r"(sixth)
			 : "rcx", "r11", "memory");
	return (int64_t)number;
}

/* The jump ends QEMU's block, so that what the plugin asks of QEMU is done before the next. */
#define RUN_MARK(mark, address)                         \
	__asm__ volatile("cmpl %0, (%%rdi); jmp 1f; 1:" \
			 :                              \
			 : "i"(mark), "D"(address)      \
			 : "cc", "memory")

static int64_t read_fully(uint64_t fd, uint64_t buffer, uint64_t size)
{
	uint64_t done = 0;
	while (done < size) {
		int64_t count =
			system_call(__NR_read, (uint64_t[6]){ fd, buffer + done, size - done });
		if (count < 0)
			return count;
		if (!count)
			break;
		done += count;
	}
	return (int64_t)done;
}

static int64_t carry_out(const struct mailbox *order)
{
	const uint64_t *arguments = order->arguments;
	switch (order->kind) {
	case ORDER_SYSCALL:
		return system_call(order->number, arguments);
	case ORDER_READ_FULLY:
		return read_fully(arguments[0], arguments[1], arguments[2]);
	case ORDER_SHOW_RING:
		for (uint64_t offset = 0; offset < arguments[1]; offset += PAGE)
			RUN_MARK(MARK_RING_PAGE, arguments[0] + offset);
		return 0;
	default:
		return 0;
	}
}

__attribute__((force_align_arg_pointer)) _Noreturn void init_main(void)
{
	/* The plugin cannot fault a page in. */
	system_call(__NR_mmap,
		    (uint64_t[6]){ MAILBOX_ADDRESS,
				   MAILBOX_DATA - MAILBOX_ADDRESS + MAILBOX_DATA_SIZE,
				   PROT_READ | PROT_WRITE,
				   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_LOCKED, -1 });
	__asm__ volatile("lea 1f(%%rip), %%rdi; 1: cmpl %0, (%%rdi)"
			 :
			 : "i"(MARK_ITSELF)
			 : "rdi", "cc");
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	for (struct mailbox *mailbox = (struct mailbox *)MAILBOX_ADDRESS;;) {
		RUN_MARK(MARK_ORDER, mailbox);
		mailbox->result = carry_out(mailbox);
	}
}
