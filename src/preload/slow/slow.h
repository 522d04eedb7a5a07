/*
 * This folder is a second library, which only a fabric with a slowdown gives its programs. It
 * stands behind the first, so that one sees slow time too. It slows what a clock shows, and
 * stretches what is given to the kernel as a span or a deadline.
 */
#pragma once

#include <sys/time.h>

#include "base/slowdown.h"
#include "preload/libc.h"

const struct slowdown *this_slowdown(void);

/* These give `room`, or else what was given: null, or a time that the kernel must refuse. */
const struct timespec *real_span(const struct timespec *slow, struct timespec *room);
const struct timespec *real_deadline(clockid_t clock, const struct timespec *slow,
                                     struct timespec *room);
#define SPAN(slow)            real_span(slow, &(struct timespec){})
#define DEADLINE(clock, slow) real_deadline(clock, slow, &(struct timespec){})

/* A condition variable or a timer does not tell its clock, but a deadline's size does. */
clockid_t clock_of_deadline(const struct timespec *deadline);
struct timeval real_timeval(struct timeval slow);
int real_ms(int slow_ms);

/* These turn what is left of a real span into slow time. Both take null. */
void shorten(struct timespec *left);
void shorten_timeval(struct timeval *left);
