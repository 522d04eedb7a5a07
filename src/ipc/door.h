/*
 * A program that drops root can no longer enter its fabric's folder. So root's fabrics have a door:
 * an abstract socket, to which such a program sends the key from its environment and one end of a
 * new connection. A stranger's knock is dropped, and leaves nothing in the server.
 */
#pragma once

#include "base/util.h"

/* The key's first half is the door's address, which anyone can see. */
struct door_key {
	char text[64 + 1];
};

/* It makes a key, stores it in the folder, and returns the door's socket or -errno. */
int door_open(int folder_fd, struct door_key *key);
/* The key is empty if the fabric has no door. */
struct door_key door_key_read(const char *folder);

/* Both return a connection or -errno. */
int door_knock(const char *key);
int door_answer(int door, const struct door_key *key);
