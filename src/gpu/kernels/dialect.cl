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
#define multiply_high __umulhi
#define float_from_bits __uint_as_float
#define float_to_bits __float_as_uint
#define double_from_bits __longlong_as_double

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
#define LOCAL __local
#define IN_LOCAL __local
#define BY_VALUE const

#define group_number() ((int64_t)get_group_id(0))
#define item_in_group() ((int)get_local_id(0))
#define synchronize_group() barrier(CLK_LOCAL_MEM_FENCE)
#define synchronize_memory() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#define compare_and_swap atomic_cmpxchg
#define multiply_high mul_hi
#define float_from_bits as_float
#define float_to_bits as_uint
#define double_from_bits as_double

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
