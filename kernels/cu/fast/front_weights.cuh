// The weights of one of front.cuh's convolutions, and a block's products with them.
//
// A step has a left operand for each time of a pool, and for each of `PARTS` equal parts of the
// channels. Weights are tile.cuh's, in runs of 2, and come straight from the cache. On Hopper the
// block is a warpgroup, and has them in shared memory: `[step][tile][half of the depth][column]`.
#pragma once
#include "tile.cuh"
#if __CUDA_ARCH__ == 900
#include "../hopper/instructions.cuh"
#endif

constexpr int FRONT_THREADS = 128, POOL = 3;
// How many stretches of time a block computes. On Hopper, they share one copying of the weights.
constexpr int FRONT_ROUNDS = __CUDA_ARCH__ == 900 ? 2 : 1;

template <int STEPS, int CHANNELS, int PARTS>
struct FrontWeights {
    static constexpr int STEP = 2 * CHANNELS, TILES = CHANNELS / 8 / PARTS;
    using Sums = float[POOL][CHANNELS / 8][4];
    using Operands = uint4[POOL][PARTS];

#if __CUDA_ARCH__ == 900
    __device__ FrontWeights(const uint4* __restrict__ weights) {
#pragma unroll
        for (int i = 0; i < STEPS * STEP; i += FRONT_THREADS) copy_async(dynamic_shared() + i + threadIdx.x, weights + i + threadIdx.x);
        commit_copies();
    }

    // Comes before the barrier that precedes the first step.
    __device__ void arrive() const {
        await_copies<0>();
        show_to_products();
    }

    __device__ void multiply(Sums& sums, Operands& left, int step) const {
        const Descriptor right = Descriptor(dynamic_shared(), Layout::Tiles) + step * STEP;
        if (step == 0) pin(sums);
        pin(left);
        begin_products();
#pragma unroll
        for (int i = 0; i < POOL * PARTS; i++)
            start_product<TILES>(sums[i / PARTS] + i % PARTS * TILES, left[i / PARTS][i % PARTS], right + i % PARTS * STEP / PARTS);
        commit_products();
        // The next operands are made while these are multiplied, as far ahead as registers allow.
        if (step < STEPS - 1) return await_products<PARTS == 1 ? 3 : 1>();
        await_products<0>();
        pin(sums);
    }
#else
    const uint4* __restrict__ weights;

    __device__ FrontWeights(const uint4* __restrict__ weights) : weights(weights + threadIdx.x % 32) {}

    __device__ void arrive() const {}

    __device__ void multiply(Sums& sums, Operands& left, int step) const {
#pragma unroll
        for (int tile = 0; tile < CHANNELS / 8; tile++) {
            const uint4 pair = __ldg(weights + step * STEP + tile / 2 * 32);
#pragma unroll
            for (int phase = 0; phase < POOL; phase++)
                mma(sums[phase][tile], left[phase][tile / TILES], tile % 2 ? pair.z : pair.x, tile % 2 ? pair.w : pair.y);
        }
    }
#endif
};
