/* Starting and stopping a worker without disturbing the host's signals, descriptors or children. */
#ifndef WICK_GPU_PROCESS_H
#define WICK_GPU_PROCESS_H

#include <sys/types.h>

#include "gpu/protocol.h"

typedef struct Process {
    Shared *shared;
    int bell, monitor; /* sockets */
    pid_t starter;     /* the child that forks the monitor and exits, until it is reaped */
} Process;

/* Starts a worker for `driver`, or fails and leaves nothing behind. */
bool process_start(Process *process, const char *driver);

/* Once the worker has answered, its starter has nothing left to do. */
void process_reap_starter(Process *process);

/* Has the worker killed if it still lives, and lets go of it. Returns whether an obituary came. */
bool process_stop(Process *process, Obituary *obituary);

/* Lets go and tells nobody, as a forked child must. */
void process_abandon(Process *process);

#endif
