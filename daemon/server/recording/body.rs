//! Takes a recording from a request's body, or from the form that is its body, into a spool.

use std::{
    io,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use axum::body::Bytes;
use futures_util::{Stream, StreamExt, stream};
use multer::Multipart;
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore},
    task::spawn_blocking,
};

use super::{Recordings, spool::Writer};
use crate::{
    protocol::{Code, Problem},
    server::{form, upload::Incoming},
};

/// What a form may have other than its file.
pub(in crate::server) struct Beside<'a> {
    /// Its parser holds that in memory.
    pub most_bytes: u64,
    /// Takes the fields' names and values. Without it, the options are in the query.
    pub fields: Option<&'a mut Vec<(String, String)>>,
}

impl Beside<'_> {
    pub const NOTHING: Self = Self { most_bytes: 4 << 20, fields: None };
}

/// A form's field of one of these names would be passed over in silence.
const OPTIONS: [&str; 10] = [
    "transcribe",
    "multichannel",
    "channel_names",
    "latency",
    "num_speakers",
    "min_speakers",
    "max_speakers",
    "separation",
    "format",
    "names",
];

impl Recordings {
    /// Returns the room that the recording takes, to be kept for as long as its spool.
    pub async fn receive(
        &self,
        body: &mut Incoming,
        boundary: Option<String>,
        spool: Writer,
        Beside { most_bytes, mut fields }: Beside<'_>,
    ) -> Result<OwnedSemaphorePermit, Problem> {
        let chunks =
            stream::unfold(body, async |body| Some((body.next_chunk().await.transpose()?, body)));
        let Some(boundary) = boundary else {
            let (spool, room) = store(chunks, spool, self).await?;
            spool.finish();
            return Ok(room);
        };

        let beside = AtomicU64::new(0);
        let counted = chunks.map(|chunk| {
            let chunk = chunk?;
            match beside.fetch_add(chunk.len() as u64, Relaxed) > most_bytes {
                true => {
                    let message =
                        format!("the form has over {} MiB beside its file", most_bytes >> 20);
                    Err(Problem::new(Code::TooLarge, message))
                }
                false => Ok(chunk),
            }
        });
        let (mut form, mut spool, mut stored) =
            (Multipart::new(counted, boundary), Some(spool), None);
        while let Some(part) = form.next_field().await.map_err(form::damaged)? {
            // Some clients give every field a file name, as Python's `requests` does in `files`.
            if part.name() == Some("file") || fields.is_none() && form::is_file(&part) {
                let file = part.map(|chunk| {
                    let chunk = chunk.map_err(form::damaged)?;
                    beside.fetch_sub(chunk.len() as u64, Relaxed);
                    Ok(chunk)
                });
                stored =
                    Some(store(file, spool.take().ok_or_else(form::not_one_file)?, self).await?);
            } else if let Some(fields) = &mut fields {
                let name = part.name().unwrap_or_default().to_owned();
                fields.push((name, part.text().await.map_err(form::damaged)?));
            } else if let Some(option) = part.name().filter(|name| OPTIONS.contains(name)) {
                return Err(Problem::bad_request(format!(
                    "`{option}` goes in the query, not in the form"
                )));
            }
        }
        let (spool, room) = stored.ok_or_else(form::not_one_file)?;
        spool.finish();
        Ok(room)
    }
}

async fn store(
    chunks: impl Stream<Item = Result<Bytes, Problem>>,
    mut spool: Writer,
    Recordings { room: all, most_bytes, .. }: &Recordings,
) -> Result<(Writer, OwnedSemaphorePermit), Problem> {
    let take = |bytes: usize| {
        Semaphore::try_acquire_many_owned(Arc::clone(all), bytes as u32).map_err(|_| {
            let message = "other recordings fill the room for uploads (limits.upload_bytes)";
            Problem::new(Code::Full, format!("{message}; try again later"))
        })
    };
    let (mut chunks, mut room) = (std::pin::pin!(chunks), take(0)?);
    while let Some(chunk) = chunks.next().await.transpose()? {
        if room.num_permits() + chunk.len() > *most_bytes {
            return Err(too_large(*most_bytes));
        }
        room.merge(take(chunk.len())?);
        let written = spawn_blocking(move || spool.append(&chunk).map(|()| spool)).await;
        spool = written.map_err(io::Error::other).flatten().map_err(cannot_spool)?;
    }
    Ok((spool, room))
}

pub(super) fn too_large(limit: usize) -> Problem {
    Problem::new(
        Code::TooLarge,
        format!("the recording is over {limit} bytes (limits.upload_bytes)"),
    )
}

pub(super) fn cannot_spool(error: io::Error) -> Problem {
    let directory = std::env::temp_dir();
    let message = format!("the recording cannot wait in {} (TMPDIR): {error}", directory.display());
    Problem::new(Code::Storage, message)
}
