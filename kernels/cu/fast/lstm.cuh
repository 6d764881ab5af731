// The recurrence of an LSTM layer, with its weights in registers from the first step to the last.
//
// A block runs one direction for 4 or 8 items, which are the columns of the product; the rows are
// the gates. Each of 8 warps holds all four gates of 16 units, so a lane ends up with whole cells:
// units `2 (lane / 4)` and the next, for one item or two. Only the hidden state passes through
// shared memory, with one barrier a step. With 4 items the odd columns idle, which halves the
// activations and so shortens the step.
//
// `projected` is `[item][time][direction][unit][gate]`, `recurrent` is
// `[direction][warp][gate][step][lane]`, and the output is `[item][time][direction][unit]`. The
// three sigmoid gates come halved, ready for tanh.
#pragma once
#include "tile.cuh"

template <int ITEMS>
__device__ inline void recur(const int* count, const uint4* __restrict__ projected, const uint4* __restrict__ recurrent,
                             unsigned* __restrict__ out, int time) {
    constexpr int OWN = ITEMS / 4, STEPS = LSTM_UNITS / 16, PAIRS = LSTM_UNITS / 2;
    // Inputs are asked for this many steps early, to cover the latency of device memory.
    constexpr int AHEAD = 4;
    // A row has one vector more than its units, against bank conflicts.
    __shared__ uint4 hidden[2][8][LSTM_UNITS / 8 + 1];
    const int items = *count, direction = blockIdx.x, lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    if (blockIdx.y * ITEMS >= items) return;
    const int first_item = blockIdx.y * ITEMS + lane % 4 * OWN, pair = 8 * warp + lane / 4;
    const int stride = direction ? -2 * PAIRS : 2 * PAIRS;

    uint4 weights[4][STEPS];
#pragma unroll
    for (int i = 0; i < 4 * STEPS; i++)
        weights[i / STEPS][i % STEPS] = recurrent[((direction * 8 + warp) * 4 * STEPS + i) * 32 + lane];
    for (int i = threadIdx.x; i < sizeof(hidden) / sizeof(uint4); i += blockDim.x)
        reinterpret_cast<uint4*>(hidden)[i] = make_uint4(0, 0, 0, 0);

    int at[OWN];
    uint4 inputs[AHEAD][OWN];
    float cells[OWN][2] = {};
#pragma unroll
    for (int own = 0; own < OWN; own++) {
        at[own] = ((min(first_item + own, items - 1) * time + (direction ? time - 1 : 0)) * 2 + direction) * PAIRS + pair;
#pragma unroll
        for (int i = 0; i < AHEAD; i++) inputs[i][own] = projected[at[own] + i * stride];
    }

    for (int start = 0; start < time; start += AHEAD) {
#pragma unroll
        for (int turn = 0; turn < AHEAD; turn++) {
            if (start + turn >= time) break;
            float gates[4][4] = {};
#pragma unroll
            for (int own = 0; own < OWN; own++) {
                const uint4 input = inputs[turn][own];
                const unsigned words[4] = {input.x, input.y, input.z, input.w};
#pragma unroll
                for (int i = 0; i < 4; i++) {
                    const float2 two = unpack(words[i]);
                    gates[i % 2 * 2][i / 2 * 2 + own] = two.x;
                    gates[i % 2 * 2 + 1][i / 2 * 2 + own] = two.y;
                }
                inputs[turn][own] = projected[at[own] + min(AHEAD, time - 1 - start - turn) * stride];
            }

            __syncthreads();
            uint4 state[STEPS / 2];
#pragma unroll
            for (int i = 0; i < STEPS / 2; i++) state[i] = load_matrices(&hidden[turn % 2][lane % 8][4 * i + lane / 8]);
#pragma unroll
            for (int i = 0; i < STEPS / 2; i++)
#pragma unroll
                for (int gate = 0; gate < 4; gate++) {
                    mma(gates[gate], weights[gate][2 * i], state[i].x, state[i].y);
                    mma(gates[gate], weights[gate][2 * i + 1], state[i].z, state[i].w);
                }

#pragma unroll
            for (int own = 0; own < OWN; own++) {
                float next[2];
#pragma unroll
                for (int unit = 0; unit < 2; unit++) {
                    const int i = 2 * unit + own;
                    const float added = __fmul_rn(quick_sigmoid_of_twice(gates[0][i]), quick_tanh(gates[2][i]));
                    cells[own][unit] = fmaf(quick_sigmoid_of_twice(gates[1][i]), cells[own][unit], added);
                    next[unit] = quick_sigmoid_of_twice(gates[3][i]) * quick_tanh(cells[own][unit]);
                }
                const unsigned both = pack(next[0], next[1]);
                reinterpret_cast<unsigned*>(hidden[1 - turn % 2][lane % 4 * 2 + own])[pair] = both;
                if (first_item + own < items) out[at[own]] = both;
                at[own] += stride;
            }
        }
    }
}

KERNEL(256, 1) lstm_8(const int* count, const uint4* projected, const uint4* recurrent, unsigned* out, int time) {
    recur<8>(count, projected, recurrent, out, time);
}

KERNEL(256, 1) lstm_4(const int* count, const uint4* projected, const uint4* recurrent, unsigned* out, int time) {
    recur<4>(count, projected, recurrent, out, time);
}
