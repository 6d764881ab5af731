// Kaldi's filter bank, from the rings to `[item][row][band]`, one warp a frame.
//
// Point `lane + 32 r` of the 512-point FFT lives in register `r` of that lane. Decimation in
// frequency then pairs registers for four stages and lanes for five, and leaves the spectrum in
// bit-reversed order.
#pragma once
#include "../common.cuh"

constexpr int FRAME = 400, FRAME_SHIFT = 160, BINS = 256, POINTS_PER_LANE = 16, BANK_WARPS = 4;
constexpr float PRE_EMPHASIS = 0.97f, FLOAT_EPSILON = 1.1920929e-7f;

__device__ inline float2 rotate(float re, float im, float2 by) {
    return make_float2(re * by.x - im * by.y, re * by.y + im * by.x);
}

// `twiddles[k]` is exp(-2 pi i k / 512).
__device__ inline void fft(float2 (&x)[POINTS_PER_LANE], const float2* __restrict__ twiddles, int lane) {
#pragma unroll
    for (int stage = 0; stage < 4; stage++) {
        const int reach = 8 >> stage;
#pragma unroll
        for (int r = 0; r < POINTS_PER_LANE; r++) {
            if (r & reach) continue;
            const float2 a = x[r], b = x[r | reach];
            x[r] = make_float2(a.x + b.x, a.y + b.y);
            x[r | reach] = rotate(a.x - b.x, a.y - b.y, twiddles[(lane + 32 * (r % reach)) << stage]);
        }
    }
#pragma unroll
    for (int reach = 16; reach >= 1; reach /= 2) {
        const float sign = lane & reach ? -1.f : 1.f;
        const float2 twiddle = twiddles[lane & reach ? lane % reach * (BINS / reach) : 0];
#pragma unroll
        for (int r = 0; r < POINTS_PER_LANE; r++)
            x[r] = rotate(__shfl_xor_sync(WHOLE_WARP, x[r].x, reach) + sign * x[r].x,
                          __shfl_xor_sync(WHOLE_WARP, x[r].y, reach) + sign * x[r].y, twiddle);
    }
}

// Row `r` of an item is frame `frames[item][r]`, or `first_frame + r` without that table. Band `b`
// weighs `width` bins from `first_bins[b]` on by `triangles[..][b]`.
KERNEL(32 * BANK_WARPS, 1)
filter_bank(const int* count, const Source* sources, const float* rings, const unsigned short* frames,
            const float* __restrict__ taper, const float2* twiddles, const int* __restrict__ first_bins,
            const float* __restrict__ triangles, float* __restrict__ out, int width, int rows, int first_frame) {
    __shared__ float powers[BANK_WARPS][BINS];
    const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    const int item = blockIdx.y, row = blockIdx.x * BANK_WARPS + warp;
    if (item >= *count || row >= rows) return;
    const Source source = sources[item];
    const int start = FRAME_SHIFT * (frames ? frames[item * rows + row] : first_frame + row);

    float2 x[POINTS_PER_LANE];
    float sum = 0.f;
#pragma unroll
    for (int r = 0; r < POINTS_PER_LANE; r++) {
        const int n = lane + 32 * r;
        x[r].x = n < FRAME ? sample(rings, source, start + n) : 0.f;
        x[r].y = n < FRAME ? sample(rings, source, start + max(n - 1, 0)) : 0.f;
        sum += x[r].x;
    }
    const float mean = lane_sum(sum, 1, 16) / FRAME;
#pragma unroll
    for (int r = 0; r < POINTS_PER_LANE; r++) {
        const int n = lane + 32 * r;
        x[r] = make_float2(n < FRAME ? (x[r].x - mean - PRE_EMPHASIS * (x[r].y - mean)) * taper[n] : 0.f, 0.f);
    }

    fft(x, twiddles, lane);
    // Reversed, the odd points are the mirrored half of the spectrum.
    if (lane % 2 == 0) {
#pragma unroll
        for (int r = 0; r < POINTS_PER_LANE; r++)
            powers[warp][__brev(lane + 32 * r) >> (32 - 9)] = x[r].x * x[r].x + x[r].y * x[r].y;
    }
    __syncwarp();

    for (int band = lane; band < BANDS; band += 32) {
        float energy = 0.f;
        for (int i = 0; i < width; i++)
            energy += triangles[i * BANDS + band] * powers[warp][min(first_bins[band] + i, BINS - 1)];
        out[((size_t)item * rows + row) * BANDS + band] = logf(fmaxf(energy, FLOAT_EPSILON));
    }
}

// Subtracts each band's mean over an item's rows, in place.
KERNEL(CHANNEL_THREADS, 1) centre(const int* count, float* bank, int rows) {
    if (blockIdx.y >= *count) return;
    bank += (size_t)blockIdx.y * rows * BANDS;
    float sum = 0.f;
    for (int i = threadIdx.x; i < rows * BANDS; i += CHANNEL_THREADS) sum += bank[i];
    const float mean = channel_sum(sum, BANDS) / rows;
    for (int i = threadIdx.x; i < rows * BANDS; i += CHANNEL_THREADS) bank[i] -= mean;
}
