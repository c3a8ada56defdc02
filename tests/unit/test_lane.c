/* Random lanes, against the plain list of their items. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "analyzer/store/lane.h"

#define SEEDS 60
#define WINDOWS 25
#define EPOCH_NS UINT64_C(1800000000000000000)

static uint64_t random_length(GRand *random, int most_bits)
{
	int bits = g_rand_int_range(random, 0, most_bits);
	return (uint64_t)g_rand_double_range(random, 0, (double)(UINT64_C(1) << bits));
}

static GArray *fill(struct qp_lane *lane, GRand *random)
{
	GArray *items = g_array_new(FALSE, FALSE, sizeof(struct qp_item));
	int most_bits = g_rand_int_range(random, 2, 44);
	uint64_t now_ns = EPOCH_NS;
	for (uint64_t left = 1 + random_length(random, 17); left; left--) {
		struct qp_item item = { .begin_ns = now_ns + random_length(random, most_bits),
					.subject = left % 100,
					.value_count = 2,
					.values = { left, UINT64_MAX } };
		now_ns = item.end_ns = item.begin_ns + random_length(random, most_bits);
		g_array_append_val(items, item);
		qp_lane_add(lane, &item);
		if (left % 1000 < 3 && items->len % 2)
			qp_series_flush(&lane->items, lane->spill);
	}
	qp_lane_finish(lane);
	return items;
}

static void keep(void *items, const struct qp_item *item)
{
	g_array_append_vals(items, item, 1);
}

static bool touches(const struct qp_item *item, const struct qp_window *window)
{
	return item->end_ns >= window->begin_ns && item->begin_ns <= window->end_ns;
}

/* Every item in the window is drawn as itself, or is short and lies in a run. */
static void check_picture(const GArray *items, const GArray *drawn, const struct qp_window *window)
{
	const struct qp_item *first = (const struct qp_item *)(void *)drawn->data;
	const struct qp_item *at = first;
	for (guint i = 0; i < items->len; i++) {
		const struct qp_item *item = &g_array_index(items, struct qp_item, i);
		if (!touches(item, window))
			continue;
		while (at < first + drawn->len && at->end_ns < item->end_ns)
			at++;
		assert_true(at < first + drawn->len && at->begin_ns <= item->begin_ns);
		if (item->end_ns - item->begin_ns < MAX(window->resolution_ns, 1))
			continue;
		assert_int_equal(at->count, 0);
		assert_int_equal(at->subject, item->subject);
		assert_memory_equal(at->values, item->values, 2 * sizeof(uint64_t));
	}
}

static void check_window(const struct qp_lane *lane, const GArray *items, GRand *random)
{
	uint64_t width = 1 + random_length(random, 12);
	struct qp_window window = {
		g_array_index(items, struct qp_item, g_rand_int(random) % items->len).begin_ns, 0, 0
	};
	window.end_ns = window.begin_ns + random_length(random, 52);
	window.resolution_ns = (window.end_ns - window.begin_ns) / width;
	g_autoptr(GArray) drawn = g_array_new(FALSE, FALSE, sizeof(struct qp_item));
	qp_lane_draw(lane, &window, keep, drawn);
	check_picture(items, drawn, &window);
	if (window.resolution_ns)
		assert_true(drawn->len <= 4 * width + 4);

	guint long_ones = 0;
	for (guint i = 0; i < items->len; i++) {
		const struct qp_item *item = &g_array_index(items, struct qp_item, i);
		long_ones += touches(item, &window) &&
			     item->end_ns - item->begin_ns >= window.resolution_ns;
	}
	g_array_set_size(drawn, 0);
	qp_lane_scan(lane, &window, UINT64_MAX, keep, drawn);
	assert_int_equal(drawn->len, long_ones);
}

static void count(void *sum, const struct qp_item *item)
{
	*(uint64_t *)sum += MAX(item->count, 1);
}

static void pictures_are_small_and_lose_nothing(void **state G_GNUC_UNUSED)
{
	for (guint32 seed = 0; seed < SEEDS; seed++) {
		g_autoptr(GRand) random = g_rand_new_with_seed(seed);
		struct qp_lane lane = { .spill = qp_spill_create(), .zoomable = true };
		g_autoptr(GArray) items = fill(&lane, random);
		for (int i = 0; i < WINDOWS; i++)
			check_window(&lane, items, random);
		for (int bits = 0; bits < 63; bits += 2) {
			uint64_t sum = 0;
			struct qp_window all = { 0, UINT64_MAX, UINT64_C(1) << bits };
			qp_lane_draw(&lane, &all, count, &sum);
			assert_int_equal(sum, items->len);
		}
		qp_lane_clear(&lane);
		qp_spill_destroy(lane.spill);
	}
}

static void only_a_large_spill_needs_a_folder(void **state G_GNUC_UNUSED)
{
	g_autofree char *folder = g_strdup(g_getenv("TMPDIR"));
	g_setenv("TMPDIR", "/dev/null/absent", TRUE);
	struct qp_spill *spill = qp_spill_create();
	uint64_t page[256] = { 0 };
	for (; page[0] < 16 << 20; page[0] += sizeof(page))
		assert_int_equal(qp_spill_append(spill, page, sizeof(page)), page[0]);
	assert_true(qp_spill_check(spill, NULL) &&
		    qp_spill_read(spill, 1 << 20, page, sizeof(page)));
	assert_int_equal(page[0], 1 << 20);
	qp_spill_append(spill, page, sizeof(page));
	assert_false(qp_spill_check(spill, NULL));
	qp_spill_destroy(spill);
	g_setenv("TMPDIR", folder ? folder : "", TRUE);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(pictures_are_small_and_lose_nothing),
		cmocka_unit_test(only_a_large_spill_needs_a_folder),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
