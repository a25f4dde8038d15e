/* Whether the ranks' devices exchange data directly, which they try once. Otherwise it goes through
 * the hosts. */
#ifndef WICK_DIST_LINK_H
#define WICK_DIST_LINK_H

#include "gpu/link.h"

/* What this rank can do for `tensor`, as the value to give to group_agree. */
typedef enum Offer { OFFER_HOST, OFFER_TO_TRY, OFFER_LINK } Offer;
Offer link_offer(const Tensor *tensor);

/* Follows an agreement on offers, and tells whether all use the link. If that has yet to be made,
 * this is a collective that makes and tests it. */
bool link_settle(const Tensor *tensor);

/* As gpu_link_collect and gpu_link_merge. If the second never succeeds, the memory is kept. */
void link_begin(const Tensor *tensor, CollectiveKind kind, int source);
void link_finish(const Tensor *tensor);

#endif
