#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#include "tracepoints/recorder/timer.h"
