#include "common/error.h"

int main(void)
{
	qp_inform("qprof-record has no commands yet");
	return QP_ERROR_USAGE;
}
