// The fp32 kernels: the whole exact mode, and the steps that the fast mode borrows from it.
#include "exact/conv.cuh"
#include "exact/filter_bank.cuh"
#include "exact/lstm.cuh"
#include "exact/rings.cuh"
#include "exact/small.cuh"
