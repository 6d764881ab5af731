//! What `torch.save` writes: an uncompressed zip archive of `data.pkl`, which describes each tensor
//! as a view of a storage, and `data/KEY`, the numbers of each storage.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::io::{Cursor, Read};

use zip::ZipArchive;

use super::pickle::{Id, Object, Pickle};
use super::{Checkpoint, Error, MAX_BYTES, floats};

/// Fifteen times the pickle of CAM++. A byte of pickle can cost about fifty of memory.
const MAX_PICKLE_BYTES: usize = 2 << 20;
/// One text can be used many times over, so its length is limited. Real names have under 80 bytes.
const MAX_NAME_BYTES: usize = 256;
/// Limited for the same reason. A two-dimensional convolution's weights have four axes.
const MAX_AXES: usize = 8;
/// Ten times as many as CAM++ has.
const MAX_TENSORS: usize = 10_000;

pub fn parse(bytes: &[u8]) -> Result<Checkpoint, Error> {
    let mut archive = Archive::open(bytes)?;
    let pickled = archive.read("data.pkl")?;
    if pickled.len() > MAX_PICKLE_BYTES {
        return Err(Error::damaged("its pickle is too long"));
    }
    if archive.read("byteorder").is_ok_and(|order| order != b"little") {
        return Err(Error::damaged("its numbers are not little-endian"));
    }
    let pickle = Pickle::parse(&pickled)?;
    // Lightning keeps the tensors one level down.
    let state = items(&pickle, pickle.root).find(|(name, _)| *name == "state_dict");

    let mut checkpoint = Checkpoint::default();
    let mut storages = HashMap::new();
    let mut room = MAX_BYTES / size_of::<f32>();
    for (index, (name, id)) in items(&pickle, state.map_or(pickle.root, |item| item.1)).enumerate()
    {
        if index == MAX_TENSORS {
            return Err(Error::Damaged(format!("it lists more than {MAX_TENSORS} tensors")));
        }
        let Some(view) = View::of(&pickle, id) else { continue };
        match view.kind {
            "FloatStorage" => {}
            "IntStorage" | "LongStorage" => continue,
            kind => return Err(Error::NotFloat32 { name: name.into(), kind: kind.into() }),
        }
        room = view.len().and_then(|len| room.checked_sub(len)).ok_or(Error::TooLarge)?;
        let storage = match storages.entry(view.key) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(archive.read(&format!("data/{}", view.key))?),
        };
        let outside = || Error::Damaged(format!("{name:?} lies outside its storage"));
        checkpoint.insert(name, &view.shape, view.gather(storage).ok_or_else(outside)?);
    }
    Ok(checkpoint)
}

struct Archive<'a> {
    zip: ZipArchive<Cursor<&'a [u8]>>,
    /// All entries lie in one folder, named after the file as it was first saved.
    folder: String,
    /// Bytes left to read. Honest entries do not overlap, so they add up to less than the file.
    room: usize,
}

impl<'a> Archive<'a> {
    fn open(bytes: &'a [u8]) -> Result<Self, Error> {
        let zip = ZipArchive::new(Cursor::new(bytes)).map_err(Error::damaged)?;
        let folder =
            zip.file_names().find_map(|name| Some(name.ok()?.strip_suffix("data.pkl")?.to_owned()));
        Ok(Self { folder: folder.ok_or(Error::UnknownFormat)?, zip, room: bytes.len() })
    }

    /// An entry's bytes, checked against their CRC.
    fn read(&mut self, name: &str) -> Result<Vec<u8>, Error> {
        let name = format!("{}{name}", self.folder);
        let mut bytes = Vec::new();
        let mut entry = self.zip.by_name(&name).map_err(Error::damaged)?;
        entry.read_to_end(&mut bytes).map_err(Error::damaged)?;
        let overlap = || Error::damaged("its entries overlap");
        self.room = self.room.checked_sub(bytes.len()).ok_or_else(overlap)?;
        Ok(bytes)
    }
}

/// The arguments of `torch._utils._rebuild_tensor_v2`.
struct View<'a> {
    /// The storage's class.
    kind: &'a str,
    /// The storage's entry in the archive.
    key: &'a str,
    offset: usize,
    shape: Vec<usize>,
    strides: Vec<usize>,
}

impl<'a> View<'a> {
    /// `None` if the object is no tensor.
    fn of(pickle: &Pickle<'a>, id: Id) -> Option<Self> {
        let &[storage, offset, shape, strides, ..] = arguments(pickle, id, "_rebuild_tensor_v2")?
        else {
            return None;
        };
        let Object::Persistent(storage) = pickle.get(storage) else { return None };
        let &[_, kind, key, ..] = tuple(pickle, *storage)? else { return None };
        let Object::Global(kind) = pickle.get(kind) else { return None };
        let sizes = |id| -> Option<Vec<usize>> {
            let ids = tuple(pickle, id).filter(|ids| ids.len() <= MAX_AXES)?;
            ids.iter().map(|&id| size(pickle, id)).collect()
        };
        let (key, offset) = (text(pickle, key)?, size(pickle, offset)?);
        let view = Self { kind, key, offset, shape: sizes(shape)?, strides: sizes(strides)? };
        (view.shape.len() == view.strides.len()).then_some(view)
    }

    fn len(&self) -> Option<usize> {
        self.shape.iter().try_fold(1_usize, |len, &size| len.checked_mul(size))
    }

    /// The view's numbers in row-major order, or `None` if it does not fit in the storage.
    fn gather(&self, storage: &[u8]) -> Option<Vec<f32>> {
        let storage = storage.as_chunks::<4>().0.get(self.offset..)?;
        let axes = || self.shape.iter().copied().zip(self.strides.iter().copied()).rev();
        // A view that repeats its storage could make a small file large.
        let len = self.len().filter(|&len| len <= storage.len())?;
        let row_major = axes().try_fold(1_usize, |step, (size, stride)| {
            (size == 1 || stride == step).then(|| step.saturating_mul(size))
        });
        if row_major.is_some() {
            return Some(floats(storage[..len].as_flattened()));
        }
        let value = |mut index: usize| {
            let mut at = 0_usize;
            for (size, stride) in axes() {
                at = at.checked_add((index % size).checked_mul(stride)?)?;
                index /= size;
            }
            storage.get(at).copied().map(f32::from_le_bytes)
        };
        (0..len).map(value).collect()
    }
}

/// The entries of a dictionary that have names.
fn items<'a>(pickle: &Pickle<'a>, id: Id) -> impl Iterator<Item = (&'a str, Id)> {
    let pairs = match pickle.get(id) {
        Object::Dict(items) => items.as_chunks().0,
        _ => &[],
    };
    pairs.iter().filter_map(|&[key, value]| Some((text(pickle, key)?, value)))
}

fn arguments<'p>(pickle: &'p Pickle<'_>, id: Id, function: &str) -> Option<&'p [Id]> {
    let &Object::Call(called, arguments) = pickle.get(id) else { return None };
    matches!(pickle.get(called), Object::Global(name) if *name == function)
        .then(|| tuple(pickle, arguments))?
}

fn tuple<'p>(pickle: &'p Pickle<'_>, id: Id) -> Option<&'p [Id]> {
    if let Object::Tuple(ids) = pickle.get(id) { Some(ids) } else { None }
}

fn text<'a>(pickle: &Pickle<'a>, id: Id) -> Option<&'a str> {
    match pickle.get(id) {
        Object::Text(text) if text.len() <= MAX_NAME_BYTES => Some(text),
        _ => None,
    }
}

fn size(pickle: &Pickle<'_>, id: Id) -> Option<usize> {
    if let Object::Int(size) = *pickle.get(id) { size.try_into().ok() } else { None }
}
