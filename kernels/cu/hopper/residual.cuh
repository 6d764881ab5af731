// Hopper's `residual_1`: what fast/residual.cuh computes, from the same weights and with the same bits.
//
// The rows are the times of all items, with a row of zeros after each item. A thread block, which is
// one warpgroup, takes 60 of them and walks along the bands. A line is one band at those rows, and
// two more on either side. The second convolution follows two bands behind the first. Here the
// weights are in shared memory, and registers hold the three lines that each convolution reads, so
// a line is loaded only once.
#pragma once
#include "../fast/residual.cuh"
#include "instructions.cuh"

constexpr int GROUP_LINE_ROWS = 64, GROUP_ROWS = GROUP_LINE_ROWS - 4, GROUP_INPUT_LINES = 8;

// The last rows of a product read past their line's end, and are never used.
struct ResidualShared {
    uint4 inputs[GROUP_INPUT_LINES][GROUP_LINE_ROWS][LINE_PITCH];
    uint4 inner[2][GROUP_LINE_ROWS][LINE_PITCH];
    // `[step][pair of tiles][word][lane]`.
    unsigned weights[2 * RESIDUAL_STEPS + 2][2][4][32];
};

template <int STRIDE>
__device__ inline void group_residual(RESIDUAL_PARAMETERS) {
    // Input is asked for this many bands early.
    constexpr int AHEAD = 3, STEP = sizeof(ResidualShared::weights[0]) / sizeof(uint4);
    auto& shared = *reinterpret_cast<ResidualShared*>(dynamic_shared());
    const unsigned thread = threadIdx.x, lane = thread % 32, warp = thread / 32, items = *count;
    if (blockIdx.y * GROUP_ROWS >= items * (time + 1)) return;
    // Which of all items' times a row of the block is, or -1.
    auto time_of = [&](int row) {
        const unsigned at = blockIdx.y * GROUP_ROWS + row, item = at / (time + 1);
        return item < items && at - item * (time + 1) < time ? (int)(at - item) : -1;
    };

    const int copied[2] = {time_of(thread / 4 - 2), time_of(thread / 4 + 32 - 2)};
    // The lines that a band is the first to read.
    auto fetch = [&](int band) {
#pragma unroll
        for (int i = 0; i < 2 * STRIDE; i++) {
            const unsigned line = STRIDE * band + 1 - i / 2;
            copy_async(&shared.inputs[line % GROUP_INPUT_LINES][thread / 4 + i % 2 * 32][thread % 4],
                       in + ((copied[i % 2] * STRIDE * bands + line) * 4 + thread % 4), copied[i % 2] >= 0 && line < STRIDE * bands);
        }
        commit_copies();
    };
#pragma unroll
    for (int i = 0; i < AHEAD; i++) fetch(i - 1);
#pragma unroll
    for (int i = 0; i < RESIDUAL_STEPS + 1; i++) {
        const uint4 pair = weights[i * RESIDUAL_THREADS + thread];
        auto& words = shared.weights[2 * i + warp / 2][warp % 2];
        words[0][lane] = pair.x, words[1][lane] = pair.y, words[2][lane] = pair.z, words[3][lane] = pair.w;
    }
    show_to_products();
    const Descriptor filters(shared.weights, Layout::Tiles);
    float biases[2][8];
#pragma unroll
    for (int i = 0; i < 16; i++) biases[i / 8][i % 8] = bias[i / 8 * 32 + lane % 4 * 8 + i % 8];

    const int row = 16 * warp + lane / 4;
    const bool is_inner[2] = {time_of(row - 1) >= 0, time_of(row + 8 - 1) >= 0};
    const int stored[2] = {row < GROUP_ROWS ? time_of(row) : -1, row + 8 < GROUP_ROWS ? time_of(row + 8) : -1};
    // `[line % 3][time tap][half of the channels]`. A shortcut's operands wait for two bands.
    uint4 inputs[3][3][2] = {}, inner[3][3][2] = {}, shortcuts[3][2] = {};
    auto load = [&](uint4 (&operands)[3][2], const uint4 (*line)[LINE_PITCH]) {
#pragma unroll
        for (int i = 0; i < 6; i++) operands[i / 2][i % 2] = load_matrices(&line[16 * warp + lane % 16 + i / 2][i % 2 * 2 + lane / 16]);
    };

    // `turn` counts the bands modulo 3, and so names the registers.
    auto step = [&](int band, int turn) {
        await_copies<AHEAD - 1>();
        __syncthreads();
#pragma unroll
        for (int tap = 3 - STRIDE; tap < 3; tap++)
            load(inputs[(STRIDE * turn + tap) % 3], shared.inputs[(STRIDE * band + tap - 1) & (GROUP_INPUT_LINES - 1)]);
        load(inner[(turn + 2) % 3], shared.inner[(band - 1) & 1]);
        float sums[2][4][4];
#pragma unroll
        for (int i = 0; i < 32; i++) sums[i / 16][i / 4 % 4][i % 4] = biases[i / 16][i / 4 % 4 * 2 + i % 2];
#pragma unroll
        for (int half = 0; half < 2; half++) shortcuts[(turn + 2) % 3][half] = inputs[(STRIDE * turn + 1) % 3][2][half];

        pin(sums);
        begin_products();
#pragma unroll
        for (int i = 0; i < RESIDUAL_STEPS; i++)
            start_product<4>(sums[0], inputs[(STRIDE * turn + i / 2 % 3) % 3][i / 6][i % 2], filters + i * STEP);
        commit_products();
#pragma unroll
        for (int i = 0; i < RESIDUAL_STEPS + 2; i++) {
            const uint4 left = i < RESIDUAL_STEPS ? inner[(turn + i / 2 % 3) % 3][i / 6][i % 2] : shortcuts[turn][i % 2];
            start_product<4>(sums[1], left, filters + (RESIDUAL_STEPS + i) * STEP);
        }
        commit_products();
        fetch(band + AHEAD);

        auto run = [&](int second, int half, bool kept) {
            auto word = [&](int tile) { return kept ? pack_relu(sums[second][tile][2 * half], sums[second][tile][2 * half + 1]) : 0; };
            return make_uint4(word(0), word(1), word(2), word(3));
        };
        await_products<1>();
        pin(sums[0]);
#pragma unroll
        for (int half = 0; half < 2; half++)
            shared.inner[band & 1][row + 8 * half][lane % 4] = run(0, half, is_inner[half] && (unsigned)band < bands);
        await_products<0>();
        pin(sums[1]);
#pragma unroll
        for (int half = 0; half < 2; half++)
            store_if(stored[half] >= 0 && band >= 2, out + ((stored[half] * bands + band - 2) * 4 + lane % 4), run(1, half, true));
    };
#pragma unroll 1
    for (int band = -1; band < bands + 2; band += 3) {
        step(band, 0);
        if (band + 1 == bands + 2) break;
        step(band + 1, 1);
        if (band + 2 == bands + 2) break;
        step(band + 2, 2);
    }
    await_copies<0>();
}

KERNEL(RESIDUAL_THREADS, 2) residual_1(RESIDUAL_PARAMETERS) {
    if (stride == 1) group_residual<1>(count, in, weights, bias, out, time, bands, stride);
    if (stride == 2) group_residual<2>(count, in, weights, bias, out, time, bands, stride);
}
