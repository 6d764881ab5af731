//! Who speaks when, in the situations where diarization tends to go wrong.

mod a_speaker_returns;
mod a_voice_changes_rooms;
mod formats_and_levels;
mod latency_and_max_speakers;
mod no_drift;
mod no_speech;
mod one_person_for_minutes;
mod poor_sound;
mod replay;
mod short_streams;
mod two_people_for_hours;

/// The same white noise every time, from -1 to 1.
fn noise() -> impl Iterator<Item = f32> {
    let states = std::iter::successors(Some(1_u64), |x| {
        Some(x.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407))
    });
    states.skip(1).map(|x| (x >> 40) as f32 / (1 << 23) as f32 - 1.0)
}

/// A sine wave at 16 kHz.
fn tone(hertz: f64, sample: usize) -> f32 {
    (std::f64::consts::TAU * hertz * sample as f64 / 16e3).sin() as f32
}
