/* These are the ioctls by which a socket tells of interfaces. They return 0 or -errno. */
#pragma once

#include <linux/sockios.h>

#include "host/net/interface.h"
#include "host/session.h"

#define INTERFACE_IOCTL_TYPE 0x8900 /* The upper byte of each request is this. */

/* It tells whether the request takes a `struct ifreq`. SIOCGIFCONF takes an array of those. */
bool interface_ioctl_is_ours(unsigned long request);
int interface_ioctl(const struct session *session, unsigned long request, struct ifreq *about);

/* It fills at most `room` entries, or for null none, and returns the count of those or of all. */
unsigned interface_list_addresses(const struct session *session, struct ifreq *entries,
                                  unsigned room);
