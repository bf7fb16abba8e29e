// Preloaded into a program, this makes a limit on the size of its files fail its writes, and not end it.
#include <signal.h>

__attribute__((constructor)) static void survive_the_limit(void) { signal(SIGXFSZ, SIG_IGN); }
