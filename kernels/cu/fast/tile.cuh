// A warp's share of a matrix product, and how its weights and results are laid out.
//
// Memory moves in vectors: 16 bytes, or 8 halves. A step is 16 of the depth. Of a 16 x 8 tile of
// sums, a lane holds rows `lane / 4` and 8 further, and columns `2 (lane % 4)` and the next.
//
// Weights are packed as `[step][pair of tiles][lane]`, so one vector is a lane's operands for two
// tiles. The packing also deals the channels out to the columns, so that a lane's sums in
// neighbouring tiles are a run of 2, 4 or 8 consecutive channels and can be stored as they are.
#pragma once
#include "../common.cuh"
#include "instructions.cuh"

// Multiplies `a` by the pair of tiles that starts at `tile`.
template <int TILES>
__device__ inline void mma_pair(float (&sums)[TILES][4], int tile, uint4 a, uint4 b) {
    mma(sums[tile], a, b.x, b.y);
    mma(sums[tile + 1], a, b.z, b.w);
}

// What the convolution kernels share. `before` is a vector of scales and one of shifts for every 8
// input channels; it and `residual` may be null. `out` takes floats if `wide`, and else halves.
#define CONV_PARAMETERS                                                                                              \
    const int *count, const uint4 *__restrict__ in, const uint4 *__restrict__ weights, const float *__restrict__ bias, \
        const uint4 *__restrict__ before, const uint4 *__restrict__ residual, uint4 *__restrict__ out, float slope,    \
        Geometry g, int wide
#define CONV_ARGUMENTS count, in, weights, bias, before, residual, out, slope, g, wide

// ROWS x COLUMNS outputs of a convolution, with channels in runs of 8.
template <int ROWS, int COLUMNS>
struct WarpTile {
    static constexpr int DOWN = ROWS / 16, ACROSS = COLUMNS / 8;
    float sums[DOWN][ACROSS][4];
    int row, end_row, column, pitch;

    __device__ WarpTile(int first_row, int end_row, int first_column, int pitch)
        : row(first_row + threadIdx.x % 32 / 4), end_row(end_row), column(first_column + threadIdx.x % 4 * 8),
          pitch(pitch) {}

    // Calls `visit(tiles, upper or lower pair of sums, first channel, vector's index, row exists)`
    // for each of the lane's runs.
    template <class Visit>
    __device__ void for_each_run(Visit visit) {
#pragma unroll
        for (int group = 0; group < COLUMNS / 32; group++)
#pragma unroll
            for (int i = 0; i < 2 * DOWN; i++) {
                const int channel = column + 32 * group;
                visit(sums[i / 2] + 4 * group, i % 2 * 2, channel, (row + 8 * i) * (pitch / 8) + channel / 8,
                      row + 8 * i < end_row);
            }
    }

    // The sums start from the bias and the residual, whose loads then overlap the first copies.
    __device__ void begin(const float* __restrict__ bias, const uint4* __restrict__ residual) {
        for_each_run([&](float (*tiles)[4], int at, int channel, int vector, bool exists) {
            const uint4 added = residual && exists ? __ldg(residual + vector) : make_uint4(0, 0, 0, 0);
            const unsigned pairs[4] = {added.x, added.y, added.z, added.w};
#pragma unroll
            for (int j = 0; j < 4; j++) {
                const float2 own = reinterpret_cast<const float2*>(bias + channel)[j], pair = unpack(pairs[j]);
                tiles[j][at] = own.x + pair.x;
                tiles[j][at + 1] = own.y + pair.y;
            }
        });
    }

    // One step. `a(i)` gives the operand for the `i`th 16 rows, and `b` points at the lane's weights.
    template <class Left>
    __device__ void multiply(Left a, const uint4* b) {
        uint4 pairs[ACROSS / 2];
#pragma unroll
        for (int j = 0; j < ACROSS / 2; j++) pairs[j] = b[32 * j];
#pragma unroll
        for (int i = 0; i < DOWN; i++) {
            const uint4 left = a(i);
#pragma unroll
            for (int j = 0; j < ACROSS / 2; j++) mma_pair(sums[i], 2 * j, left, pairs[j]);
        }
    }

    __device__ void finish(uint4* out, float slope, bool wide) {
        for_each_run([&](float (*tiles)[4], int at, int, int vector, bool exists) {
            if (!exists) return;
            float x[8];
#pragma unroll
            for (int j = 0; j < 8; j++) x[j] = activate(tiles[j / 2][at + j % 2], slope);
            if (wide) {
                reinterpret_cast<float4*>(out)[2 * vector] = make_float4(x[0], x[1], x[2], x[3]);
                reinterpret_cast<float4*>(out)[2 * vector + 1] = make_float4(x[4], x[5], x[6], x[7]);
            } else {
                out[vector] = make_uint4(pack(x[0], x[1]), pack(x[2], x[3]), pack(x[4], x[5]), pack(x[6], x[7]));
            }
        });
    }
};
