#include "runtime/hooks/names/drops.h"

#include "runtime/hooks/process/process.h"

#define BUCKET_BITS 15
#define BUCKETS (1U << BUCKET_BITS)

_Static_assert(QP_MAX_DROPS < BUCKETS, "a search must come to an empty bucket");

static struct table {
	uint32_t count;
	uint16_t buckets[BUCKETS]; /* an index plus one */
	struct qp_drop drops[QP_MAX_DROPS];
	bool is_kept[QP_MAX_DROPS];
} *table;

static uint32_t present_epoch_plus_one(void)
{
	return QP_LOAD(qp_process.control->patching.epoch) + 1;
}

/* The function's bucket, or the empty one where it belongs. */
static uint16_t *probe(uint64_t key, uint64_t offset)
{
	uint32_t at =
		(uint32_t)((key + offset) * UINT64_C(0x9e3779b97f4a7c15) >> (64 - BUCKET_BITS));
	for (uint16_t number; (number = QP_LOAD(table->buckets[at])); at = (at + 1) % BUCKETS)
		if (table->drops[number - 1].key == key &&
		    table->drops[number - 1].offset == offset)
			break;
	return &table->buckets[at];
}

bool qp_drops_has(const struct qp_module *module, uintptr_t function)
{
	if (!module || !QP_LOAD(table))
		return false;
	uint64_t offset = function - module->bias;
	uint16_t number = QP_LOAD(*probe(module->identity.key, offset));
	return number && table->drops[number - 1].offset == offset &&
	       QP_LOAD(table->drops[number - 1].epoch_plus_one) == present_epoch_plus_one();
}

static uint32_t count(void)
{
	return QP_LOAD(table) ? QP_MIN(QP_LOAD(table->count), QP_MAX_DROPS) : 0;
}

/* If two threads add one function at once, the loser's place stays unused. */
static struct qp_drop *find_or_add(uint64_t key, uint64_t offset)
{
	for (uint32_t added = 0;;) {
		uint16_t *bucket = probe(key, offset), number = QP_LOAD(*bucket);
		if (number && table->drops[number - 1].key == key &&
		    table->drops[number - 1].offset == offset)
			return &table->drops[number - 1];
		if (!added &&
		    (count() == QP_MAX_DROPS || (added = QP_ADD(table->count, 1)) > QP_MAX_DROPS))
			return NULL;
		table->drops[added - 1] = (struct qp_drop){ .key = key, .offset = offset };
		QP_SWAP_IF(*bucket, 0, (uint16_t)added);
	}
}

static struct qp_drop *place_of(const struct qp_module *module, uintptr_t function)
{
	return module && qp_allocate_once((void **)&table, sizeof(*table))
		       ? find_or_add(module->identity.key, function - module->bias)
		       : NULL;
}

bool qp_drops_exist(void)
{
	return count();
}

void qp_drops_keep(const struct qp_module *module, uintptr_t function)
{
	const struct qp_drop *drop = place_of(module, function);
	if (drop)
		QP_STORE(table->is_kept[drop - table->drops], true);
}

bool qp_drops_add(const struct qp_module *module, uintptr_t function, uint64_t calls,
		  uint64_t mean_ns)
{
	struct qp_drop *drop = place_of(module, function);
	if (!drop || QP_LOAD(table->is_kept[drop - table->drops]))
		return false;
	drop->calls = calls;
	drop->mean_ns = mean_ns;
	drop->emitted_era = 0;
	QP_STORE(drop->epoch_plus_one, present_epoch_plus_one());
	qp_drops_publish();
	return true;
}

struct qp_drop *qp_drops_next(struct qp_drop *previous)
{
	for (size_t i = previous ? (size_t)(previous - table->drops) + 1 : 0; i < count(); i++)
		if (QP_LOAD(table->drops[i].epoch_plus_one) == present_epoch_plus_one())
			return &table->drops[i];
	return NULL;
}

/* The recorder reads only places that are filled in, so the count may be too high, but not too low.
 */
void qp_drops_publish(void)
{
	struct qp_patch_state *state = &qp_process.control->patching;
	if (!count())
		return;
	QP_STORE(state->drops, (uintptr_t)table->drops);
	for (uint32_t told; (told = QP_LOAD(state->drop_count)) < count();)
		QP_SWAP_IF(state->drop_count, told, count());
}
