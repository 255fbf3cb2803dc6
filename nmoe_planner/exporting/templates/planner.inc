/* @mark@ The weights and the planner's graph. */
#include <stdint.h>
#include <string.h>

/* The upper two bytes of each weight's float, and the third. */
static const uint16_t upper[] = {
@upper@
};
static const uint8_t lower[] = {
@lower@
};

#ifndef __clang__
__attribute__((optimize("O3"))) /* in vectors */
#endif
static void widen(long first, long count, double* restrict to) {
  for (long k = 0; k < count; ++k) {
    const uint32_t bits = (uint32_t)upper[first + k] << 16 | (uint32_t)lower[first + k] << 8;
    float weight;
    memcpy(&weight, &bits, sizeof weight);
    to[k] = weight;
  }
}

@planning@
