// An LSTM's cell. Every kernel rounds it alike, so that they give the same bits.
#pragma once
#include "instructions.cuh"

__device__ inline float quick_sigmoid_of_twice(float x) { return 0.5f * quick_tanh(x) + 0.5f; }

// Takes the gates' sums, those of the three sigmoids halved, and returns the hidden state.
__device__ inline float advance_cell(float& cell, float input, float forget, float candidate, float output) {
    const float added = __fmul_rn(quick_sigmoid_of_twice(input), quick_tanh(candidate));
    cell = fmaf(quick_sigmoid_of_twice(forget), cell, added);
    return quick_sigmoid_of_twice(output) * quick_tanh(cell);
}
