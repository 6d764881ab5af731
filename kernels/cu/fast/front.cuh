// Segmentation's front: three convolutions over time, each between two instance norms and pooled
// by 3.
//
// A block computes a stretch of 64 pooled times of one item, 16 a warp. It normalises its input on the way to
// shared memory, keeps three sets of sums (one for each time of a pool), and writes the pooled
// output, with channels in runs of 2, and that output's moments `[item][stretch][channel]`: the sum
// and the sum of squares. `norm_scales` turns those into the next kernel's scales and shifts.
//
// Whatever is rounded to a half here is first measured from its rest: the value that silence would
// give its channel. The next norm removes such a constant anyway, and without it very quiet speech,
// which is a small ripple on the rest, keeps its bits.
#pragma once
#include "front_weights.cuh"

constexpr int FRONT_TIMES = 64, WAVE_BLOCKS = 25;

// `own` are the stretch's two times that this lane holds. `output(sums, channel)` pools a channel's sums.
template <int CHANNELS, class Output>
__device__ inline void pool_and_store(const float (&sums)[POOL][CHANNELS / 8][4], const int (&own)[2], Output output, int stretch,
                                      uint4* __restrict__ out, float2* __restrict__ moments, int time) {
    constexpr int VECTORS = CHANNELS / 8;
    // A row has one vector more than its channels, against bank conflicts. Past the end, rows are zero.
    __shared__ uint4 tile[FRONT_TIMES][VECTORS + 1];
    const int lane = threadIdx.x % 32, times = time - stretch * FRONT_TIMES;
#pragma unroll
    for (int i = 0; i < 2 * VECTORS; i++) {
        const int word = i / 2 * 4 + lane % 4;
        auto pooled = [&](int half) {
            const int at = i % 2 * 2 + half;
            return output(make_float3(sums[0][i / 2][at], sums[1][i / 2][at], sums[2][i / 2][at]), 2 * word + half);
        };
        const unsigned pair = pack(pooled(0), pooled(1));
        reinterpret_cast<unsigned*>(tile[own[i % 2]])[word] = own[i % 2] < times ? pair : 0;
    }
    __syncthreads();

    out += (blockIdx.y * time + stretch * FRONT_TIMES) * VECTORS;
#pragma unroll
    for (int i = 0; i < FRONT_TIMES * VECTORS; i += FRONT_THREADS) {
        const unsigned at = i + threadIdx.x;
        store_if((int)at < times * VECTORS, out + at, tile[at / VECTORS][at % VECTORS]);
    }

    // The moments are those of the rounded values, so a constant channel normalises to zero. With 16
    // channels as the rows of x, the sums are x times ones, and the squares the diagonal of x times its transpose.
    moments += (blockIdx.y * gridDim.x * FRONT_ROUNDS + stretch) * CHANNELS + lane / 4;
#pragma unroll
    for (int round = 0; round < CHANNELS; round += FRONT_THREADS / 32 * 16) {
        const int first = round + __shfl_sync(WHOLE_WARP, threadIdx.x / 32, 0) * 16;
        if (first >= CHANNELS) break;
        float totals[4] = {}, squares[2][4] = {};
#pragma unroll
        for (int row = 0; row < FRONT_TIMES; row += 16) {
            const uint4 x = load_transposed(&tile[row + lane / 16 * 8 + lane % 8][first / 8 + lane / 8 % 2]);
            mma(totals, x, pack(1.f, 1.f), pack(1.f, 1.f));
            mma(squares[0], x, x.x, x.z);
            mma(squares[1], x, x.y, x.w);
        }
#pragma unroll
        for (int half = 0; half < 2; half++) {
            const float square = lane / 4 % 2 ? squares[half][2 * half + 1] : squares[half][2 * half];
            if (lane % 4 == lane / 8) moments[first + 8 * half] = make_float2(totals[2 * half], square);
        }
    }
}

__device__ inline float greatest(float3 x) { return fmaxf(fmaxf(x.x, x.y), x.z); }

// The moments of the samples, which the blocks of a row share out evenly.
KERNEL(256, 1) wave_moments(const int* count, const Source* sources, const float* rings, float2* moments) {
    __shared__ float2 parts[8];
    if (blockIdx.y >= *count) return;
    const Source source = sources[blockIdx.y];
    float sum = 0.f, squares = 0.f;
#pragma unroll
    for (int i = 0; i < WINDOW / WAVE_BLOCKS; i += 256) {
        const float x = sample(rings, source, blockIdx.x * (WINDOW / WAVE_BLOCKS) + i + threadIdx.x);
        sum += x;
        squares += x * x;
    }
    const float2 part = make_float2(lane_sum(sum, 1, 16), lane_sum(squares, 1, 16));
    if (threadIdx.x % 32 == 0) parts[threadIdx.x / 32] = part;
    __syncthreads();
    if (threadIdx.x > 0) return;
    float2 total = make_float2(0.f, 0.f);
    for (const float2& one : parts) total.x += one.x, total.y += one.y;
    moments[blockIdx.y * gridDim.x + blockIdx.x] = total;
}

// A scale and a shift for each item and channel: the instance norm and `affine` in one.
KERNEL(CHANNEL_THREADS, 1)
norm_scales(const int* count, const float2* __restrict__ moments, const float2* affine, float2* scales, int blocks,
            int time, int channels) {
    if (blockIdx.y >= *count) return;
    const int parts = blocks * channels, threads = min(parts, CHANNEL_THREADS);
    float sum = 0.f, squares = 0.f;
    for (int i = threadIdx.x; i < parts; i += CHANNEL_THREADS) {
        const float2 part = moments[blockIdx.y * parts + i];
        sum += part.x;
        squares += part.y;
    }
    const float mean = channel_sum(sum, channels, threads) / time;
    const float variance = fmaxf(channel_sum(squares, channels, threads) / time - mean * mean, 0.f);
    if (threadIdx.x >= channels) return;
    const float scale = affine[threadIdx.x].x / sqrtf(variance + NORM_EPSILON);
    scales[blockIdx.y * channels + threadIdx.x] = make_float2(scale, affine[threadIdx.x].y - mean * scale);
}

// Normalises and activates 8 channels, given their scales, shifts and rests.
__device__ inline uint4 normalised(uint4 x, const float2* scales, float slope, const float (&rests)[8]) {
    auto two = [&](unsigned word, int at) {
        return pack(activate(unpack(word).x * scales[at].x + scales[at].y, slope) - rests[at],
                    activate(unpack(word).y * scales[at + 1].x + scales[at + 1].y, slope) - rests[at + 1]);
    };
    return make_uint4(two(x.x, 0), two(x.y, 2), two(x.z, 4), two(x.w, 6));
}

// Five taps, to 60 channels padded to 64.
template <int INPUTS>
__device__ inline void pooled(const int* count, const uint4* __restrict__ in, const float2* __restrict__ scales,
                              const float* __restrict__ rests, const uint4* __restrict__ packed, uint4* out,
                              float2* moments, float in_slope, int in_time, int time) {
    constexpr int OUTPUTS = 64, TAPS = 5, ROWS = FRONT_TIMES * POOL + TAPS - 1, VECTORS = INPUTS / 8;
    // Whole rows at a time, so that a thread stays on its channels.
    constexpr int AT_ONCE = FRONT_THREADS / VECTORS, LOADS = (ROWS + AT_ONCE - 1) / AT_ONCE;
    // A row has one vector more than its channels, against bank conflicts.
    __shared__ uint4 inputs[ROWS][VECTORS + 1];
    if (blockIdx.y >= *count) return;
    const int lane = threadIdx.x % 32, warp = threadIdx.x / 32, vector = threadIdx.x % VECTORS;
    using Weights = FrontWeights<TAPS * INPUTS / 16, OUTPUTS, 1>;
    const Weights weights(packed);
    const int own[2] = {16 * warp + lane / 4, 16 * warp + lane / 4 + 8};
    float2 own_scales[8];
    float own_rests[8];
#pragma unroll
    for (int i = 0; i < 8; i++) {
        own_scales[i] = scales[blockIdx.y * INPUTS + 8 * vector + i];
        own_rests[i] = rests[8 * vector + i];
    }

#pragma unroll 1
    for (int round = 0; round < FRONT_ROUNDS; round++) {
        const int stretch = blockIdx.x * FRONT_ROUNDS + round;
        uint4 loaded[LOADS];
        auto row = [&](int i) { return i * AT_ONCE + (int)threadIdx.x / VECTORS; };
#pragma unroll
        for (int i = 0; i < LOADS; i++)
            loaded[i] = load_shared_cache(in + (blockIdx.y * in_time + min(stretch * FRONT_TIMES * POOL + row(i), in_time - 1)) * VECTORS + vector);
        // Otherwise the assembler asks for only a few at a time.
        __syncwarp();
#pragma unroll
        for (int i = 0; i < LOADS; i++) {
            const uint4 x = normalised(loaded[i], own_scales, in_slope, own_rests);
            if (threadIdx.x < AT_ONCE * VECTORS && row(i) < ROWS) inputs[row(i)][vector] = x;
        }
        weights.arrive();
        __syncthreads();

        typename Weights::Sums sums = {};
#pragma unroll
        for (int tap = 0; tap < TAPS; tap++)
#pragma unroll
            for (int step = 0; step < INPUTS / 16; step++) {
                typename Weights::Operands left;
#pragma unroll
                for (int phase = 0; phase < POOL; phase++)
                    left[phase][0] = load_matrices(&inputs[(16 * warp + lane % 16) * POOL + phase + tap][2 * step + lane / 16]);
                weights.multiply(sums, left, tap * (INPUTS / 16) + step);
            }
        pool_and_store<OUTPUTS>(sums, own, [](float3 sums, int) { return greatest(sums); }, stretch, out, moments, time);
    }
}

// On Hopper, shared memory has room for no more.
constexpr int POOLED_BLOCKS = __CUDA_ARCH__ == 900 ? 2 : 3;

#define POOLED_KERNEL(inputs)                                                                                  \
    KERNEL(FRONT_THREADS, POOLED_BLOCKS)                                                                       \
    pooled_##inputs(const int* count, const uint4* in, const float2* scales, const float* rests,               \
                    const uint4* weights, uint4* out, float2* moments, float slope, int in_time, int time) { \
        pooled<inputs>(count, in, scales, rests, weights, out, moments, slope, in_time, time);                 \
    }
POOLED_KERNEL(80)
POOLED_KERNEL(64)

// The last norm, which has no convolution to ride on. One thread a vector.
KERNEL(256, 1)
normalise(const int* count, const uint4* __restrict__ in, const float2* __restrict__ scales, uint4* __restrict__ out,
          float slope, int time, int channels) {
    const int vectors = time * channels / 8, own = blockIdx.x * blockDim.x + threadIdx.x;
    if (blockIdx.y >= *count || own >= vectors) return;
    const int at = blockIdx.y * vectors + own;
    out[at] = normalised(in[at], scales + blockIdx.y * channels + 8 * own % channels, slope, {});
}
