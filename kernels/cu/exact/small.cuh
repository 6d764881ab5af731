// The steps that need no tiling. Each row of the grid is one item.
#pragma once
#include "../common.cuh"
#include "lstm.cuh"

// Instance norm over `[time][channel]`, then a scale and a shift by channel, then the activation.
KERNEL(CHANNEL_THREADS, 1)
instance_norm(const int* count, const float* __restrict__ in, const float2* affine, float* __restrict__ out,
              float slope, int time, int channels) {
    if (blockIdx.y >= *count) return;
    const int numbers = time * channels;
    in += (size_t)blockIdx.y * numbers;
    out += (size_t)blockIdx.y * numbers;
    float sum = 0.f, spread = 0.f;
    for (int i = threadIdx.x; i < numbers; i += CHANNEL_THREADS) sum += in[i];
    const float mean = channel_sum(sum, channels) / time;
    for (int i = threadIdx.x; i < numbers; i += CHANNEL_THREADS) spread += (in[i] - mean) * (in[i] - mean);
    const float2 own = affine[threadIdx.x % channels];
    const float scale = own.x / sqrtf(channel_sum(spread, channels) / time + NORM_EPSILON);
    for (int i = threadIdx.x; i < numbers; i += CHANNEL_THREADS)
        out[i] = activate((in[i] - mean) * scale + own.y, slope);
}

constexpr int GATE_INPUTS = 128, GATE_HIDDEN = 64, GATE_OUTPUTS = 32;

// CAM++'s gate. Each of its two layers is `[input][output]` followed by the biases.
KERNEL(GATE_INPUTS, 1)
gate(const int* count, const float* __restrict__ in, const float* __restrict__ reduce, const float* __restrict__ expand,
     float* __restrict__ out, int time) {
    __shared__ float context[GATE_INPUTS], hidden[GATE_HIDDEN];
    const int item = blockIdx.y, own = threadIdx.x;
    if (item >= *count) return;
    float sum = 0.f;
    for (int t = 0; t < time; t++) sum += in[((size_t)item * time + t) * GATE_INPUTS + own];
    context[own] = 2.f * sum / time;
    __syncthreads();
    if (own < GATE_HIDDEN) {
        sum = reduce[GATE_INPUTS * GATE_HIDDEN + own];
        for (int k = 0; k < GATE_INPUTS; k++) sum += reduce[k * GATE_HIDDEN + own] * context[k];
        hidden[own] = fmaxf(sum, 0.f);
    }
    __syncthreads();
    if (own < GATE_OUTPUTS) {
        sum = expand[GATE_HIDDEN * GATE_OUTPUTS + own];
        for (int k = 0; k < GATE_HIDDEN; k++) sum += expand[k * GATE_OUTPUTS + own] * hidden[k];
        out[item * GATE_OUTPUTS + own] = sigmoid(sum);
    }
}

KERNEL(128, 1) statistics(const int* count, const float* in, const float* masks, float* out, int time, int width, int parts) {
    pool_statistics(count, in, masks, out, time, width, parts);
}

// One thread a frame. Frames of the input are `pitch` apart.
KERNEL(128, 1)
log_softmax(const int* count, const float* __restrict__ in, float* __restrict__ out, int time, int pitch, int classes) {
    const int t = blockIdx.x * blockDim.x + threadIdx.x;
    if (blockIdx.y >= *count || t >= time) return;
    in += ((size_t)blockIdx.y * time + t) * pitch;
    out += ((size_t)blockIdx.y * time + t) * classes;
    float top = in[0], sum = 0.f;
    for (int c = 1; c < classes; c++) top = fmaxf(top, in[c]);
    for (int c = 0; c < classes; c++) sum += expf(in[c] - top);
    for (int c = 0; c < classes; c++) out[c] = in[c] - top - logf(sum);
}

// Nothing but multiply-adds, 16 a thread and round: the profile's limit for arithmetic.
KERNEL(256, 1) ceiling(float* out, float factor, int rounds) {
    float chains[16], total = 0.f;
#pragma unroll
    for (int i = 0; i < 16; i++) chains[i] = threadIdx.x + i;
#pragma unroll 8
    for (int round = 0; round < rounds; round++)
#pragma unroll
        for (int i = 0; i < 16; i++) chains[i] = chains[i] * factor + 0.5f;
#pragma unroll
    for (int i = 0; i < 16; i++) total += chains[i];
    out[blockIdx.x * blockDim.x + threadIdx.x] = total;
}
