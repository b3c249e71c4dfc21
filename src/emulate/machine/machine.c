/* The steps of a recording, and what to make of a guest that ends before them. */
#include "emulate/machine/machine.h"

#include <sys/wait.h>

#include "emulate/machine/guest_events.h"
#include "emulate/machine/guest_program.h"
#include "emulate/machine/guest_setup.h"
#include "emulate/machine/guest_survey.h"
#include "record/program_path.h"

#define QEMU_NAME "qemu-system-x86_64"

/* An oops in an interrupt takes some 70, and only its first says what went wrong. */
enum { LAST_LINES = 100 };

static const struct software_processor machine_processor = {
	/* The number is the version of all that docs/kernel-emulation.md says of its files. */
	.description = "hindtrace emulator with kernel 1, one instruction a cycle @ 1.00GHz",
	.tsc_per_ctc = 32,
	.mtc_period = 3,
	.bus_ratio = 10,
};

struct machine_session {
	const struct software_options *options;
	const struct machine_options *machine;
	struct machine_outcome *outcome;
	struct path program_path, qemu, working_folder;

	struct kernel_files kernel;
	struct initramfs initramfs;
	struct trace_file file;
	struct vm vm;
	struct guest_events events;
	struct cpu_trace trace;
	struct guest_program program;
	bool has_vm, is_published;
	size_t boot_messages; /* the size of the console when the program started */
};

static int find_files(struct machine_session *session, struct hind_error *err)
{
	const struct machine_options *machine = session->machine;
	const struct machine_choice *choice = &machine->choice;
	TRY(check_boot_options(choice->append, err));
	TRY(require_program(session->options->command[0], err, &session->program_path));
	AUTO(launch_free)
	struct launch trial = { .path = session->program_path.text, .may_be_i386 = true };
	TRY(launch_resolve(&trial, err));
	if (!getcwd(session->working_folder.text, sizeof(session->working_folder.text)))
		return fail_errno(err, "cannot find the working folder");
	TRY(check_working_folder(session->working_folder.text, err));
	TRY(kernel_files_find(choice->kernel, choice->modules,
			      has_boot_option(choice->append, "kaslr"), err, &session->kernel));

	const char *name = machine->qemu ? machine->qemu : QEMU_NAME;
	session->qemu = find_program(name);
	if (access(session->qemu.text, X_OK))
		return fail(err, HIND_ERR_SYSTEM,
			    "cannot boot a kernel: %s is not found; install the package "
			    "qemu-system-x86",
			    name);
	if (access(machine->plugin, R_OK))
		return fail_errno(err, "cannot emulate: reinstall hindtrace, which lacks %s",
				  machine->plugin);
	return initramfs_make(&session->kernel, machine->init, err, &session->initramfs);
}

static int boot(struct machine_session *session, struct hind_error *err)
{
	const struct machine_choice *choice = &session->machine->choice;
	struct qemu_request request = {
		.qemu = session->qemu.text,
		.plugin = session->machine->plugin,
		.kernel_path = session->kernel.image.text,
		.kernel_fd = session->kernel.unpacked_fd,
		.initramfs_fd = session->initramfs.fd,
		.working_folder = session->working_folder.text,
		.processor = choice->processor,
		.append = choice->append,
		.memory_size = choice->memory_size ? choice->memory_size : USUAL_MACHINE,
	};
	session->has_vm = true;
	TRY(vm_start(&session->vm, &request, err));
	return guest_set_up(&session->vm, &session->initramfs, session->working_folder.text, err);
}

static int start_program(struct machine_session *session, struct hind_error *err)
{
	const struct machine_options *machine = session->machine;
	struct vm *vm = &session->vm;
	struct cpu_trace *trace = &session->trace;
	TRY(guest_events_open(&session->events, vm, machine->sampling, machine->adviser,
			      &session->file, err));
	TRY(cpu_trace_open(trace, &session->file, err));
	uint64_t start_order[6] = { 0 };
	TRY(guest_survey(vm, trace, machine->init, err, start_order));
	session->program.vm = vm;
	TRY(guest_program_fork(&session->program, err));
	guest_events_enable(&session->events, vm);

	trace->user.pid = trace->user.tid = session->program.pid;
	vm->trace = trace;
	session->boot_messages = vm->console.size;
	int64_t result = vm_order(vm, ORDER_START_TRACE, 0, start_order);
	if (result < 0)
		return vm_fail(result, "start the trace", err);
	return guest_program_exec(&session->program, session->program_path.text,
				  session->options->command, err);
}

static int save_kcore(const struct machine_session *session, struct hind_error *err)
{
	return kernel_code_save(&session->trace.kernel.code,
				path_of("%s/" KCORE_FOLDER "/kcore", session->options->output),
				err);
}

/* The kcore is also written at once, for a recorder that gets killed. */
static int run_program(struct machine_session *session, struct hind_error *err)
{
	struct vm *vm = &session->vm;
	TRY(destination_publish(&session->file.destination, err));
	session->is_published = true;
	TRY(save_kcore(session, err));
	vm->has_watchdog = !has_boot_option(session->machine->choice.append, "nowatchdog");
	guest_program_serve(&session->program);
	vm->has_watchdog = false;
	vm_order(vm, ORDER_STOP_TRACE, 0, (uint64_t[6]){ 0 });
	guest_program_finish(&session->program);
	return 0;
}

static bool console_has(struct vm *vm, size_t from, const char *words)
{
	return strstr(text_terminated(&vm->console) + min_u64(from, vm->console.size), words);
}

static void keep_last_lines(struct machine_session *session, size_t from)
{
	const struct text *console = &session->vm.console;
	size_t start = console->size;
	for (size_t lines = 0; start > from; start--)
		if (console->bytes[start - 1] == '\n' && lines++ == LAST_LINES)
			break;
	if (start < console->size)
		text_bytes(&session->outcome->last_lines, console->bytes + start,
			   console->size - start);
}

static bool qemu_has_failed(const struct vm *vm)
{
	return vm->end == VM_EXITED && vm->qemu_status;
}

/* For a guest that ended before the program started. */
static int explain_early_end(struct machine_session *session, struct hind_error *err)
{
	struct vm *vm = &session->vm;
	const char *image = session->kernel.image.text;
	if (qemu_has_failed(vm)) {
		vm_read_log(vm, &session->outcome->last_lines);
		if (session->machine->choice.processor &&
		    strcasestr(text_terminated(&session->outcome->last_lines),
			       "unable to find CPU"))
			return fail(err, HIND_ERR_SYSTEM,
				    "%s failed; give --processor a model that its -cpu help lists",
				    session->qemu.text);
		return fail(err, HIND_ERR_SYSTEM,
			    "%s failed; it has to be QEMU 7.2 or later, with plugins and 9p, as in "
			    "the package qemu-system-x86",
			    session->qemu.text);
	}
	keep_last_lines(session, 0);
	if (vm->end == VM_INTERRUPTED)
		return fail(err, HIND_ERR_CANCELLED, "interrupted before the program started");
	const char *lacking = console_has(vm, 0, "Unable to mount root") ? "CONFIG_BLK_DEV_INITRD"
			      : console_has(vm, 0, "Failed to execute /" INIT_NAME)
				      ? "CONFIG_BINFMT_ELF"
				      : NULL;
	if (lacking)
		return fail(err, HIND_ERR_UNSUPPORTED,
			    "%s could not start our first process; build it with %s, and give it "
			    "enough --memory",
			    image, lacking);
	return fail(
		err, HIND_ERR_SYSTEM,
		"%s stopped before the program started; --append 'earlyprintk=ttyS0 loglevel=8' "
		"shows more",
		image);
}

static enum machine_end end_of_guest(struct machine_session *session)
{
	struct vm *vm = &session->vm;
	/* The console may be silenced, and the trace ends before the guest does. */
	if (session->trace.has_panicked ||
	    (vm->end && console_has(vm, session->boot_messages, "Kernel panic")))
		return MACHINE_PANICKED;
	if (session->program.has_ended)
		return MACHINE_PROGRAM_ENDED;
	return qemu_has_failed(vm)	   ? MACHINE_QEMU_FAILED
	       : vm->end == VM_HUNG	   ? MACHINE_HUNG
	       : vm->end == VM_INTERRUPTED ? MACHINE_INTERRUPTED
					   : MACHINE_SHUT_DOWN;
}

static void describe_outcome(struct machine_session *session)
{
	const struct cpu_trace *trace = &session->trace;
	struct machine_outcome *outcome = session->outcome;
	struct software_result *result = session->file.result;
	result->wait_status = session->program.wait_status;
	result->trigger = trace->reached_trigger ? TRIGGER_REACHED
			  : trace->user.trigger.found || trace->kernel.has_found_trigger
				  ? TRIGGER_NOT_REACHED
				  : TRIGGER_NOT_FOUND;
	outcome->end = end_of_guest(session);
	outcome->kernel_complained =
		console_has(&session->vm, session->boot_messages, "Call Trace:");
	outcome->ran_16_bit_code = trace->has_16_bit_code;
	outcome->losses = trace->flow.losses;
	if (outcome->end == MACHINE_QEMU_FAILED)
		vm_read_log(&session->vm, &outcome->last_lines);
	else if (outcome->end != MACHINE_PROGRAM_ENDED || outcome->kernel_complained)
		keep_last_lines(session, session->boot_messages);
}

static int finish_recording(struct machine_session *session, struct hind_error *err)
{
	const struct text *console = &session->vm.console;
	cpu_trace_end(&session->trace);
	describe_outcome(session);
	int status = trace_file_finish(&session->file, err);
	TRY(save_kcore(session, status ? NULL : err));
	TRY(status);
	return save_bytes(console->bytes, console->size,
			  path_of("%s/" CONSOLE_FILE, session->options->output), err);
}

static int run(struct machine_session *session, struct software_result *result,
	       struct hind_error *err)
{
	struct vm *vm = &session->vm;
	TRY(find_files(session, err));
	TRY(trace_file_open_for_machine(&session->file, session->options, &machine_processor,
					result, err));
	int status = boot(session, err);
	status = status ? status : start_program(session, err);
	status = status ? status : run_program(session, err);
	vm_stop(vm);
	if (vm->status && err)
		*err = vm->error;
	if (!session->is_published)
		return vm->status ? vm->status : vm->end ? explain_early_end(session, err) : status;
	status = vm->status ? vm->status : status;
	int finished = finish_recording(session, status ? NULL : err);
	return status ? status : finished;
}

int machine_record(const struct software_options *options, const struct machine_options *machine,
		   struct hind_error *err, struct software_result *result,
		   struct machine_outcome *outcome)
{
	*result = (struct software_result){ 0 };
	*outcome = (struct machine_outcome){ 0 };
	AUTO_FREE struct machine_session *session = calloc(1, sizeof(*session));
	if (!session)
		return fail_memory(err);
	session->options = options;
	session->machine = machine;
	session->outcome = outcome;
	session->kernel.unpacked_fd = session->initramfs.fd = -1;
	int status = run(session, result, err);

	guest_program_free(&session->program);
	cpu_trace_close(&session->trace);
	guest_events_close(&session->events);
	trace_file_close(&session->file);
	if (session->has_vm)
		vm_close(&session->vm);
	initramfs_close(&session->initramfs);
	kernel_files_close(&session->kernel);
	return status;
}

void machine_outcome_free(struct machine_outcome *outcome)
{
	text_free(&outcome->last_lines);
}
