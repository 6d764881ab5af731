// Segmentation's end: three linear layers, 256 to 128 to 128 to the classes, and their log-softmax.
//
// A warp takes 32 rows through all of it in registers, with weights straight from the cache. They
// are tile.cuh's, in runs of 8, one layer after the other, as are the biases. The depth is dealt out
// in the same runs, so a vector of the input, or a run of one layer's sums, is a lane's operand for
// two steps of the next. The classes are padded to 32, and are all in the first lane's run.
#pragma once
#include "tile.cuh"

constexpr int CLASSIFIER_THREADS = 128, CLASSIFIER_ROWS = 32, CLASSES = 7;

// `run(i, group)` gives the lane's run of those 32 input channels, in the `i`th of its rows.
template <int DEPTH, int OUTPUTS, class Run>
__device__ inline auto classifier_layer(const uint4*& weights, const float*& bias, Run run) {
    WarpTile<CLASSIFIER_ROWS, OUTPUTS> tile(0, 0, 0, 0);
    tile.begin(bias, nullptr);
#pragma unroll
    for (int step = 0; step < DEPTH / 16; step++) {
        auto operand = [&](int i) {
            const uint4 upper = run(2 * i, step / 2), lower = run(2 * i + 1, step / 2);
            return step % 2 ? make_uint4(upper.z, lower.z, upper.w, lower.w) : make_uint4(upper.x, lower.x, upper.y, lower.y);
        };
        tile.multiply(operand, weights + step * 2 * OUTPUTS);
    }
    weights += DEPTH * OUTPUTS / 8, bias += OUTPUTS;
    return tile;
}

KERNEL(CLASSIFIER_THREADS, 2)
classifier(const int* count, const uint4* __restrict__ in, const uint4* weights, const float* bias, float* __restrict__ out,
           float slope, int time) {
    constexpr int INPUTS = 2 * LSTM_UNITS;
    const int lane = threadIdx.x % 32, rows = *count * time;
    const int first_row = (blockIdx.y * CLASSIFIER_THREADS + threadIdx.x) / 32 * CLASSIFIER_ROWS;
    if (first_row >= rows) return;
    auto row = [&](int i) { return first_row + lane / 4 + 8 * i; };
    auto loaded = [&](int i, int group) { return __ldg(in + min(row(i), rows - 1) * (INPUTS / 8) + 4 * group + lane % 4); };
    auto activated = [&](const auto& tile) {
        return [&](int i, int group) {
            auto word = [&](int j) {
                const float* pair = tile.sums[i / 2][4 * group + j] + i % 2 * 2;
                return pack(activate(pair[0], slope), activate(pair[1], slope));
            };
            return make_uint4(word(0), word(1), word(2), word(3));
        };
    };
    weights += lane;
    const auto first = classifier_layer<INPUTS, LSTM_UNITS>(weights, bias, loaded);
    const auto second = classifier_layer<LSTM_UNITS, LSTM_UNITS>(weights, bias, activated(first));
    const auto scores = classifier_layer<LSTM_UNITS, 32>(weights, bias, activated(second));

    // The four lanes of a row take one of the first lane's rows each.
    float x[CLASSES], top = -INFINITY, sum = 0.f;
#pragma unroll
    for (int c = 0; c < CLASSES; c++) {
#pragma unroll
        for (int i = 0; i < 4; i++) {
            const float score = __shfl_sync(WHOLE_WARP, scores.sums[i / 2][c / 2][i % 2 * 2 + c % 2], 0, 4);
            if (i == 0 || i == lane % 4) x[c] = score;
        }
        top = fmaxf(top, x[c]);
    }
#pragma unroll
    for (const float score : x) sum += expf(score - top);
    if (row(lane % 4) >= rows) return;
#pragma unroll
    for (int c = 0; c < CLASSES; c++) out[row(lane % 4) * CLASSES + c] = x[c] - top - logf(sum);
}
