//! A tracker as bytes, so that a restart costs no hindsight.
//!
//! Unlike the roster, these bytes follow the tracker's fields. Whoever changes a serialised field
//! raises `VERSION` and converts the earlier bytes; a test holds a sample of each version.

use serde::{Serialize, de::DeserializeOwned};

use super::history::Block;
use super::time::{Tick, ticks};
use super::{Millis, Roster, Tracker};

const VERSION: u8 = 1;
/// The history is stored in pages this long, so that a save rewrites only the newest few.
const PAGE: Tick = ticks(4.0);

/// A tracker less its windows, and less the centroids of its roster.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Workings {
    /// All but the history's blocks.
    pub core: Vec<u8>,
    /// Pages of blocks, by number, in order.
    pub pages: Vec<(i64, Vec<u8>)>,
}

/// How a tracker differs from the workings stored earlier.
#[derive(Debug)]
pub struct NewWorkings {
    /// Its pages are the new ones.
    pub workings: Workings,
    /// The stored pages that still hold. The others are to be dropped.
    pub kept: std::ops::Range<i64>,
}

impl Tracker {
    /// What to store, if the blocks before `from` are stored already.
    pub fn workings(&self, from: Millis) -> NewWorkings {
        let (blocks, page) = (&self.history.blocks, |block: &Block| block.ticks.start / PAGE);
        let kept = blocks.front().map_or(i64::MAX, page)..from.tick() / PAGE;
        let new = Vec::from_iter(blocks.range(blocks.partition_point(|b| page(b) < kept.end)..));
        let pages = new.chunk_by(|a, b| page(a) == page(b));
        let pages = pages.map(|blocks| (page(blocks[0]), seal(blocks))).collect();
        NewWorkings { workings: Workings { core: seal((self, blocks.len())), pages }, kept }
    }

    /// Before this time, blocks change only with a revision or a merge.
    pub fn settled(&self) -> Millis {
        self.history.unsettled_from().map_or(self.labelled(), Millis::of)
    }

    /// The tracker that was stored, with default settings and no windows. `None` if the bytes are
    /// damaged or a later release's.
    pub fn load(workings: &Workings, roster: &Roster) -> Option<Self> {
        let (mut tracker, count): (Self, usize) = unseal(&workings.core)?;
        tracker.speakers.take_centroids(roster)?;
        let blocks = &mut tracker.history.blocks;
        for (_, page) in &workings.pages {
            blocks.extend(unseal::<Vec<Block>>(page)?);
        }
        // The oldest page may begin with blocks that have been dropped since.
        blocks.drain(..blocks.len().checked_sub(count)?);
        Some(tracker)
    }
}

/// With a checksum, as SQLite has none, and the tracker trusts its own fields.
fn seal(value: impl Serialize) -> Vec<u8> {
    let mut bytes = postcard::to_extend(&value, vec![VERSION]).expect("it is plain data");
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    bytes
}

fn unseal<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    let (sealed, checksum) = bytes.split_last_chunk()?;
    let whole = crc32fast::hash(sealed).to_le_bytes() == *checksum;
    postcard::from_bytes(sealed.strip_prefix(&[VERSION]).filter(|_| whole)?).ok()
}
