/*
 * QP_ONE_WRITE(fields, bytes, size) declares `fields`, and writes them by one copy of `bytes`,
 * which must be laid out exactly as they are. LTTng-UST would make a call for each field, and copy
 * a string byte by byte.
 *
 * LTTng-UST reads a provider's header once for each thing that it generates, so this file has no
 * guard. Only the pass that writes events defines the name below.
 */
#undef QP_ONE_WRITE
#ifdef lttng_ust__get_dynamic_len
#define QP_ONE_WRITE(fields, bytes, size) lttng_ust_field_array(uint8_t, all, bytes, size)
#else
#define QP_ONE_WRITE(fields, bytes, size) fields
#endif

/* An event's last field, whose text must not change meanwhile. */
#undef QP_LONG_STRING
#define QP_LONG_STRING(name, text)                                                                 \
	QP_ONE_WRITE(lttng_ust_field_string(name, text), text, __builtin_strlen(text) + 1)
