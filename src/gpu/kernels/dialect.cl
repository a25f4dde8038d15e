/* All that differs between OpenCL C 1.2 and CUDA. The other files use nothing else of either.
 *
 * A kernel is a function named `run`, which works in one-dimensional groups of GROUP_SIZE items.
 * Neither compiler may fuse a product with a sum, so that results round as they do on the CPU. */

#ifdef __CUDACC__

typedef signed char int8_t;
typedef unsigned char uint8_t;
typedef short int16_t;
typedef unsigned short uint16_t;
typedef int int32_t;
typedef unsigned int uint32_t;
typedef long long int64_t;
typedef unsigned long long uint64_t;

#define KERNEL extern "C" __global__ void __launch_bounds__(GROUP_SIZE)
#define FUNCTION static __device__ __forceinline__
#define INLINED FUNCTION
#define GLOBAL
#define UNALIASED __restrict__
#define CONSTANT static const /* which is folded away only if it is passed BY_REFERENCE */
#define BY_REFERENCE &
#define LOCAL __shared__
#define IN_LOCAL /* what a pointer to LOCAL memory points to */
#if __CUDA_ARCH__ >= 700
#define BY_VALUE const __grid_constant__
#else
#define BY_VALUE const
#endif

#define INFINITY __int_as_float(0x7F800000)
#define group_number() ((int64_t)blockIdx.x)
#define item_in_group() ((int)threadIdx.x)
#define synchronize_group() __syncthreads()
#define synchronize_memory() __syncthreads()
#define compare_and_swap atomicCAS
#define increment(word) atomicAdd(word, 1)
#define read_word(word) (*(volatile int32_t *)(word)) /* which other groups use too */
#define write_word(word, bits) (*(volatile int32_t *)(word) = (bits))

/* A warp's items can read one another's values: that of the item whose number differs in `bits`. */
#define WARP_SIZE 32
#define from_partner(mine, bits) __shfl_xor_sync(~0U, mine, bits)

#define multiply_high __umulhi
#define float_from_bits __uint_as_float
#define float_to_bits __float_as_uint
#define double_from_bits __longlong_as_double

/* A parameter that is a buffer for each row of a table, and one of those buffers. */
#define TABLE_ROWS LONG_TABLE_ROWS
#define COLUMN(name) BY_VALUE Column<TABLE_ROWS> name
#define ENTRY_OF(name, row) name.at[row]
template <int rows> struct Column {
    uint8_t *at[rows];
};

FUNCTION float float_from_float16(uint16_t bits)
{
    float wide;
    asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(bits));
    return wide;
}

FUNCTION uint16_t float_to_float16(float wide)
{
    uint16_t bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(wide));
    return bits;
}

#else

#pragma OPENCL FP_CONTRACT OFF
#if HAS_FLOAT64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#else
#define double this_device_has_no_float64
#endif

#define int8_t char
#define uint8_t uchar
#define int16_t short
#define uint16_t ushort
#define int32_t int
#define uint32_t uint
#define int64_t long
#define uint64_t ulong

#define KERNEL __kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void
#define FUNCTION static inline
/* PoCL's compiler crashes on the row kernels unless their functions are inlined first, and Oclgrind
 * cannot load them if they are. */
#ifdef POCL_DEVICE_ADDRESS_BITS
#define INLINED FUNCTION __attribute__((always_inline))
#else
#define INLINED FUNCTION
#endif
#define GLOBAL __global
#define UNALIASED restrict
#define CONSTANT const
#define BY_REFERENCE
#define LOCAL __local
#define IN_LOCAL __local
#define BY_VALUE const

#define group_number() ((int64_t)get_group_id(0))
#define item_in_group() ((int)get_local_id(0))
#define synchronize_group() barrier(CLK_LOCAL_MEM_FENCE)
#define synchronize_memory() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#define compare_and_swap atomic_cmpxchg
#define increment atomic_inc
#define read_word(word) atomic_or(word, 0)
#define write_word atomic_xchg
#define multiply_high mul_hi
#define float_from_bits as_float
#define float_to_bits as_uint
#define double_from_bits as_double

#define TABLE_ROWS SHORT_TABLE_ROWS
#define COLUMN(name)                                                                \
    Memory name##0, Memory name##1, Memory name##2, Memory name##3, Memory name##4, \
        Memory name##5, Memory name##6, Memory name##7
#define ENTRY_OF(name, row)                                                       \
    ((row) & 4 ? ((row) & 2 ? EITHER(name, 6, 7, row) : EITHER(name, 4, 5, row)) \
               : ((row) & 2 ? EITHER(name, 2, 3, row) : EITHER(name, 0, 1, row)))
#define EITHER(name, even, odd, row) ((row) & 1 ? name##odd : name##even)

FUNCTION float float_from_float16(uint16_t bits)
{
    return vload_half(0, (const half *)&bits);
}

FUNCTION uint16_t float_to_float16(float wide)
{
    uint16_t bits;
    vstore_half_rte(wide, 0, (half *)&bits);
    return bits;
}

#endif
