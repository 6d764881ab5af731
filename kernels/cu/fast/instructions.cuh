// The instructions that C++ cannot spell, as far as all tiers have them or a stand-in.
#pragma once
#include <cuda_fp16.h>

// How many slices of a matrix product are in shared memory at once. Without asynchronous copies a
// third would only take room.
constexpr int STAGES = __CUDA_ARCH__ >= 800 ? 4 : 2;

__device__ inline uint4* dynamic_shared() {
    // As Hopper's swizzled layout needs it.
    extern __shared__ __align__(1024) uint4 memory[];
    return memory;
}

// sums (16 x 8) += a (16 x 16) * b (16 x 8).
__device__ inline void mma(float (&sums)[4], uint4 a, unsigned b0, unsigned b1) {
#if __CUDA_ARCH__ >= 800
    asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b0), "r"(b1));
#else
    asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5}, {%8}, {%0,%1,%2,%3};\n\t"
        "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%6,%7}, {%9}, {%0,%1,%2,%3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b0), "r"(b1));
#endif
}

// Instructions take addresses in shared memory as 32-bit numbers.
__device__ inline unsigned shared_address(const void* pointer) { return __cvta_generic_to_shared(pointer); }

// Four 8 x 8 matrices from shared memory. Lane `8 m + r` points at row `r` of matrix `m`.
__device__ inline uint4 load_matrices(const uint4* row) {
    uint4 m;
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
                 : "=r"(m.x), "=r"(m.y), "=r"(m.z), "=r"(m.w)
                 : "r"(shared_address(row))
                 : "memory");
    return m;
}

// The same, with each matrix transposed.
__device__ inline uint4 load_transposed(const uint4* row) {
    uint4 m;
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0,%1,%2,%3}, [%4];"
                 : "=r"(m.x), "=r"(m.y), "=r"(m.z), "=r"(m.w)
                 : "r"(shared_address(row))
                 : "memory");
    return m;
}

// Starts a copy to shared memory. Unless `present`, it writes zeros and `from` is not read.
__device__ inline void copy_async(uint4* to, const uint4* from, bool present = true) {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(shared_address(to)),
                 "l"(from), "r"(present ? 16 : 0)
                 : "memory");
#else
    *to = present ? __ldg(from) : make_uint4(0, 0, 0, 0);
#endif
}

// Closes a group of this thread's copies.
__device__ inline void commit_copies() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

// Waits until at most the newest `PENDING` groups are under way.
template <int PENDING>
__device__ inline void await_copies() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_group %0;" ::"n"(PENDING) : "memory");
#endif
}

// A load that sees what other thread blocks have written.
__device__ inline uint4 load_shared_cache(const uint4* from) {
    uint4 x;
    asm volatile("ld.global.cg.v4.u32 {%0,%1,%2,%3}, [%4];" : "=r"(x.x), "=r"(x.y), "=r"(x.z), "=r"(x.w) : "l"(from) : "memory");
    return x;
}

// A store without a branch, across which the assembler would move nothing.
__device__ inline void store_if(bool wanted, uint4* to, uint4 x) {
    asm volatile("{ .reg .pred p; setp.ne.s32 p, %0, 0; @p st.global.v4.u32 [%1], {%2,%3,%4,%5}; }" ::"r"((int)wanted), "l"(to),
                 "r"(x.x), "r"(x.y), "r"(x.z), "r"(x.w)
                 : "memory");
}

// Whoever reads this value with `load_acquire` also sees all that was written before it.
__device__ inline void store_release(int* to, int value) {
    asm volatile("st.release.gpu.global.s32 [%0], %1;" ::"l"(to), "r"(value) : "memory");
}

__device__ inline int load_acquire(const int* from) {
    int value;
    asm volatile("ld.acquire.gpu.global.s32 %0, [%1];" : "=r"(value) : "l"(from) : "memory");
    return value;
}

// Good to 11 bits, as fp16 is.
__device__ inline float quick_tanh(float x) {
    asm("tanh.approx.f32 %0, %0;" : "+f"(x));
    return x;
}

// Two halves travel as one word, the first in the low bits.
__device__ inline unsigned pack(float first, float second) {
    const __half2 pair = __floats2half2_rn(first, second);
    return reinterpret_cast<const unsigned&>(pair);
}

__device__ inline unsigned pack_relu(float first, float second) {
#if __CUDA_ARCH__ >= 800
    unsigned pair;
    asm("cvt.rn.relu.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(second), "f"(first));
    return pair;
#else
    return pack(fmaxf(first, 0.f), fmaxf(second, 0.f));
#endif
}

__device__ inline float2 unpack(unsigned pair) { return __half22float2(reinterpret_cast<const __half2&>(pair)); }

// relu(x * scale + shift), on two halves.
__device__ inline unsigned norm_relu(unsigned x, unsigned scale, unsigned shift) {
#if __CUDA_ARCH__ >= 800
    asm("fma.rn.relu.f16x2 %0, %0, %1, %2;" : "+r"(x) : "r"(scale), "r"(shift));
#else
    asm("{ .reg .b32 positive;\n\t"
        "fma.rn.f16x2 %0, %0, %1, %2;\n\t"
        "set.gt.u32.f16x2 positive, %0, %3;\n\t"
        "and.b32 %0, %0, positive; }"
        : "+r"(x)
        : "r"(scale), "r"(shift), "r"(0));
#endif
    return x;
}
