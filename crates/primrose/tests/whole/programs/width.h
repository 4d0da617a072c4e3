#pragma once

#if defined(__AVX512F__)
#define WIDTH 64
#elif defined(__AVX2__) || defined(__ARM_FEATURE_SVE)
#define WIDTH 32
#else
#define WIDTH 16
#endif

#define APART __attribute__((noinline))
