/* The adapter must outlive a fault on registered memory that the program has given up. */
#pragma once

/* From this call on we see SIGSEGV and SIGBUS first, and pass on all that are the program's. */
void faults_intercept(void);
