/* The instructions of NVIDIA's GPUs that the kernels for CUDA alone are built on. */

#define EACH(i, count) _Pragma("unroll") for (int i = 0; i < (count); i++)
#define my_lane() (item_in_group() % WARP_SIZE)
#define from_lane(mine, lane) __shfl_sync(~0U, mine, lane)

/* Aligned so that one instruction moves it. */
typedef struct __align__(16) Quad
{
    float at[4];
}
Quad;

/* Tensor cores, from compute capability 8.0. */

FUNCTION uint32_t float_to_tf32(float wide)
{
    uint32_t bits;
    asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(bits) : "f"(wide));
    return bits;
}

/* sums[16, 8] += a[16, 8] times b[8, 8], by a whole warp, ignoring the factors' low 13 bits. The
 * lane 4 * g + t has a[g, t], a[g + 8, t], a[g, t + 4], a[g + 8, t + 4];  b[t, g], b[t + 4, g];
 *     sums[g, 2 * t], sums[g, 2 * t + 1], and the same of row g + 8. */
FUNCTION void multiply_tf32(float *sums, const uint32_t *a, const uint32_t *b)
{
    asm volatile("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32"
                 " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                 : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
}

/* Clusters, from 9.0: some groups that run at once, and can send to one another's local memory. A
 * mailbox counts the bytes that have been sent to it, in rounds. */

typedef uint64_t Mailbox;

#if __CUDA_ARCH__ >= 900
#define IN_CLUSTERS_OF(groups) __cluster_dims__(groups, 1, 1)
#else
#define IN_CLUSTERS_OF(groups)
#endif

FUNCTION uint32_t local_address(const void *pointer)
{
    return (uint32_t)__cvta_generic_to_shared(pointer);
}

FUNCTION void synchronize_cluster(void)
{
    asm volatile("barrier.cluster.arrive.release;\n barrier.cluster.wait.acquire;" ::: "memory");
}

/* One item does this, and then the cluster synchronizes. */
FUNCTION void open_mailbox(Mailbox *mailbox)
{
    asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;\n"
                 "fence.mbarrier_init.release.cluster;" ::"r"(local_address(mailbox))
                 : "memory");
}

/* One item does this in each round, before or after the bytes come. */
FUNCTION void expect_bytes(Mailbox *mailbox, int bytes)
{
    asm volatile(
        "mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(local_address(mailbox)),
        "r"(bytes)
        : "memory");
}

/* Writes to the same `place` and `mailbox` in the cluster's group `rank`, and does not wait. */
FUNCTION void send(int rank, float *place, Mailbox *mailbox, float message)
{
    asm volatile("{ .reg .b32 place, mailbox;\n"
                 "mapa.shared::cluster.u32 place, %0, %2;\n"
                 "mapa.shared::cluster.u32 mailbox, %1, %2;\n"
                 "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.b32"
                 " [place], %3, [mailbox]; }" ::"r"(local_address(place)),
                 "r"(local_address(mailbox)), "r"(rank), "r"(float_to_bits(message))
                 : "memory");
}

/* Waits until the bytes of this round, counted from 0, can be read. */
FUNCTION void receive(Mailbox *mailbox, int round)
{
    for (uint32_t is_done = false; !is_done;)
        asm volatile("{ .reg .pred done;\n"
                     "mbarrier.try_wait.parity.acquire.cluster.shared::cta.b64 done, [%1], %2;\n"
                     "selp.b32 %0, 1, 0, done; }"
                     : "=r"(is_done)
                     : "r"(local_address(mailbox)), "r"(round & 1)
                     : "memory");
}
