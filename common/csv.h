/* Users' text as one field of a CSV file. */
#pragma once

/* Quoted if need be, and never a spreadsheet's formula. The caller frees it. */
char *qp_csv_field(const char *text);
