#include "runtime/recorder/lttng/channel.h"

#include "common/duration.h"
#include "common/files.h"
#include "common/loops.h"
#include "runtime/recorder/lttng/lists.h"

#define KEPT_FILES 8
#define LARGEST_BATCH (128 * QP_KIB)

struct rule {
	struct lttng_event event;
	char *filter;
};

struct qp_channel {
	struct lttng_handle *handle;
	struct qp_channel_config config;
	char name[LTTNG_SYMBOL_NAME_LEN];
	GPtrArray *rules;
};

bool qp_lttng_check(int result, const char *action, GError **error)
{
	return result >= 0 ||
	       qp_fail(error, "LTTng cannot %s: %s.", action, lttng_strerror(result));
}

static void free_rule(void *data)
{
	struct rule *rule = data;
	g_free(rule->filter);
	g_free(rule);
}

/* A session has one kind of buffers in each domain, and every request must name that kind. */
static struct lttng_domain domain_of(const struct qp_lttng_plan *plan, enum lttng_domain_type type)
{
	struct lttng_domain domain = {
		.type = type,
		.buf_type = type == LTTNG_DOMAIN_UST ? LTTNG_BUFFER_PER_UID : LTTNG_BUFFER_GLOBAL,
	};
	struct lttng_domain *present = NULL;
	int count = plan->borrowed ? lttng_list_domains(plan->session, &present) : 0;
	for (int i = 0; i < count; i++)
		if (present[i].type == type)
			domain.buf_type = present[i].buf_type;
	qp_lttng_list_free(present, count);
	return domain;
}

/* Creates it, or enables it again. */
static int create(struct qp_channel *channel)
{
	const struct qp_channel_config *config = &channel->config;
	struct lttng_channel *wanted = lttng_channel_create(&channel->handle->domain);
	if (!wanted)
		return -LTTNG_ERR_NOMEM;
	g_strlcpy(wanted->name, config->name, sizeof(wanted->name));
	wanted->enabled = true;
	wanted->attr.overwrite = config->overwrite;
	wanted->attr.subbuf_size = config->sub_buffer_size;
	wanted->attr.num_subbuf = config->sub_buffer_count;
	wanted->attr.switch_timer_interval = (unsigned)(config->flush_period_ns / QP_US);
	if (config->keep_last) {
		wanted->attr.tracefile_size =
			MAX(config->keep_last / KEPT_FILES, config->sub_buffer_size);
		wanted->attr.tracefile_count = KEPT_FILES;
	}
	if (config->overwrite)
		wanted->attr.output = LTTNG_EVENT_MMAP;
	lttng_channel_set_blocking_timeout(wanted, (int64_t)(config->blocking_ns / QP_US));
	lttng_channel_set_monitor_timer_interval(wanted, 0);
	int result = lttng_enable_channel(channel->handle, wanted);
	lttng_channel_destroy(wanted);
	g_strlcpy(channel->name, config->name, sizeof(channel->name));
	return result;
}

static bool takes_event(struct lttng_handle *handle, const char *channel, const char *event)
{
	struct lttng_event *rules = NULL;
	int count = lttng_list_events(handle, channel, &rules);
	bool takes = false;
	for (int i = 0; i < count; i++)
		takes |= rules[i].enabled && rules[i].type != LTTNG_EVENT_SYSCALL &&
			 g_pattern_match_simple(rules[i].name, event);
	qp_lttng_list_free(rules, count);
	return takes;
}

/*
 * A second channel for events that the user records already would hold each of them twice. And
 * a session that was ever started takes no new channel.
 */
static int borrow(struct qp_channel *channel)
{
	const struct qp_channel_config *config = &channel->config;
	struct lttng_channel *present = NULL;
	int count = lttng_list_channels(channel->handle, &present);
	const struct lttng_channel *fitting = NULL, *largest = NULL;
	for (int i = 0; i < count; i++) {
		const struct lttng_channel *one = &present[i];
		if (!one->enabled)
			continue;
		if (takes_event(channel->handle, one->name, config->typical_event) ||
		    (!fitting && g_str_equal(one->name, config->name)))
			fitting = one;
		if (!largest || one->attr.subbuf_size > largest->attr.subbuf_size)
			largest = one;
	}
	int result = fitting ? 0 : create(channel);
	const struct lttng_channel *chosen = result < 0 ? largest : fitting;
	if (chosen)
		g_strlcpy(channel->name, chosen->name, sizeof(channel->name));
	if (chosen && config->blocking_ns && chosen->attr.subbuf_size < LARGEST_BATCH)
		qp_warn("the channel '%s' has sub-buffers too small for qprof's largest events, "
			"which will be lost. Create it with --subbuf-size=512K.",
			chosen->name);
	qp_lttng_list_free(present, count);
	return chosen ? 0 : result;
}

struct qp_channel *qp_channel_open(const struct qp_lttng_plan *plan,
				   const struct qp_channel_config *config, GError **error)
{
	struct lttng_domain domain = domain_of(plan, config->domain);
	struct qp_channel *channel = g_new0(struct qp_channel, 1);
	channel->config = *config;
	channel->rules = g_ptr_array_new_with_free_func(free_rule);
	channel->handle = lttng_create_handle(plan->session, &domain);
	int result = !channel->handle ? -LTTNG_ERR_INVALID
		     : plan->borrowed ? borrow(channel)
				      : create(channel);
	if (result >= 0)
		return channel;

	bool kernel = config->domain == LTTNG_DOMAIN_KERNEL;
	if (result == -LTTNG_ERR_TRACE_ALREADY_STARTED)
		qp_fail(error,
			"the LTTng session '%s' was started with no %s channel, and LTTng cannot "
			"add one now. Before `lttng start`, run: lttng enable-channel %s qprof",
			plan->session, kernel ? "kernel" : "user-space", kernel ? "-k" : "-u");
	else
		qp_lttng_check(result, kernel ? "trace the kernel" : "create a channel", error);
	qp_channel_close(channel);
	return NULL;
}

void qp_channel_close(struct qp_channel *channel)
{
	if (!channel)
		return;
	lttng_destroy_handle(channel->handle);
	g_ptr_array_unref(channel->rules);
	g_free(channel);
}

void qp_channel_pause(struct qp_channel *channel)
{
	if (channel)
		lttng_disable_channel(channel->handle, channel->name);
}

bool qp_channel_resume(struct qp_channel *channel, GError **error)
{
	return !channel || qp_lttng_check(create(channel), "enable a channel", error);
}

static bool means_enabled_already(int result)
{
	return result == -LTTNG_ERR_UST_EVENT_ENABLED || result == -LTTNG_ERR_UST_EVENT_EXIST ||
	       result == -LTTNG_ERR_KERN_EVENT_EXIST;
}

static bool enable(struct qp_channel *channel, enum lttng_event_type type, const char *pattern,
		   const char *filter, char **exclusions, GError **error)
{
	struct rule rule = { .event = { .type = type, .loglevel = -1 } };
	g_strlcpy(rule.event.name, pattern, sizeof(rule.event.name));
	int result = lttng_enable_event_with_exclusions(
		channel->handle, &rule.event, channel->name, filter,
		exclusions ? (int)g_strv_length(exclusions) : 0, exclusions);
	if (result >= 0) {
		rule.filter = g_strdup(filter);
		g_ptr_array_add(channel->rules, g_memdup2(&rule, sizeof(rule)));
	}
	return means_enabled_already(result) || qp_lttng_check(result, "enable an event", error);
}

bool qp_channel_enable(struct qp_channel *channel, enum lttng_event_type type, const char *pattern,
		       const char *filter, GError **error)
{
	return enable(channel, type, pattern, filter, NULL, error);
}

bool qp_channel_enable_users(struct qp_channel *channel, const char *pattern, const char *filter,
			     GError **error)
{
	char *own[] = { (char *)"qprof:*", (char *)"qprof_*", NULL };
	return enable(channel, LTTNG_EVENT_TRACEPOINT, pattern, filter,
		      strchr(pattern, '*') ? own : NULL, error);
}

void qp_channel_add_thread_contexts(struct qp_channel *channel)
{
	static const enum lttng_event_context_type types[] = { LTTNG_EVENT_CONTEXT_VPID,
							       LTTNG_EVENT_CONTEXT_VTID,
							       LTTNG_EVENT_CONTEXT_PID_NS,
							       LTTNG_EVENT_CONTEXT_PROCNAME };
	for (size_t i = 0; i < G_N_ELEMENTS(types); i++)
		lttng_add_context(channel->handle, &(struct lttng_event_context){ .ctx = types[i] },
				  NULL, channel->name);
}

void qp_channel_withdraw(struct qp_channel *channel)
{
	if (!channel)
		return;
	QP_FOR_EACH(struct rule, rule, channel->rules) {
		/* In user space LTTng disables by name alone, and only for this type. */
		if (channel->handle->domain.type == LTTNG_DOMAIN_UST)
			rule->event.type = LTTNG_EVENT_ALL;
		lttng_disable_event_ext(channel->handle, &rule->event, channel->name, rule->filter);
	}
}

uint64_t qp_channel_discarded(const struct qp_channel *channel)
{
	struct lttng_channel *present = NULL;
	int count = channel ? lttng_list_channels(channel->handle, &present) : 0;
	uint64_t discarded = 0;
	for (int i = 0; i < count; i++)
		if (g_str_equal(present[i].name, channel->name))
			lttng_channel_get_discarded_event_count(&present[i], &discarded);
	qp_lttng_list_free(present, count);
	return discarded;
}
