#include "base/path.h"

#include <string.h>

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
