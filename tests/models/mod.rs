//! Getting the weights: from hubs, which a local server plays, from the cache and from a folder.

mod a_first_download;
mod a_folder;
mod a_hub_that_fails;
mod hub;
#[path = "../../kernels/tests/common/onnx_export.rs"]
mod onnx_export;
