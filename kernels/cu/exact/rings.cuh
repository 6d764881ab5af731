// Audio into the rings and out of them. Each row of the grid is one window.
#pragma once
#include "../common.cuh"

// `length` samples from `offset` of the upload, bound for position `start` of a ring.
struct Fresh {
    int ring, start, offset, length;
};

KERNEL(256, 1) store(const Fresh* __restrict__ runs, const float* __restrict__ upload, float* __restrict__ rings) {
    const Fresh run = runs[blockIdx.y];
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < run.length; i += gridDim.x * blockDim.x)
        rings[(size_t)run.ring * RING + ((run.start + i) & (RING - 1))] = upload[run.offset + i];
}

KERNEL(256, 1) gather(const int* count, const Source* sources, const float* rings, float* __restrict__ out) {
    const int item = blockIdx.y;
    if (item >= *count) return;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < WINDOW; i += gridDim.x * blockDim.x)
        out[(size_t)item * WINDOW + i] = sample(rings, sources[item], i);
}
