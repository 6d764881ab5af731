// The fp16 kernels, compiled once for each tier. Products accumulate in fp32.
#include "fast/classifier.cuh"
#include "fast/dense.cuh"
#include "fast/front.cuh"
#include "fast/gemm.cuh"
#include "fast/linear.cuh"
#include "fast/lstm.cuh"
#include "fast/patch.cuh"
#include "fast/residual.cuh"
#include "fast/sinc.cuh"
#include "fast/small.cuh"
#if __CUDA_ARCH__ == 900
#include "hopper/ceiling.cuh"
#include "hopper/lstm_layer.cuh"
#include "hopper/residual.cuh"
#endif
