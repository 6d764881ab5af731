// Hopper's own instructions.
#pragma once
#include "../fast/instructions.cuh"

// How the right side of a product lies in shared memory, as bits of its descriptor. A vector is 8 of
// one column's depth.
enum class Layout : unsigned long long {
    // `[8 columns][2 vectors][column]`: the halves of the depth are 8 apart, and groups of 8 columns 16.
    Tiles = 8ull << 16 | 16ull << 32,
    // `[column][vector ^ column % 8]`, from a multiple of 1024 bytes: groups of 8 columns are 64 apart.
    Swizzled = 1ull << 62 | 64ull << 32,
};

// Says where a right side starts, in vectors, and how it is laid out.
struct Descriptor {
    unsigned low, high;

    // An address's upper bits name its block, and must go.
    __device__ Descriptor(const void* start, Layout layout)
        : low(shared_address(start) / 16 % (1 << 14) + (unsigned)layout), high((unsigned long long)layout >> 32) {}

    __device__ Descriptor operator+(int vectors) const {
        Descriptor moved = *this;
        moved.low += vectors;
        return moved;
    }
};

// Starts sums += a (64 x 16) * b (16 x 8 TILES) in a warpgroup. Each of its 4 warps has 16 rows, laid out as for `mma`.
template <int TILES>
__device__ inline void start_product(float (*sums)[4], uint4 a, Descriptor b) {
#define TILE(i) "+f"(sums[i][0]), "+f"(sums[i][1]), "+f"(sums[i][2]), "+f"(sums[i][3])
#define PRODUCT(shape, more_sums, left, right, ...)                                                              \
    asm volatile("{ .reg .b64 b; mov.b64 b, " right "; wgmma.mma_async.sync.aligned." shape ".f32.f16.f16 "      \
                 "{%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15" more_sums "}, " left ", b, 1, 1, 1, 0; }" \
                 : TILE(0), TILE(1), TILE(2), __VA_ARGS__                                                        \
                 : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b.low), "r"(b.high))
    static_assert(TILES == 4 || TILES == 5 || TILES == 8);
    if constexpr (TILES == 4) PRODUCT("m64n32k16", "", "{%16,%17,%18,%19}", "{%20,%21}", TILE(3));
    if constexpr (TILES == 5) PRODUCT("m64n40k16", ",%16,%17,%18,%19", "{%20,%21,%22,%23}", "{%24,%25}", TILE(3), TILE(4));
    if constexpr (TILES == 8)
        PRODUCT("m64n64k16", ",%16,%17,%18,%19,%20,%21,%22,%23,%24,%25,%26,%27,%28,%29,%30,%31", "{%32,%33,%34,%35}", "{%36,%37}",
                TILE(3), TILE(4), TILE(5), TILE(6), TILE(7));
#undef PRODUCT
#undef TILE
}

// Keeps the compiler from moving its own work on these registers across this point, in among the products.
__device__ inline void pin(float& x) { asm volatile("" : "+f"(x)::"memory"); }
__device__ inline void pin(uint4& x) { asm volatile("" : "+r"(x.x), "+r"(x.y), "+r"(x.z), "+r"(x.w)::"memory"); }
template <class Part, int PARTS>
__device__ inline void pin(Part (&parts)[PARTS]) {
#pragma unroll
    for (Part& part : parts) pin(part);
}

// Comes between other work on sums or operands, and a run of products.
__device__ inline void begin_products() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }

__device__ inline void commit_products() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

// Waits until at most the newest `PENDING` runs are under way.
template <int PENDING>
__device__ inline void await_products() {
    asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(PENDING) : "memory");
}

// Lets products read what ordinary stores and copies have put in shared memory.
__device__ inline void show_to_products() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

// Stores four 8 x 8 matrices, each transposed. Lane `8 m + c` says where column `c` of matrix `m` goes.
__device__ inline void store_transposed(uint4* column, uint4 m) {
    asm volatile("stmatrix.sync.aligned.m8n8.x4.trans.shared.b16 [%0], {%1,%2,%3,%4};" ::"r"(shared_address(column)),
                 "r"(m.x), "r"(m.y), "r"(m.z), "r"(m.w)
                 : "memory");
}

// The same place in another block of the cluster.
__device__ inline unsigned in_block(int rank, const void* pointer) {
    unsigned address;
    asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(address) : "r"(shared_address(pointer)), "r"(rank));
    return address;
}

__device__ inline void sync_cluster() { asm volatile("barrier.cluster.arrive.aligned; barrier.cluster.wait.aligned;" ::: "memory"); }

// A phase ends when so many threads have arrived, and so have the bytes that they expect.
struct Barrier {
    unsigned long long state;

    __device__ void init(int arrivals) {
        asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(shared_address(this)), "r"(arrivals) : "memory");
    }

    __device__ void arrive_expecting(int bytes) {
        asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(shared_address(this)), "r"(bytes) : "memory");
    }

    // Waits for the end of a phase. They count from 0.
    __device__ void wait(int phase) {
        asm volatile("{ .reg .pred over; again: mbarrier.try_wait.parity.shared.b64 over, [%0], %1; @!over bra again; }"
                     ::"r"(shared_address(this)), "r"(phase & 1)
                     : "memory");
    }

    // Stores a vector in another block, and counts its bytes at that block's twin of this barrier.
    __device__ void send(int rank, uint4* to, uint4 x) {
        asm volatile("st.async.shared::cluster.mbarrier::complete_tx::bytes.v4.b32 [%0], {%1,%2,%3,%4}, [%5];"
                     ::"r"(in_block(rank, to)), "r"(x.x), "r"(x.y), "r"(x.z), "r"(x.w), "r"(in_block(rank, this))
                     : "memory");
    }
};
