#include "emulate/machine/qemu_command.h"

#include <inttypes.h>

#include "emulate/release.h"
#include "image/path.h"

/* Each round of a string instruction costs a tick, so the kernel and libc are told that those on
 * bytes are slow. Four levels of page tables are what most machines have. */
#define USUAL_PROCESSOR "max,-erms,-fsrm,-la57"

#define OWN_BOOT_OPTIONS                                                               \
	"console=ttyS0 loglevel=5 rdinit=/" INIT_NAME " oops=panic panic=-1 reboot=t " \
	"tsc=reliable tsc_early_khz=1000000 no_timer_check cryptomgr.notests"
/* The kernel would spin for 200 million instructions to calibrate that timer. */
#define NO_APIC_TIMER " noapictimer"

/* With a longer one, the kernel hangs before it has a console. */
enum { COMMAND_LINE_SIZE = 2048 };

static const char *const fixed_words[] = {
	"-nodefaults",
	"-no-user-config",
	"-no-reboot",
	"-display",
	"none",
	"-nic",
	"none",
	"-accel",
	"tcg",
	/* With no other clock to compare it with, the kernel never changes its rate for the TSC. */
	"-machine",
	"pc,acpi=off,hpet=off,i8042=off,smm=off,usb=off,vmport=off",
	/* An instruction takes a nanosecond, and a processor that is idle waits in real time. */
	"-icount",
	"shift=0,sleep=on",
	"-serial",
	"chardev:console",
};

bool has_boot_option(const char *append, const char *word)
{
	size_t length = strlen(word);
	for (const char *at = append; at && (at = strstr(at, word)); at += length)
		if ((at == append || at[-1] == ' ') && (!at[length] || at[length] == ' '))
			return true;
	return false;
}

/* Takes the text, and leaves it empty. */
static bool add_option(struct launch *launch, const char *name, struct text *value)
{
	char *copy = arena_text(&launch->strings, value);
	value->size = 0;
	return copy && vec_push(&launch->arguments, (char *)name) &&
	       vec_push(&launch->arguments, copy);
}

static bool add_string(struct launch *launch, const char *name, const char *string)
{
	AUTO_TEXT struct text value = { 0 };
	text_string(&value, string);
	return add_option(launch, name, &value);
}

static bool share_folder(struct launch *launch, const char *tag, const char *folder, bool writable)
{
	AUTO_TEXT struct text value = { 0 };
	text_printf(&value, "local,id=%s,security_model=none,multidevs=remap,readonly=%s", tag,
		    writable ? "off" : "on");
	put_path_option(&value, ",path=", folder);
	return add_option(launch, "-fsdev", &value) &&
	       add_string(launch, "-device",
			  path_of("virtio-9p-pci,fsdev=%s,mount_tag=%s", tag, tag).text);
}

int check_boot_options(const char *append, struct hind_error *err)
{
	size_t room = COMMAND_LINE_SIZE - sizeof(OWN_BOOT_OPTIONS NO_APIC_TIMER " ");
	return append && strlen(append) > room
		       ? fail(err, HIND_ERR_ARGUMENT,
			      "--append: the kernel has room for %zu bytes of options, and these "
			      "have %zu; shorten them",
			      room, strlen(append))
		       : 0;
}

static bool add_kernel(struct launch *launch, const struct qemu_request *request)
{
	AUTO_TEXT struct text options = { 0 };
	text_string(&options, OWN_BOOT_OPTIONS);
	if (!has_boot_option(request->append, "lapic"))
		text_string(&options, NO_APIC_TIMER);
	if (request->append)
		text_printf(&options, " %s", request->append);
	return add_string(launch, "-kernel",
			  request->kernel_fd < 0
				  ? request->kernel_path
				  : path_of("/proc/self/fd/%d", request->kernel_fd).text) &&
	       add_string(launch, "-initrd",
			  path_of("/proc/self/fd/%d", request->initramfs_fd).text) &&
	       add_option(launch, "-append", &options);
}

static bool add_links(struct launch *launch, const struct qemu_request *request,
		      const struct qemu_links *links)
{
	AUTO_TEXT struct text plugin = { 0 };
	put_path_option(&plugin, "file=", request->plugin);
	text_printf(&plugin, ",channel=%d,wake=%d,release=%u", links->channel, links->wake,
		    ask_qemu_release(request->qemu));
	return add_string(launch, "-chardev",
			  path_of("socket,id=console,fd=%d", links->console).text) &&
	       add_option(launch, "-plugin", &plugin);
}

int qemu_command(const struct qemu_request *request, const struct qemu_links *links,
		 struct launch *launch, struct hind_error *err)
{
	bool complete = vec_push(&launch->arguments, (char *)request->qemu);
	for (size_t i = 0; complete && i < COUNT_OF(fixed_words); i++)
		complete = vec_push(&launch->arguments, (char *)fixed_words[i]);
	complete = complete &&
		   add_string(launch, "-cpu",
			      request->processor ? request->processor : USUAL_PROCESSOR) &&
		   add_string(launch, "-m",
			      path_of("%" PRIu64 "M", request->memory_size >> 20).text) &&
		   share_folder(launch, ROOT_TAG, "/", false) &&
		   share_folder(launch, WORK_TAG, request->working_folder, true) &&
		   add_kernel(launch, request) && add_links(launch, request, links) &&
		   vec_push(&launch->arguments, NULL);
	return complete ? 0 : fail_memory(err);
}
