/* Open MPI, opened at run time, as a carrier of bytes between ranks. One thread at a time uses it.
 */
#ifndef WICK_DIST_MPI_H
#define WICK_DIST_MPI_H

#include "tensor/tensor.h"

/* Opens the library, or fails with what to install. */
bool mpi_load(void);

/* Whether the program around wick has started MPI itself. */
bool mpi_is_running(void);

/* Joins the job, starting MPI if nobody has. Gives up the lock, and cannot be interrupted. */
bool mpi_join(int *rank, int *size);

/* Gives every rank the `bytes` that each has at its own place in `all`, which must never be freed.
 * It allocates nothing and works in a failed call, too. Returns whether it got to the end. */
bool mpi_share(void *all, int bytes);

/* For a process that is exiting, and so can make no call: the same, and then the end of MPI. */
bool mpi_share_at_exit(void *all, int bytes);
void mpi_finalize(void);

/* Messages under way. They keep their memory alive, for ever if they are never delivered. */
typedef struct Mail Mail;

/* The most that one message holds. */
enum { MOST_MESSAGE_BYTES = 8 << 20 };

/* Has room for a message to and from each rank, within the tensors `a` and `b`, of which the second
 * may be NULL. The call holds it. NULL after failing. */
Mail *mail_new(const Tensor *a, const Tensor *b);

/* Messages between two ranks that have the same tag, from 0 to MOST_TAG, arrive in order. An empty
 * one is not sent. */
enum { MOST_TAG = 32767 };
void mail_send(Mail *mail, const void *data, int64_t bytes, int rank, int tag);
void mail_receive(Mail *mail, void *data, int64_t bytes, int rank, int tag);
void mail_broadcast(Mail *mail, void *data, int64_t bytes, int root);

/* Lets MPI work, either briefly or until all are delivered, without the lock. Returns whether they
 * are, after which `mail` may be used again. The wait can be interrupted. */
bool mail_deliver(Mail *mail, bool waits);

#endif
