/* Paths that are typed into the page, where no shell has expanded them. */
#pragma once

/* Replaces a leading ~ or ~USER by that home folder. NULL stays NULL. The caller frees it. */
char *qp_expand_home(const char *path);
