//! The driver's objects, each freed when dropped. cudarc's safe layer is not used, because it
//! tracks every buffer with events, which costs time at each launch and gets in a capture's way.

mod memory;
mod stream;

use std::ffi::{CStr, CString};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use cudarc::driver::result::{self, DriverError};
use cudarc::driver::sys::{self, CUresult};
pub use memory::{Memory, Pinned};
pub use stream::{Graph, Launch, Stream};

use crate::Fault;

/// Each thread that a GPU can hold gets a stack, by default of 1 KiB: 264 MiB on an H100. Our
/// kernels need under 100 bytes, and the driver raises the limit for one that needs more.
const STACK_BYTES: usize = 256;

/// The driver's own words for an error.
pub fn fault(error: DriverError) -> Fault {
    let text = error.error_string().map_or("unknown error".into(), CStr::to_string_lossy);
    Fault(format!("{text} (CUDA error {})", error.0 as u32))
}

pub trait OrFault<T> {
    /// `action` finishes the sentence "the GPU could not …".
    fn or_fault(self, action: &str) -> Result<T, Fault>;
}

impl<T> OrFault<T> for Result<T, DriverError> {
    fn or_fault(self, action: &str) -> Result<T, Fault> {
        self.map_err(|error| {
            let remedy = match error.0 {
                CUresult::CUDA_ERROR_OUT_OF_MEMORY | CUresult::CUDA_ERROR_DEVICE_UNAVAILABLE => {
                    ". Stop another program that uses the GPU (`nvidia-smi` lists them)."
                }
                _ => "",
            };
            Fault(format!("the GPU could not {action}: {}{remedy}", fault(error)))
        })
    }
}

/// A GPU's primary context. Everything made in it keeps it alive.
pub struct Context {
    device: sys::CUdevice,
    handle: sys::CUcontext,
    /// The threads that wait for their queues.
    waiting: AtomicUsize,
}

// SAFETY: the driver lets any number of threads use a context at once.
unsafe impl Send for Context {}
// SAFETY: as above.
unsafe impl Sync for Context {}

impl Context {
    /// Opens the context, and enters it.
    pub fn new(ordinal: usize) -> Result<Arc<Self>, Fault> {
        let device = result::device::get(ordinal as i32).or_fault("be opened")?;
        // SAFETY: the device came from the driver.
        let handle = unsafe { result::primary_ctx::retain(device) }.or_fault("be opened")?;
        let context = Arc::new(Self { device, handle, waiting: AtomicUsize::new(0) });
        context.enter()?;
        result::ctx::set_limit(sys::CUlimit::CU_LIMIT_STACK_SIZE, STACK_BYTES)
            .or_fault("be opened")?;
        Ok(context)
    }

    /// Makes this the calling thread's context, as every other call needs it to be.
    pub fn enter(&self) -> Result<(), Fault> {
        // SAFETY: the context is retained for as long as `self` lives.
        unsafe { result::ctx::set_current(self.handle) }.or_fault("be selected")
    }

    pub fn free_bytes(&self) -> Result<usize, Fault> {
        Ok(result::mem_get_info().or_fault("report its free memory")?.0)
    }

    /// For `Drop`, which may run on any thread. Freeing fails only after a fault that has been reported.
    fn release(&self, free: impl FnOnce() -> Result<(), DriverError>) {
        let _ = self.enter().map(|()| free());
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: it was retained once, and whatever was made in it is gone.
        let _ = unsafe { result::primary_ctx::release(self.device) };
    }
}

/// Kernels, compiled from PTX by the driver or taken from its cache.
pub struct Module {
    context: Arc<Context>,
    handle: sys::CUmodule,
}

// SAFETY: a loaded module may be used from any thread.
unsafe impl Send for Module {}
// SAFETY: as above.
unsafe impl Sync for Module {}

/// A kernel of a module, valid for as long as that is.
#[derive(Clone, Copy)]
pub struct Function(sys::CUfunction);

// SAFETY: a kernel may be launched from any thread.
unsafe impl Send for Function {}
// SAFETY: as above.
unsafe impl Sync for Function {}

impl Module {
    pub fn load(context: &Arc<Context>, ptx: &str) -> Result<Self, Fault> {
        let ptx = CString::new(ptx).expect("PTX is text");
        // SAFETY: the text ends in a zero, and outlives the call.
        let handle = unsafe { result::module::load_data(ptx.as_ptr().cast()) }
            .or_fault("compile the kernels")?;
        Ok(Self { context: Arc::clone(context), handle })
    }

    /// Finds a kernel, and allows it so many bytes of dynamic shared memory.
    pub fn function(&self, name: &str, shared_bytes: usize) -> Result<Function, Fault> {
        let limit = sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        let symbol = CString::new(name).expect("a name is text");
        // SAFETY: the module is loaded, and the function is its own.
        let function = unsafe {
            result::module::get_function(self.handle, symbol).and_then(|function| {
                result::function::set_function_attribute(function, limit, shared_bytes as i32)
                    .map(|()| function)
            })
        };
        function.map(Function).or_fault(&format!("load the kernel {name}"))
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        // SAFETY: it is loaded, and this is its only owner.
        self.context.release(|| unsafe { result::module::unload(self.handle) });
    }
}
