// 3 x 3 convolutions that read their input once rather than nine times.
//
// A block computes 320 positions of one item, which are whole times since the bands divide 320;
// each of its four warps takes 80. For every 32 input channels it copies those channels' weights
// and the patch of input that it needs, border included, to shared memory, and then slides over
// the patch. Copying overlaps with computing only between blocks. The weights and the order of the
// sums are gemm.cuh's.
#pragma once
#include "tile.cuh"

constexpr int PATCH_ROWS = 320, PATCH_THREADS = 128;
// Four vectors a position, and one against bank conflicts.
constexpr int PATCH_PITCH = 5;

template <int COLUMNS>
__device__ inline void patch(CONV_PARAMETERS) {
    constexpr int WARP_ROWS = PATCH_ROWS / 4, STEP = 2 * COLUMNS, STEPS = 2 * 9;
    const int times = PATCH_ROWS / g.out.bands, tiles = (g.out.time + times - 1) / times;
    const int item = blockIdx.y / tiles, first_time = blockIdx.y % tiles * times, first_column = blockIdx.x * COLUMNS;
    if (item >= *count) return;
    const int thread = threadIdx.x, lane = thread % 32, warp = thread / 32;
    const int width = g.in.bands + 2, positions = ((times - 1) * g.time.stride + 3) * width, pitch = g.in.pitch / 8;
    // `n * reciprocal >> 20` is `n / width` for every position of a patch.
    const int reciprocal = (1 << 20) / width + 1;
    uint4* const filters = dynamic_shared();
    uint4* const inputs = filters + STEPS * STEP;
    in += (size_t)item * g.in.time * g.in.bands * pitch + thread % 4;
    weights += 2 * first_column;

    auto fetch = [&](int group) {
#pragma unroll 4
        for (int position = thread / 4; position < positions; position += PATCH_THREADS / 4) {
            const int line = position * reciprocal >> 20;
            const int t = first_time * g.time.stride + line - 1, b = position - line * width - 1;
            copy_async(inputs + position * PATCH_PITCH + thread % 4, in + ((t * g.in.bands + b) * pitch + 4 * group),
                       (unsigned)t < g.in.time && (unsigned)b < g.in.bands);
        }
#pragma unroll
        for (int i = 0; i < STEPS * STEP / PATCH_THREADS; i++) {
            const int at = thread + i * PATCH_THREADS;
            copy_async(filters + at, weights + ((STEPS * group + at / STEP) * 2 * g.out.channels + at % STEP));
        }
        commit_copies();
    };

    fetch(0);
    const int first_row = (item * g.out.time + first_time) * g.out.bands + warp * WARP_ROWS;
    WarpTile<WARP_ROWS, COLUMNS> tile(first_row, (item + 1) * g.out.time * g.out.bands, first_column, g.out.pitch);
    tile.begin(bias, residual);
    int corners[WARP_ROWS / 16];
#pragma unroll
    for (int i = 0; i < WARP_ROWS / 16; i++) {
        const unsigned row = warp * WARP_ROWS + 16 * i + lane % 16, t = row / g.out.bands, b = row - t * g.out.bands;
        corners[i] = (t * g.time.stride * width + b * g.band.stride) * PATCH_PITCH + lane / 16;
    }

    for (int group = 1;; group++) {
        await_copies<0>();
        __syncthreads();
#pragma unroll 1
        for (int time_tap = 0; time_tap < 3; time_tap++)
#pragma unroll
            for (int step = 0; step < 6; step++) {
                const uint4* tap = inputs + (time_tap * width + step / 2) * PATCH_PITCH + step % 2 * 2;
                tile.multiply([&](int i) { return load_matrices(tap + corners[i]); },
                              filters + (6 * time_tap + step) * STEP + lane);
            }
        if (32 * group == g.in.channels) break;
        __syncthreads();
        fetch(group);
    }
    tile.finish(out, slope, false);
}

KERNEL(PATCH_THREADS, 2) patch_64(CONV_PARAMETERS) { patch<64>(CONV_ARGUMENTS); }
KERNEL(PATCH_THREADS, 3) patch_32(CONV_PARAMETERS) { patch<32>(CONV_ARGUMENTS); }
