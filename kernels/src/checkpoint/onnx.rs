//! The weights in an ONNX file. The graph is only looked at to name them, and is never run.
//!
//! An exporter renames what it changes, as when it folds a batch norm into a convolution. So the
//! weights of those two operators are named by their place among the nodes, `N`:
//!
//! | Name | Is |
//! |---|---|
//! | `onnx::Conv.N.weight`, `.bias` | a convolution's |
//! | `onnx::Conv.N.norm.*` | those of the batch norm that alone reads that convolution's output |
//! | `onnx::Norm.N.*` | those of any other batch norm |
//!
//! The other tensors keep their names. The model cache stores these names, so they must not change.

use std::collections::{HashMap, HashSet};

use prost::Message;

use super::{Checkpoint, Error, MAX_BYTES, floats};

pub const CONV: &str = "onnx::Conv";
pub const NORM: &str = "onnx::Norm";
/// A `BatchNormalization`'s inputs after the first, by PyTorch's names.
const NORM_INPUTS: &[&str] = &["weight", "bias", "running_mean", "running_var"];

// The messages of `onnx.proto`, with only the fields that are read.

#[derive(Message)]
struct ModelProto {
    #[prost(message, optional, tag = "7")]
    graph: Option<GraphProto>,
}

#[derive(Message)]
struct GraphProto {
    /// In an order in which they can run.
    #[prost(message, repeated, tag = "1")]
    node: Vec<NodeProto>,
    #[prost(message, repeated, tag = "5")]
    initializer: Vec<TensorProto>,
}

#[derive(Message)]
struct NodeProto {
    #[prost(string, repeated, tag = "1")]
    input: Vec<String>,
    #[prost(string, repeated, tag = "2")]
    output: Vec<String>,
    #[prost(string, tag = "4")]
    op_type: String,
    #[prost(message, repeated, tag = "5")]
    attribute: Vec<AttributeProto>,
}

#[derive(Message)]
struct AttributeProto {
    #[prost(message, optional, tag = "5")]
    t: Option<TensorProto>,
}

#[derive(Message)]
struct TensorProto {
    #[prost(uint64, repeated, tag = "1")]
    dims: Vec<u64>,
    #[prost(int32, tag = "2")]
    data_type: i32,
    #[prost(float, repeated, tag = "4")]
    float_data: Vec<f32>,
    #[prost(string, tag = "8")]
    name: String,
    #[prost(bytes = "vec", tag = "9")]
    raw_data: Vec<u8>,
}

pub fn parse(bytes: &[u8]) -> Result<Checkpoint, Error> {
    let model = ModelProto::decode(bytes).map_err(Error::damaged)?;
    let graph = model.graph.ok_or_else(|| Error::damaged("it has no graph"))?;
    let mut tensors: HashMap<&str, &TensorProto> =
        graph.initializer.iter().map(|tensor| (&*tensor.name, tensor)).collect();
    let mut readers: HashMap<&str, usize> = HashMap::new();
    for input in graph.node.iter().flat_map(|node| &node.input) {
        *readers.entry(input).or_default() += 1;
    }

    let (mut named, mut convs) = (Vec::new(), HashMap::new());
    for (place, node) in graph.node.iter().enumerate() {
        let input = node.input.first().map_or("", String::as_str);
        let output = node.output.first().map_or("", String::as_str);
        let (layer, parts) = match &*node.op_type {
            "Conv" => {
                convs.insert(output, place);
                (format!("{CONV}.{place}"), &["weight", "bias"][..])
            }
            "BatchNormalization" => match convs.get(input) {
                Some(conv) if readers.get(input) == Some(&1) => {
                    (format!("{CONV}.{conv}.norm"), NORM_INPUTS)
                }
                _ => (format!("{NORM}.{place}"), NORM_INPUTS),
            },
            // An exporter stores equal tensors once, and gives their other names by `Identity`.
            "Identity" => {
                tensors.extend(tensors.get(input).map(|&tensor| (output, tensor)));
                continue;
            }
            "Constant" => {
                tensors.extend(node.attribute.iter().find_map(|it| Some((output, it.t.as_ref()?))));
                continue;
            }
            _ => continue,
        };
        for (part, input) in parts.iter().zip(node.input.iter().skip(1)) {
            named.extend(tensors.get(&**input).map(|&tensor| (format!("{layer}.{part}"), tensor)));
        }
    }
    let placed: HashSet<_> = named.iter().map(|(_, tensor)| &tensor.name).collect();
    let others = graph.initializer.iter().filter(|tensor| !placed.contains(&tensor.name));
    named.extend(others.map(|tensor| (tensor.name.clone(), tensor)));

    let (mut checkpoint, mut total) = (Checkpoint::default(), 0);
    for (name, tensor) in named {
        let Some((shape, values)) = tensor.read()? else { continue };
        // Many nodes may share one tensor.
        total += size_of_val(&*values) + size_of_val(&*shape);
        if total > MAX_BYTES {
            return Err(Error::TooLarge);
        }
        checkpoint.insert(&name, &shape, values);
    }
    Ok(checkpoint)
}

type Numbers = (Vec<usize>, Vec<f32>);

impl TensorProto {
    /// Its shape and numbers, unless they are integers.
    fn read(&self) -> Result<Option<Numbers>, Error> {
        let refuse = |kind: &str| Error::NotFloat32 { name: self.name.clone(), kind: kind.into() };
        match self.data_type {
            1 => {}
            10 => return Err(refuse("FLOAT16")),
            11 => return Err(refuse("DOUBLE")),
            16 => return Err(refuse("BFLOAT16")),
            _ => return Ok(None),
        }
        let shape: Vec<_> = self.dims.iter().map(|&extent| extent as usize).collect();
        let values = [floats(&self.raw_data), self.float_data.clone()].concat();
        if shape.iter().try_fold(1_usize, |n, &extent| n.checked_mul(extent)) != Some(values.len())
        {
            return Err(Error::damaged(format_args!("it lacks the numbers of {:?}", self.name)));
        }
        Ok(Some((shape, values)))
    }
}
