#include "preload/library.h"

#include <link.h>
#include <string.h>

#include "preload/libc.h"

void library_recognise(struct library *library, const char *name, const void *code)
{
	UNNOTICED;
	struct link_map *map;
	Dl_info place;

	if (library->end || !dladdr1(code, &place, (void **)&map, RTLD_DL_LINKMAP) ||
	    strncmp(basename(map->l_name), name, strlen(name)) != 0)
		return;
	/* The handle is never closed, so that no other code can come to lie there. */
	if (!dlopen(map->l_name, RTLD_LAZY | RTLD_NOLOAD))
		return;
	library->start = (uintptr_t)place.dli_fbase;
	library->end = (uintptr_t)map->l_ld; /* The dynamic section follows the code. */
}

void *library_function(const char *library_name, const char *name)
{
	void *library = dlopen(library_name, RTLD_LAZY | RTLD_NOLOAD);
	void *function = dlsym(library ?: RTLD_NEXT, name);

	if (library)
		dlclose(library);
	if (!function)
		errno = ENOSYS;
	return function;
}
