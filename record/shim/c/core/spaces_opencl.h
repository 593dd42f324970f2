/* The spaces of the OpenCL adapter and of capturing. table.h includes this inside enum space. */
MAPPINGS, SIMD_WIDTHS, CLOSURES, KERNEL_ARGS, DECLINED_KERNELS, STAND_INS,
