#include "emulate/machine_plugin/records.h"

#include "emulate/machine_plugin/reports.h"

struct ksymbol_record {
	struct perf_event_header header;
	uint64_t address;
	uint32_t length;
	uint16_t type, flags;
};

struct perf_event_mmap_page *records_control;
static uint8_t *pages[RECORD_RING_PAGES];
static size_t page_count;

void records_add_page(uint8_t *page)
{
	if (!records_control)
		records_control = (void *)page;
	else if (page_count < RECORD_RING_PAGES)
		pages[page_count++] = page;
}

static void copy_out(uint64_t position, uint8_t *bytes, size_t size)
{
	for (size_t done = 0, count; done < size; done += count, position += count) {
		size_t offset = position % GUEST_PAGE_SIZE;
		count = min_u64(size - done, GUEST_PAGE_SIZE - offset);
		memcpy(bytes + done, pages[position / GUEST_PAGE_SIZE % page_count] + offset,
		       count);
	}
}

void records_report(void)
{
	static union {
		struct perf_event_header header;
		struct ksymbol_record symbol;
		uint8_t bytes[LONGEST_REPORT];
	} record;
	while (records_are_waiting()) {
		uint64_t tail = records_control->data_tail;
		copy_out(tail, record.bytes, sizeof(record.header));
		if (record.header.size < sizeof(record.header) ||
		    record.header.size > records_control->data_head - tail)
			reports_fail("found the kernel's ring of perf records overwritten");
		copy_out(tail, record.bytes, record.header.size);
		records_control->data_tail = tail + record.header.size;
		reports_add(CPU_RECORD, 0, record.bytes, record.header.size);
		if (record.header.type == PERF_RECORD_KSYMBOL &&
		    record.symbol.type == PERF_RECORD_KSYMBOL_TYPE_BPF && !record.symbol.flags)
			reports_add_code(record.symbol.address, record.symbol.length);
	}
}
