#include "analyzer/query/common_tags.h"

#include <math.h>

#include "common/containers.h"

/* A value must be on so many of the slow calls, and on one in so many of them. */
#define LEAST_CALLS 3
#define LEAST_PART 20
/* Its share among them must be so many times that among the others. */
#define LEAST_RATIO 1.5
/* Chance must be less likely than this to have made any proposed value look so. */
#define MOST_CHANCE 0.001

static guint hash_tag(gconstpointer key)
{
	const struct qp_tag *tag = key;
	return g_str_hash(tag->name) * 31 +
	       (tag->text ? g_str_hash(tag->text) : g_int64_hash(&tag->number));
}

static gboolean is_same_tag(gconstpointer left, gconstpointer right)
{
	return qp_tag_equal(left, right);
}

void qp_common_tags_propose(GArray *found, const GArray *slow)
{
	g_autoptr(GHashTable) counts = g_hash_table_new_full(hash_tag, is_same_tag, g_free, NULL);
	uint64_t enough = MAX(LEAST_CALLS, (slow->len + LEAST_PART - 1) / LEAST_PART);
	QP_FOR_EACH_VALUE(const struct qp_chosen_call, chosen, slow) {
		QP_FOR_EACH_TAG(tag, chosen->tags) {
			struct qp_common_tag like = { .tag = tag };
			struct qp_common_tag *count =
				qp_set_find_or_copy(counts, &like, sizeof(like));
			if (++count->slow_calls == enough)
				g_array_append_val(found, like);
		}
	}
	QP_FOR_EACH_VALUE(struct qp_common_tag, common, found)
		*common = *(struct qp_common_tag *)g_hash_table_lookup(counts, common);
}

void qp_common_tags_count(GArray *found, const struct qp_tags *tags)
{
	QP_FOR_EACH_TAG(tag, tags)
		QP_FOR_EACH_VALUE(struct qp_common_tag, common, found)
			common->other_calls += qp_tag_equal(&common->tag, &tag);
}

static double surprise(double seen, double expected)
{
	return seen > 0 ? seen * log(seen / expected) : 0;
}

static int compare_weights(gconstpointer left, gconstpointer right)
{
	double a = ((const struct qp_common_tag *)left)->weight;
	double b = ((const struct qp_common_tag *)right)->weight;
	return (a < b) - (a > b);
}

/*
 * The weight is half the G statistic of the table of slow and other calls, with and without the
 * value. Chance gives as much with a probability of about exp(-weight) at most.
 */
void qp_common_tags_judge(GArray *found, uint64_t slow_calls, uint64_t other_calls)
{
	double slow = (double)slow_calls, others = (double)other_calls;
	double least_weight = log(MAX(found->len, 1) / MOST_CHANCE);
	for (guint i = found->len; i--;) {
		struct qp_common_tag *common = &g_array_index(found, struct qp_common_tag, i);
		common->other_calls -= MIN(common->slow_calls, common->other_calls);
		double in_slow = (double)common->slow_calls,
		       in_others = (double)common->other_calls;
		double share = (in_slow + in_others) / (slow + others);
		common->weight = surprise(in_slow, share * slow) +
				 surprise(slow - in_slow, (1 - share) * slow) +
				 surprise(in_others, share * others) +
				 surprise(others - in_others, (1 - share) * others);
		if (common->weight < least_weight ||
		    in_slow * others < LEAST_RATIO * in_others * slow)
			g_array_remove_index(found, i);
	}
	g_array_sort(found, compare_weights);
}
