/* `record --emulate --kernel` up to the start of QEMU: which files it finds and which it refuses.
 * The kernels are made up, and a script in place of QEMU prints what it is given. */
#include "support/test.h"

#define RECORD "HINDTRACE_QEMU_SYSTEM=./qemu hindtrace record --emulate"
#define ALL_OPTIONS                                                                   \
	"X86_64 BLK_DEV_INITRD BINFMT_ELF SERIAL_8250_CONSOLE PCI VIRTIO_PCI NET_9P " \
	"NET_9P_VIRTIO 9P_FS DEVTMPFS PROC_FS KALLSYMS SIGNALFD PERF_EVENTS"

static void assemble(const char *path, const char *source)
{
	write_text("source.s", source);
	run_ok("mkdir -p \"$(dirname '%s')\" && cc -c source.s -o '%s'", path, path);
}

static void given_vmlinux(const char *path, bool has_pvh)
{
	assemble(path,
		 format(".ascii \"Linux version %%s Linux version 9.1-test (made up)\"\n"
			".section .notes, \"a\", @note\n.long 4, 4, %d\n.asciz \"Xen\"\n.long 0\n",
			has_pvh ? 18 : 1));
}

static void given_bzimage(const char *path)
{
	static const struct {
		char start[0x202], magic[12];
		uint16_t version_at;
		char between[0x26], is_64_bit, rest[0x1c9], version[0x400];
	} image = { .magic = "HdrS",
		    .version_at = 0x200,
		    .is_64_bit = 1,
		    .version = "9.1-test (made up)" };
	run_ok("mkdir -p \"$(dirname '%s')\"", path);
	write_file(scratch(path), &image, sizeof(image));
}

static void given_module(const char *path, const char *release, const char *depends)
{
	assemble(path,
		 format(".section .modinfo\n.asciz \"depends=%s\"\n.asciz \"vermagic=%s SMP\"\n",
			depends, release));
}

/* Those that are built in, with what sed's @script changes. */
static void given_config(const char *path, const char *script)
{
	run_ok("printf 'CONFIG_%%s=y\\n' " ALL_OPTIONS " | sed '%s' >'%s'", script, path);
}

static void given_qemu(void)
{
#ifndef __x86_64__
	skip_test("the test programs are for x86-64");
#endif
	need_program("cc");
	write_text(
		"qemu",
		"#!/bin/sh\n"
		"while [ $# -gt 1 ]; do case $1 in\n"
		"-initrd) echo modules $(grep -aoE '070701[0-9a-f]{104}[0-9a-z_-]{1,12}[.]ko' $2 | cut -c111-);;\n"
		"-kernel|-append|-cpu|-m|-nic) echo \"$1 $2\";;\n"
		"esac; shift; done; exit 1\n");
	run_ok("chmod +x qemu; rm -rf root tree");
}

static void assert_says(int status, const char *arguments, const char *words)
{
	assert_contains(run_expecting(status, RECORD " %s true", arguments).err, words);
}

static void modules_are_found_beside_boot_and_loaded_in_order(void **state)
{
	given_qemu();
	need_program("zstd");
	given_bzimage("root/boot/vmlinuz-9.1-test");
	given_module("root/lib/modules/9.1-test/kernel/fs/9p.ko", "9.1-test", "net-fs,9pnet");
	given_module("root/lib/modules/9.1-test/kernel/fs/net_fs.ko", "9.1-test", "");
	given_module("root/lib/modules/9.1-test/kernel/9pnet.ko", "9.1-test", "built_in");
	given_module("root/lib/modules/9.1-test/kernel/9pnet_virtio.ko", "9.1-test", "9pnet");
	run_ok("cd root/lib/modules/9.1-test/kernel && gzip 9pnet.ko && zstd -q --rm fs/9p.ko");
	const char *order = "| modules 9pnet.ko 9pnet_virtio.ko net-fs.ko 9p.ko\n";
	assert_says(1, "--kernel root/boot/vmlinuz-9.1-test", order);

	run_ok("mv root/lib root/elsewhere");
	assert_says(1, "--kernel root/boot/vmlinuz-9.1-test", "| modules\n");
	assert_says(1, "--kernel root/boot/vmlinuz-9.1-test --modules root/elsewhere/modules",
		    order);
	assert_says(1, "--kernel root/boot/vmlinuz-9.1-test --modules nowhere",
		    "--modules: cannot read nowhere");
	assert_says(1, "--kernel root/boot/vmlinuz-9.1-test --modules qemu",
		    "qemu: Not a directory");

	given_module("root/other/9p.ko", "9.1-test2", "");
	assert_says(2, "--kernel root/boot/vmlinuz-9.1-test --modules root/other",
		    "9p.ko is for Linux 9.1-test2, but the kernel is 9.1-test");
}

static void a_tree_boots_its_vmlinux_or_else_its_bzimage(void **state)
{
	given_qemu();
	assert_says(1, "--kernel .", "has neither vmlinux nor arch/x86/boot/bzImage");
	given_vmlinux("tree/vmlinux", true);
	assert_says(1, "--kernel tree", "/tree/vmlinux\n");

	given_vmlinux("tree/vmlinux", false);
	assert_says(1, "--kernel tree", "CONFIG_PVH");
	given_bzimage("tree/arch/x86/boot/bzImage");
	assert_says(1, "--kernel tree", "/tree/arch/x86/boot/bzImage\n");
	assert_says(1, "--kernel tree/vmlinux", "/tree/arch/x86/boot/bzImage\n");
	run_ok("touch -d yesterday tree/arch/x86/boot/bzImage");
	assert_says(1, "--kernel tree", "run make bzImage");
}

static void a_missing_option_is_named(void **state)
{
	given_qemu();
	given_bzimage("tree/arch/x86/boot/bzImage");
	given_config("tree/.config", "/9P_FS/d; s/CONFIG_PERF_EVENTS=y/# & is not set/");
	assert_says(1, "--kernel tree", "lacks CONFIG_9P_FS, CONFIG_PERF_EVENTS, by ");
	assert_says(1, "--kernel tree/arch/x86/boot/bzImage", "lacks CONFIG_9P_FS,");
	given_config("tree/.config", "s/9P_FS=y/9P_FS=m/");
	assert_says(1, "--kernel tree", "has CONFIG_9P_FS as a module, but 9p.ko is not in ");

	given_bzimage("root/boot/vmlinuz");
	given_config("root/boot/config-9.1-test", "/VIRTIO_PCI/d");
	assert_says(1, "--kernel root/boot/vmlinuz", "lacks CONFIG_VIRTIO_PCI, by ");
}

static void the_user_s_choices_reach_qemu(void **state)
{
	given_qemu();
	given_bzimage("tree/bzImage");
	const char *said = run_expecting(1, RECORD " --kernel tree/bzImage --processor EPYC "
						   "--memory 2G --append 'a=1 b' true")
				   .err;
	assert_contains(said, "| -cpu EPYC\n");
	assert_contains(said, "| -m 2048M\n");
	assert_contains(said, "| -nic none\n");
	assert_contains(said, " noapictimer a=1 b\n");
	assert_says(1, "--kernel tree/bzImage --append lapic", "cryptomgr.notests lapic\n");
	assert_string_equal(run_ok("find . -name 'perf.data*'"), "");
}

static void set_byte(const char *path, size_t offset, uint8_t value)
{
	run_ok("printf '\\%o' | dd of='%s' bs=1 seek=%zu conv=notrunc", value, path, offset);
}

static void what_would_not_boot_is_refused(void **state)
{
	given_qemu();
	given_bzimage("root/vmlinuz");
	assert_says(2, "--kernel root/vmlinuz --append a=$(printf %02000d 1)", "these have 2002;");
	assert_contains(run_expecting(1, "cd /sys && " RECORD " --kernel '%s' true",
				      scratch("root/vmlinuz"))
				.err,
			"/sys, would hide the guest's own");
	set_byte("root/vmlinuz", 0x24e, 1); /* in the size of the compressed kernel */
	assert_says(1, "--kernel root/vmlinuz", "root/vmlinuz is cut short");
	set_byte("root/vmlinuz", 0x236, 0);
	assert_says(1, "--kernel root/vmlinuz", "build it with CONFIG_X86_64");
}

static void what_cannot_work_is_refused(void **state)
{
	given_qemu();
	given_bzimage("tree/bzImage");
	assert_says(1, "--kernel missing", "cannot read missing");
	assert_says(1, "--kernel qemu", "is not a Linux kernel");
	assert_says(1, "--kernel /bin/sh", "is not a Linux kernel");
	assert_says(2, "--kernel tree/bzImage -o -", "write a folder");
	assert_says(2, "--kernel tree/bzImage -p 1", "--kernel does not go with -p");
	assert_says(2, "--kernel tree/bzImage -e intel_pt//u", "except as intel_pt//");
	assert_says(2, "--kernel tree/bzImage --memory 4G", "from 128M to 3G");
	assert_says(2, "--append quiet", "add --emulate --kernel IMAGE");
	assert_contains(run_expecting(2, "hindtrace record --kernel tree/bzImage true").err,
			"add --emulate");
	assert_contains(run_expecting(1, "HINDTRACE_QEMU_SYSTEM=no-such-qemu hindtrace record "
					 "--emulate --kernel tree/bzImage true")
				.err,
			"install the package qemu-system-x86");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(modules_are_found_beside_boot_and_loaded_in_order),
		cmocka_unit_test(a_tree_boots_its_vmlinux_or_else_its_bzimage),
		cmocka_unit_test(a_missing_option_is_named),
		cmocka_unit_test(the_user_s_choices_reach_qemu),
		cmocka_unit_test(what_would_not_boot_is_refused),
		cmocka_unit_test(what_cannot_work_is_refused),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
