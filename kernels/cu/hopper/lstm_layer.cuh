// A whole LSTM layer for a large batch: what linear.cuh and lstm.cuh do in turn, with the same bits,
// but the inputs' part of the gates never goes to memory.
//
// One direction's weights fill the registers of two multiprocessors. So a cluster of two blocks runs
// one direction for 32 items, which are the columns of the product, and each block has 64 of the
// units. A warp has 8 units in two tiles of rows, `[gate][unit]`, so a lane ends up with whole
// cells: unit `lane / 4` of 8 items.
//
// A step adds the hidden state's product to the sums, advances the cells, and sends the new state to
// both blocks. While that is under way, it begins the next step's sums from the inputs.
//
// `in` is `[item][time][channel]`, and `out` is `[item][time][direction][unit]`. `weights` are
// `[direction][8 units][tile][step][lane]`, the inputs' steps first, and `bias` is
// `[direction][unit][gate]`.
#pragma once
#include "../common.cuh"
#include "../fast/cell.cuh"
#include "instructions.cuh"

constexpr int LAYER_ITEMS = 32, LAYER_THREADS = 256, LAYER_WARPS = LAYER_THREADS / 32;
// The inputs of this many times are in shared memory, or on their way.
constexpr int LAYER_TIMES = 8;

template <int DEPTH>
struct LayerShared {
    uint4 inputs[LAYER_TIMES][DEPTH / 64][LAYER_ITEMS][8];  // swizzled
    // After even and after odd steps.
    uint4 hidden[2][LSTM_UNITS / 16][LAYER_ITEMS / 8][2][8];
    float4 bias[LSTM_UNITS / 2];
    // A phase ends with a step's hidden state whole, and the inputs of two steps later in place.
    Barrier ready[2];
};

#define LAYER_PARAMETERS                                                                                              \
    const int *count, const uint4 *__restrict__ in, const uint4 *__restrict__ weights, const float4 *__restrict__ bias, \
        uint4 *__restrict__ out, int time

template <int DEPTH>
__device__ inline void lstm_layer(LAYER_PARAMETERS) {
    constexpr int INPUT_STEPS = DEPTH / 16, STEPS = INPUT_STEPS + LSTM_UNITS / 16;
    constexpr int IN_PITCH = DEPTH / 8, OUT_PITCH = 2 * LSTM_UNITS / 8;
    auto& shared = *reinterpret_cast<LayerShared<DEPTH>*>(dynamic_shared());
    if (blockIdx.y * LAYER_ITEMS >= *count) return;
    const unsigned thread = threadIdx.x, lane = thread % 32, rank = blockIdx.x % 2, backwards = blockIdx.x / 2;
    // Which of both directions' vectors of 8 units is this warp's.
    const unsigned units = blockIdx.x * LAYER_WARPS + thread / 32;
    // Past the batch's end the last item is computed again, and written again with the same bits.
    auto first_row = [&](int item) { return min((int)blockIdx.y * LAYER_ITEMS + item, *count - 1) * time + backwards * (time - 1); };
    const int stride = 1 - 2 * backwards;
    const unsigned from = first_row(thread / 8) * IN_PITCH + thread % 8, to = first_row(lane) * OUT_PITCH + units;

    auto fetch = [&](unsigned t) {
        const uint4* row = in + (from + t * stride * IN_PITCH);
#pragma unroll
        for (int i = 0; i < DEPTH / 64; i++)
            copy_async(&shared.inputs[t % LAYER_TIMES][i][thread / 8][(thread ^ thread / 8) % 8], row + 8 * i, t < time);
        commit_copies();
    };
#pragma unroll 1
    for (int t = 0; t < LAYER_TIMES - 1; t++) fetch(t);
    if (thread < 2) shared.ready[thread].init(LAYER_WARPS);
    // The lane's item in a hidden state.
    auto vector_of = [&](int parity, int units) { return &shared.hidden[parity][units / 2][lane / 8][units % 2][lane % 8]; };
    for (int i = thread / 32; i < LSTM_UNITS / 8; i += LAYER_WARPS) *vector_of(1, i) = {};
    if (thread < LSTM_UNITS / 2) shared.bias[thread] = bias[blockIdx.x * LSTM_UNITS / 2 + thread];
    uint4 filters[2][STEPS];
#pragma unroll
    for (int i = 0; i < 2 * STEPS; i++) filters[i / STEPS][i % STEPS] = weights[(units * 2 * STEPS + i) * 32 + lane];
    float cells[LAYER_ITEMS / 4] = {};
    await_copies<LAYER_TIMES - 3>();
    show_to_products();
    sync_cluster();

#pragma unroll 1
    for (unsigned t = 0; t < time; t++) {
        float sums[2][LAYER_ITEMS / 8][4];
        auto sum = [&](int gate, int item) -> float& { return sums[gate / 2][item / 2][gate % 2 * 2 + item % 2]; };
        auto multiply = [&](int step, Descriptor right) {
#pragma unroll
            for (int tile = 0; tile < 2; tile++) start_product<LAYER_ITEMS / 8>(sums[tile], filters[tile][step], right);
        };
        const Descriptor inputs(shared.inputs[t % LAYER_TIMES], Layout::Swizzled), hidden(shared.hidden[(t + 1) % 2], Layout::Tiles);
        const float4 own = shared.bias[thread / 4];
#pragma unroll
        for (int i = 0; i < LAYER_ITEMS / 4; i++) sum(0, i) = own.x, sum(1, i) = own.y, sum(2, i) = own.z, sum(3, i) = own.w;
        pin(sums);
        begin_products();
#pragma unroll
        for (int step = 0; step < INPUT_STEPS; step++) multiply(step, inputs + (step / 4 * LAYER_ITEMS * 8 + step % 4 * 2));
        commit_products();
        await_products<0>();
        pin(sums);
        // As a small batch does, which stores these sums.
#pragma unroll
        for (int i = 0; i < LAYER_ITEMS / 2; i++) {
            float &first = sum(i % 4, i / 4 * 2), &second = sum(i % 4, i / 4 * 2 + 1);
            const float2 rounded = unpack(pack(first, second));
            first = rounded.x, second = rounded.y;
        }

        pin(sums);
        if (t > 0) shared.ready[(t - 1) % 2].wait((t - 1) / 2);
        show_to_products();
        begin_products();
#pragma unroll
        for (int step = INPUT_STEPS; step < STEPS; step++) multiply(step, hidden + 2 * LAYER_ITEMS * (step - INPUT_STEPS));
        commit_products();
        fetch(t + LAYER_TIMES - 1);
        await_products<0>();
        pin(sums);

        auto state = [&](int item) { return advance_cell(cells[item], sum(0, item), sum(1, item), sum(2, item), sum(3, item)); };
        auto word = [&](int tile) { return pack(state(2 * tile), state(2 * tile + 1)); };
        uint4* const mine = vector_of(t % 2, units % (LSTM_UNITS / 8));
        store_transposed(mine, make_uint4(word(0), word(1), word(2), word(3)));
        await_copies<LAYER_TIMES - 3>();
        __syncwarp();
        const uint4 vector = *mine;
        shared.ready[t % 2].send(1 - rank, mine, vector);
        if (lane == 0) shared.ready[t % 2].arrive_expecting(32 * sizeof(uint4));
        out[to + t * stride * OUT_PITCH] = vector;
    }
    // Neither block may leave while the other writes to it.
    await_copies<0>();
    shared.ready[(time - 1) % 2].wait((time - 1) / 2);
}

#define LAYER_KERNEL(depth)                                                            \
    KERNEL(LAYER_THREADS, 1) __cluster_dims__(2, 1, 1) lstm_layer_##depth(LAYER_PARAMETERS) { \
        lstm_layer<depth>(count, in, weights, bias, out, time);                        \
    }
LAYER_KERNEL(64)
LAYER_KERNEL(256)
