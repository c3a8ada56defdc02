/* Finds one call among millions, over several readings of a trace, in bounded memory. */
#pragma once
#include "analyzer/reports/profile.h"
#include "analyzer/reports/waits/history.h"

struct qp_found_call {
	const struct qp_thread *thread; /* NULL: none was found */
	uint64_t fiber;
	struct qp_interval during;
	struct qp_times times;
	uint64_t migrations;
	bool complete;
};

/*
 * Calls are numbered from 1 in the order in which they began, over all selected threads.
 * Each kind of search has a qp_prepare_model whose data it is, and allows a parallel reading.
 */

/* Before the names are known: each function's slowest call, or the one that is open at a time. */
struct qp_survey;
struct qp_survey *qp_survey_create(struct qp_bound at);
void qp_survey_destroy(struct qp_survey *survey);
typedef struct qp_survey qp_survey;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(qp_survey, qp_survey_destroy)
void qp_survey_prepare(void *survey, struct qp_model *model);
/* An incomplete call is the slowest only where there is no complete one. `host` may be NULL. */
struct qp_found_call qp_survey_result(const struct qp_survey *survey,
				      const struct qp_function *function, const char *host);

struct qp_whereabouts {
	struct qp_interval beginnings;
	uint64_t number;           /* of the call, among those that begin from then on */
	struct qp_interval around; /* holds the whole call; empty if that is not known */
};

/* Also before the names are known: roughly when each function's calls of each number were. */
GPtrArray *qp_timetables_create(void);
void qp_timetables_prepare(void *timetables, struct qp_model *model);
struct qp_whereabouts qp_timetables_locate(const GPtrArray *timetables,
					   const struct qp_function *function, uint64_t number,
					   struct qp_interval trace);

/* The call with a number. Each reading narrows the time in which it lies. */
struct qp_countdown;
struct qp_countdown *qp_countdown_create(const struct qp_function *function,
					 const struct qp_whereabouts *whereabouts);
void qp_countdown_destroy(struct qp_countdown *countdown);
typedef struct qp_countdown qp_countdown;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(qp_countdown, qp_countdown_destroy)
void qp_countdown_prepare(void *countdown, struct qp_model *model);
/* After a reading: false if it takes another. A call that was not recorded singly is not found. */
bool qp_countdown_result(struct qp_countdown *countdown, struct qp_found_call *call);

/* The last reading: a known call's number and history, and the call of median length. */
struct qp_inquiry {
	const struct qp_function *function;
	/* From an earlier reading, whose thread must still exist. With no thread, a time to watch.
	 */
	struct qp_found_call wanted;
	uint64_t median_ns;
	GPtrArray *hosts; /* private */
};

struct qp_findings {
	struct qp_found_call call, median;
	uint64_t number, count;
	/* Some calls are known only as sums: the number is rough, and there is no median call. */
	bool has_sums;
	const struct qp_history *history; /* the inquiry's */
};

void qp_inquiry_prepare(void *inquiry, struct qp_model *model);
struct qp_findings qp_inquiry_result(const struct qp_inquiry *inquiry);
/* For a call that another search found in the same reading. False if too little of it was kept. */
bool qp_inquiry_result_for(const struct qp_inquiry *inquiry, const struct qp_found_call *call,
			   struct qp_findings *findings);
void qp_inquiry_clear(struct qp_inquiry *inquiry);
typedef struct qp_inquiry qp_inquiry;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(qp_inquiry, qp_inquiry_clear)
