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
// A word holds a coarse and a fine sample, so a step has 8 taps. The first 13 steps take the first 8
// of each ten, and three more take the others. So a lane's taps are 10 or 20 apart, its rows are 10
// apart, and a word that it loads serves several rows in turn.
#pragma once
#include "front.cuh"

constexpr int SINC_FILTERS = 80, SINC_TAPS = 251, SINC_STRIDE = 10, SINC_STEPS = 16, SINC_TENS = 13;
constexpr int SINC_SAMPLES = FRONT_TIMES * POOL * SINC_STRIDE + 16 * SINC_STEPS;
constexpr float COARSEST = 1024.f, FINE_GAIN = 32.f;

// A run of a lane's taps, `10 SPACING` apart. It holds the samples that the present tap and its mirror
// meet in the lane's six rows, of which the next tap needs all but `SPACING` again.
template <int SPACING>
struct Taps {
    static constexpr int ROWS = 2 * POOL;
    const __half2 *early, *late;
    __half2 forward[ROWS], mirrored[ROWS];

    __device__ Taps(const __half2* first_row, int tap) : early(first_row + tap), late(first_row + SINC_TAPS - 1 - tap) {}

    // Moves to the `n`th tap, and fills the upper or lower half of the depth in the even and the odd filters' operands.
    __device__ void fold(int n, uint4 (&left)[POOL][2], int half) {
#pragma unroll
        for (int row = 0, back = ROWS - 1; row < ROWS; row++, back--) {
            const bool is_held = n > 0 && back >= SPACING;
            forward[row] = is_held ? forward[row + SPACING] : early[(row + n * SPACING) * SINC_STRIDE];
            mirrored[back] = is_held ? mirrored[back - SPACING] : late[(back - n * SPACING) * SINC_STRIDE];
        }
#pragma unroll
        for (int row = 0; row < ROWS; row++) {
            auto word = [&](int part) { return reinterpret_cast<__half2*>(&left[row % POOL][part]) + 2 * half + row / POOL; };
            *word(0) = __hadd2(forward[row], mirrored[row]);
            *word(1) = __hsub2(forward[row], mirrored[row]);
        }
    }
};

// Normalises a stretch's samples into coarse and fine ones, and returns what 1 stands for in them.
__device__ inline float split_samples(__half2 (&samples)[SINC_SAMPLES], const float* rings, Source source, float2 scale, int stretch) {
    __shared__ float peaks[FRONT_THREADS / 32];
    // The least peak keeps silence from dividing by zero.
    float x[SINC_SAMPLES / FRONT_THREADS], peak = 1e-20f;
#pragma unroll
    for (int i = 0; i < SINC_SAMPLES / FRONT_THREADS; i++) {
        const int at = stretch * FRONT_TIMES * POOL * SINC_STRIDE + i * FRONT_THREADS + threadIdx.x;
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
        const float exact = x[i] * gain, coarse = rintf(exact);
        samples[i * FRONT_THREADS + threadIdx.x] = __floats2half2_rn(coarse, coarse + FINE_GAIN * (exact - coarse));
    }
    return peak / COARSEST;
}

KERNEL(FRONT_THREADS, 2)
sinc(const int* count, const Source* sources, const float* rings, const float2* scales,
     const uint4* __restrict__ packed, const float* bias, uint4* out, float2* moments, float gain, int time) {
    __shared__ __half2 samples[SINC_SAMPLES];
    if (blockIdx.y >= *count) return;
    using Weights = FrontWeights<SINC_STEPS, SINC_FILTERS, 2>;
    const Weights weights(packed);
    const Source source = sources[blockIdx.y];
    const float2 scale = scales[blockIdx.y];
    // Times are 30 words apart, so every second falls on other banks.
    const int own[2] = {(int)threadIdx.x / 4 * 2, (int)threadIdx.x / 4 * 2 + 1};
    const int column = threadIdx.x % 4;
    const __half2* const first = samples + own[0] * POOL * SINC_STRIDE;

#pragma unroll 1
    for (int round = 0; round < FRONT_ROUNDS; round++) {
        const int stretch = blockIdx.x * FRONT_ROUNDS + round;
        const float unit = gain * split_samples(samples, rings, source, scale, stretch);
        weights.arrive();
        __syncthreads();

        Taps<1> low(first, column), high(first, 4 + column);
        Taps<2> others(first, 8 + column / 2 * SINC_STRIDE + column % 2);
        Weights::Sums sums = {};
#pragma unroll
        for (int step = 0; step < SINC_STEPS; step++) {
            Weights::Operands left;
#pragma unroll
            for (int half = 0; half < 2; half++) {
                if (step < SINC_TENS) (half ? high : low).fold(step, left, half);
                else others.fold(2 * (step - SINC_TENS) + half, left, half);
            }
            weights.multiply(sums, left, step);
        }
        auto output = [&](float3 sums, int filter) {
            const float rest = __ldg(bias + filter);
            auto size = [&](float sum) { return fabsf(sum * unit + rest); };
            return greatest(make_float3(size(sums.x), size(sums.y), size(sums.z))) - fabsf(rest);
        };
        pool_and_store<SINC_FILTERS>(sums, own, output, stretch, out, moments, time);
    }
}
