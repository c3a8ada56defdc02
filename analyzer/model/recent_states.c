#include "analyzer/model/recent_states.h"

#include <glib.h>

/* Waits are summed by length: under 1 µs, under 2 µs, under 4 µs and so on. */
#define LENGTH_CLASSES 20
#define SHORTEST_CLASS_SHIFT 10
#define KEPT_READY_SPANS 4

struct qp_recent_states {
	uint64_t begin_ns;
	struct qp_times whole;
	struct qp_times callers; /* what is still in the caller's self time */
	uint32_t classes;        /* a bit for each class that is in use */
	struct waits {
		uint64_t ready_ns, blocked_ns;
	} waits[LENGTH_CLASSES];
	unsigned ready_count;
	struct span {
		uint64_t begin_ns, end_ns;
	} ready[KEPT_READY_SPANS];
};

static unsigned class_of(uint64_t length_ns)
{
	uint64_t units = length_ns >> SHORTEST_CLASS_SHIFT;
	return units ? MIN(64 - (unsigned)__builtin_clzll(units), LENGTH_CLASSES - 1) : 0;
}

static struct qp_recent_states *begin_at(struct qp_recent_states **recent, uint64_t begin_ns)
{
	if (!*recent)
		*recent = g_new0(struct qp_recent_states, 1);
	if ((*recent)->begin_ns != begin_ns) {
		(*recent)->begin_ns = begin_ns;
		(*recent)->whole = (struct qp_times){ 0 };
		(*recent)->classes = 0;
	}
	return *recent;
}

void qp_recent_states_add_span(struct qp_recent_states **recent, uint64_t origin_ns,
			       enum qp_state state, uint64_t begin_ns, uint64_t end_ns)
{
	struct qp_recent_states *present = begin_at(recent, origin_ns);
	uint64_t length_ns = end_ns - begin_ns;
	if (state == QP_READY)
		present->ready[present->ready_count++ % KEPT_READY_SPANS] =
			(struct span){ begin_ns, end_ns };
	present->whole.ns[state] += length_ns;
	unsigned class = class_of(length_ns);
	struct waits *waits = &present->waits[class];
	if (!(present->classes & 1U << class))
		*waits = (struct waits){ 0 };
	present->classes |= 1U << class;
	waits->ready_ns += state == QP_READY ? length_ns : 0;
	waits->blocked_ns += state == QP_BLOCKED ? length_ns : 0;
}

uint64_t qp_recent_states_ready_since(const struct qp_recent_states *recent, uint64_t time_ns)
{
	uint64_t ready_ns = 0;
	for (unsigned i = 0; recent && i < KEPT_READY_SPANS; i++)
		ready_ns += MAX(recent->ready[i].end_ns, time_ns) -
			    MAX(recent->ready[i].begin_ns, time_ns);
	return ready_ns;
}

void qp_recent_states_close(struct qp_recent_states **recent, uint64_t begin_ns, uint64_t end_ns)
{
	struct qp_recent_states *present = begin_at(recent, begin_ns);
	uint64_t covered_ns = qp_times_wall(&present->whole);
	present->whole.ns[QP_RUNNING] += end_ns - begin_ns - MIN(covered_ns, end_ns - begin_ns);
	present->callers = present->whole;
}

/* The time in which the calls can lie. */
static struct qp_times find_room(const struct qp_recent_states *recent, uint64_t ns,
				 uint64_t longest_ns)
{
	struct qp_times room = recent->whole;
	for (unsigned class = class_of(longest_ns) + 1; recent->classes >> class; class ++) {
		if (recent->classes & 1U << class) {
			room.ns[QP_READY] -= recent->waits[class].ready_ns;
			room.ns[QP_BLOCKED] -= recent->waits[class].blocked_ns;
		}
	}
	/* Calls that do not fit there show that the clocks disagree. */
	return ns <= qp_times_wall(&room) ? room : recent->whole;
}

/* A state is certain as far as the others have no room for the time. */
static struct qp_times split_in(const struct qp_times *room, uint64_t ns)
{
	uint64_t room_ns = qp_times_wall(room);
	uint64_t spare_ns = room_ns - MIN(ns, room_ns);
	struct qp_times times = { 0 };
	for (int state = 0; state < QP_UNKNOWN; state++)
		times.ns[state] = room->ns[state] - MIN(spare_ns, room->ns[state]);
	times.ns[QP_UNKNOWN] = room_ns - spare_ns - qp_times_wall(&times);
	return times;
}

struct qp_times qp_recent_states_split(const struct qp_recent_states *recent, uint64_t ns,
				       uint64_t longest_ns)
{
	struct qp_times room = find_room(recent, ns, longest_ns);
	return split_in(&room, ns);
}

struct qp_times qp_recent_states_take(struct qp_recent_states *recent, uint64_t ns,
				      uint64_t longest_ns, struct qp_times *callers_self)
{
	struct qp_times room = find_room(recent, ns, longest_ns);
	struct qp_times taken = split_in(&room, ns);
	for (int state = 0; state < QP_UNKNOWN; state++) {
		uint64_t at_most_ns = MIN(room.ns[state], taken.ns[state] + taken.ns[QP_UNKNOWN]);
		uint64_t lost_ns =
			MIN(at_most_ns, MIN(recent->callers.ns[state], callers_self->ns[state]));
		recent->callers.ns[state] -= lost_ns;
		callers_self->ns[state] -= lost_ns;
		callers_self->ns[QP_UNKNOWN] += lost_ns;
	}
	callers_self->ns[QP_UNKNOWN] -= MIN(qp_times_wall(&taken), callers_self->ns[QP_UNKNOWN]);
	return taken;
}
