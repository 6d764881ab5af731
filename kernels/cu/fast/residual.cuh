// A residual block of 32 channels in one pass over memory: two 3 x 3 convolutions, a 1 x 1 shortcut
// (the identity, if the block has none) and their ReLUs.
//
// A thread block takes 30 times of one item and walks along the bands. A line is one band at those
// times, and two more on either side. Two warps run the first convolution, 16 times each, from a
// ring of input lines to a ring of inner lines; two more follow two bands behind with the second.
// Each warp keeps its convolution's weights in registers. For a small batch, the bands are shared
// out among `PARTS` thread blocks, which each compute their neighbours' nearest inner line again.
//
// Weights are tile.cuh's, in runs of 8: 18 steps for each convolution, `[time tap][band tap][2]`,
// then 2 for the shortcut. `bias` is the first's, then the sum of the other two.
#pragma once
#include "tile.cuh"

constexpr int RESIDUAL_TIMES = 30, RESIDUAL_THREADS = 128, RESIDUAL_STEPS = 18, LINE_ROWS = RESIDUAL_TIMES + 4;
constexpr int INPUT_LINES = 16, INNER_LINES = 4;
// Four vectors a time, and one against bank conflicts.
constexpr int LINE_PITCH = 5;
using Line = uint4[LINE_ROWS][LINE_PITCH];

// `bands` are the output's, and the input has `stride` times as many.
#define RESIDUAL_PARAMETERS                                                                                          \
    const int *count, const uint4 *__restrict__ in, const uint4 *__restrict__ weights, const float *__restrict__ bias, \
        uint4 *__restrict__ out, int time, int bands, int stride

template <int PARTS>
__device__ inline void residual(RESIDUAL_PARAMETERS) {
    // Input is asked for this many bands early.
    constexpr int AHEAD = 3, STEPS = RESIDUAL_STEPS, AT_ONCE = RESIDUAL_THREADS / 4, LINE = sizeof(Line) / sizeof(uint4);
    if (blockIdx.y >= *count) return;
    const int thread = threadIdx.x, lane = thread % 32, second = thread / 64, first_row = thread / 32 % 2 * 16;
    const int first_time = blockIdx.x / PARTS * RESIDUAL_TIMES, in_bands = stride * bands;
    const int first_band = blockIdx.x % PARTS * bands / PARTS, end_band = (blockIdx.x % PARTS + 1) * bands / PARTS;
    Line* const inputs = reinterpret_cast<Line*>(dynamic_shared());
    Line* const inner = inputs + INPUT_LINES;

    // A thread copies one row of each line, and the first few a second. Beyond the times, a row has no bands.
    int line = stride * (first_band - 1) - 1;
    const int copied = first_time + thread / 4 - 2;
    const unsigned row_bands[2] = {(unsigned)copied < time ? (unsigned)in_bands : 0, copied + AT_ONCE < time ? (unsigned)in_bands : 0};
    in += (((int)blockIdx.y * time + copied) * in_bands + line) * 4 + thread % 4;
    auto fetch_line = [&] {
        uint4* to = &inputs[line & (INPUT_LINES - 1)][thread / 4][thread % 4];
        copy_async(to, in, line < row_bands[0]);
        if (thread / 4 + AT_ONCE < LINE_ROWS) copy_async(to + AT_ONCE * LINE_PITCH, in + AT_ONCE * 4 * in_bands, line < row_bands[1]);
        line++, in += 4;
    };
    // The lines that the first convolution's next band is the first to read.
    auto fetch = [&] {
        fetch_line();
        if (stride == 2) fetch_line();
        commit_copies();
    };
#pragma unroll 1
    for (int i = stride; i < 3; i++) fetch_line();
#pragma unroll 1
    for (int i = 0; i < AHEAD; i++) fetch();

    uint4 filters[STEPS + 2][2];
#pragma unroll
    for (int i = 0; i < 2 * (STEPS + 2); i++) filters[i / 2][i % 2] = weights[(second * 2 * STEPS + i) * 32 + lane];
    float biases[8];
#pragma unroll
    for (int i = 0; i < 8; i++) biases[i] = bias[32 * second + lane % 4 * 8 + i];

    // Both convolutions run the same instructions, and differ in these. Inner lines are zero
    // outside the times and bands, and of the output only the block's own part is stored.
    const int row = first_row + lane / 4, t = first_time + row - 1 + second;
    const uint4* const from = &(second ? inner : inputs)[0][first_row + lane % 16][lane / 16];
    const int from_mask = (second ? INNER_LINES : INPUT_LINES) - 1, from_stride = second ? 1 : stride;
    uint4* const to = second ? out + ((int)blockIdx.y * time + t) * bands * 4 + lane % 4 : &inner[0][row][lane % 4];
    const int to_mask = second ? -1 : INNER_LINES - 1, to_line = second ? 4 : LINE, to_row = second ? 4 * bands : LINE_PITCH;
    const int lowest = second ? first_band : 0;
    unsigned kept_bands[2];
#pragma unroll
    for (int half = 0; half < 2; half++) {
        const bool inside = (unsigned)(t + 8 * half) < time && (!second || row + 8 * half < RESIDUAL_TIMES);
        kept_bands[half] = inside ? bands - lowest : 0;
    }

#pragma unroll 1
    for (int band = first_band - 1 - 2 * second; band < end_band + 2 - 2 * second; band++) {
        float sums[4][4];
#pragma unroll
        for (int i = 0; i < 16; i++) sums[i / 4][i % 4] = biases[i / 4 * 2 + i % 2];
        auto multiply = [&](const uint4* rows, int step) {
            const uint4 a = load_matrices(rows + step % 2 * 2);
            mma_pair(sums, 0, a, filters[step][0]);
            mma_pair(sums, 2, a, filters[step][1]);
        };
        await_copies<AHEAD - 1>();
        __syncthreads();
#pragma unroll
        for (int step = 0; step < STEPS; step++) {
            multiply(from + ((from_stride * band + step / 2 % 3 - 1) & from_mask) * LINE + step / 6 * LINE_PITCH, step);
            // Between the steps, the address arithmetic hides behind the tensor cores.
            if (step == STEPS / 2) fetch();
        }
        if (second) {
            const uint4* shortcut = from + ((stride * band & (INPUT_LINES - 1)) - INPUT_LINES) * LINE + 2 * LINE_PITCH;
            multiply(shortcut, STEPS);
            multiply(shortcut, STEPS + 1);
        }
#pragma unroll
        for (int half = 0; half < 2; half++) {
            const bool kept = band - lowest < kept_bands[half];
            auto word = [&](int tile) { return kept ? pack_relu(sums[tile][2 * half], sums[tile][2 * half + 1]) : 0; };
            const uint4 run = make_uint4(word(0), word(1), word(2), word(3));
            if (kept || !second) to[(band & to_mask) * to_line + 8 * half * to_row] = run;
        }
    }
    await_copies<0>();
}

#if __CUDA_ARCH__ != 900
KERNEL(RESIDUAL_THREADS, 2) residual_1(RESIDUAL_PARAMETERS) { residual<1>(count, in, weights, bias, out, time, bands, stride); }
#endif
KERNEL(RESIDUAL_THREADS, 2) residual_10(RESIDUAL_PARAMETERS) { residual<10>(count, in, weights, bias, out, time, bands, stride); }
