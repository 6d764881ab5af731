//! Remembered voices: the people whom a later stream names by itself.
//!
//! The file (`store`) is the truth, and several daemons may share it. Each keeps a copy of the
//! voices of its own embedder in memory (`gallery`), which is what streams are compared with.

mod enrol;
mod gallery;
mod store;
mod voice;

use std::{sync::Arc, time::Duration};

use kernels::Embedder;
use parking_lot::{Mutex, RwLock};
use tracing::warn;

use self::store::{Stamp, Store};
pub use self::{
    enrol::{check_enough_speech, decode, main_voice_in, voice_in},
    gallery::Gallery,
    voice::{Entry, Voice},
};
use crate::{
    config::Config,
    diarize::Speaker,
    engine::Device,
    protocol::{Code, Name, Problem},
    stream::Recogniser,
};

/// How soon a voice that another daemon stored or deleted takes effect here.
const REFRESH_EVERY: Duration = Duration::from_secs(1);

/// The daemon's voices. Whatever is not `async` waits for the disk.
pub struct Voices {
    /// The error is why there is no state directory.
    store: Result<Store, Problem>,
    /// The one that is hoped for, until the engine has started.
    embedder: RwLock<Embedder>,
    limit: usize,
    gallery: Arc<RwLock<Gallery>>,
    /// Held while the gallery is brought in line with the file.
    mirror: Mutex<Mirror>,
}

#[derive(Default)]
struct Mirror {
    /// The file as the gallery was last read from it.
    stamp: Option<Stamp>,
    /// Whether the log already says that it cannot be read.
    failing: bool,
}

impl Voices {
    /// Touches no file: none is made until a voice is stored.
    pub fn new(config: &Config) -> Self {
        Self {
            store: config.state.resolve().map(|directory| Store::new(&directory)).map_err(failed),
            embedder: RwLock::new(config.engine.embedder.preferred()),
            limit: config.limits.voices.get(),
            gallery: Arc::default(),
            mirror: Mutex::default(),
        }
    }

    /// The embedder whose voices this daemon can make and recognise.
    pub fn embedder(&self) -> Result<&'static str, Problem> {
        match *self.embedder.read() {
            Embedder::Builtin => Err(Problem::new(
                Code::WrongEmbedder,
                "no voice is stored while the daemon runs the builtin embedder, which cannot \
                 recognise people: the warning in /v1/status says how to get CAM++",
            )),
            embedder => Ok(embedder.name()),
        }
    }

    /// By name.
    pub fn list(&self) -> Result<Vec<Entry>, Problem> {
        let embedder = self.embedder.read().name();
        self.store()?.list(embedder).map_err(failed)
    }

    /// The voice of that name, whichever embedder made it.
    pub fn get(&self, name: &Name) -> Result<Voice, Problem> {
        self.store()?.get(name).map_err(failed)?.ok_or_else(|| not_found(name))
    }

    /// Stores a voice of this daemon's embedder. `true` if it replaced one of that name.
    pub fn put(&self, voice: Voice) -> Result<bool, Problem> {
        let _mirror = self.mirror.lock();
        let replaced = self.store()?.put(&voice, self.limit).map_err(failed)?.ok_or_else(|| {
            let message = format!("{} voices are stored (limits.voices): delete some", self.limit);
            Problem::new(Code::Full, message)
        })?;
        self.gallery.write().insert(voice.name, voice.embedding);
        Ok(replaced)
    }

    /// Erases the voice from the file and from memory.
    pub fn delete(&self, name: &Name) -> Result<(), Problem> {
        let _mirror = self.mirror.lock();
        let deleted = self.store()?.delete(name).map_err(failed)?;
        self.gallery.write().remove(name);
        deleted.then_some(()).ok_or_else(|| not_found(name))
    }

    /// Reads the file again if it has changed. While it cannot be read nobody is recognised, as
    /// any of the voices may have been deleted.
    pub fn refresh(&self) {
        let (Ok(store), Ok(embedder)) = (&self.store, self.embedder()) else { return };
        let mut mirror = self.mirror.lock();
        let stamp = store.stamp();
        if stamp.is_some() && stamp == mirror.stamp {
            return;
        }
        let read = store.gallery(embedder);
        if let (Err(error), false) = (&read, mirror.failing) {
            warn!("no voice will be recognised: {error:#}");
        }
        *mirror = Mirror { stamp: stamp.filter(|_| read.is_ok()), failing: read.is_err() };
        let _freed_after_the_lock =
            std::mem::replace(&mut *self.gallery.write(), read.unwrap_or_default());
    }

    /// Keeps up with other daemons that share the file.
    pub async fn follow(self: &Arc<Self>) -> ! {
        loop {
            tokio::time::sleep(REFRESH_EVERY).await;
            let voices = self.clone();
            let _ = tokio::task::spawn_blocking(move || voices.refresh()).await;
        }
    }

    /// What the streams on `device` ask for names, unless its embedder cannot recognise people.
    pub fn recogniser(self: &Arc<Self>, device: &Device) -> Option<Arc<dyn Recogniser>> {
        *self.embedder.write() = device.embedder;
        self.embedder().ok()?;
        self.refresh();
        Some(Recognition::of(self.gallery.clone(), device))
    }

    fn store(&self) -> Result<&Store, Problem> {
        self.store.as_ref().map_err(Problem::clone)
    }
}

/// What a stream asks for names that is to know these voices, and not the remembered ones.
pub fn recogniser_of(gallery: Gallery, device: &Device) -> Arc<dyn Recogniser> {
    Recognition::of(Arc::new(RwLock::new(gallery)), device)
}

struct Recognition {
    gallery: Arc<RwLock<Gallery>>,
    enough: f32,
}

impl Recognition {
    fn of(gallery: Arc<RwLock<Gallery>>, device: &Device) -> Arc<Self> {
        Arc::new(Self { gallery, enough: device.parameters().remembered })
    }
}

impl Recogniser for Recognition {
    fn recognise(&self, speaker: &Speaker, held: Option<&Name>) -> Option<Name> {
        self.gallery.read().recognise(speaker, held, self.enough).cloned()
    }

    fn cosine(&self, speaker: &Speaker, voice: &Name) -> Option<f32> {
        self.gallery.read().cosine(speaker, voice)
    }
}

fn failed(error: anyhow::Error) -> Problem {
    Problem::new(Code::Storage, format!("the voices' file failed: {error:#}"))
}

fn not_found(name: &Name) -> Problem {
    Problem::new(Code::NotFound, format!("no voice is stored as {:?}", name.as_str()))
}
