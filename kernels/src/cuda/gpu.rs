//! Finding the driver and its GPUs.

use std::fmt;

use cudarc::driver::result::{self, device};
use cudarc::driver::sys::{self, CUdevice_attribute as Attribute, CUresult};

use super::OpenError;
use super::driver::{OrFault, fault};
use crate::Fault;

/// CUDA 11.4, as the driver numbers it. It brought `cuGraphInstantiateWithFlags`; our PTX is 11.0's.
const OLDEST_CUDA: i32 = 11_040;

#[derive(Clone, Debug, serde::Serialize)]
pub struct Gpu {
    /// The `N` of `cuda:N`.
    pub ordinal: usize,
    pub name: String,
    /// Compute capability, major and minor.
    pub capability: (u32, u32),
    /// In bytes.
    pub memory: usize,
    pub multiprocessors: usize,
    /// The version of CUDA that its driver has, as that numbers it.
    #[serde(skip)]
    pub cuda: i32,
}

impl fmt::Display for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { ordinal, name, capability: (major, minor), memory, .. } = self;
        write!(
            f,
            "cuda:{ordinal}  {name}, {} MiB, compute capability {major}.{minor}",
            memory >> 20
        )
    }
}

/// The GPUs that the driver shows to this process: at least one. Takes no memory on any of them.
pub fn gpus() -> Result<Vec<Gpu>, OpenError> {
    let cuda = start_driver()?;
    match device::get_count().or_fault("count the GPUs")? {
        0 => Err(OpenError::NoGpu),
        count => Ok((0..count).map(|ordinal| describe(ordinal, cuda)).collect::<Result<_, _>>()?),
    }
}

/// Returns its version of CUDA.
fn start_driver() -> Result<i32, OpenError> {
    // SAFETY: this loads the system's libcuda, whose initialisers ask nothing of the caller.
    if !unsafe { sys::is_culib_present() } {
        return Err(OpenError::NoDriver);
    }
    match result::init() {
        Ok(()) => {}
        // The toolkit has a libcuda that is only for linking against.
        Err(error) if error.0 == CUresult::CUDA_ERROR_STUB_LIBRARY => {
            return Err(OpenError::NoDriver);
        }
        Err(error) if error.0 == CUresult::CUDA_ERROR_NO_DEVICE => return Err(OpenError::NoGpu),
        Err(error) => return Err(OpenError::NotReady(fault(error))),
    }
    let mut version = 0;
    // SAFETY: the pointer is to a live integer.
    unsafe { sys::cuDriverGetVersion(&mut version) }
        .result()
        .or_fault("report its driver's version")?;
    if version < OLDEST_CUDA {
        return Err(OpenError::OldDriver { major: version / 1000, minor: version % 1000 / 10 });
    }
    Ok(version)
}

fn describe(ordinal: i32, cuda: i32) -> Result<Gpu, Fault> {
    let query = || {
        let handle = device::get(ordinal)?;
        // SAFETY: the handle came from the driver.
        let attribute = |which| unsafe { device::get_attribute(handle, which) };
        Ok(Gpu {
            ordinal: ordinal as usize,
            name: device::get_name(handle)?,
            capability: (
                attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)? as u32,
                attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)? as u32,
            ),
            // SAFETY: as above.
            memory: unsafe { device::total_mem(handle) }?,
            multiprocessors: attribute(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?
                as usize,
            cuda,
        })
    };
    query().or_fault("describe itself")
}
