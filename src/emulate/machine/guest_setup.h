/* Takes a guest that has just booted to where a program of the host's can run in it. */
#ifndef EMULATE_MACHINE_GUEST_SETUP_H
#define EMULATE_MACHINE_GUEST_SETUP_H

#include "emulate/machine/initramfs.h"
#include "emulate/machine/vm.h"

/* The one folder, beside the working folder, in which the guest can write files. */
#define GUEST_SCRATCH "/dev/shm"

int guest_set_up(struct vm *vm, const struct initramfs *initramfs, const char *working_folder,
		 struct hind_error *err);

/* Refuses one that would hide the guest's own /proc, /sys or /dev. */
int check_working_folder(const char *folder, struct hind_error *err);

#endif
