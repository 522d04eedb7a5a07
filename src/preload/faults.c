#include "preload/faults.h"

#include <signal.h>

#include "preload/libc.h"
#include "verbs/verbs.h"

/* This is libc's own. UCX stands in front of sigaction(), and lets nobody set these signals. */
int __sigaction(int number, const struct sigaction *action, struct sigaction *old);

static struct sigaction programs_actions[2];
static _Atomic bool is_intercepting;

static struct sigaction *programs_action(int number)
{
	return &programs_actions[number == SIGBUS];
}

static void on_fault(int number, siginfo_t *info, void *context)
{
	struct sigaction action = *programs_action(number);
	bool was_sent = info->si_code <= 0;

	if (!was_sent)
		context_survive_fault(info->si_addr, context);
	if (action.sa_handler == SIG_IGN && was_sent)
		return;
	if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN) {
		/* A real fault comes again on return, and so leaves the core that it would have. */
		__sigaction(number, &action, nullptr);
		if (was_sent)
			raise(number);
		return;
	}
	if (action.sa_flags & SA_RESETHAND)
		programs_action(number)->sa_handler = SIG_DFL;
	if (action.sa_flags & SA_SIGINFO)
		action.sa_sigaction(number, info, context);
	else
		action.sa_handler(number);
}

/* Ours has the program's mask and flags, so the kernel does for its handler what it would have. */
static void step_in(int number)
{
	struct sigaction action;

	if (__sigaction(number, nullptr, &action) || action.sa_sigaction == on_fault)
		return;
	*programs_action(number) = action;
	action.sa_sigaction = on_fault;
	action.sa_flags = (int)((action.sa_flags | SA_SIGINFO) & ~SA_RESETHAND);
	__sigaction(number, &action, nullptr);
}

/* It puts the program's action back for one of its calls, and returns whether to step in again. */
static bool step_aside(int number)
{
	struct sigaction action;

	if (!is_intercepting || (number != SIGSEGV && number != SIGBUS))
		return false;
	if (!__sigaction(number, nullptr, &action) && action.sa_sigaction == on_fault)
		__sigaction(number, programs_action(number), nullptr);
	return true;
}

void faults_intercept(void)
{
	is_intercepting = true;
	step_in(SIGSEGV);
	step_in(SIGBUS);
}

WRAPPER int sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
	bool is_ours = step_aside(number);
	int result = REAL(sigaction)(number, action, old);

	if (is_ours)
		step_in(number);
	return result;
}

WRAPPER sighandler_t signal(int number, sighandler_t handler)
{
	bool is_ours = step_aside(number);
	sighandler_t old = REAL(signal)(number, handler);

	if (is_ours)
		step_in(number);
	return old;
}
