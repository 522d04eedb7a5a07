#include "preload/glance.h"

#include <fcntl.h>
#include <string.h>

#include "base/scratch.h"
#include "preload/libc.h"
#include "preload/umad_file.h"

[[gnu::tls_model("initial-exec")]] static thread_local struct sysfs_file opened;

bool glance_open(const struct place *place, int flags, const void *caller)
{
	if (!place || place->failure || flags != O_RDONLY || !sysfs_is_value(&place->file))
		return false;
	if (strstr(place->path, "/pkeys/0"))
		library_recognise(&libibumad, LIBIBUMAD, caller);
	if (!library_holds(&libibumad, caller) || !fabric_is_served(place->file.fabric))
		return false;
	opened = place->file;
	return true;
}

ssize_t glance_read(void *buffer, size_t size)
{
	UNNOTICED;
	char *text = opened.fabric ? scratch_take() : nullptr;
	ssize_t length = text ? sysfs_read(&opened, text) : opened.fabric ? -ENOMEM : -EBADF;

	if (length > 0)
		memcpy(buffer, text, length = (ssize_t)MIN((size_t)length, size));
	scratch_give_back(text);
	return length;
}

int glance_close(void)
{
	int result = opened.fabric ? 0 : -EBADF;

	opened.fabric = nullptr;
	return result;
}
