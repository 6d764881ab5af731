//! Two channels, and whose a sound is that both hold.

use std::array::from_fn;

use super::{
    bands::decibels,
    channel::Channel,
    correlation::{Correlation, Match},
    path::Path,
    suspicion::Suspicion,
};

const FRAME_MILLISECONDS: f32 = 16.0;
/// A sound belongs where it is louder and earlier. Its lead on the first channel is the difference in
/// level, plus this many dB for the root of the lag in milliseconds, up to `CLEAR_LEAD`. So the level
/// decides between two microphones on a table, and the order between a loudspeaker and a microphone.
const LAG_WEIGHT: f32 = 2.5;
const CLEAR_LEAD: f32 = 30.0;
/// The lead that each channel's own sound is expected to have, until some has been heard.
const USUAL_LEAD: f32 = 10.0;
const LEAD_SMOOTHING: f32 = 0.25;
/// Where neither leads, as in dual mono, the first wins by this many dB.
const TIE: f32 = 1.0;
/// What is left of the best strength after each weaker match.
const STRENGTH_FADES: f32 = 0.99;
/// Double talk halves a match's strength, and then counts a sixteenth.
const PURITY_POWER: f32 = 4.0;
/// Double talk can also give a sound to the wrong channel, so a new path takes this purity.
const PURE: f32 = 0.5;

/// A block's common sound.
#[derive(Clone, Copy)]
struct Heard {
    owner: usize,
    /// By how many frames the other channel lags.
    delay: f32,
    lead: f32,
    /// From 0 to 1, how surely the block holds nothing else.
    purity: f32,
}

/// Each array has an entry for either channel as the source.
pub struct Pair {
    channels: [usize; 2],
    correlations: [Correlation; 2],
    /// The mean lead of each one's own sound. A sound goes to the nearer, which makes up for unequal
    /// gains and for an offset between two devices.
    leads: [f32; 2],
    /// The best of the recent matches.
    strength: f32,
    paths: [Option<Path>; 2],
    suspicions: [Suspicion; 2],
}

impl Pair {
    pub fn new(channels: [usize; 2]) -> Self {
        let leads = [USUAL_LEAD, -USUAL_LEAD];
        Self {
            channels,
            correlations: Default::default(),
            leads,
            strength: 0.0,
            paths: [None, None],
            suspicions: Default::default(),
        }
    }

    /// Learns from the block that has just ended. Returns the channel that it shows to have a new leak.
    pub fn learn(&mut self, channels: &[Channel]) -> Option<usize> {
        let mut leaked_into = None;
        let both = self.channels.map(|index| &channels[index]);
        let heard = self.common_sound(both).and_then(|found| self.attribute(found, both));
        for (source, path) in self.paths.iter_mut().enumerate() {
            let (from, to) = (both[source], both[1 - source]);
            match (heard, &mut *path) {
                (Some(Heard { owner, delay, lead, purity }), known)
                    if owner == source && (known.is_some() || purity > PURE) =>
                {
                    leaked_into = known.is_none().then_some(self.channels[1 - source]);
                    path.get_or_insert_default().learn(delay, purity, from, to);
                    self.leads[owner] += purity * LEAD_SMOOTHING * (lead - self.leads[owner]);
                }
                (_, Some(path)) => path.doubt(from, to),
                _ => {}
            }
            path.take_if(|path| path.has_gone());
        }
        leaked_into
    }

    /// Whether this frame may hold a leak whose path has yet to be found.
    pub fn suspects(&mut self, channels: &[Channel]) -> bool {
        let both = self.channels.map(|index| &channels[index]);
        let unknown = (0..2).filter(|&source| self.paths[source].is_none());
        unknown.filter(|&it| self.suspicions[it].follow(both[it], both[1 - it])).count() > 0
    }

    /// Adds what each leaks into the other in this frame to that one's `leak`.
    pub fn predict(&mut self, channels: &mut [Channel]) {
        let mut now = self.channels.map(|index| channels[index].history[0].all);
        // Without a delay, each would explain the other away. A band goes to the one that explains it better.
        if let [Some(forth), Some(back)] = &self.paths {
            for band in 0..now[0].len() {
                let [first, second] = [now[0][band], now[1][band]];
                let is_firsts = first * forth.gain(band).sqrt() >= second * back.gain(band).sqrt();
                now[usize::from(is_firsts)][band] = 0.0;
            }
        }
        for (source, path) in self.paths.iter_mut().enumerate() {
            let Some(path) = path else { continue };
            let leak = path.predict(&now[source], &channels[self.channels[source]]);
            let sum = &mut channels[self.channels[1 - source]].leak;
            *sum = from_fn(|band| sum[band] + leak[band]);
        }
    }

    /// The block's best match, with the second channel's lag, unless that sound is neither's own.
    fn common_sound(&mut self, [first, second]: [&Channel; 2]) -> Option<Match> {
        let forth = self.correlations[0].add(&first.whitened, &second.whitened);
        let back = self.correlations[1].add(&second.whitened, &first.whitened);
        let matches = forth.into_iter().chain(back.map(|it| Match { lag: -it.lag, ..it }));
        let best = matches.max_by(|a, b| a.strength.total_cmp(&b.strength))?;
        // Then it is a third channel's.
        (!(first.is_shut() && second.is_shut())).then_some(best)
    }

    /// Decides whose the sound is. Noise is nobody's.
    fn attribute(&mut self, Match { lag, strength }: Match, both: [&Channel; 2]) -> Option<Heard> {
        let delays = [lag, -lag].map(|lag| (lag / FRAME_MILLISECONDS).max(0.0));
        let blocks = [0, 1].map(|it| both[it].block(delays[it].round() as usize, |it| &it.all));
        if !(both[0].sounds(&blocks[0]) && both[1].sounds(&blocks[1])) {
            return None;
        }
        let powers = blocks.map(|block| block[1..].iter().sum::<f32>());
        let lead = decibels(powers[0] / powers[1]) + LAG_WEIGHT * lag.abs().sqrt().copysign(lag);
        let lead = lead.clamp(-CLEAR_LEAD, CLEAR_LEAD);
        let owner = usize::from(lead + TIE < self.leads[0].midpoint(self.leads[1]));
        // Only a mixer puts a voice in the middle for good, and it adds no lag.
        let lead = match owner {
            _ if lag == 0.0 => lead,
            0 => lead.max(USUAL_LEAD),
            _ => lead.min(-USUAL_LEAD),
        };
        self.strength = strength.max(STRENGTH_FADES * self.strength);
        let purity = (strength / self.strength).powf(PURITY_POWER);
        Some(Heard { owner, delay: delays[owner], lead, purity })
    }
}
