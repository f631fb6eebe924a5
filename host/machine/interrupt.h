/* Ctrl-C and its kin, turned into a wish to end the run in order. */
#ifndef HOST_MACHINE_INTERRUPT_H
#define HOST_MACHINE_INTERRUPT_H

enum {
    STATUS_SIGNAL = 128 /* plus its number: the exit status after a signal, as shells give it */
};

/* From now on the signals that ask for an end only break off a wait, and are remembered. */
void interrupt_catch(void);

/* The first that came, or 0. */
int interrupt_signal(void);

/* How many have come, so that a long end can be cut short by one more. SIGPIPE is left out. */
int interrupt_count(void);

#endif
