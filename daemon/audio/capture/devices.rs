//! Finds the device that a name stands for: on the sound server (PulseAudio, or PipeWire through
//! its PulseAudio socket) if there is one, and on ALSA.

use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result, bail};
use cpal::traits::{DeviceTrait, HostTrait};
use cpal::{Device, DeviceDirection, DeviceId, Host, HostId};

use super::{DEFAULT, LOOPBACK, Listed};

/// Begins the name of every ALSA device, and keeps the sound server out of the search.
const ALSA: &str = "alsa:";
/// Both sound servers name the loopback of an output so.
const MONITOR: &str = ".monitor";

/// ALSA lists these, but they are filters with nothing behind them, and `null` gives zeros as fast
/// as a core can take them.
const NOT_DEVICES: [&str; 7] =
    ["null", "lavrate", "samplerate", "speexrate", "speex", "upmix", "vdownmix"];

/// A device that exists.
pub struct Found {
    pub device: Device,
    pub name: String,
    pub description: String,
    /// It is the sound server's default input.
    is_default: bool,
}

impl Found {
    fn new(device: Device) -> Option<Self> {
        let (id, description) = (device.id().ok()?, device.description().ok()?);
        let prefix = if id.host() == HostId::Alsa { ALSA } else { "" };
        let description = description.name().replace(char::is_control, " ");
        Some(Self { name: format!("{prefix}{}", id.id()), description, device, is_default: false })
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

/// The sound server, and its devices at this moment.
struct Server {
    host: Arc<Host>,
    inputs: Vec<Found>,
}

impl Server {
    /// The process keeps one connection while it works: a dropped one leaves its thread and socket
    /// behind, and PulseAudio takes only 64 clients.
    fn reach() -> Option<Self> {
        static CONNECTION: Mutex<Option<Arc<Host>>> = Mutex::new(None);
        let mut connection = CONNECTION.lock().unwrap_or_else(PoisonError::into_inner);
        let ask = |host: Arc<Host>| Some(Self { inputs: inputs_of(&host)?, host });
        let connect = || cpal::host_from_id(HostId::PulseAudio).ok().map(Arc::new);
        let server = connection.take().and_then(ask).or_else(|| ask(connect()?))?;
        *connection = Some(server.host.clone());
        Some(server)
    }

    /// The input that an alias stands for.
    fn name_of(&self, alias: &str) -> Option<String> {
        match alias {
            DEFAULT => Some(Found::new(self.host.default_input_device()?)?.name),
            LOOPBACK => Some(Found::new(self.host.default_output_device()?)?.name + MONITOR),
            _ => None,
        }
    }
}

fn inputs_of(host: &Host) -> Option<Vec<Found>> {
    // Asking a device what it supports would open it; its description does not.
    let records = |device: &Device| {
        device.description().is_ok_and(|it| it.direction() != DeviceDirection::Output)
    };
    let found = host.devices().ok()?.filter(records).filter_map(Found::new);
    Some(
        found
            .filter(|found| {
                found.name.strip_prefix(ALSA).is_none_or(|pcm| !NOT_DEVICES.contains(&pcm))
            })
            .collect(),
    )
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
        Some(server) => (alias, server.name_of(alias)),
        None => (alias, (alias == DEFAULT).then(|| format!("{ALSA}{DEFAULT}"))),
    });
    let all = server.map(|server| server.inputs).into_iter().chain(inputs_of(&alsa()?)).flatten();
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
        let (name, default) = (server.name_of(wanted), server.name_of(DEFAULT));
        if let Some(found) = pick(server.inputs, name.as_deref().unwrap_or(wanted))? {
            return Ok(Found { is_default: default.as_ref() == Some(&found.name), ..found });
        }
        match wanted {
            DEFAULT => bail!("the sound server has no input. Plug in a microphone"),
            LOOPBACK => bail!("the sound server has no output. Plug in speakers or headphones"),
            _ => {}
        }
    } else if serverless
        && cpal::available_hosts().contains(&HostId::PulseAudio)
        && wanted == DEFAULT
    {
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
    match named.and_then(Found::new) {
        Some(found) => Ok(found),
        None => pick(inputs_of(&host).unwrap_or_default(), wanted)?.with_context(|| {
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
