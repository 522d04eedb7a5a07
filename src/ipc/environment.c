#include "ipc/environment.h"

#include <unistd.h>

#include "base/text.h"

static const char *const names[IDENTITY_PARTS] = { ENV_FOLDER "=",     ENV_KEY "=",
	                                           ENV_HOST "=",       ENV_HOSTNAME "=",
	                                           ENV_SUPERVISED "=", ENV_SLOWDOWN "=" };

enum identity_part identity_part_of(const char *entry)
{
	enum identity_part part = 0;

	while (part < IDENTITY_PARTS && !take_text(&entry, names[part]))
		part++;
	return part;
}

void identity_take(struct identity *identity, const char *entry)
{
	enum identity_part part = identity_part_of(entry);

	if (part < IDENTITY_PARTS && strlen(entry) < sizeof(identity->entries[part]))
		memcpy(identity->entries[part], entry, strlen(entry) + 1);
}

void identity_take_own(struct identity *identity)
{
	for (char **entry = environ; entry && *entry; entry++)
		identity_take(identity, *entry);
}

const char *identity_value(const struct identity *identity, enum identity_part part)
{
	return *identity->entries[part] ? identity->entries[part] + strlen(names[part]) : "";
}
