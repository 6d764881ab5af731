// All the dense layers of one of CAM++'s blocks, with one thread block for each piece or for each layer.
//
// A piece is 75 times (padded to 80 rows) of `pitch` channels, to which each layer adds 32:
//  1. Norm, ReLU and a product to 128 channels, 64 of the depth at a time. The input passes through
//     shared memory; each of 4 warps takes 32 channels, with weights straight from the cache.
//     More warps would each read the input again, and shared memory is what limits this step.
//  2. That bottleneck goes to shared memory, and its mean over time with it.
//  3. Three warps run the three-tap convolution, 32 times each, while the last computes the gate.
#pragma once
#include "tile.cuh"

constexpr int DENSE_THREADS = 128, DENSE_ROWS = 80, BOTTLENECK = 128, GROWTH = 32, GATE_HIDDEN = 64;
// Rows of zeros on either side of the bottleneck: the greatest dilation.
constexpr int MARGIN = 2;
constexpr int LOCAL_VECTORS = 3 * BOTTLENECK * GROWTH / 8;

// A layer's weights are a `Slice` for every 64 input channels (padded with zeros), then a `Tail`.
struct Slice {
    uint4 before[8][2];                   // scales and shifts
    uint4 weights[4][BOTTLENECK / 16][32];  // runs of 4
};

// The local convolution's bias, and the gate.
struct Gating {
    float local_bias[GROWTH];
    uint4 reduce[BOTTLENECK / 16][GATE_HIDDEN / 16][32];  // runs of 2
    float2 reduce_bias[GATE_HIDDEN / 2];
    uint4 expand[GATE_HIDDEN / 16][GROWTH / 16][32];      // runs of 2
    float2 expand_bias[GROWTH / 2];
};

struct Tail {
    float4 bias[BOTTLENECK / 4];
    uint4 local[LOCAL_VECTORS];  // runs of 8
    Gating gating;
};

// Rows have one vector more than their channels, against bank conflicts.
struct DenseShared {
    union {
        uint4 inputs[2][DENSE_ROWS][8 + 1];
        uint4 bottleneck[DENSE_ROWS + 2 * MARGIN][BOTTLENECK / 8 + 1];
    };
    // The start of the `Tail`.
    float4 bias[BOTTLENECK / 4];
    uint4 local[LOCAL_VECTORS];
    uint2 context[BOTTLENECK / 4];
    float2 gates[GROWTH / 2];
};

// A warp's sums in step 1.
using Squeezed = float[DENSE_ROWS / 16][4][4];

// A thread's share of a slice's input, on its way to shared memory. `piece` is written by this same
// kernel, so it must not go through a multiprocessor's cache. Reads past the end repeat the last
// time or channels, and then either meet zero weights or are never used.
struct SliceInput {
    static constexpr int AT_ONCE = DENSE_THREADS / 8, LOADS = DENSE_ROWS / AT_ONCE;
    const int vector = threadIdx.x % 8, row = threadIdx.x / 8;
    uint4 x[LOADS], scale, shift;

    __device__ void fetch(const uint4* piece, int slice, int channels, int time, int pitch) {
        const uint4* column = piece + min(8 * slice + vector, channels / 8 - 1);
#pragma unroll
        for (int i = 0; i < LOADS; i++) x[i] = load_shared_cache(column + (unsigned)min(row + i * AT_ONCE, time - 1) * (pitch / 8));
    }

    __device__ void fetch_norm(const Slice& slice) { scale = slice.before[vector][0], shift = slice.before[vector][1]; }

    __device__ void normalise(DenseShared& shared, int slice) {
#pragma unroll
        for (int i = 0; i < LOADS; i++)
            shared.inputs[slice & 1][row + i * AT_ONCE][vector] =
                make_uint4(norm_relu(x[i].x, scale.x, shift.x), norm_relu(x[i].y, scale.y, shift.y),
                           norm_relu(x[i].z, scale.z, shift.z), norm_relu(x[i].w, scale.w, shift.w));
    }
};

__device__ inline void fetch_weights(uint4 (&weights)[2], const Slice& slice, int step) {
#pragma unroll
    for (int pair = 0; pair < 2; pair++) weights[pair] = slice.weights[step][threadIdx.x / 32 * 2 + pair][threadIdx.x % 32];
}

__device__ inline void multiply_step(Squeezed& sums, const DenseShared& shared, int slice, int step, const uint4 (&weights)[2]) {
    const int lane = threadIdx.x % 32;
    uint4 a[DENSE_ROWS / 16];
#pragma unroll
    for (int i = 0; i < DENSE_ROWS / 16; i++) a[i] = load_matrices(&shared.inputs[slice & 1][16 * i + lane % 16][2 * step + lane / 16]);
#pragma unroll
    for (int i = 0; i < DENSE_ROWS / 16; i++)
#pragma unroll
        for (int pair = 0; pair < 2; pair++) mma_pair(sums[i], 2 * pair, a[i], weights[pair]);
}

// Step 1, for the slices up to `last`.
//
// While one slice is multiplied, the next is normalised and the one after it is on its way. The
// loop has no branches, so that the compiler can interleave the three: past the end, the last slice
// is read again.
__device__ inline void squeeze(Squeezed& sums, DenseShared& shared, const uint4* piece, const Slice* slices, int last,
                               int channels, int time, int pitch) {
    // Weights are asked for this many steps early.
    constexpr int AHEAD = 2;
    uint4 weights[AHEAD][2];
    SliceInput input;
    auto fetch = [&](int slice) {
        input.fetch(piece, slice, channels, time, pitch);
        input.fetch_norm(slices[slice]);
    };

    fetch(0);
#pragma unroll
    for (int step = 0; step < AHEAD; step++) fetch_weights(weights[step], slices[0], step);
    input.normalise(shared, 0);
    fetch(1);
#pragma unroll 1
    for (int slice = 0; slice <= last; slice++) {
        __syncthreads();
#pragma unroll
        for (int step = 0; step < 4; step++) {
            multiply_step(sums, shared, slice, step, weights[step % AHEAD]);
            fetch_weights(weights[step % AHEAD], slices[min(slice + (step + AHEAD) / 4, last)], (step + AHEAD) % 4);
            if (step == 0) {
                input.normalise(shared, slice + 1);
                fetch(min(slice + 2, last));
            }
            // Otherwise the assembler moves the loads to the end of the loop, just ahead of their use.
            // It would still move `__ldg`s.
            __syncwarp();
        }
    }
}

// Step 2, for one of the warp's pairs of tiles.
__device__ inline void keep_bottleneck(const Squeezed& sums, int pair, DenseShared& shared, int time) {
    const int lane = threadIdx.x % 32, run = (threadIdx.x / 32 * 2 + pair) * 4 + lane % 4;
    const float4 bias = shared.bias[run];
    const float biases[4] = {bias.x, bias.y, bias.z, bias.w};
    float totals[4] = {};
#pragma unroll
    for (int i = 0; i < DENSE_ROWS / 8; i++) {
        const int t = 8 * i + lane / 4;
        float x[4];
#pragma unroll
        for (int j = 0; j < 4; j++) {
            x[j] = t < time ? fmaxf(sums[i / 2][2 * pair + j / 2][i % 2 * 2 + j % 2] + biases[j], 0.f) : 0.f;
            totals[j] += x[j];
        }
        reinterpret_cast<uint2*>(shared.bottleneck[MARGIN + t])[run] = make_uint2(pack(x[0], x[1]), pack(x[2], x[3]));
    }
    if (lane / 4 < 2 * MARGIN)
        reinterpret_cast<uint2*>(shared.bottleneck[lane / 4 + (lane / 4 < MARGIN ? 0 : DENSE_ROWS)])[run] = make_uint2(0, 0);
#pragma unroll
    for (float& total : totals) total = lane_sum(total, 4, 16) * (2.f / time);
    if (lane < 4) shared.context[run] = make_uint2(pack(totals[0], totals[1]), pack(totals[2], totals[3]));
}

// The last warp's part of step 3. Every row of its left operands is the same, and the first
// layer's sums are already laid out as the second's operands.
__device__ inline void compute_gates(DenseShared& shared, const Gating* __restrict__ gating) {
    const int lane = threadIdx.x % 32;
    const unsigned* context = reinterpret_cast<const unsigned*>(shared.context) + lane % 4;
    float hidden[GATE_HIDDEN / 8][4] = {}, gates[GROWTH / 8][4] = {};
#pragma unroll
    for (int step = 0; step < BOTTLENECK / 16; step++) {
        const uint4 a = make_uint4(context[8 * step], 0, context[8 * step + 4], 0);
#pragma unroll
        for (int pair = 0; pair < GATE_HIDDEN / 16; pair++) mma_pair(hidden, 2 * pair, a, gating->reduce[step][pair][lane]);
    }
    auto activated = [&](int tile) {
        const float2 bias = gating->reduce_bias[4 * tile + lane % 4];
        return pack(fmaxf(hidden[tile][0] + bias.x, 0.f), fmaxf(hidden[tile][1] + bias.y, 0.f));
    };
#pragma unroll
    for (int step = 0; step < GATE_HIDDEN / 16; step++) {
        const uint4 a = make_uint4(activated(2 * step), 0, activated(2 * step + 1), 0);
#pragma unroll
        for (int pair = 0; pair < GROWTH / 16; pair++) mma_pair(gates, 2 * pair, a, gating->expand[step][pair][lane]);
    }
#pragma unroll
    for (int tile = 0; tile < GROWTH / 8; tile++) {
        const float2 bias = gating->expand_bias[4 * tile + lane % 4];
        if (lane < 4)
            shared.gates[4 * tile + lane] = make_float2(__fdividef(1.f, 1.f + __expf(-gates[tile][0] - bias.x)),
                                                        __fdividef(1.f, 1.f + __expf(-gates[tile][1] - bias.y)));
    }
}

__device__ inline const Tail* fetch_tail(DenseShared& shared, const Slice* slices, int channels) {
    const Tail* tail = reinterpret_cast<const Tail*>(slices + (channels + 63) / 64);
    if (threadIdx.x < BOTTLENECK / 4)
        copy_async(reinterpret_cast<uint4*>(shared.bias + threadIdx.x), reinterpret_cast<const uint4*>(tail->bias + threadIdx.x));
#pragma unroll
    for (int i = 0; i < LOCAL_VECTORS; i += DENSE_THREADS) copy_async(shared.local + i + threadIdx.x, tail->local + i + threadIdx.x);
    commit_copies();
    return tail;
}

// Steps 2 and 3. `out` is the first of the channels that the layer adds.
__device__ inline void grow(const Squeezed& sums, DenseShared& shared, const Gating* __restrict__ gating, uint4* out, int time, int pitch, int dilation) {
    constexpr int ROWS = 32;
    const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    const bool convolves = ROWS * warp < DENSE_ROWS;
    await_copies<0>();
    __syncthreads();
#pragma unroll
    for (int pair = 0; pair < 2; pair++) keep_bottleneck(sums, pair, shared, time);
    WarpTile<ROWS, GROWTH> tile(ROWS * warp, time, 0, pitch);
    tile.begin(gating->local_bias, nullptr);
    __syncthreads();

    if (convolves) {
#pragma unroll
        for (int step = 0; step < 3 * BOTTLENECK / 16; step++) {
            auto operand = [&](int i) {
                const int row = MARGIN + min(ROWS * warp + 16 * i, DENSE_ROWS - 16) + lane % 16 + (step / 8 - 1) * dilation;
                return load_matrices(&shared.bottleneck[row][step % 8 * 2 + lane / 16]);
            };
            tile.multiply(operand, shared.local + step * 2 * GROWTH + lane);
        }
    } else {
        compute_gates(shared, gating);
    }
    __syncthreads();

    if (convolves) {
#pragma unroll
        for (int i = 0; i < GROWTH / 2; i++) {
            const float2 gate = shared.gates[lane % 4 * 4 + i / 4];
#pragma unroll
            for (auto& rows : tile.sums) rows[i / 4][i % 4] *= i % 2 ? gate.y : gate.x;
        }
        tile.finish(out, 1.f, false);
    }
}

// A piece comes with `given` channels.
#define DENSE_PARAMETERS const int *count, uint4 *pieces, const Slice *slices, int *counters, int time, int pitch, int given, int dilation

KERNEL(DENSE_THREADS, 2) dense_block(DENSE_PARAMETERS) {
    __shared__ DenseShared shared;
    if (blockIdx.y >= *count) return;
    uint4* piece = pieces + (size_t)blockIdx.y * time * (pitch / 8);

#pragma unroll 1
    for (int channels = given; channels < pitch; channels += GROWTH) {
        const Tail* tail = fetch_tail(shared, slices, channels);
        Squeezed sums = {};
        squeeze(sums, shared, piece, slices, (channels - 1) / 64, channels, time, pitch);
        grow(sums, shared, &tail->gating, piece + channels / 8, time, pitch, dilation);
        // No barrier here: the next layer meets one before it reads past its first 128 channels.
        slices = reinterpret_cast<const Slice*>(tail + 1);
    }
}

// For a few pieces: a thread block for each layer, which multiplies each slice as soon as the layers
// before it have written that. Only the last slice and steps 2 and 3 are left to run in a row. Their
// weights are fetched before the wait: the `Gating` into dynamic shared memory, for which Turing has no room.
//
// `counters` says for each piece how many channels are written, and is zero between two launches. A
// block waits only for blocks of a lower index, which the GPU starts first.
KERNEL(DENSE_THREADS, 2) dense_layers(DENSE_PARAMETERS) {
    __shared__ DenseShared shared;
    if (blockIdx.y >= *count) return;
    uint4* piece = pieces + (size_t)blockIdx.y * time * (pitch / 8);
    int* written = counters + blockIdx.y;
    const int channels = given + blockIdx.x * GROWTH;
    for (int earlier = given; earlier < channels; earlier += GROWTH)
        slices = reinterpret_cast<const Slice*>(reinterpret_cast<const Tail*>(slices + (earlier + 63) / 64) + 1);
    const Tail* tail = fetch_tail(shared, slices, channels);
    const Gating* gating = &tail->gating;
#if __CUDA_ARCH__ >= 800
    for (int i = threadIdx.x; i < sizeof(Gating) / sizeof(uint4); i += DENSE_THREADS)
        copy_async(dynamic_shared() + i, reinterpret_cast<const uint4*>(gating) + i);
    commit_copies();
    gating = reinterpret_cast<const Gating*>(dynamic_shared());
#endif

    Squeezed sums = {};
    squeeze(sums, shared, piece, slices, given / 64 - 1, channels, time, pitch);
#pragma unroll 1
    for (int slice = given / 64; 64 * slice < channels; slice++) {
        SliceInput input;
        uint4 weights[4][2];
        input.fetch_norm(slices[slice]);
#pragma unroll
        for (int step = 0; step < 4; step++) fetch_weights(weights[step], slices[slice], step);
        if (threadIdx.x == 0)
            while (load_acquire(written) < min(64 * (slice + 1), channels)) {}
        __syncthreads();
        input.fetch(piece, slice, channels, time, pitch);
        input.normalise(shared, slice);
        __syncthreads();
#pragma unroll
        for (int step = 0; step < 4; step++) multiply_step(sums, shared, slice, step, weights[step]);
    }
    grow(sums, shared, gating, piece + channels / 8, time, pitch, dilation);
    __syncthreads();
    if (threadIdx.x == 0) store_release(written, channels + GROWTH < pitch ? channels + GROWTH : 0);
}
