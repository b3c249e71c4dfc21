/* A file is the same whether one thread or several checked its samples. */
#include "base/table.h"
#include "perfdata/aux.h"
#include "support/forge.h"

enum { RECORDS = 100000 };

/* Its AUX data looks like a row of samples, which misleads a worker that starts inside it. */
static void put_decoy(struct forge *records, uint64_t time)
{
	enum { INNER_SAMPLES = 1000 };
	AUTO_FORGE struct forge inner = { 0 };

	for (int i = 0; i < INNER_SAMPLES; i++)
		forge_sample(&inner, 0xbad, time);
	forge_begin(records, RECORD_SAMPLE, MISC_USER);
	forge_put(records, "88448448", U64(FORGE_TRACE_ID), U64(0xa), 100, 101, time, 3, 0,
		  U64(inner.text.size));
	text_bytes(&records->text, inner.text.bytes, inner.text.size);
	forge_end(records);
}

static void put_sample(struct forge *records, uint64_t id, int tid, uint64_t time)
{
	forge_record(records, RECORD_SAMPLE, MISC_USER, "8844844", id, time, 100, tid, time, 3, 0);
}

/* The bits of @seed say which oddities it has. */
static const char *write_recording(uint64_t seed)
{
	AUTO_FORGE struct forge records = { 0 };
	bool goes_back = seed & 1, is_damaged = seed & 2, has_decoys = seed & 4;
	uint64_t odd_one = RECORDS / 2 + random_below(&seed, RECORDS / 2);

	for (uint64_t time = 10; time < RECORDS; time++) {
		uint64_t choice = random_below(&seed, 5000);
		if (time == odd_one && goes_back)
			put_sample(&records, FORGE_CYCLES_ID, 101, time - 5);
		if (time == odd_one && is_damaged)
			put_sample(&records, 999, 101, time);

		if (choice < 10) {
			forge_record(&records, RECORD_FINISHED_ROUND, 0, "");
		} else if (choice == 10) {
			forge_begin(&records, RECORD_COMM, 0);
			forge_put(&records, "44s", 100, 101, "name");
			forge_trailer(&records, time);
		} else if (choice < 14 && has_decoys) {
			put_decoy(&records, time);
		} else {
			put_sample(&records, FORGE_CYCLES_ID, choice == 14 ? (int)time : 101, time);
		}
	}
	return forge_file("survey", &records, (struct forge_form){ 0 });
}

static void add_to_digest(uint64_t *digest, const struct perf_record *record)
{
	*digest = hash_pair(hash_pair(*digest, record->sequence),
			    hash_bytes(record->bytes, record->size));
}

/* Of all records in time order. With @in_stretches, counts those that were read as stretches. */
static uint64_t digest_records(const struct perf_file *file, uint64_t *in_stretches)
{
	AUTO_PERF_CURSOR struct perf_cursor *cursor = NULL;
	struct stretch_reader *reader;
	const struct perf_record *record;
	struct hind_error err;
	uint64_t digest = 0;

	assert_ok(perf_cursor_open(file, PERF_TIME_ORDER, &err, &cursor), &err);
	assert_ok(stretch_reader_create(file, &err, &reader), &err);
	for (;;) {
		struct perf_stretch stretch;
		if (in_stretches && perf_cursor_take_stretch(cursor, UINT64_MAX, &stretch)) {
			for (*in_stretches += stretch.records; stretch.records;) {
				assert_ok(stretch_take_record(reader, &stretch, &err, &record),
					  &err);
				add_to_digest(&digest, record);
			}
		} else if (perf_cursor_next(cursor, &err, &record) > 0) {
			add_to_digest(&digest, record);
		} else {
			break;
		}
	}
	stretch_reader_destroy(reader);
	return digest;
}

/* Of where the sideband pass first meets each thread. */
static uint64_t digest_new_threads(const struct perf_file *file)
{
	AUTO_PERF_CURSOR struct perf_cursor *cursor = NULL;
	AUTO(table_free) struct table threads = { 0 };
	const struct perf_record *record;
	struct hind_error err;
	uint64_t digest = 0;

	assert_ok(perf_cursor_open(file, PERF_SIDEBAND_ORDER, &err, &cursor), &err);
	while (perf_cursor_next(cursor, &err, &record) > 0) {
		size_t known = threads.count;
		if (record->type == RECORD_SAMPLE &&
		    table_intern(&threads, record->id.tid, 0) > known)
			digest = hash_pair(digest, record->sequence);
	}
	return digest;
}

static const char *describe(const struct perf_file *file)
{
	const struct hind_error *damage = perf_file_damage(file);

	return format("%llu samples, %llu rounds, %zu buffers, threads %llx, %s",
		      (unsigned long long)perf_file_record_count(file, RECORD_SAMPLE),
		      (unsigned long long)perf_file_record_count(file, RECORD_FINISHED_ROUND),
		      perf_file_aux(file)->buffers.count,
		      (unsigned long long)digest_new_threads(file),
		      damage ? damage->message : "sound");
}

static void workers_find_what_one_thread_does(void **state)
{
	for (uint64_t seed = 8; seed < 8 + rounds_or(8); seed++) {
		const char *path = write_recording(seed);
		struct perf_file *alone = open_perf_file(path), *helped;
		struct hind_error err;
		uint64_t in_stretches = 0;

		assert_ok(perf_file_open_with(path, (struct perf_open_options){ .workers = 4 },
					      &err, &helped),
			  &err);
		assert_string_equal(describe(helped), describe(alone));
		assert_int_equal(!!perf_file_damage(helped), !!(seed & 2));
		assert_int_equal(digest_records(helped, &in_stretches),
				 digest_records(alone, NULL));
		assert_true(seed & 1 ? !in_stretches : in_stretches > RECORDS / 2);
		perf_file_close(alone);
		perf_file_close(helped);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(workers_find_what_one_thread_does) };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
