#include "base/path.h"

#include "base/text.h"

static bool append_parts(char *buffer, size_t size, size_t *used, const char *path)
{
	for (size_t length; *path; path += length + (path[length] == '/')) {
		length = strchrnul(path, '/') - path;
		if (length == 2 && path[0] == '.' && path[1] == '.') {
			while (*used && buffer[--*used] != '/')
				;
		} else if (length > 1 || (length && *path != '.')) {
			if (*used + length + 2 > size)
				return false;
			buffer[(*used)++] = '/';
			memcpy(buffer + *used, path, length);
			*used += length;
		}
	}
	return true;
}

bool path_normalise(char *buffer, size_t size, const char *folder, const char *path)
{
	size_t used = 0;

	if (!append_parts(buffer, size, &used, folder) || !append_parts(buffer, size, &used, path))
		return false;
	if (!used)
		buffer[used++] = '/';
	buffer[used] = '\0';
	return true;
}

size_t path_link_length(const char *path)
{
	const char *rest = path;

	if (take_text(&rest, "/proc/"))
		rest = strchrnul(rest, '/');
	else if (!take_text(&rest, "/dev"))
		return 0;
	if (take_text(&rest, "/cwd") ||
	    (take_text(&rest, "/fd/") && take_decimal(&rest, &(uint64_t){ 0 })))
		return !*rest || *rest == '/' ? rest - path : 0;
	return 0;
}
