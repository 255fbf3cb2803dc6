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

static void widen(long first, long count, double* restrict to) {
  enum { BLOCK = 16 };
  typedef uint32_t words __attribute__((vector_size(4 * BLOCK)));
  long k = 0;
  for (; k + BLOCK <= count; k += BLOCK) {
    uint16_t __attribute__((vector_size(2 * BLOCK))) high;
    uint8_t __attribute__((vector_size(BLOCK))) low;
    typedef uint16_t halves __attribute__((vector_size(2 * BLOCK)));
    typedef float floats __attribute__((vector_size(4 * BLOCK)));
    typedef double doubles __attribute__((vector_size(8 * BLOCK), aligned(8), may_alias));
    memcpy(&high, upper + first + k, sizeof high);
    memcpy(&low, lower + first + k, sizeof low);
    words bits = __builtin_convertvector(high, words) << 16;
    bits |= __builtin_convertvector(__builtin_convertvector(low, halves), words) << 8;
    *(doubles*)(to + k) = __builtin_convertvector((floats)bits, doubles);
  }
  for (; k < count; ++k) {
    const uint32_t bits = (uint32_t)upper[first + k] << 16 | (uint32_t)lower[first + k] << 8;
    float weight;
    memcpy(&weight, &bits, sizeof weight);
    to[k] = weight;
  }
}

@planning@
