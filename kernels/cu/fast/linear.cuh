// A shallow linear layer over many rows: the inputs of an LSTM layer's gates.
//
// gemm.cuh's tiles would spend longer reading their operands from the cache than multiplying them.
// Here each warp keeps the weights of 32 columns in registers, and the block's rows pass through
// shared memory, 32 to a stage. The weights and the order of the sums are gemm.cuh's.
#pragma once
#include "tile.cuh"

template <int DEPTH, int WARPS, int ROWS>
__device__ inline void linear(CONV_PARAMETERS) {
    constexpr int THREADS = 32 * WARPS, STEPS = DEPTH / 16, VECTORS = DEPTH / 8, TILE = 32, AT_ONCE = THREADS / VECTORS;
    // A row has one vector more than its channels, against bank conflicts.
    using Stage = uint4[TILE][VECTORS + 1];
    Stage* const stages = reinterpret_cast<Stage*>(dynamic_shared());
    const int first_row = blockIdx.y * ROWS, rows = min(ROWS, *count * g.out.time - first_row);
    if (rows <= 0) return;
    const int thread = threadIdx.x, lane = thread % 32, column = 32 * (blockIdx.x * WARPS + thread / 32);
    const int pitch = g.out.pitch / 8;

    int copied = thread / VECTORS;
    in += first_row * VECTORS + thread;
    auto fetch = [&] {
        uint4* to = &stages[0][0][thread % VECTORS] + copied % (STAGES * TILE) * (VECTORS + 1);
#pragma unroll
        for (int row = 0; row < TILE; row += AT_ONCE) copy_async(to + row * (VECTORS + 1), in + row * VECTORS, copied + row < rows);
        commit_copies();
        copied += TILE, in += TILE * VECTORS;
    };
#pragma unroll
    for (int i = 0; i < STAGES - 1; i++) fetch();
    uint4 filters[STEPS][2];
#pragma unroll
    for (int i = 0; i < 2 * STEPS; i++) filters[i / 2][i % 2] = weights[i / 2 * 2 * g.out.channels + 2 * column + i % 2 * 32 + lane];
    float biases[8];
#pragma unroll
    for (int i = 0; i < 8; i++) biases[i] = bias[column + lane % 4 * 8 + i];

    // Each 16 rows are stored between the products of the next 16. In one burst, the stores of all
    // warps would hold up the loads from shared memory.
    uint4 finished[2] = {};
    int stored = lane / 4 - 16;
    out += (first_row + stored) * pitch + column / 8 + lane % 4;
    auto store = [&](int half) {
        store_if((unsigned)stored < rows, out, finished[half]);
        stored += 8, out += 8 * pitch;
        // Otherwise the assembler gathers the stores again.
        __syncwarp();
    };
#pragma unroll 1
    for (int start = 0; start < rows; start += TILE) {
        await_copies<STAGES - 2>();
        __syncthreads();
#pragma unroll
        for (int row = 0; row < TILE; row += 16) {
            float sums[4][4];
#pragma unroll
            for (int i = 0; i < 16; i++) sums[i / 4][i % 4] = biases[i / 4 * 2 + i % 2];
#pragma unroll
            for (int step = 0; step < STEPS; step++) {
                const uint4 a = load_matrices(&stages[start / TILE % STAGES][row + lane % 16][2 * step + lane / 16]);
                if (step % (STEPS / 2) == STEPS / 4) store(step / (STEPS / 2));
                mma_pair(sums, 0, a, filters[step][0]);
                mma_pair(sums, 2, a, filters[step][1]);
                if (row == 0 && step == STEPS / 2) fetch();
            }
#pragma unroll
            for (int half = 0; half < 2; half++) {
                auto word = [&](int tile) { return pack(sums[tile][2 * half], sums[tile][2 * half + 1]); };
                finished[half] = make_uint4(word(0), word(1), word(2), word(3));
            }
        }
    }
    store(0);
    store(1);
    await_copies<0>();
}

// Named by depth and columns. The rows are whole stages, and just over one window's or two.
KERNEL(256, 2) linear_64x256(CONV_PARAMETERS) { linear<64, 8, 608>(CONV_ARGUMENTS); }
KERNEL(256, 1) linear_256x256(CONV_PARAMETERS) { linear<256, 8, 1184>(CONV_ARGUMENTS); }
KERNEL(128, 2) linear_256x128(CONV_PARAMETERS) { linear<256, 4, 608>(CONV_ARGUMENTS); }
