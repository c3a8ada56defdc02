/* The formats that --format chooses among. */
#pragma once

enum qp_format {
	QP_FORMAT_TEXT,
	QP_FORMAT_JSON,
	QP_FORMAT_CSV
};
