// The fp16 kernels, compiled once for each tier. Products accumulate in fp32.
#include "fast/dense.cuh"
#include "fast/front.cuh"
#include "fast/gemm.cuh"
#include "fast/lstm.cuh"
#include "fast/patch.cuh"
#include "fast/small.cuh"
