/* `fauxfab exec` passes these to the preload and to later fauxfab commands. */
#pragma once

#define ENV_NAME       "FAUXFAB_NAME"
#define ENV_FOLDER     "FAUXFAB_FOLDER" /* It names the fabric's private folder. */
#define ENV_HOST       "FAUXFAB_HOST_INDEX"
#define ENV_SUPERVISED "FAUXFAB_SUPERVISED" /* It names the supervised host's folder. */

/* Inside the fabric's folder, a host's files are under this and the host's index. */
#define HOST_FOLDER_PREFIX "host"

/* A host's folder has this modification time, by which the preload suspects that it is in one. */
#define HOST_FOLDER_MARK_S  1000000000
#define HOST_FOLDER_MARK_NS 0xfab

/* ibsim names the fabric and the host in these variables. */
#define ENV_IBSIM_NAME "IBSIM_SOCKNAME"
#define ENV_IBSIM_HOST "SIM_HOST"

/* Without this option AddressSanitizer's library refuses to be loaded behind the preload. */
#define ASAN_ALLOW_PRELOAD "verify_asan_link_order=0"
