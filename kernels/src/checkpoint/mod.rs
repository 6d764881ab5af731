//! Named tensors, read from a PyTorch checkpoint, a safetensors file or an ONNX file.

pub(crate) mod onnx;
mod pickle;
mod torch;

use std::collections::BTreeMap;

use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};

/// The largest file read, and the most that its tensors may hold: nine times the largest network.
pub const MAX_BYTES: usize = 256 << 20;

/// Safetensors has no checksum of its own, so the files written here keep one in their metadata.
const CHECKSUM_KEY: &str = "diarized_crc32";

/// Why a file does not hold a network's weights. Each message reads on from the file's name.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("is cut off or damaged ({0})")]
    Damaged(String),
    #[error("is neither a PyTorch checkpoint nor a safetensors or ONNX file")]
    UnknownFormat,
    #[error("is only a Git LFS pointer to the real file")]
    LfsPointer,
    #[error("holds more than {} MiB", MAX_BYTES >> 20)]
    TooLarge,
    #[error("stores {name:?} as {kind:?}, and only 32-bit floats are read")]
    NotFloat32 { name: String, kind: String },
    #[error("holds another network: it has no tensor {0:?}")]
    Missing(String),
    #[error("holds another network: {name:?} has the shape {found:?}, not {wanted:?}")]
    Shape { name: String, found: Vec<usize>, wanted: Vec<usize> },
    #[error("holds another network: it has {found} tensors named {prefix}*, not {wanted}")]
    Count { prefix: String, found: usize, wanted: usize },
    #[error("has a NaN or an infinity in {0:?}")]
    NotFinite(String),
    #[error("holds other weights than the published ones: the network's results differ")]
    OtherWeights,
}

impl Error {
    fn damaged(cause: impl ToString) -> Self {
        Self::Damaged(cause.to_string())
    }
}

/// Numbers in row-major order, as many as the shape says.
#[derive(Clone, Debug, PartialEq)]
struct Tensor {
    shape: Vec<usize>,
    values: Vec<f32>,
}

/// The float tensors of a file. Integer tensors are no weights, and are left out.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Checkpoint(BTreeMap<String, Tensor>);

impl Checkpoint {
    /// Reads any of the formats. Nothing in the file is run.
    pub fn parse(bytes: &[u8]) -> Result<Self, Error> {
        match bytes {
            _ if bytes.len() > MAX_BYTES => Err(Error::TooLarge),
            [b'P', b'K', 3, 4, ..] => torch::parse(bytes),
            // The length of a JSON header, then the header.
            [_, _, _, _, 0, 0, 0, 0, b'{', ..] => Self::from_safetensors(bytes),
            // The first field of an ONNX model: the version of its format.
            [8, 1..=127, ..] => onnx::parse(bytes),
            [] => Err(Error::damaged("it is empty")),
            _ if bytes.starts_with(b"version https://git-lfs") => Err(Error::LfsPointer),
            _ => Err(Error::UnknownFormat),
        }
    }

    fn from_safetensors(bytes: &[u8]) -> Result<Self, Error> {
        let mut checkpoint = Self::default();
        for (name, view) in SafeTensors::deserialize(bytes).map_err(Error::damaged)?.iter() {
            match view.dtype() {
                Dtype::F32 => checkpoint.insert(name, view.shape(), floats(view.data())),
                kind @ (Dtype::F16 | Dtype::BF16 | Dtype::F64) => {
                    return Err(Error::NotFloat32 { name: name.into(), kind: kind.to_string() });
                }
                _ => {}
            }
        }
        let (_, header) = SafeTensors::read_metadata(bytes).map_err(Error::damaged)?;
        match header.metadata().as_ref().and_then(|metadata| metadata.get(CHECKSUM_KEY)) {
            Some(sum) if *sum != checkpoint.checksum() => Err(Error::damaged("wrong checksum")),
            _ => Ok(checkpoint),
        }
    }

    fn checksum(&self) -> String {
        let mut crc = crc32fast::Hasher::new();
        for (name, tensor) in &self.0 {
            crc.update(name.as_bytes());
            crc.update(bytemuck::cast_slice(&tensor.values));
        }
        format!("{:08x}", crc.finalize())
    }

    /// The bytes of a safetensors file that parses to the same tensors.
    pub fn to_safetensors(&self) -> Result<Vec<u8>, safetensors::SafeTensorError> {
        let mut views = Vec::new();
        for (name, Tensor { shape, values }) in &self.0 {
            let bytes = bytemuck::cast_slice(values);
            views.push((name, TensorView::new(Dtype::F32, shape.clone(), bytes)?));
        }
        safetensors::serialize(views, Some([(CHECKSUM_KEY.into(), self.checksum())].into()))
    }

    /// Adds or replaces a tensor.
    pub fn insert(&mut self, name: &str, shape: &[usize], values: Vec<f32>) {
        self.0.insert(name.into(), Tensor { shape: shape.into(), values });
    }

    /// The tensors' names, in alphabetical order.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    /// A tensor's extent along each axis.
    pub fn shape(&self, name: &str) -> Option<&[usize]> {
        Some(&self.0.get(name)?.shape)
    }

    /// A tensor's numbers, if it has this shape and they are all finite.
    pub fn get(&self, name: &str, shape: &[usize]) -> Result<&[f32], Error> {
        let tensor = self.0.get(name).ok_or_else(|| Error::Missing(name.into()))?;
        if tensor.shape != shape {
            let (found, wanted) = (tensor.shape.clone(), shape.into());
            return Err(Error::Shape { name: name.into(), found, wanted });
        }
        if !tensor.values.iter().fold(true, |finite, value| finite & value.is_finite()) {
            return Err(Error::NotFinite(name.into()));
        }
        Ok(&tensor.values)
    }
}

fn floats(bytes: &[u8]) -> Vec<f32> {
    bytes.as_chunks().0.iter().map(|bytes| f32::from_le_bytes(*bytes)).collect()
}
