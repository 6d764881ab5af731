// Segmentation's front: three convolutions over time, each between two instance norms and pooled
// by 3.
//
// A block computes 64 pooled times of one item, 16 a warp. It normalises its input on the way to
// shared memory, keeps three sets of sums (one for each time of a pool), and writes the pooled
// output, with channels in runs of 2, and that output's moments `[item][block][channel]`: the sum
// and the sum of squares. `norm_scales` turns those into the next kernel's scales and shifts.
// Weights come straight from the cache.
//
// Whatever is rounded to a half here is first measured from its rest: the value that silence would
// give its channel. The next norm removes such a constant anyway, and without it very quiet speech,
// which is a small ripple on the rest, keeps its bits.
#pragma once
#include "tile.cuh"

constexpr int FRONT_TIMES = 64, FRONT_THREADS = 128, POOL = 3, WAVE_BLOCKS = 25;

// `own` are the block's two times that this lane holds. `output(sums, channel)` pools a channel's
// sums. Rows of the tile in shared memory are `PITCH` words, such that `own` meets no bank conflicts.
template <int CHANNELS, int PITCH, class Output>
__device__ inline void pool_and_store(const float (&sums)[POOL][CHANNELS / 8][4], const int (&own)[2], Output output,
                                      unsigned* __restrict__ out, float2* __restrict__ moments, int time) {
    // Whole rows at a time, so that a thread stays on its channels.
    constexpr int WORDS = CHANNELS / 2, AT_ONCE = FRONT_THREADS / WORDS;
    __shared__ unsigned tile[FRONT_TIMES][PITCH];
    __shared__ float2 parts[AT_ONCE][CHANNELS];
#pragma unroll
    for (int i = 0; i < CHANNELS / 4; i++) {
        const int word = i / 2 * 4 + threadIdx.x % 4;
        auto pooled = [&](int half) {
            const int at = i % 2 * 2 + half;
            return output(make_float3(sums[0][i / 2][at], sums[1][i / 2][at], sums[2][i / 2][at]), 2 * word + half);
        };
        tile[own[i % 2]][word] = pack(pooled(0), pooled(1));
    }
    __syncthreads();

    const int first_time = blockIdx.x * FRONT_TIMES, first = threadIdx.x / WORDS, word = threadIdx.x % WORDS;
    if (first < AT_ONCE) {
        out += ((size_t)blockIdx.y * time + first_time) * WORDS + word;
        float2 low = {}, high = {};
#pragma unroll 4
        for (int row = first; row < min(FRONT_TIMES, time - first_time); row += AT_ONCE) {
            // The moments are those of the rounded values, so a constant channel normalises to zero.
            const float2 x = unpack(out[row * WORDS] = tile[row][word]);
            low.x += x.x, low.y += x.x * x.x, high.x += x.y, high.y += x.y * x.y;
        }
        parts[first][2 * word] = low, parts[first][2 * word + 1] = high;
    }
    __syncthreads();
    if (threadIdx.x >= CHANNELS) return;
    float2 total = make_float2(0.f, 0.f);
#pragma unroll
    for (const auto& part : parts) total.x += part[threadIdx.x].x, total.y += part[threadIdx.x].y;
    moments[(blockIdx.y * gridDim.x + blockIdx.x) * CHANNELS + threadIdx.x] = total;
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
                              const float* __restrict__ rests, const uint4* __restrict__ weights, unsigned* out,
                              float2* moments, float in_slope, int in_time, int time) {
    constexpr int OUTPUTS = 64, TAPS = 5, ROWS = FRONT_TIMES * POOL + TAPS - 1, VECTORS = INPUTS / 8;
    // Whole rows at a time, so that a thread stays on its channels.
    constexpr int AT_ONCE = FRONT_THREADS / VECTORS;
    // A row has one vector more than its channels, against bank conflicts.
    __shared__ uint4 inputs[ROWS][VECTORS + 1];
    if (blockIdx.y >= *count) return;
    const int lane = threadIdx.x % 32, warp = threadIdx.x / 32, vector = threadIdx.x % VECTORS;
    float2 own_scales[8];
    float own_rests[8];
#pragma unroll
    for (int i = 0; i < 8; i++) {
        own_scales[i] = scales[blockIdx.y * INPUTS + 8 * vector + i];
        own_rests[i] = rests[8 * vector + i];
    }
#pragma unroll
    for (int start = 0; start < ROWS; start += AT_ONCE) {
        const int row = start + threadIdx.x / VECTORS, t = min((int)blockIdx.x * FRONT_TIMES * POOL + row, in_time - 1);
        const uint4 x = normalised(in[((size_t)blockIdx.y * in_time + t) * VECTORS + vector], own_scales, in_slope, own_rests);
        if (threadIdx.x < AT_ONCE * VECTORS && row < ROWS) inputs[row][vector] = x;
    }
    __syncthreads();

    const int own[2] = {16 * warp + lane / 4, 16 * warp + lane / 4 + 8};
    float sums[POOL][OUTPUTS / 8][4] = {};
#pragma unroll 1
    for (int tap = 0; tap < TAPS; tap++)
#pragma unroll
        for (int step = 0; step < INPUTS / 16; step++) {
            uint4 a[POOL];
#pragma unroll
            for (int phase = 0; phase < POOL; phase++)
                a[phase] = load_matrices(&inputs[(16 * warp + lane % 16) * POOL + phase + tap][2 * step + lane / 16]);
#pragma unroll
            for (int pair = 0; pair < OUTPUTS / 16; pair++) {
                const uint4 b = weights[(tap * (INPUTS / 16) + step) * 2 * OUTPUTS + 32 * pair + lane];
#pragma unroll
                for (int phase = 0; phase < POOL; phase++) mma_pair(sums[phase], 2 * pair, a[phase], b);
            }
        }
    pool_and_store<OUTPUTS, OUTPUTS / 2 + 4>(sums, own, [](float3 sums, int) { return greatest(sums); }, out, moments, time);
}

#define POOLED_KERNEL(inputs)                                                                                  \
    KERNEL(FRONT_THREADS, 3)                                                                                   \
    pooled_##inputs(const int* count, const uint4* in, const float2* scales, const float* rests,               \
                    const uint4* weights, unsigned* out, float2* moments, float slope, int in_time, int time) { \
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
