// Any convolution of 32 n channels to 32 m, as a matrix product whose left side is gathered on the
// way to shared memory.
//
// Rows are the output positions of all items, and columns the output channels. The depth runs over
// `[32 channels][time tap][band tap]`; one such slice, two steps deep, fills a stage. A stage holds
// four vectors for each row, swizzled against bank conflicts, then the weights, then `before`.
#pragma once
#include "tile.cuh"

__device__ inline int swizzled(int row, int vector) { return 4 * row + (vector ^ (row / 2 % 4)); }

// A bit for each tap that falls inside the input, if the first falls on `first`.
__device__ inline unsigned taps_inside(int first, int taps, int inputs) {
    return (1u << min(taps, inputs - first)) - (1u << max(-first, 0));
}

template <int ROWS, int COLUMNS, int WARP_ROWS, int WARP_COLUMNS, bool BEFORE>
__device__ inline void gemm(CONV_PARAMETERS) {
    constexpr int THREADS = 32 * (ROWS / WARP_ROWS) * (COLUMNS / WARP_COLUMNS), LOADS = 4 * ROWS / THREADS;
    constexpr int LEFT = 4 * ROWS, STEP = 2 * COLUMNS, STAGE = LEFT + 2 * STEP + (BEFORE ? 8 : 0);
    const int positions = g.out.time * g.out.bands, rows = *count * positions;
    const int first_row = blockIdx.y * ROWS, first_column = blockIdx.x * COLUMNS;
    if (first_row >= rows) return;
    const int thread = threadIdx.x, lane = thread % 32, warp = thread / 32;
    const int warp_row = warp / (COLUMNS / WARP_COLUMNS) * WARP_ROWS;
    const int warp_column = warp % (COLUMNS / WARP_COLUMNS) * WARP_COLUMNS;
    const int pitch = g.in.pitch / 8, slices = g.in.channels / 32 * g.time.taps * g.band.taps;

    // For each row that this thread copies: where its first tap is, and which taps exist (time in
    // the low 16 bits, band in the high).
    int origin[LOADS];
    unsigned inside[LOADS];
#pragma unroll
    for (int i = 0; i < LOADS; i++) {
        const unsigned row = first_row + (thread + i * THREADS) / 4, item = row / positions;
        const unsigned position = row - item * positions, time = position / g.out.bands;
        const int t = time * g.time.stride - g.time.padding;
        const int b = (position - time * g.out.bands) * g.band.stride - g.band.padding;
        origin[i] = (((int)item * g.in.time + t) * g.in.bands + b) * pitch + thread % 4;
        inside[i] = row < rows ? taps_inside(t, g.time.taps, g.in.time) | taps_inside(b, g.band.taps, g.in.bands) << 16 : 0;
    }

    int fetched = 0, group = 0, time_tap = 0, band_tap = 0;
    weights += 2 * first_column;
    auto fetch = [&] {
        if (fetched < slices) {
            uint4* stage = dynamic_shared() + fetched % STAGES * STAGE;
            const int offset = (time_tap * g.in.bands + band_tap) * pitch + 4 * group;
            const unsigned tap = 1u << time_tap | 1u << 16 << band_tap;
#pragma unroll
            for (int i = 0; i < LOADS; i++)
                copy_async(stage + swizzled(thread / 4, thread % 4) + i * THREADS, in + (origin[i] + offset),
                           (inside[i] & tap) == tap);
#pragma unroll
            for (int i = 0; i < 2 * STEP / THREADS; i++) {
                const int at = thread + i * THREADS;
                copy_async(stage + LEFT + at, weights + ((2 * fetched + at / STEP) * 2 * g.out.channels + at % STEP));
            }
            if (BEFORE && thread < 8) copy_async(stage + LEFT + 2 * STEP + thread, before + 8 * group + thread);
            if (++band_tap == g.band.taps) band_tap = 0, time_tap++;
            if (time_tap == g.time.taps) time_tap = 0, group++;
        }
        fetched++;
        commit_copies();
    };

#pragma unroll 1
    for (int i = 0; i < STAGES - 1; i++) fetch();
    WarpTile<WARP_ROWS, WARP_COLUMNS> tile(first_row + warp_row, rows, first_column + warp_column, g.out.pitch);
    tile.begin(bias, residual);

#pragma unroll 1
    for (int slice = 0; slice < slices; slice++) {
        await_copies<STAGES - 2>();
        __syncthreads();
        const uint4* stage = dynamic_shared() + slice % STAGES * STAGE;
#pragma unroll
        for (int step = 0; step < 2; step++) {
            const uint4* left = stage + swizzled(warp_row + lane % 16, 2 * step + lane / 16);
            const unsigned* affine = reinterpret_cast<const unsigned*>(stage + LEFT + 2 * STEP + 4 * step) + lane % 4;
            const uint4 norm = BEFORE ? make_uint4(affine[0], affine[4], affine[8], affine[12]) : uint4{};
            auto operand = [&](int i) {
                const uint4 a = load_matrices(left + 4 * 16 * i);
                if (!BEFORE) return a;
                return make_uint4(norm_relu(a.x, norm.x, norm.y), norm_relu(a.y, norm.x, norm.y),
                                  norm_relu(a.z, norm.z, norm.w), norm_relu(a.w, norm.z, norm.w));
            };
            tile.multiply(operand, stage + LEFT + step * STEP + 2 * warp_column + lane);
            // Between the steps, the address arithmetic hides behind the tensor cores.
            if (step == 0) fetch();
        }
    }
    tile.finish(out, slope, wide);
}

KERNEL(256, 2) gemm_128x128(CONV_PARAMETERS) { gemm<128, 128, 64, 32, false>(CONV_ARGUMENTS); }
KERNEL(128, 3) gemm_128x64(CONV_PARAMETERS) { gemm<128, 64, 64, 32, false>(CONV_ARGUMENTS); }
KERNEL(128, 4) gemm_64x64(CONV_PARAMETERS) { gemm<64, 64, 32, 32, false>(CONV_ARGUMENTS); }
KERNEL(128, 4) gemm_128x32(CONV_PARAMETERS) { gemm<128, 32, 32, 32, false>(CONV_ARGUMENTS); }
KERNEL(128, 2) norm_gemm_128x128(CONV_PARAMETERS) { gemm<128, 128, 64, 64, true>(CONV_ARGUMENTS); }
KERNEL(128, 4) norm_gemm_64x64(CONV_PARAMETERS) { gemm<64, 64, 32, 32, true>(CONV_ARGUMENTS); }
