// Kaldi's filter bank, from the rings to `[item][row][band]`, one warp a frame.
//
// A frame's 512 samples go in pairs through a complex FFT of 256 points. Point `lane + 32 r` lives in
// register `r` of that lane. Decimation in frequency then pairs registers for three stages and lanes
// for five, and leaves the points in bit-reversed order.
#pragma once
#include "../common.cuh"

constexpr int FRAME = 400, FRAME_SHIFT = 160, BINS = 256, POINTS_PER_LANE = 8, BANK_WARPS = 4;
constexpr float PRE_EMPHASIS = 0.97f, FLOAT_EPSILON = 1.1920929e-7f;

__device__ inline float2 rotate(float re, float im, float2 by) {
    return make_float2(re * by.x - im * by.y, re * by.y + im * by.x);
}

// `twiddles[k]` is exp(-2 pi i k / 512).
__device__ inline void fft(float2 (&x)[POINTS_PER_LANE], const float2* __restrict__ twiddles, int lane) {
#pragma unroll
    for (int stage = 0; stage < 3; stage++) {
        const int reach = 4 >> stage;
#pragma unroll
        for (int r = 0; r < POINTS_PER_LANE; r++) {
            if (r & reach) continue;
            const float2 a = x[r], b = x[r | reach];
            x[r] = make_float2(a.x + b.x, a.y + b.y);
            x[r | reach] = rotate(a.x - b.x, a.y - b.y, twiddles[(lane + 32 * (r % reach)) << (stage + 1)]);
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
// weighs the bins that `spans[b]` gives, as the first and their number, by `triangles[..][b]`.
KERNEL(32 * BANK_WARPS, 1)
filter_bank(const int* count, const Source* sources, const float* rings, const unsigned short* frames,
            const float2* __restrict__ taper, const float2* twiddles, const int2* __restrict__ spans,
            const float* __restrict__ triangles, float* __restrict__ out, int rows, int first_frame) {
    // One more after every 8, against bank conflicts.
    __shared__ float2 points[BANK_WARPS][BINS + BINS / 8];
    __shared__ float powers[BANK_WARPS][BINS];
    const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    const int item = blockIdx.y, row = blockIdx.x * BANK_WARPS + warp;
    if (item >= *count || row >= rows) return;
    const Source source = sources[item];
    const int start = FRAME_SHIFT * (frames ? frames[item * rows + row] : first_frame + row);

    float2 x[POINTS_PER_LANE];
    float before[POINTS_PER_LANE], sum = 0.f;
#pragma unroll
    for (int r = 0; r < POINTS_PER_LANE; r++) {
        const int n = 2 * (lane + 32 * r);
        auto at = [&](int index) { return n < FRAME ? sample(rings, source, start + index) : 0.f; };
        before[r] = at(max(n - 1, 0)), x[r] = make_float2(at(n), at(n + 1));
        sum += x[r].x + x[r].y;
    }
    const float mean = lane_sum(sum, 1, 16) / FRAME;
#pragma unroll
    for (int r = 0; r < POINTS_PER_LANE; r++) {
        const int n = lane + 32 * r;
        const float2 weights = 2 * n < FRAME ? taper[n] : float2{};
        auto emphasised = [&](float now, float last) { return now - mean - PRE_EMPHASIS * (last - mean); };
        x[r] = make_float2(emphasised(x[r].x, before[r]) * weights.x, emphasised(x[r].y, x[r].x) * weights.y);
    }

    fft(x, twiddles, lane);
    auto point = [&](unsigned k) -> float2& { return points[warp][k + k / 8]; };
#pragma unroll
    for (int r = 0; r < POINTS_PER_LANE; r++) point(__brev(lane + 32 * r) >> (32 - 8)) = x[r];
    __syncwarp();
    // A point and its mirror give twice the spectra of the even and of the odd samples.
#pragma unroll
    for (int r = 0; r < POINTS_PER_LANE; r++) {
        const unsigned k = lane + 32 * r;
        const float2 a = point(k), b = point(-k % BINS), odd = rotate(a.y + b.y, b.x - a.x, twiddles[k]);
        const float re = a.x + b.x + odd.x, im = a.y - b.y + odd.y;
        powers[warp][k] = (re * re + im * im) / 4;
    }
    __syncwarp();

    for (int band = lane; band < BANDS; band += 32) {
        const int2 span = spans[band];
        float energy = 0.f;
        for (int i = 0; i < span.y; i++) energy += triangles[i * BANDS + band] * powers[warp][span.x + i];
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
