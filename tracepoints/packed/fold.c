#include "tracepoints/packed/fold.h"

#include <string.h>

#include "tracepoints/packed/parse.h"

struct pass {
	struct qp_fold *fold;
	const uint8_t *bytes, *end;
	uint64_t now;
	uint32_t depth;
	/* While writing. */
	uint8_t *out, *out_limit;
	uint64_t written_time;
	uint32_t tallied;
	uint64_t tallied_time; /* of the last folded exit */
	uint64_t excluded;     /* calls that a kept call has made since the last output */
};

/* A call that holds any other record is kept, so that the record stays inside it. */
static bool may_move(uint64_t kind)
{
	return (kind <= QP_PACKED_LABEL && kind != QP_PACKED_FORGET) || kind == QP_PACKED_EXCLUDED;
}

static void open_call(struct pass *pass, const uint8_t *at)
{
	pass->fold->frames[pass->depth++] = (struct qp_fold_frame){
		.begin = pass->now,
		.offset = (uint32_t)(at - pass->bytes),
		.slot = qp_packed_parse_slot(at),
	};
}

static bool find_short_calls(struct pass pass, uint64_t min_ns, uint64_t *rate)
{
	struct qp_packed_record record;
	for (const uint8_t *at = pass.bytes; at < pass.end;) {
		if (*at >= QP_PACKED_DIGIT) {
			pass.now += *at++ & 63;
			if (!pass.depth)
				continue;
			const struct qp_fold_frame *frame = &pass.fold->frames[--pass.depth];
			pass.fold->is_short[frame->offset] =
				qp_packed_ticks_to_ns(pass.now - frame->begin, *rate) < min_ns;
		} else if (*at >= QP_PACKED_ENTER) {
			if (pass.end - at < 3)
				return false;
			pass.now += at[2] & 63;
			pass.depth %= QP_FOLD_MAX_DEPTH;
			pass.fold->is_short[at - pass.bytes] = false;
			open_call(&pass, at);
			at += 3;
		} else if (*at >= QP_PACKED_ADVANCE) {
			if (pass.end - at < 2)
				return false;
			pass.now += qp_packed_parse_advance(at);
			at += 2;
		} else if (!(at = qp_packed_parse_record(at, pass.end, &record))) {
			return false;
		} else if (record.kind == QP_PACKED_SKIP) {
			pass.now += (uint32_t)record.numbers[0];
		} else if (!may_move(record.kind)) {
			*rate = record.kind == QP_PACKED_ANCHOR ? record.numbers[1] : *rate;
			pass.depth = 0;
		}
	}
	return true;
}

static void tally_call(struct pass *pass)
{
	const struct qp_fold_frame *frame = &pass->fold->frames[--pass->depth];
	struct qp_fold_tally *tally = &pass->fold->tallies[frame->slot];
	uint64_t ticks = pass->now - frame->begin;
	if (!tally->calls++) {
		pass->fold->tallied[pass->tallied++] = frame->slot;
		tally->least = ticks;
	}
	tally->sum += ticks;
	tally->least = ticks < tally->least ? ticks : tally->least;
	tally->most = ticks > tally->most ? ticks : tally->most;
	tally->total += --tally->open ? 0 : ticks;
	tally->self += ticks - frame->callees;
	pass->tallied_time = pass->now;
	if (!pass->depth)
		return;
	struct qp_fold_frame *caller = &pass->fold->frames[pass->depth - 1];
	caller->callees += ticks;
	pass->fold->tallies[caller->slot].callees++;
}

static void write_record(struct pass *pass, enum qp_packed_kind kind, const uint64_t *numbers,
			 size_t count)
{
	if (pass->out < pass->out_limit)
		pass->out = qp_packed_put_record(pass->out, kind, numbers, count, NULL);
}

static void write_time(struct pass *pass, uint64_t time)
{
	if (time != pass->written_time)
		write_record(pass, QP_PACKED_SKIP, QP_NUMBERS(time - pass->written_time));
	pass->written_time = time;
}

/* They stand at their last exit, so that a wait that follows is seen to be their caller's. */
static void write_tallies(struct pass *pass)
{
	if (pass->tallied)
		write_time(pass, pass->tallied_time);
	for (uint32_t i = 0; i < pass->tallied; i++) {
		uint32_t slot = pass->fold->tallied[i];
		struct qp_fold_tally *it = &pass->fold->tallies[slot];
		write_record(pass, QP_PACKED_FOLDED,
			     QP_NUMBERS(slot, it->calls, it->sum, it->least, it->most, it->total,
					it->self, it->excluded, it->callees));
		*it = (struct qp_fold_tally){ 0 };
	}
	pass->tallied = 0;
}

/* Brings the output up to the present exactly. */
static void catch_up(struct pass *pass)
{
	write_tallies(pass);
	write_time(pass, pass->now);
	if (pass->excluded)
		write_record(pass, QP_PACKED_EXCLUDED, QP_NUMBERS(pass->excluded));
	pass->excluded = 0;
}

/* Returns the ticks that are left for the entry or exit to tell. */
static uint64_t lead_up_to_call(struct pass *pass)
{
	if (pass->excluded)
		catch_up(pass);
	else
		write_tallies(pass);
	uint64_t ticks = pass->now - pass->written_time;
	pass->out = qp_packed_put_time(pass->out, ticks);
	pass->written_time = pass->now;
	return ticks % QP_PACKED_SHORT;
}

static void rewrite_enter(struct pass *pass, const uint8_t *at)
{
	uint32_t slot = qp_packed_parse_slot(at);
	pass->now += at[2] & 63;
	if (pass->fold->is_short[at - pass->bytes] || pass->depth) {
		open_call(pass, at);
		pass->fold->tallies[slot].open++;
		return;
	}
	uint64_t ticks = lead_up_to_call(pass);
	pass->out = qp_packed_put_enter(pass->out, qp_packed_enter_code(slot), ticks);
}

static void rewrite_exit(struct pass *pass, const uint8_t *at)
{
	pass->now += *at & 63;
	if (pass->depth) {
		tally_call(pass);
		return;
	}
	uint64_t ticks = lead_up_to_call(pass);
	pass->out = qp_packed_put_exit(pass->out, ticks);
}

static const uint8_t *rewrite_record(struct pass *pass, const uint8_t *at)
{
	struct qp_packed_record record;
	const uint8_t *next = qp_packed_parse_record(at, pass->end, &record);
	if (record.kind == QP_PACKED_SKIP) {
		pass->now += (uint32_t)record.numbers[0];
		return next;
	}
	if (record.kind == QP_PACKED_EXCLUDED) {
		struct qp_fold *fold = pass->fold;
		if (pass->depth)
			fold->tallies[fold->frames[pass->depth - 1].slot].excluded +=
				record.numbers[0];
		else
			pass->excluded += record.numbers[0];
		return next;
	}
	if (!may_move(record.kind))
		catch_up(pass);
	if (next - at < pass->out_limit - pass->out)
		pass->out = mempcpy(pass->out, at, (size_t)(next - at));
	else
		pass->out = pass->out_limit;
	return next;
}

size_t qp_fold(struct qp_fold *fold, const uint8_t *bytes, size_t size, uint64_t min_ns,
	       uint64_t *rate)
{
	struct pass pass = { fold, bytes, bytes + size, .out = fold->output };
	if (size > QP_FOLD_MAX_SIZE || !find_short_calls(pass, min_ns, rate))
		return 0;
	pass.out_limit = fold->output + size;
	for (const uint8_t *at = bytes; at < pass.end && pass.out < pass.out_limit;) {
		if (*at >= QP_PACKED_DIGIT) {
			rewrite_exit(&pass, at++);
		} else if (*at >= QP_PACKED_ENTER) {
			rewrite_enter(&pass, at);
			at += 3;
		} else if (*at >= QP_PACKED_ADVANCE) {
			pass.now += qp_packed_parse_advance(at);
			at += 2;
		} else {
			at = rewrite_record(&pass, at);
		}
	}
	while (pass.depth)
		tally_call(&pass);
	catch_up(&pass);
	return pass.out < pass.out_limit ? (size_t)(pass.out - fold->output) : 0;
}
