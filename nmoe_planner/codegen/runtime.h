/* What the rewritten functions need. It uses the vector extensions of GCC and Clang, and no heap. */
#include <math.h>
#include <string.h>

#if defined(__AVX512F__)
#define LANES 8
#elif defined(__AVX__)
#define LANES 4
#else
#define LANES 2
#endif

typedef double lanes __attribute__((vector_size(8 * LANES)));
typedef long long lane_bits __attribute__((vector_size(8 * LANES)));
typedef double unaligned_lanes __attribute__((vector_size(8 * LANES), aligned(8), may_alias));

#define INLINE static inline __attribute__((always_inline, unused))
#define SPREAD(x) ((x) - (lanes){0})
#define PICK(test, yes, no) ((lanes)(((lane_bits)(test) & (lane_bits)(yes)) | (~(lane_bits)(test) & (lane_bits)(no))))

/* One column a lane. Lanes past the last column repeat it. */
static __attribute__((unused)) void gather(lanes* to, const double* from, int rows, int columns, const int* used, int count) {
  for (int lane = 0; lane < LANES; ++lane) {
    const double* column = from ? from + rows * (lane < columns ? lane : columns - 1) : 0;
    for (int k = 0; k < count; ++k) to[used[k]][lane] = column ? column[used[k]] : 0;
  }
}

static __attribute__((unused)) void scatter(double* to, const lanes* from, int rows, int columns) {
  for (int lane = 0; lane < LANES && lane < columns; ++lane, to += rows)
    for (int k = 0; k < rows; ++k) to[k] = from[k][lane];
}

/* The sine of x plus some quarter turns: Taylor series within an eighth of a turn of the nearest quarter. */
static __attribute__((unused, const)) lanes lanes_sine(lanes x, long long quarters) {
  const double rounder = 6755399441055744.0; /* adding 1.5 * 2^52 leaves the nearest integer in the low bits */
  lanes shifted = x * 0.6366197723675814 + rounder, k = shifted - rounder;
  lanes r = ((x - k * 1.5707963109016418) - k * 1.5893254712295857e-08) - k * 6.123233995736766e-17, s = r * r;
  lane_bits quarter = (lane_bits)shifted + quarters;
  lanes sine = r + r * s * (-1 / 6. + s * (1 / 120. + s * (-1 / 5040. + s * (1 / 362880. + s * (-1 / 39916800. +
               s * (1 / 6227020800. + s * (-1 / 1307674368000.)))))));
  lanes cosine = 1 + s * (-1 / 2. + s * (1 / 24. + s * (-1 / 720. + s * (1 / 40320. + s * (-1 / 3628800. +
                 s * (1 / 479001600. + s * (-1 / 87178291200. + s * (1 / 20922789888000.))))))));
  lanes value = PICK((quarter & 1) != 0, cosine, sine);
  return PICK((quarter & 2) != 0, -value, value);
}

/* z += x y, column-major, four blocks of rows at a time so that the sums need not wait for each other. */
static __attribute__((unused)) void multiply_add(const double* x, long rows, long inner, const double* y, long columns, double* z) {
  for (long column = 0; column < columns; ++column, y += inner, z += rows) {
    long row = 0;
    for (; row + 4 * LANES <= rows; row += 4 * LANES) {
      unaligned_lanes* sums = (unaligned_lanes*)(z + row);
      lanes a = sums[0], b = sums[1], c = sums[2], d = sums[3];
      for (long k = 0; k < inner; ++k) {
        const unaligned_lanes* entries = (const unaligned_lanes*)(x + k * rows + row);
        a += entries[0] * y[k], b += entries[1] * y[k], c += entries[2] * y[k], d += entries[3] * y[k];
      }
      sums[0] = a, sums[1] = b, sums[2] = c, sums[3] = d;
    }
    for (; row + LANES <= rows; row += LANES) {
      lanes sum = *(unaligned_lanes*)(z + row);
      for (long k = 0; k < inner; ++k) sum += *(const unaligned_lanes*)(x + k * rows + row) * y[k];
      *(unaligned_lanes*)(z + row) = sum;
    }
    for (; row < rows; ++row) {
      double sum = z[row];
      for (long k = 0; k < inner; ++k) sum += x[k * rows + row] * y[k];
      z[row] = sum;
    }
  }
}
