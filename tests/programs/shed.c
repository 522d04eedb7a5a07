/* This runs a command without the preload, which the wrappers of exec would put back. */
#include <dlfcn.h>
#include <stdlib.h>
#include <unistd.h>

int main(int, char **argv)
{
	typeof(&execvp) own_execvp = dlsym(dlopen("libc.so.6", RTLD_LAZY), "execvp");

	unsetenv("LD_PRELOAD");
	return own_execvp(argv[1], argv + 1);
}
