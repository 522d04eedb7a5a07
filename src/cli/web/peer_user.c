#include "cli/web/peer_user.h"

#include <errno.h>
#include <libmnl/libmnl.h>
#include <linux/inet_diag.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <stdint.h>

#define BUFFER_BYTES 4096

static int take_description(const struct nlmsghdr *reply, void *description)
{
	*(struct inet_diag_msg *)description =
		*(const struct inet_diag_msg *)mnl_nlmsg_get_payload(reply);
	return MNL_CB_STOP;
}

/* It asks the kernel about the socket that has these addresses, and returns 0 or -errno. */
static int describe_socket(const struct sockaddr_in *own, const struct sockaddr_in *peer,
                           struct inet_diag_msg *description)
{
	struct mnl_socket *kernel = mnl_socket_open(NETLINK_SOCK_DIAG);
	uint64_t buffer[BUFFER_BYTES / sizeof(uint64_t)];
	struct nlmsghdr *request = mnl_nlmsg_put_header(buffer);
	ssize_t size;
	int failure;

	if (!kernel)
		return -errno;
	request->nlmsg_type = SOCK_DIAG_BY_FAMILY;
	request->nlmsg_flags = NLM_F_REQUEST;
	*(struct inet_diag_req_v2 *)mnl_nlmsg_put_extra_header(
		request, sizeof(struct inet_diag_req_v2)) = (struct inet_diag_req_v2){
		.sdiag_family = AF_INET,
		.sdiag_protocol = IPPROTO_TCP,
		.id = { own->sin_port,
		        peer->sin_port,
		        { own->sin_addr.s_addr },
		        { peer->sin_addr.s_addr },
		        .idiag_cookie = { INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE } },
	};
	size = mnl_socket_sendto(kernel, request, request->nlmsg_len);
	if (size >= 0)
		size = mnl_socket_recvfrom(kernel, buffer, sizeof(buffer));
	failure = size < 0 || mnl_cb_run(buffer, size, 0, 0, take_description, description) < 0
	                  ? -errno
	                  : 0;
	mnl_socket_close(kernel);
	return failure;
}

int peer_user(int fd, uid_t *user)
{
	struct sockaddr_in ours = {}, theirs = {};
	struct inet_diag_msg description = {};
	int failure;

	if (getsockname(fd, (struct sockaddr *)&ours, &(socklen_t){ sizeof(ours) }) ||
	    getpeername(fd, (struct sockaddr *)&theirs, &(socklen_t){ sizeof(theirs) }))
		return -errno;
	failure = describe_socket(&theirs, &ours, &description);
	if (failure)
		return failure;
	/* A socket that has been closed shows as root's, and a listener may match in its place. */
	if (!description.idiag_inode || description.id.idiag_dport != ours.sin_port)
		return -ENOTCONN;
	*user = description.idiag_uid;
	return 0;
}
