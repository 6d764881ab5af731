// The first of front.cuh's convolutions: 80 sinc filters of 251 taps at a stride of 10, and their
// absolute value.
//
// The first 40 filters are even and the others odd, so they take the sums or the differences of
// samples that mirror each other, and only 126 taps (padded to 128).
//
// Plain fp16 would leave noise at -66 dB in every filter, which the next norm amplifies wherever a
// band is empty, as the upper ones are in a telephone call. So there are two products:
//  - coarse samples, which are whole numbers up to 1024 and so add up exactly, times 31/32 of the
//    weights;
//  - fine samples, which are the coarse ones plus 32 times what those miss, times the rest of the
//    weights.
// Together they are the samples times the weights, and all rounding counts a 32nd.
//
// Weights are tile.cuh's, in runs of 2: 8 steps for each product.
#pragma once
#include "front.cuh"

constexpr int SINC_FILTERS = 80, SINC_TAPS = 251, SINC_STRIDE = 10, SINC_STEPS = 8;
constexpr int SINC_SAMPLES = FRONT_TIMES * POOL * SINC_STRIDE + 32 * SINC_STEPS;
constexpr float COARSEST = 1024.f, FINE_GAIN = 32.f;

// Word `w` of `mirrored` holds samples `2 w` and `2 w - 1`.
struct SincSamples {
    __half forward[SINC_SAMPLES], mirrored[SINC_SAMPLES + 2];
};

// Normalises the block's samples into coarse and fine ones, and returns what 1 stands for in them.
__device__ inline float split_samples(SincSamples (&samples)[2], const float* rings, Source source, float2 scale) {
    __shared__ float peaks[FRONT_THREADS / 32];
    // The least peak keeps silence from dividing by zero.
    float x[SINC_SAMPLES / FRONT_THREADS], peak = 1e-20f;
#pragma unroll
    for (int i = 0; i < SINC_SAMPLES / FRONT_THREADS; i++) {
        const int at = blockIdx.x * FRONT_TIMES * POOL * SINC_STRIDE + i * FRONT_THREADS + threadIdx.x;
        x[i] = sample(rings, source, min(at, WINDOW - 1)) * scale.x + scale.y;
        peak = fmaxf(peak, fabsf(x[i]));
    }
#pragma unroll
    for (int bit = 1; bit < 32; bit *= 2) peak = fmaxf(peak, __shfl_xor_sync(WHOLE_WARP, peak, bit));
    if (threadIdx.x % 32 == 0) peaks[threadIdx.x / 32] = peak;
    __syncthreads();
#pragma unroll
    for (float other : peaks) peak = fmaxf(peak, other);

    const float gain = COARSEST / peak;
#pragma unroll
    for (int i = 0; i < SINC_SAMPLES / FRONT_THREADS; i++) {
        const int at = i * FRONT_THREADS + threadIdx.x;
        const float exact = x[i] * gain, coarse = rintf(exact);
        const __half2 both = __floats2half2_rn(coarse, coarse + FINE_GAIN * (exact - coarse));
        samples[0].forward[at] = samples[0].mirrored[at + threadIdx.x % 2 * 2] = both.x;
        samples[1].forward[at] = samples[1].mirrored[at + threadIdx.x % 2 * 2] = both.y;
    }
    __syncthreads();
    return peak / COARSEST;
}

KERNEL(FRONT_THREADS, 2)
sinc(const int* count, const Source* sources, const float* rings, const float2* scales,
     const uint4* __restrict__ weights, const float* bias, unsigned* out, float2* moments, float gain, int time) {
    __shared__ __align__(4) SincSamples samples[2];
    if (blockIdx.y >= *count) return;
    const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    gain *= split_samples(samples, rings, sources[blockIdx.y], scales[blockIdx.y]);

    // Times are 15 words apart, so every fourth falls on other banks.
    const int first = warp / 2 * 32 + lane / 4 * 4 + warp % 2 * 2, own[2] = {first, first + 1};
    float sums[POOL][SINC_FILTERS / 8][4] = {};
#pragma unroll
    for (int step = 0; step < 2 * SINC_STEPS; step++) {
        const SincSamples& from = samples[step / SINC_STEPS];
        const int start = first * POOL * SINC_STRIDE / 2, tap = step % SINC_STEPS * 8 + lane % 4;
        const __half2* forward = reinterpret_cast<const __half2*>(from.forward) + start + tap;
        const __half2* mirrored = reinterpret_cast<const __half2*>(from.mirrored) + start + SINC_TAPS / 2 - tap;
        uint4 b[SINC_FILTERS / 16];
#pragma unroll
        for (int pair = 0; pair < SINC_FILTERS / 16; pair++) b[pair] = weights[step * 2 * SINC_FILTERS + 32 * pair + lane];
#pragma unroll
        for (int phase = 0; phase < POOL; phase++) {
            // The left operands of the even and of the odd filters.
            __half2 folded[2][4];
#pragma unroll
            for (int i = 0; i < 4; i++) {
                const int row = (i % 2 * POOL + phase) * SINC_STRIDE / 2;
                const __half2 early = forward[row + i / 2 * 4], late = mirrored[row - i / 2 * 4];
                folded[0][i] = __hadd2(early, late), folded[1][i] = __hsub2(early, late);
            }
#pragma unroll
            for (int tile = 0; tile < SINC_FILTERS / 8; tile++) {
                const unsigned* a = reinterpret_cast<const unsigned*>(folded[tile / (SINC_FILTERS / 16)]);
                const uint4 pair = b[tile / 2];
                mma(sums[phase][tile], make_uint4(a[0], a[1], a[2], a[3]), tile % 2 ? pair.z : pair.x, tile % 2 ? pair.w : pair.y);
            }
        }
    }
    auto output = [&](float3 sums, int filter) {
        const float rest = __ldg(bias + filter);
        auto size = [&](float sum) { return fabsf(sum * gain + rest); };
        return greatest(make_float3(size(sums.x), size(sums.y), size(sums.z))) - fabsf(rest);
    };
    pool_and_store<SINC_FILTERS, SINC_FILTERS / 2 + 1>(sums, own, output, out, moments, time);
}
