// Any convolution of a plan, as a matrix product whose left side is gathered on the way in.
//
// Rows are the output positions of all items, columns the output channels, and the depth runs over
// `[time tap][band tap][channel]`; weights are `[depth][column]`. A block computes 64 x 64 outputs,
// 4 x 4 a thread, 16 of the depth at a time, and does so once for each position that is pooled.
#pragma once
#include "../common.cuh"

constexpr int TILE = 64, SIDE = 16, EACH = TILE / SIDE;

// `before` is a scale and a shift for each input channel, and `gates` a factor for each item and
// output channel. They and `residual` may be null.
KERNEL(SIDE * SIDE, 2)
conv(const int* count, const float* __restrict__ in, const float* __restrict__ weights, const float* __restrict__ bias,
     const float2* __restrict__ before, const float* residual, const float* gates, float* out, float slope, Geometry g,
     int pool) {
    __shared__ float left[TILE][SIDE + 1], right[SIDE][TILE];
    const int positions = g.out.time * g.out.bands, rows = *count * positions;
    if (blockIdx.y * TILE >= rows) return;
    const int x = threadIdx.x % SIDE, y = threadIdx.x / SIDE;
    const int first_row = blockIdx.y * TILE + y, first_column = blockIdx.x * TILE + x;
    const int depth = g.time.taps * g.band.taps * g.in.channels;

    int item[EACH], time[EACH], band[EACH];
#pragma unroll
    for (int i = 0; i < EACH; i++) {
        const int row = min(first_row + SIDE * i, rows - 1);
        item[i] = row / positions;
        time[i] = row % positions / g.out.bands * pool * g.time.stride - g.time.padding;
        band[i] = row % g.out.bands * g.band.stride - g.band.padding;
    }

    for (int phase = 0; phase < pool; phase++) {
        float sums[EACH][EACH] = {};
        for (int start = 0; start < depth; start += SIDE) {
            const int tap = (start + x) / g.in.channels, channel = (start + x) % g.in.channels;
#pragma unroll
            for (int i = 0; i < EACH; i++) {
                const int t = time[i] + phase * g.time.stride + tap / g.band.taps * g.time.dilation;
                const int b = band[i] + tap % g.band.taps * g.band.dilation;
                float value = 0.f;
                if (start + x < depth && t >= 0 && t < g.in.time && b >= 0 && b < g.in.bands) {
                    value = in[(((size_t)item[i] * g.in.time + t) * g.in.bands + b) * g.in.pitch + channel];
                    if (before) value = fmaxf(value * before[channel].x + before[channel].y, 0.f);
                }
                left[y + SIDE * i][x] = value;
                const int column = first_column + SIDE * i;
                const bool inside = start + y < depth && column < g.out.channels;
                right[y][x + SIDE * i] = inside ? weights[(start + y) * g.out.channels + column] : 0.f;
            }
            __syncthreads();
#pragma unroll
            for (int k = 0; k < SIDE; k++)
#pragma unroll
                for (int i = 0; i < EACH; i++)
#pragma unroll
                    for (int j = 0; j < EACH; j++) sums[i][j] += left[y + SIDE * i][k] * right[k][x + SIDE * j];
            __syncthreads();
        }

#pragma unroll
        for (int i = 0; i < EACH; i++)
#pragma unroll
            for (int j = 0; j < EACH; j++) {
                const int row = first_row + SIDE * i, column = first_column + SIDE * j;
                if (row >= rows || column >= g.out.channels) continue;
                const size_t at = (size_t)row * g.out.pitch + column;
                float value = activate(sums[i][j] + bias[column] + (residual ? residual[at] : 0.f), slope);
                if (gates) value *= gates[item[i] * g.out.channels + column];
                out[at] = phase ? fmaxf(out[at], value) : value;
            }
    }
}
