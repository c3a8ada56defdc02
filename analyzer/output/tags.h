/* A call's tags, as every output shows them. */
#pragma once
#include <jansson.h>

#include "analyzer/model/tags.h"

/* {NAME: VALUE}, where a value is a number or a text. Both return a new reference. */
json_t *qp_tags_json(const struct qp_tags *tags);
json_t *qp_tag_value_json(const struct qp_tag *tag);

/*
 * `customer=4711 verb=GET path="/a b"`. A name or a text is quoted as in JSON unless it is one
 * plain word, so no value can pass for another tag. The caller frees it.
 */
char *qp_tags_text(const struct qp_tags *tags);
char *qp_tag_text(const struct qp_tag *tag);
