// The recurrence of an LSTM layer, with its weights in registers from the first step to the last.
//
// A block runs one direction for 2, 4 or 8 items, which are the columns of the product; the rows are
// the gates. Each of 8 warps holds all four gates of 16 units, so a lane ends up with whole cells:
// units `2 (lane / 4)` and the next, in two columns. Only the hidden state passes through shared
// memory, with one barrier a step. Fewer than 8 items are repeated across the columns, and the lanes
// share out the cells, which leaves each fewer activations and so shortens the step.
//
// `projected` is `[item][time][direction][unit][gate]`, `recurrent` is
// `[direction][warp][gate][step][lane]`, and the output is `[item][time][direction][unit]`. The
// three sigmoid gates come halved, ready for tanh.
#pragma once
#include "cell.cuh"
#include "tile.cuh"

// Inputs are asked for this many steps early, to cover the latency of device memory. `time` is one
// more than a multiple of it.
constexpr int LSTM_AHEAD = 4;

// Before and after a step. A row has one vector more than its units, against bank conflicts.
using Hidden = uint4[2][8][LSTM_UNITS / 8 + 1];

// The direction is a constant so that a step computes no addresses: nothing would hide them.
template <int ITEMS, int DIRECTION>
__device__ inline void recur(int items, const uint2* __restrict__ projected, const uint4* __restrict__ recurrent,
                             __half* __restrict__ out, int time, Hidden& hidden) {
    // A lane's cells are so many units of so many items.
    constexpr int UNITS = ITEMS == 2 ? 1 : 2, OWN = ITEMS == 8 ? 2 : 1;
    constexpr int STEPS = LSTM_UNITS / 16, STRIDE = DIRECTION ? -2 * LSTM_UNITS : 2 * LSTM_UNITS;
    struct __align__(8 * UNITS) Input { uint2 gates[UNITS]; };
    struct __align__(2 * UNITS) Output { __half units[UNITS]; };
    const int lane = threadIdx.x % 32, warp = threadIdx.x / 32, first_item = lane % 4 * ITEMS / 4;
    const bool second = UNITS == 1 && lane % 2;
    const int first_unit = 16 * warp + lane / 4 * 2 + second;

    uint4 weights[4][STEPS];
#pragma unroll
    for (int i = 0; i < 4 * STEPS; i++)
        weights[i / STEPS][i % STEPS] = recurrent[((DIRECTION * 8 + warp) * 4 * STEPS + i) * 32 + lane];

    const uint2* from[OWN];
    __half* to[OWN];
    Input inputs[LSTM_AHEAD][OWN];
    Output outputs[OWN] = {};
    float cells[OWN][UNITS] = {};
#pragma unroll
    for (int own = 0; own < OWN; own++) {
        // Past the batch's end the last item is computed again, and written again with the same bits.
        const int item = min((int)blockIdx.y * ITEMS + first_item + own, items - 1);
        const int at = ((item * time + (DIRECTION ? time - 1 : 0)) * 2 + DIRECTION) * LSTM_UNITS + first_unit;
        from[own] = projected + at, to[own] = out + at;
#pragma unroll
        for (int i = 0; i < LSTM_AHEAD; i++) inputs[i][own] = *reinterpret_cast<const Input*>(from[own] + i * STRIDE);
    }
    auto write = [&](int turn) {
#pragma unroll
        for (int own = 0; own < OWN; own++) *reinterpret_cast<Output*>(to[own] + turn * STRIDE) = outputs[own];
    };

    auto step = [&](int turn, bool fetches, bool is_first) {
        float gates[4][4] = {};
#pragma unroll
        for (int own = 0; own < OWN; own++)
#pragma unroll
            for (int unit = 0; unit < 2; unit++) {
                const uint2 input = inputs[turn][own].gates[unit % UNITS];
                const float2 low = unpack(input.x), high = unpack(input.y);
                const int i = 2 * unit + own;
                gates[0][i] = low.x, gates[1][i] = low.y, gates[2][i] = high.x, gates[3][i] = high.y;
            }

        __syncthreads();
        uint4 state[STEPS / 2];
#pragma unroll
        for (int i = 0; i < STEPS / 2; i++) state[i] = load_matrices(&hidden[turn % 2][lane % 8 * ITEMS / 8][4 * i + lane / 8]);
#pragma unroll
        for (int own = 0; own < OWN; own++)
            if (fetches) inputs[turn][own] = *reinterpret_cast<const Input*>(from[own] + (turn + LSTM_AHEAD) * STRIDE);
        if (!is_first) {
            // Behind the products, where it delays nothing. Otherwise the assembler moves it back.
            write(turn - 1);
            __syncwarp();
        }
#pragma unroll
        for (int i = 0; i < STEPS / 2; i++)
#pragma unroll
            for (int gate = 0; gate < 4; gate++) {
                mma(gates[gate], weights[gate][2 * i], state[i].x, state[i].y);
                mma(gates[gate], weights[gate][2 * i + 1], state[i].z, state[i].w);
            }

#pragma unroll
        for (int own = 0; own < OWN; own++) {
#pragma unroll
            for (int unit = 0; unit < UNITS; unit++) {
                auto sum = [&](int gate) { return second ? gates[gate][2] : gates[gate][2 * unit + own]; };
                outputs[own].units[unit] = advance_cell(cells[own][unit], sum(0), sum(1), sum(2), sum(3));
            }
            __half* row = reinterpret_cast<__half*>(hidden[1 - turn % 2][first_item + own]);
            *reinterpret_cast<Output*>(row + first_unit) = outputs[own];
        }
    };

#pragma unroll 1
    for (int left = time; left >= LSTM_AHEAD; left -= LSTM_AHEAD) {
#pragma unroll
        for (int turn = 0; turn < LSTM_AHEAD; turn++) step(turn, turn + LSTM_AHEAD < left, turn == 0 && left == time);
#pragma unroll
        for (int own = 0; own < OWN; own++) from[own] += LSTM_AHEAD * STRIDE, to[own] += LSTM_AHEAD * STRIDE;
    }
    step(0, false, false);
    write(0);
}

#define LSTM_KERNEL(items)                                                                                       \
    KERNEL(256, 1)                                                                                               \
    lstm_##items(const int* count, const uint2* __restrict__ projected, const uint4* __restrict__ recurrent,     \
                 __half* __restrict__ out, int time) {                                                           \
        __shared__ Hidden hidden;                                                                                \
        if (blockIdx.y * items >= *count) return;                                                                \
        if (threadIdx.x < sizeof(hidden[0]) / sizeof(uint4)) reinterpret_cast<uint4*>(hidden)[threadIdx.x] = {}; \
        if (blockIdx.x == 0) recur<items, 0>(*count, projected, recurrent, out, time, hidden);                   \
        if (blockIdx.x == 1) recur<items, 1>(*count, projected, recurrent, out, time, hidden);                   \
    }
LSTM_KERNEL(8)
LSTM_KERNEL(4)
LSTM_KERNEL(2)
