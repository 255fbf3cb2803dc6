/* What the rewritten functions need. It uses the vector extensions of GCC and Clang, and no heap. */
#include <math.h>
#include <string.h>

#if defined(__AVX512F__)
#define LANES 8
#define EACH_LANE(f) f(0), f(1), f(2), f(3), f(4), f(5), f(6), f(7)
#elif defined(__AVX__)
#define LANES 4
#define EACH_LANE(f) f(0), f(1), f(2), f(3)
#else
#define LANES 2
#define EACH_LANE(f) f(0), f(1)
#endif

typedef double lanes __attribute__((vector_size(8 * LANES)));
typedef long long lane_bits __attribute__((vector_size(8 * LANES)));
typedef double unaligned_lanes __attribute__((vector_size(8 * LANES), aligned(8), may_alias));

#define INLINE static inline __attribute__((always_inline, unused))
#define DENSE(sparsity) ((sparsity)[2 + (sparsity)[1]] == (sparsity)[0] * (sparsity)[1])
#define UNROLLED _Pragma("GCC unroll 16")
#define SPREAD(x) ((x) - (lanes){0})
#define PICK(test, yes, no) ((lanes)(((lane_bits)(test) & (lane_bits)(yes)) | (~(lane_bits)(test) & (lane_bits)(no))))

/* One column a lane. Lanes past the last column repeat it. */
static __attribute__((unused)) void gather(lanes* to, const double* from, int rows, int columns, const int* used, int count) {
#define OFFSET(lane) rows * (lane < columns ? lane : columns - 1)
#define ENTRY(lane) from[offsets[lane] + used[k]]
  const long offsets[] = {EACH_LANE(OFFSET)};
  for (int k = 0; k < count; ++k) to[used[k]] = from ? (lanes){EACH_LANE(ENTRY)} : SPREAD(0);
}

static __attribute__((unused)) void scatter(double* to, const lanes* from, int rows, int columns) {
#define ROW(offset) ((const double*)(from + k + offset))[lane]
  for (int lane = 0; lane < LANES && lane < columns; ++lane, to += rows) {
    int k = 0;
    for (; k + LANES <= rows; k += LANES) *(unaligned_lanes*)(to + k) = (lanes){EACH_LANE(ROW)};
    for (; k < rows; ++k) to[k] = ROW(0);
  }
}

/* The sine and the cosine of x: Taylor series within an eighth of a turn of the nearest quarter. */
static __attribute__((unused, noinline)) void lanes_sincos(lanes x, lanes* both) {
  const double rounder = 6755399441055744.0; /* adding 1.5 * 2^52 leaves the nearest integer in the low bits */
  lanes shifted = x * 0.6366197723675814 + rounder, k = shifted - rounder;
  lanes r = ((x - k * 1.5707963109016418) - k * 1.5893254712295857e-08) - k * 6.123233995736766e-17, s = r * r;
  lane_bits quarter = (lane_bits)shifted;
  lanes sine = r + r * s * (-1 / 6. + s * (1 / 120. + s * (-1 / 5040. + s * (1 / 362880. + s * (-1 / 39916800. +
               s * (1 / 6227020800. + s * (-1 / 1307674368000.)))))));
  lanes cosine = 1 + s * (-1 / 2. + s * (1 / 24. + s * (-1 / 720. + s * (1 / 40320. + s * (-1 / 3628800. +
                 s * (1 / 479001600. + s * (-1 / 87178291200. + s * (1 / 20922789888000.))))))));
  for (int k = 0; k < 2; ++k, quarter += 1) {
    lanes value = PICK((quarter & 1) != 0, cosine, sine);
    both[k] = PICK((quarter & 2) != 0, -value, value);
  }
}

/* A column of z += x y, in up to BLOCKS vectors whose sums need not wait for each other. The last vector ends on the
 * last row, and may overlap the one before. `picks` are the rows of y's nonzeros, or null if it is dense. */
#define BLOCKS 5
#define EACH_BLOCK(f) f(0) f(1) f(2) f(3) f(4) /* named sums stay in registers, and an array's would not */
#define BLOCK(column, b) (*(unaligned_lanes*)((column) + (b * LANES < rows - LANES ? b * LANES : rows - LANES)))
#define LOAD_SUM(b) lanes sum##b = {0}; if (b * LANES < rows) sum##b = BLOCK(z, b);
#define ADD_TERM(b) if (b * LANES < rows) sum##b += BLOCK(column, b) * y[k];
#define STORE_SUM(b) if (b * LANES < rows) BLOCK(z, b) = sum##b;
INLINE void add_columns(const double* x, long stride, long rows, const double* y, const long long* picks, long count,
                        double* z) {
  EACH_BLOCK(LOAD_SUM)
  for (long k = 0; k < count; ++k) {
    const double* column = x + (picks ? picks[k] : k) * stride;
    EACH_BLOCK(ADD_TERM)
  }
  EACH_BLOCK(STORE_SUM)
}

/* z += x y, column-major, with x and z dense. y has CasADi's `sparsity`, or is dense if that is null. */
INLINE void multiply_add(const double* x, long rows, long inner, const double* y, long columns,
                         const long long* sparsity, double* z) {
  const long most = (BLOCKS - 1) * LANES, early = rows < LANES ? 0 : (rows - LANES) / most * most;
  for (long column = 0; column < columns; ++column, z += rows) {
    const long first = sparsity ? sparsity[2 + column] : column * inner;
    const long count = sparsity ? sparsity[3 + column] - first : inner;
    const long long* picks = sparsity ? sparsity + 3 + columns + first : 0;
    for (long row = 0; row < early; row += most) add_columns(x + row, rows, most, y + first, picks, count, z + row);
    if (rows >= LANES) add_columns(x + early, rows, rows - early, y + first, picks, count, z + early);
    for (long row = 0; row < rows && rows < LANES; ++row)
      for (long k = 0; k < count; ++k) z[row] += x[(picks ? picks[k] : k) * rows + row] * y[first + k];
  }
}
