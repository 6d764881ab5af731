//! The CUDA back end: our own kernels, run through the driver alone.
