// The recurrence of an LSTM layer: a block for each direction and item, a thread for each gate of
// each unit.
//
// `projected` is `[item][time][direction][gate][unit]`, with the biases added. `recurrent` is
// `[direction][from unit][gate][unit]`: half of it fits in registers, and the rest is read again
// at each step. The output is `[item][time][direction][unit]`.
#pragma once
#include "../common.cuh"

constexpr int GATES = 4 * LSTM_UNITS, KEPT = LSTM_UNITS / 2;

__device__ inline float sigmoid(float x) { return 1.f / (1.f + expf(-x)); }

KERNEL(GATES, 1)
lstm(const int* count, const float* __restrict__ projected, const float* __restrict__ recurrent,
     float* __restrict__ out, int time) {
    __shared__ float hidden[LSTM_UNITS], gates[GATES];
    const int direction = blockIdx.x, item = blockIdx.y, own = threadIdx.x;
    if (item >= *count) return;
    recurrent += direction * LSTM_UNITS * GATES + own;
    float kept[KEPT], cell = 0.f;
#pragma unroll
    for (int k = 0; k < KEPT; k++) kept[k] = recurrent[k * GATES];
    if (own < LSTM_UNITS) hidden[own] = 0.f;

    for (int step = 0; step < time; step++) {
        const size_t row = ((size_t)item * time + (direction ? time - 1 - step : step)) * 2 + direction;
        const float input = projected[row * GATES + own];
        __syncthreads();
        float sum = 0.f;
#pragma unroll
        for (int k = 0; k < KEPT; k++) sum += kept[k] * hidden[k];
#pragma unroll 16
        for (int k = KEPT; k < LSTM_UNITS; k++) sum += recurrent[k * GATES] * hidden[k];
        gates[own] = own / LSTM_UNITS == 2 ? tanhf(sum + input) : sigmoid(sum + input);
        __syncthreads();
        if (own < LSTM_UNITS) {
            cell = gates[LSTM_UNITS + own] * cell + gates[own] * gates[2 * LSTM_UNITS + own];
            out[row * LSTM_UNITS + own] = hidden[own] = gates[3 * LSTM_UNITS + own] * tanhf(cell);
        }
    }
}
