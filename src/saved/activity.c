#include "saved/activity.h"

#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

void activity_seed(struct activity *activity, uint64_t seed)
{
	activity->seed = activity->pairing.state = seed;
	activity->damage.state = ~seed;
}

void activity_free(struct activity *activity)
{
	array_for_each(flow, &activity->flows)
		free(flow->members);
	free(activity->flows.items);
	*activity = (struct activity){};
}

/* The descriptor stays the caller's. */
static FILE *stream_on(int fd, const char *mode)
{
	int copy = fd < 0 ? -1 : dup(fd);

	return copy < 0 ? nullptr : fdopen(copy, mode);
}

int activity_pack(const struct activity *activity)
{
	int fd = memfd_create("fauxfab-activity", MFD_CLOEXEC);
	FILE *out = stream_on(fd, "w");
	int failure;

	if (out) {
		fwrite(activity, sizeof(*activity), 1, out);
		array_for_each(flow, &activity->flows) {
			fwrite(flow, sizeof(*flow), 1, out);
			if (flow->members)
				fwrite(flow->members, sizeof(*flow->members), flow->senders, out);
		}
		if (!(ferror(out) | fclose(out)))
			return fd;
	}
	failure = -errno;
	if (fd >= 0)
		close(fd);
	return failure;
}

bool activity_unpack(struct activity *activity, int fd)
{
	FILE *in = lseek(fd, 0, SEEK_SET) ? nullptr : stream_on(fd, "r");
	bool ok = in && fread(activity, sizeof(*activity), 1, in);
	size_t count = ok ? activity->flows.count : 0;
	struct flow flow;

	activity->flows = (typeof(activity->flows)){};
	while (count-- && (ok = ok && fread(&flow, sizeof(flow), 1, in))) {
		if (flow.members) {
			flow.members = NEW(uint32_t, flow.senders);
			ok = fread(flow.members, sizeof(*flow.members), flow.senders, in) ==
			     flow.senders;
		}
		*array_push(&activity->flows) = flow;
	}
	if (in)
		fclose(in);
	return ok;
}
