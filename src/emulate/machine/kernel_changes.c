#include "emulate/machine/kernel_changes.h"

#include "image/function_name.h"
#include "record/named_code.h"

void kernel_changes_free(struct kernel_changes *changes)
{
	kernel_code_free(&changes->code);
	vec_free(&changes->triggers);
}

bool kernel_changes_add_trigger(struct kernel_changes *changes, uint64_t address)
{
	changes->has_found_trigger = true;
	return vec_push(&changes->triggers,
			(struct trigger_address){ .address = address, .kind = TRIGGERS_ALWAYS });
}

static void drop_trigger(struct kernel_changes *changes, uint64_t address)
{
	trigger_addresses *triggers = &changes->triggers;
	for (size_t i = triggers->count; i--;)
		if (triggers->items[i].address == address)
			triggers->items[i] = triggers->items[--triggers->count];
}

static bool is_trigger(const struct kernel_changes *changes, const char *name)
{
	if (!changes->trigger)
		return false;
	AUTO(function_name_free) struct function_name wanted = function_name_of(changes->trigger);
	return function_name_match(&wanted, name, NULL) >= NAME_OF_COPY;
}

/* No record says that a module has gone, so its functions go when other code takes their place. */
static int add_name(struct kernel_changes *changes, const struct perf_origin *now,
		    const struct perf_ksymbol *symbol, struct hind_error *err)
{
	struct perf_ksymbol old = { .flags = KSYMBOL_GOES, .name = "" }, rest;
	const uint8_t *bytes;

	if (kernel_code_cut_trampoline(&changes->code, symbol->address, &rest, &bytes)) {
		old.address = rest.address;
		old.length = rest.length;
		write_code_name(changes->writer, now, &old);
		write_code_name(changes->writer, now, &rest);
		perf_write_kernel_code(changes->writer, now, rest.address, bytes, rest.length);
	}
	while (kernel_code_drop_named(&changes->code, symbol->address, symbol->length, &old)) {
		write_code_name(changes->writer, now, &old);
		drop_trigger(changes, old.address);
	}
	changes->named_at = *now;
	return kernel_code_add_named(&changes->code, symbol) &&
			       (!is_trigger(changes, symbol->name) ||
				kernel_changes_add_trigger(changes, symbol->address))
		       ? 0
		       : fail_memory(err);
}

int kernel_changes_add_function(struct kernel_changes *changes, const struct perf_origin *now,
				const struct perf_ksymbol *function, struct hind_error *err)
{
	TRY(add_name(changes, now, function, err));
	write_code_name(changes->writer, now, function);
	return 0;
}

static int see_symbol(struct kernel_changes *changes, const struct perf_record *record,
		      struct hind_error *err)
{
	struct perf_ksymbol symbol = perf_record_ksymbol(record), old;
	struct perf_origin origin = origin_of_record(record);
	if (announces_bpf_code(record)) {
		symbol.length = kernel_code_own_length(&changes->code, &symbol);
		return kernel_changes_add_function(changes, &origin, &symbol, err);
	}
	if (!(symbol.flags & KSYMBOL_GOES))
		TRY(add_name(changes, &origin, &symbol, err));
	else if (kernel_code_drop_named(&changes->code, symbol.address, 1, &old))
		drop_trigger(changes, old.address);
	else
		return 0; /* it is older than the trace, and so is in the kcore */
	perf_write_records(changes->writer, record->bytes, record->size);
	return 0;
}

int kernel_changes_see_record(struct kernel_changes *changes, const struct perf_record *record,
			      struct hind_error *err)
{
	if (record->type == RECORD_KSYMBOL)
		return see_symbol(changes, record, err);
	struct perf_text_poke poke = perf_record_text_poke(record);
	if (!kernel_code_covers(&changes->code, poke.address))
		return 0; /* the page will be seen as it is afterwards */
	perf_write_records(changes->writer, record->bytes, record->size);
	return kernel_code_change(&changes->code, poke.address, poke.new_bytes, poke.new_length) < 0
		       ? fail_memory(err)
		       : 0;
}

int kernel_changes_add_code(struct kernel_changes *changes, uint64_t address, struct span code,
			    struct hind_error *err)
{
	if (changes->named_at.event)
		perf_write_kernel_code(changes->writer, &changes->named_at, address, code.at,
				       code.left);
	return kernel_code_change(&changes->code, address, code.at, code.left) < 0
		       ? fail_memory(err)
		       : 0;
}

int kernel_changes_check(struct kernel_changes *changes, const struct perf_origin *now,
			 uint64_t address, struct span code, struct hind_error *err)
{
	int differs = kernel_code_run(&changes->code, address, code.at, code.left);
	if (differs > 0)
		perf_write_kernel_code(changes->writer, now, address, code.at, code.left);
	return differs < 0 ? fail_memory(err) : differs;
}
