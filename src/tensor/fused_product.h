/* The contract of the fused matrix product. kernels.h has the rules that all kernels share. */
#ifndef WICK_TENSOR_FUSED_PRODUCT_H
#define WICK_TENSOR_FUSED_PRODUCT_H

/* KERNEL_MATMUL_MAP is a KERNEL_MATMUL and then a KERNEL_MAP, whose Formula is its variant. On the
 * CPU it gives the bits that those two would.
 *
 *     product[1, m, n] = a[1, m, k] times b[1, k, n], plus [addend[1, m, n]]
 *     out[1, m, n] = formula(inputs[1, m, n]...)
 *
 * An absent input stands for the product. The others may be immediates, and may have any dtype and
 * strides, but overlap nothing that is written. The rest are float32. `product` and `out` have
 * stride 1 in their last dimension. They coincide if only `out` is wanted, and otherwise lie apart.
 */
enum { MATMUL_PRODUCT, MATMUL_A, MATMUL_B, MATMUL_ADDEND, MATMUL_OUT, MATMUL_INPUTS };

#endif
