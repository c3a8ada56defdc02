/* Explains why a cycle began late: the time from when it was due until its call began. */
#pragma once
#include "analyzer/query/periods.h"
#include "analyzer/query/why.h"

/*
 * The cycle with the choice's number, or that is due or running at its time; else the one that
 * began latest. The store is as for qp_why_ask(), and `periods` is of that store.
 */
bool qp_why_ask_late(const struct qp_store *store, const struct qp_periods *periods,
		     const struct qp_call_choice *choice, struct qp_why *why, GError **error);
