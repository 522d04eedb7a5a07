/* What `fauxfab exec` tells the preload and later fauxfab commands. */
#pragma once

#define ENV_NAME       "FAUXFAB_NAME"
#define ENV_FOLDER     "FAUXFAB_FOLDER" /* the fabric's private folder */
#define ENV_HOST       "FAUXFAB_HOST_INDEX"
#define ENV_SUPERVISED "FAUXFAB_SUPERVISED" /* the host's folder that a supervisor serves */

/* Inside the fabric's folder, a host's files are under this and the host's index. */
#define HOST_FOLDER_PREFIX "host"

/* The modification time in a host's folder, by which the preload suspects that it is inside one. */
#define HOST_FOLDER_MARK_S  1000000000
#define HOST_FOLDER_MARK_NS 0xfab

/* ibsim's names for the fabric and the host. */
#define ENV_IBSIM_NAME "IBSIM_SOCKNAME"
#define ENV_IBSIM_HOST "SIM_HOST"

/* Without this option AddressSanitizer's library refuses to be loaded behind the preload. */
#define ASAN_ALLOW_PRELOAD "verify_asan_link_order=0"
