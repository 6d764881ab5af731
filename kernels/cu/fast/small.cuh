// The fast mode's steps that are too thin for tensor cores.
#pragma once
#include "tile.cuh"

constexpr int STEM_TIMES = 25, STEM_CHANNELS = 32, STEM_THREADS = BANDS * STEM_CHANNELS / 8;

// An embedder's first convolution: 3 x 3, from the filter bank's floats to 32 channels. A block
// walks 25 times, with a thread for each band and 8 channels. Weights are `[tap][channel]`, and the
// biases follow as a tenth tap.
KERNEL(STEM_THREADS, 1)
stem(const int* count, const float* __restrict__ in, const float4* __restrict__ weights, uint4* __restrict__ out,
     float slope, int time) {
    __shared__ float inputs[STEM_TIMES + 2][BANDS + 2];
    if (blockIdx.y >= *count) return;
    const int first = blockIdx.x * STEM_TIMES, band = threadIdx.x / 4;
    for (int i = threadIdx.x; i < (STEM_TIMES + 2) * (BANDS + 2); i += STEM_THREADS) {
        const int t = first + i / (BANDS + 2) - 1, b = i % (BANDS + 2) - 1;
        const bool inside = t >= 0 && t < time && b >= 0 && b < BANDS;
        inputs[t + 1 - first][b + 1] = inside ? in[((size_t)blockIdx.y * time + t) * BANDS + b] : 0.f;
    }
    float4 taps[10][2];
#pragma unroll
    for (int i = 0; i < 20; i++) taps[i / 2][i % 2] = weights[i / 2 * (STEM_CHANNELS / 4) + threadIdx.x % 4 * 2 + i % 2];
    __syncthreads();

#pragma unroll 5
    for (int t = 0; t < min(STEM_TIMES, time - first); t++) {
        uint2 runs[2];
#pragma unroll
        for (int run = 0; run < 2; run++) {
            float4 sum = taps[9][run];
#pragma unroll
            for (int tap = 0; tap < 9; tap++) {
                const float x = inputs[t + tap / 3][band + tap % 3];
                const float4 w = taps[tap][run];
                sum = make_float4(sum.x + x * w.x, sum.y + x * w.y, sum.z + x * w.z, sum.w + x * w.w);
            }
            runs[run] = make_uint2(pack(activate(sum.x, slope), activate(sum.y, slope)),
                                   pack(activate(sum.z, slope), activate(sum.w, slope)));
        }
        out[((size_t)blockIdx.y * time + first + t) * STEM_THREADS + threadIdx.x] =
            make_uint4(runs[0].x, runs[0].y, runs[1].x, runs[1].y);
    }
}

KERNEL(128, 1) half_statistics(const int* count, const __half* in, const float* masks, __half* out, int time, int width, int parts) {
    pool_statistics(count, in, masks, out, time, width, parts);
}

// Nothing but tile products, 8 a warp and round: the profile's limit for arithmetic. The operands
// vary from lane to lane, because a GPU clocks higher on zeros.
KERNEL(256, 1) tensor_ceiling(float* out, float factor, int rounds) {
    const unsigned a = pack(factor * threadIdx.x, -factor), b = pack(factor, factor * threadIdx.x - 1.f);
    float sums[8][4], total = 0.f;
#pragma unroll
    for (int i = 0; i < 32; i++) sums[i / 4][i % 4] = i;
#pragma unroll 4
    for (int round = 0; round < rounds; round++)
#pragma unroll
        for (auto& tile : sums) mma(tile, make_uint4(a, b, b, a), b, a);
#pragma unroll
    for (int i = 0; i < 32; i++) total += sums[i / 4][i % 4];
    out[blockIdx.x * blockDim.x + threadIdx.x] = total;
}
