/* The packed encoding: what is written is what is accounted, folded or not. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "analyzer/input/packed_reader.h"
#include "common/duration.h"
#include "tracepoints/packed/blocks.h"
#include "tracepoints/packed/fold.h"

#define FUNCTIONS 70
#define ONE_NS_A_TICK (UINT64_C(1) << QP_PACKED_RATE_SHIFT)

static uint8_t bytes[QP_FOLD_MAX_SIZE];

static uint8_t *put_start(uint8_t *at)
{
	at = qp_packed_put_record(at, QP_PACKED_ANCHOR, QP_NUMBERS(1000, ONE_NS_A_TICK), NULL);
	for (uint64_t offset = 0; offset < FUNCTIONS; offset++)
		at = qp_packed_put_record(at, QP_PACKED_FUNCTION, QP_NUMBERS(offset), NULL);
	return qp_packed_put_record(at, QP_PACKED_STACK, NULL, 0, NULL);
}

static struct qp_model *account(const uint8_t *data, size_t size)
{
	struct qp_model *model = qp_model_create(NULL);
	struct qp_packed_decoder *decoder = qp_packed_decoder_create(model, 0, 0);
	struct qp_record record = { 1000, QP_RECORD_STEPS, QP_NO_CPU, .thread = { 1, .tid = 1 } };
	record.reader =
		qp_packed_reader_create(decoder, (const char *)data, size, QP_BATCH_SELF_SOURCE);
	qp_model_use_scheduler(model, QP_SCHEDULER_SELF);
	qp_packed_decoder_release(decoder);
	qp_model_add(model, &record);
	qp_model_finish(model);
	return model;
}

static const struct qp_figures *figures_of(struct qp_model *model, uint64_t offset)
{
	return &qp_functions_code(qp_model_functions(model), NULL, offset, offset)->figures;
}

static void test_a_call_of_an_hour(void **state G_GNUC_UNUSED)
{
	const uint64_t hour_ns = 3600 * QP_SECOND;
	uint8_t *at = qp_packed_put_enter(put_start(bytes), qp_packed_enter_code(69), 0);
	at = qp_packed_put_record(at, QP_PACKED_ANCHOR, QP_NUMBERS(1000 + hour_ns, ONE_NS_A_TICK),
				  NULL);
	at = qp_packed_put_exit(at, 1);
	struct qp_model *model = account(bytes, (size_t)(at - bytes));
	assert_int_equal(figures_of(model, 69)->durations.sum_ns, hour_ns + 1);
	assert_int_equal(qp_packed_end_ns(bytes, (size_t)(at - bytes)), 1001 + hour_ns);
	qp_model_destroy(model);
}

static void test_any_text_and_number_survive(void **state G_GNUC_UNUSED)
{
	char text[256] = "", parsed[QP_PACKED_MAX_TEXT];
	for (int i = 1; i < 256; i++)
		text[i - 1] = (char)i;
	const uint8_t *end =
		qp_packed_put_record(bytes, QP_PACKED_SYMBOL, QP_NUMBERS(UINT64_MAX, 32), text);
	for (const uint8_t *at = bytes; at < end; at++)
		assert_true(*at >= 1 && *at <= 127);
	struct qp_packed_record record;
	assert_null(qp_packed_parse_record(bytes, end - 1, &record));
	assert_ptr_equal(qp_packed_parse_record(bytes, end, &record), end);
	qp_packed_parse_text(&record, parsed);
	assert_string_equal(parsed, text);
	assert_true(record.numbers[0] == UINT64_MAX && record.numbers[1] == 32);
}

static size_t write_random_calls(GRand *random)
{
	uint8_t *at = put_start(bytes);
	for (int event = 0, depth = 0; event < 20000 || depth; event++) {
		uint64_t ticks = g_rand_int_range(random, 0, event % 997 ? 100 : 200000);
		if (event % 13 == 0)
			at = qp_packed_put_record(at, QP_PACKED_EXCLUDED, QP_NUMBERS(ticks), NULL);
		if (event % 2003 == 0) {
			at = qp_packed_put_record(at, QP_PACKED_SKIP, QP_NUMBERS(500), NULL);
			at = qp_packed_put_record(at, QP_PACKED_STALL, QP_NUMBERS(400), NULL);
		}
		at = qp_packed_put_time(at, ticks);
		if (event < 20000 && g_rand_int_range(random, 0, 12) >= depth) {
			uint32_t slot = g_rand_int_range(random, 0, event % 50 ? 4 : FUNCTIONS);
			at = qp_packed_put_enter(at, qp_packed_enter_code(slot), ticks % 64);
			depth++;
		} else if (depth) {
			at = qp_packed_put_exit(at, ticks % 64);
			depth--;
		}
	}
	return (size_t)(at - bytes);
}

static void test_folding_changes_no_count_or_total(void **state G_GNUC_UNUSED)
{
	static struct qp_fold fold;
	for (guint32 seed = 0; seed < 20; seed++) {
		g_autoptr(GRand) random = g_rand_new_with_seed(seed);
		uint64_t rate = 0;
		size_t size = write_random_calls(random);
		size_t folded_size = qp_fold(&fold, bytes, size, 20000, &rate);
		assert_true(folded_size >= 1 && folded_size <= size);
		struct qp_model *whole = account(bytes, size);
		struct qp_model *folded = account(fold.output, folded_size);
		for (uint64_t offset = 0; offset < FUNCTIONS; offset++) {
			const struct qp_figures *a = figures_of(whole, offset);
			const struct qp_figures *b = figures_of(folded, offset);
			assert_int_equal(a->durations.count, b->durations.count);
			assert_int_equal(a->durations.sum_ns, b->durations.sum_ns);
			assert_int_equal(qp_times_wall(&a->total), qp_times_wall(&b->total));
			assert_int_equal(qp_times_wall(&a->self), qp_times_wall(&b->self));
			assert_int_equal(a->callees, b->callees);
			assert_int_equal(a->excluded_calls, b->excluded_calls);
			assert_int_equal(a->stalled_ns, b->stalled_ns);
		}
		qp_model_destroy(whole);
		qp_model_destroy(folded);
	}
}

/* The `self` source tells of a wait afterwards, at the hook that follows it. */
static void test_a_wait_after_folded_calls_is_not_running(void **state G_GNUC_UNUSED)
{
	static struct qp_fold fold;
	uint8_t *at = qp_packed_put_enter(put_start(bytes), qp_packed_enter_code(0), 0);
	for (int call = 0; call < 100; call++)
		at = qp_packed_put_exit(qp_packed_put_enter(at, qp_packed_enter_code(1), 5), 5);
	at = qp_packed_put_record(at, QP_PACKED_SKIP, QP_NUMBERS(90000), NULL);
	at = qp_packed_put_record(at, QP_PACKED_WAITED, QP_NUMBERS(1, 0, 80000, 0), NULL);
	at = qp_packed_put_exit(at, 0);
	uint64_t rate = 0;
	size_t size = qp_fold(&fold, bytes, (size_t)(at - bytes), 1000, &rate);
	struct qp_model *model = account(fold.output, size);
	assert_int_equal(figures_of(model, 0)->self.ns[QP_BLOCKED], 80000);
	assert_int_equal(figures_of(model, 1)->total.ns[QP_RUNNING], 500);
	qp_model_destroy(model);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_call_of_an_hour),
		cmocka_unit_test(test_any_text_and_number_survive),
		cmocka_unit_test(test_folding_changes_no_count_or_total),
		cmocka_unit_test(test_a_wait_after_folded_calls_is_not_running),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
