//! Finds the device that a name stands for: on the sound server (PulseAudio, or PipeWire through
//! its PulseAudio socket) if there is one, and on ALSA.

use anyhow::{Context, Result, anyhow, bail};
use cpal::traits::{DeviceTrait, HostTrait};
use cpal::{DeviceDirection, DeviceId, Host, HostId};

use super::pulse::{self, Server};
use super::{DEFAULT, LOOPBACK, Listed, card, tap::Tap};

/// Begins the name of every ALSA device, and keeps the sound server out of the search.
const ALSA: &str = "alsa:";
/// Both sound servers name the loopback of an output so.
const MONITOR: &str = ".monitor";

/// ALSA lists these, but they are filters with nothing behind them, and `null` gives zeros as fast
/// as a core can take them.
const NOT_DEVICES: [&str; 7] =
    ["null", "lavrate", "samplerate", "speexrate", "speex", "upmix", "vdownmix"];

enum Device {
    Served(Box<pulse::Source>),
    Card(cpal::Device),
}

/// A running recording. It stops when dropped.
pub enum Recorder {
    Served(pulse::Recorder),
    Card(card::Recorder),
}

impl Recorder {
    /// Fails once the recording of the device called `name` has.
    pub fn check(&self, name: &str) -> Result<()> {
        match self {
            Self::Served(recorder) => recorder.check().map_err(|error| failed(name, &error)),
            Self::Card(recorder) => recorder.check(name),
        }
    }
}

fn failed(name: &str, error: &anyhow::Error) -> anyhow::Error {
    anyhow!("{name:?} failed ({error:#})")
}

/// A device that exists.
pub struct Found {
    device: Device,
    pub name: String,
    pub description: String,
    /// It is the sound server's default input.
    is_default: bool,
}

impl Found {
    fn new(name: String, description: &str, device: Device) -> Self {
        Self {
            name,
            description: description.replace(char::is_control, " "),
            device,
            is_default: false,
        }
    }

    fn served(source: pulse::Source) -> Self {
        Self::new(source.name(), &source.description(), Device::Served(Box::new(source)))
    }

    fn card(device: cpal::Device) -> Option<Self> {
        let (id, description) = (device.id().ok()?, device.description().ok()?);
        Some(Self::new(format!("{ALSA}{}", id.id()), description.name(), Device::Card(device)))
    }

    pub fn open(&self) -> Result<(Recorder, Tap)> {
        match &self.device {
            Device::Served(source) => {
                let (recorder, tap) = source.open().map_err(|error| failed(&self.name, &error))?;
                Ok((Recorder::Served(recorder), tap))
            }
            Device::Card(device) => card::open(device, &self.name)
                .map(|(recorder, tap)| (Recorder::Card(recorder), tap)),
        }
    }

    /// Whether a recording of this device must be opened afresh to be one of `wanted`.
    ///
    /// A sound server moves a recording elsewhere, unasked and unannounced, when its device goes or
    /// stops being the default.
    pub fn is_stale(&mut self, wanted: &str) -> Result<bool> {
        if self.name.starts_with(ALSA) && wanted != DEFAULT {
            return Ok(false);
        }
        let now = find(wanted)?;
        let was_default = std::mem::replace(&mut self.is_default, now.is_default);
        Ok(now.name != self.name || (was_default && !now.is_default))
    }
}

/// The sound server's input that an alias stands for.
fn name_of(server: &Server, alias: &str) -> Option<String> {
    match alias {
        DEFAULT => server.default_input(),
        LOOPBACK => Some(server.default_output()? + MONITOR),
        _ => None,
    }
}

fn cards(host: &Host) -> Vec<Found> {
    // Asking a device what it supports would open it; its description does not.
    let records = |device: &cpal::Device| {
        device.description().is_ok_and(|it| it.direction() != DeviceDirection::Output)
    };
    let found = host.devices().into_iter().flatten().filter(records).filter_map(Found::card);
    found.filter(|found| !NOT_DEVICES.contains(&&found.name[ALSA.len()..])).collect()
}

/// ALSA, with the complaints that it would print on this thread at every try set aside.
fn alsa() -> Result<Host> {
    alsa::Output::local_error_handler()?;
    Ok(cpal::host_from_id(HostId::Alsa)?)
}

/// Every device that can be captured, the sound server's first.
pub fn inputs() -> Result<Vec<Listed>> {
    let server = Server::reach();
    let aliases = [DEFAULT, LOOPBACK].map(|alias| match &server {
        Some(server) => (alias, name_of(server, alias)),
        None => (alias, (alias == DEFAULT).then(|| format!("{ALSA}{DEFAULT}"))),
    });
    let all = server.iter().flat_map(Server::inputs).map(Found::served).chain(cards(&alsa()?));
    let listed = all.map(|Found { name, description, .. }| {
        let aliases = aliases
            .iter()
            .filter(|(_, meant)| meant.as_ref() == Some(&name))
            .map(|&(alias, _)| alias);
        Listed { aliases: aliases.collect(), name, description }
    });
    Ok(listed.collect())
}

/// The device that `wanted` means at this moment: an alias, a name or a description.
pub fn find(wanted: &str) -> Result<Found> {
    let server = if wanted.starts_with(ALSA) { None } else { Server::reach() };
    let serverless = server.is_none() && !wanted.starts_with(ALSA);
    if let Some(server) = server {
        let (name, default) = (name_of(&server, wanted), name_of(&server, DEFAULT));
        let inputs = server.inputs().map(Found::served).collect();
        if let Some(found) = pick(inputs, name.as_deref().unwrap_or(wanted))? {
            return Ok(Found { is_default: default.as_ref() == Some(&found.name), ..found });
        }
        match wanted {
            DEFAULT => bail!("the sound server has no input. Plug in a microphone"),
            LOOPBACK => bail!("the sound server has no output. Plug in speakers or headphones"),
            _ => {}
        }
    } else if serverless && Server::is_expected() && wanted == DEFAULT {
        // Taking the card through ALSA would bypass the desktop's mute, and lock the server out.
        bail!("the sound server does not answer. Restart it, or name an `alsa:` device");
    } else if wanted == LOOPBACK {
        bail!(
            "it needs PipeWire or PulseAudio, and neither answers. Run diarized as the desktop's user"
        );
    }
    let (host, pcm) = (alsa()?, wanted.strip_prefix(ALSA).unwrap_or(wanted));
    let named = match pcm {
        DEFAULT => host.default_input_device(),
        "null" => None,
        _ => host.device_by_id(&DeviceId::new(HostId::Alsa, pcm)),
    };
    match named.and_then(Found::card) {
        Some(found) => Ok(found),
        None => pick(cards(&host), wanted)?.with_context(|| {
            let note = if serverless { ", and no sound server answers" } else { "" };
            format!(
                "there is no such device{note}. Plug it in, or take a name from `diarized devices`"
            )
        }),
    }
}

fn pick(mut inputs: Vec<Found>, wanted: &str) -> Result<Option<Found>> {
    if let Some(index) = inputs.iter().position(|found| found.name == wanted) {
        return Ok(Some(inputs.swap_remove(index)));
    }
    inputs.retain(|found| {
        found.description == wanted || found.name.strip_suffix(MONITOR) == Some(wanted)
    });
    if inputs.len() > 1 {
        let names: Vec<_> = inputs.iter().map(|found| &found.name).collect();
        bail!("several devices are described so. Give one of their names: {names:?}");
    }
    Ok(inputs.pop())
}
