/* A host has a name of its own, and every host's name resolves without the real machine's help. */
#include <arpa/inet.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "host/net/interface.h"
#include "host/net/socket.h"
#include "model/query/hosts.h"
#include "preload/libc.h"
#include "preload/session.h"

WRAPPER int uname(struct utsname *names)
{
	const char *own = identity_value(this_process()->identity, IDENTITY_HOSTNAME);
	int result = REAL(uname)(names);

	if (!result && *own)
		strncpy(names->nodename, own, sizeof(names->nodename) - 1);
	return result;
}

WRAPPER int gethostname(char *name, size_t size)
{
	struct utsname names;
	size_t needed;

	uname(&names);
	needed = strlen(names.nodename) + 1;
	memcpy(name, names.nodename, MIN(size, needed));
	return (int)libc_result(size < needed ? -ENAMETOOLONG : 0);
}

WRAPPER int __gethostname_chk(char *name, size_t size, size_t room)
{
	return size > room ? REAL(__gethostname_chk)(name, size, room) : gethostname(name, size);
}

#define SCOPED_ADDRESS_MAX (INET6_ADDRSTRLEN + IF_NAMESIZE)

/* The name is null if the real machine has to answer. */
struct found {
	const char *name;
	uint32_t address;
};

static struct found find_name(const char *name)
{
	bool may_be_host = name && strcmp(name, "localhost") != 0 && !strchr(name, ':') &&
	                   name[strspn(name, "0123456789.")];
	const struct session *session = may_be_host ? session_get() : nullptr;
	struct found found = {};
	const struct host *host =
		session ? host_by_network_name(&session->fabric, name, &found.address) : nullptr;

	found.name = host ? host_hostname(&session->fabric, host) : nullptr;
	return found;
}

/* An address that no interface has gives no name, but is not asked about outside either. */
static struct found find_address(struct in6_addr ip)
{
	const struct session *session = network_of(nullptr, ip_to_v4(ip)) ? session_get() : nullptr;
	struct interface interface;

	if (!session || !network_of(&session->fabric, ip_to_v4(ip)))
		return (struct found){};
	return interface_by_address(&session->fabric, ip_to_v4(ip), &interface)
	               ? (struct found){ host_hostname(&session->fabric, interface.host),
		                         interface.address }
	               : (struct found){ "" };
}

/* libc would look for the interface of "fe80::1%ib0" among the real machine's. */
static const char *with_scope_number(const char *name, char text[static SCOPED_ADDRESS_MAX])
{
	const char *scope = name ? strchr(name, '%') : nullptr;
	unsigned index = scope && scope - name < INET6_ADDRSTRLEN ? if_nametoindex(scope + 1) : 0;

	if (index)
		snprintf(text, SCOPED_ADDRESS_MAX, "%.*s%%%u", (int)(scope - name), name, index);
	return index ? text : name;
}

/* libc would also name that interface after one of the real machine's. */
static int name_scope(char *name, size_t room, unsigned index)
{
	char *scope = strchr(name, '%'), interface[IF_NAMESIZE];

	if (!scope || !if_indextoname(index, interface))
		return 0;
	room -= scope - name;
	return (size_t)snprintf(scope, room, "%%%s", interface) < room ? 0 : EAI_OVERFLOW;
}

WRAPPER int getaddrinfo(const char *name, const char *service, const struct addrinfo *hints,
                        struct addrinfo **list)
{
	struct addrinfo wanted = hints ? *hints : (struct addrinfo){ .ai_flags = AI_V4MAPPED };
	struct found found = wanted.ai_flags & AI_NUMERICHOST ? (struct found){} : find_name(name);
	char digits[SCOPED_ADDRESS_MAX];
	int result;

	if (!found.name)
		return REAL(getaddrinfo)(with_scope_number(name, digits), service, hints, list);
	if (!found.address)
		return EAI_NODATA;
	wanted.ai_flags &= ~AI_ADDRCONFIG; /* It would go by the real machine's addresses. */
	inet_ntop(AF_INET, &(uint32_t){ htonl(found.address) }, digits, sizeof(digits));
	result = REAL(getaddrinfo)(digits, service, &wanted, list);
	if (!result && (*list)->ai_canonname) {
		free((*list)->ai_canonname);
		(*list)->ai_canonname = strdup(found.name);
	}
	return result;
}

WRAPPER int getnameinfo(const struct sockaddr *given, socklen_t size, char *name, socklen_t room,
                        char *service, socklen_t service_room, int flags)
{
	struct socket_address address;
	struct found found = {};
	struct endpoint end;

	if (name && room && !(flags & NI_NUMERICHOST) &&
	    socket_address_take(&address, given, size) && endpoint_read(&address, &end))
		found = find_address(end.ip);
	if (!found.name)
		return REAL(getnameinfo)(given, size, name, room, service, service_room, flags)
		               ?: name && room && given->sa_family == AF_INET6
		                  ? name_scope(name, room,
		                               ((const struct sockaddr_in6 *)given)->sin6_scope_id)
		                  : 0;
	if (!found.address)
		return REAL(getnameinfo)(given, size, name, room, service, service_room,
		                         flags | NI_NUMERICHOST);
	if ((size_t)snprintf(name, room, "%s", found.name) >= room)
		return EAI_OVERFLOW;
	return service && service_room ? REAL(getnameinfo)(given, size, nullptr, 0, service,
	                                                   service_room, flags & ~NI_NAMEREQD)
	                               : 0;
}

struct host_entry_room {
	char *aliases[1], *addresses[2];
	uint32_t address;
	char name[HOST_NAME_MAX + 1];
};

/* It returns as gethostbyname_r() does. */
static int fill_entry(struct found found, struct hostent *entry, char *buffer, size_t size,
                      struct hostent **result, int *error)
{
	size_t padding = -(uintptr_t)buffer % alignof(struct host_entry_room);
	struct host_entry_room *room = (struct host_entry_room *)(buffer + padding);

	*result = nullptr;
	*error = found.address ? NETDB_INTERNAL : HOST_NOT_FOUND;
	if (!found.address || size < padding + sizeof(*room))
		return found.address ? errno = ERANGE : 0;
	*room = (struct host_entry_room){ .addresses = { (char *)&room->address },
		                          .address = htonl(found.address) };
	snprintf(room->name, sizeof(room->name), "%s", found.name);
	*entry = (struct hostent){ room->name, room->aliases, AF_INET, sizeof(room->address),
		                   room->addresses };
	*result = entry;
	return *error = NETDB_SUCCESS;
}

static struct hostent *fill_shared_entry(struct found found)
{
	static struct host_entry_room room;
	static struct hostent entry;
	struct hostent *result;

	fill_entry(found, &entry, (char *)&room, sizeof(room), &result, &h_errno);
	return result;
}

static struct found find_name_in(const char *name, int family)
{
	struct found found = find_name(name);

	return (struct found){ found.name, family == AF_INET ? found.address : 0 };
}

static struct found find_bytes(const void *bytes, socklen_t size, int family)
{
	struct in6_addr ip = ip_from_v4(0);

	if (size == (family == AF_INET ? sizeof(struct in_addr) : sizeof(ip)))
		memcpy(ip.s6_addr + sizeof(ip) - size, bytes, size);
	return find_address(ip);
}

WRAPPER int gethostbyname2_r(const char *name, int family, struct hostent *entry, char *buffer,
                             size_t size, struct hostent **result, int *error)
{
	struct found found = find_name_in(name, family);

	return found.name
	               ? fill_entry(found, entry, buffer, size, result, error)
	               : REAL(gethostbyname2_r)(name, family, entry, buffer, size, result, error);
}

WRAPPER int gethostbyname_r(const char *name, struct hostent *entry, char *buffer, size_t size,
                            struct hostent **result, int *error)
{
	struct found found = find_name(name);

	return found.name ? fill_entry(found, entry, buffer, size, result, error)
	                  : REAL(gethostbyname_r)(name, entry, buffer, size, result, error);
}

WRAPPER int gethostbyaddr_r(const void *bytes, socklen_t length, int family, struct hostent *entry,
                            char *buffer, size_t size, struct hostent **result, int *error)
{
	struct found found = find_bytes(bytes, length, family);

	return found.name ? fill_entry(found, entry, buffer, size, result, error)
	                  : REAL(gethostbyaddr_r)(bytes, length, family, entry, buffer, size,
	                                          result, error);
}

WRAPPER struct hostent *gethostbyname2(const char *name, int family)
{
	struct found found = find_name_in(name, family);

	return found.name ? fill_shared_entry(found) : REAL(gethostbyname2)(name, family);
}

WRAPPER struct hostent *gethostbyname(const char *name)
{
	struct found found = find_name(name);

	return found.name ? fill_shared_entry(found) : REAL(gethostbyname)(name);
}

WRAPPER struct hostent *gethostbyaddr(const void *bytes, socklen_t length, int family)
{
	struct found found = find_bytes(bytes, length, family);

	return found.name ? fill_shared_entry(found) : REAL(gethostbyaddr)(bytes, length, family);
}
