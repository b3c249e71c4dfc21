/* The perf events in the guest: one for the sideband, and those that the user asked for. They share
 * a ring, which the plugin reads. */
#ifndef EMULATE_MACHINE_GUEST_EVENTS_H
#define EMULATE_MACHINE_GUEST_EVENTS_H

#include "emulate/machine/vm.h"
#include "record/plan/plan.h"

/* All zero is a closed one. */
struct guest_events {
	struct path mirror; /* a folder with what the plan needs of the guest's tracefs, or "" */
	struct host host;
	struct record_request request;
	struct plan plan;
	VEC(int) leaders;
	struct arena ids;
};

/* Opens them, and then starts @file with them and with the kernel's clock. Of @request, only the
 * events and how they sample count. */
int guest_events_open(struct guest_events *events, struct vm *vm,
		      const struct record_request *request, adviser *listener,
		      struct trace_file *file, struct hind_error *err);
/* The sideband is on from the start. */
void guest_events_enable(const struct guest_events *events, struct vm *vm);
void guest_events_close(struct guest_events *events);

#endif
