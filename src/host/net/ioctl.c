#include "host/net/ioctl.h"

#include <errno.h>

#include "host/net/endpoint.h"

/* Those that would change an interface are ours too, or they would reach the real one. */
bool interface_ioctl_is_ours(unsigned long request)
{
	return (request >= SIOCGIFNAME && request <= SIOCSIFHWBROADCAST &&
	        request != SIOCGIFCONF) ||
	       request == SIOCGIFTXQLEN || request == SIOCSIFTXQLEN || request == SIOCETHTOOL ||
	       request == SIOCGIFMAP || request == SIOCSIFMAP;
}

static int put_address(struct ifreq *about, const struct interface *interface, uint32_t address)
{
	about->ifr_addr = endpoint_address(AF_INET, (struct endpoint){ ip_from_v4(address) }).any;
	return interface->address ? 0 : -EADDRNOTAVAIL;
}

static int describe(const struct interface *interface, unsigned long request, struct ifreq *about)
{
	switch (request) {
	case SIOCGIFNAME:
		memcpy(about->ifr_name, interface->name, sizeof(interface->name));
		return 0;
	case SIOCGIFINDEX:
		about->ifr_ifindex = (int)interface->index;
		return 0;
	case SIOCGIFFLAGS:
		about->ifr_flags = (short)interface->flags;
		return 0;
	case SIOCGIFMTU:
		about->ifr_mtu = (int)interface->mtu;
		return 0;
	case SIOCGIFTXQLEN:
		about->ifr_qlen = (int)interface->queue_length;
		return 0;
	case SIOCGIFMETRIC:
	case SIOCGIFMAP:
		about->ifr_map = (struct ifmap){};
		return 0;
	case SIOCGIFHWADDR:
		about->ifr_hwaddr.sa_family = interface->hardware_type;
		memcpy(about->ifr_hwaddr.sa_data, interface->link_address,
		       sizeof(about->ifr_hwaddr.sa_data));
		return 0;
	case SIOCGIFADDR:
	case SIOCGIFDSTADDR:
		return put_address(about, interface, interface->address);
	case SIOCGIFNETMASK:
		return put_address(about, interface, interface_netmask(interface));
	case SIOCGIFBRDADDR:
		return put_address(about, interface, interface_broadcast(interface));
	case SIOCETHTOOL:
		return -EOPNOTSUPP;
	default:
		return -EPERM;
	}
}

int interface_ioctl(const struct session *session, unsigned long request, struct ifreq *about)
{
	struct interface interface;
	bool exists = request == SIOCGIFNAME ? interface_by_index(&session->fabric, session->host,
	                                                          about->ifr_ifindex, &interface)
	                                     : interface_by_name(&session->fabric, session->host,
	                                                         about->ifr_name, &interface);

	return exists && !interface.is_gone ? describe(&interface, request, about) : -ENODEV;
}

unsigned interface_list_addresses(const struct session *session, struct ifreq *entries,
                                  unsigned room)
{
	unsigned count = 0;

	for_each_interface(interface, &session->fabric, session->host) {
		if (!interface.address || (entries && count == room))
			continue;
		if (entries) {
			entries[count] = (struct ifreq){};
			describe(&interface, SIOCGIFNAME, &entries[count]);
			describe(&interface, SIOCGIFADDR, &entries[count]);
		}
		count++;
	}
	return count;
}
