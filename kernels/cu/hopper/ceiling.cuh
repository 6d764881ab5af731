// Nothing but a warpgroup's products, 8 a round: the profile's limit for arithmetic. The operands
// vary from lane to lane, because a GPU clocks higher on zeros.
#pragma once
#include "../common.cuh"
#include "instructions.cuh"

KERNEL(256, 1) warpgroup_ceiling(float* out, float factor, int rounds) {
    __shared__ __align__(128) unsigned right[256];
    const unsigned a = pack(factor * threadIdx.x, -factor), b = pack(factor, factor * threadIdx.x - 1.f);
    right[threadIdx.x] = b;
    show_to_products();
    __syncthreads();
    float sums[2][4][4] = {};
#pragma unroll 1
    for (int round = 0; round < rounds; round++) {
        pin(sums);
        begin_products();
#pragma unroll
        for (int i = 0; i < 8; i++) start_product<4>(sums[i % 2], make_uint4(a, b, b, a), Descriptor(right, Layout::Tiles));
        commit_products();
        await_products<0>();
        pin(sums);
    }
    out[blockIdx.x * blockDim.x + threadIdx.x] = sums[0][0][0] + sums[1][0][0];
}
