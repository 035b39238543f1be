#pragma once
#include "kernels/kernels.h"

/* 32-bit ARM needs GCC, which can enable NEON for one file. */
#if defined(__aarch64__) ||                                                                        \
    (defined(__arm__) && defined(__ARM_FP) && __ARM_ARCH >= 7 && !defined(__clang__))
#define NS_HAS_NEON_SET
/* NULL if this processor has no NEON. */
const ns_kernels *ns_neon_kernels(void);
#endif
