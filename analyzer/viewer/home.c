#include "analyzer/viewer/home.h"

#include <glib-unix.h>
#include <pwd.h>

char *qp_expand_home(const char *path)
{
	if (!path || *path != '~')
		return g_strdup(path);
	const char *rest = strchrnul(path, '/');
	if (rest == path + 1)
		return g_strconcat(g_get_home_dir(), rest, NULL);
	g_autofree char *name = g_strndup(path + 1, (gsize)(rest - path - 1));
	g_autofree struct passwd *user = g_unix_get_passwd_entry(name, NULL);
	return user ? g_strconcat(user->pw_dir, rest, NULL) : g_strdup(path);
}
