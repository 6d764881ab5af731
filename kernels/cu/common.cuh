// What the exact and the fast kernels share. The structs have twins in src/cuda/.
//
// A graph is captured for a whole batch class, so every kernel first reads `count`, the number of
// items that are really in the batch, and its other blocks leave at once. No kernel uses atomics:
// sums have a fixed order, and so an item's result never depends on its neighbours.
#pragma once

#define KERNEL(threads, blocks) extern "C" __global__ __launch_bounds__(threads, blocks) void

constexpr int WINDOW = 160000;
constexpr int RING = 1 << 18;
constexpr int BANDS = 80;
constexpr int LSTM_UNITS = 128;
constexpr float NORM_EPSILON = 1e-5f;
constexpr unsigned WHOLE_WARP = 0xffffffffu;

// Where a window lies in its ring. Its first `silent` samples read as zeros.
struct Source {
    int ring, start, silent;
};

__device__ inline float sample(const float* __restrict__ rings, Source source, int index) {
    return index < source.silent ? 0.f : rings[(size_t)source.ring * RING + ((source.start + index) & (RING - 1))];
}

struct Axis {
    int taps, stride, dilation, padding;
};

// A view of a buffer: `pitch` is the buffer's channel count and `channels` the view's.
struct Extent {
    int time, bands, pitch, channels;
};

struct Geometry {
    Extent in, out;
    Axis time, band;
};

// Every activation is a slope below zero: 1 for none, 0 for ReLU, -1 for the absolute value.
__device__ inline float activate(float x, float slope) { return fmaxf(x, slope * x); }

// Sums over the lanes that differ only in the bits from `low` to `high`, both powers of two.
__device__ inline float lane_sum(float x, int low, int high) {
#pragma unroll
    for (int bit = low; bit <= high; bit *= 2) x += __shfl_xor_sync(WHOLE_WARP, x, bit);
    return x;
}

// A multiple of every channel count that is normalised (1, 60, 64, 80), so a thread that strides
// through a buffer by this much stays on one channel.
constexpr int CHANNEL_THREADS = 960;

// Sums `x` over those of the first `threads` threads that are on the caller's channel.
__device__ inline float channel_sum(float x, int channels, int threads = CHANNEL_THREADS) {
    __shared__ float parts[CHANNEL_THREADS], totals[BANDS];
    parts[threadIdx.x] = x;
    __syncthreads();
    if (threadIdx.x < channels) {
        float total = 0.f;
        for (int i = threadIdx.x; i < threads; i += channels) total += parts[i];
        totals[threadIdx.x] = total;
    }
    __syncthreads();
    return totals[threadIdx.x % channels];
}

// A piece's mean and deviation over time, one thread a column. `masks` holds for each piece the
// item that it pools (as a float) and then a weight for each time; without it, each piece pools
// its own item evenly, and each of its `parts` counts as a piece of `time` times.
template <class Number>
__device__ void pool_statistics(const int* count, const Number* __restrict__ in, const float* __restrict__ masks,
                                Number* __restrict__ out, int time, int width, int parts) {
    const int piece = blockIdx.y, column = blockIdx.x * blockDim.x + threadIdx.x;
    if (piece >= *count * parts || column >= width) return;
    const float* mask = masks ? masks + piece * (time + 1) : nullptr;
    in += (size_t)(mask ? (int)mask[0] : piece) * time * width + column;

    float weights = 0.f, squares = 0.f, sum = 0.f, spread = 0.f;
#pragma unroll 15
    for (int t = 0; t < time; t++) {
        const float weight = mask ? mask[1 + t] : 1.f;
        weights += weight;
        squares += weight * weight;
        sum += weight * (float)in[t * width];
    }
    const float mean = sum / fmaxf(weights, 1e-8f);
#pragma unroll 15
    for (int t = 0; t < time; t++) {
        const float distance = (float)in[t * width] - mean;
        spread += (mask ? mask[1 + t] : 1.f) * distance * distance;
    }
    out += (size_t)piece * 2 * width + column;
    out[0] = (Number)mean;
    out[width] = (Number)sqrtf(spread / fmaxf(weights - squares / fmaxf(weights, 1e-8f), 1e-8f));
}
