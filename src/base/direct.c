#include "base/direct.h"

#include <fcntl.h>

#include "base/util.h"

char *direct_read_text(const char *path, char *text, size_t size)
{
	long fd = DIRECT(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);

	text[fd < 0 ? 0 : MAX(DIRECT(read, fd, text, size - 1), 0)] = '\0';
	if (fd >= 0)
		DIRECT(close, fd);
	return text;
}
