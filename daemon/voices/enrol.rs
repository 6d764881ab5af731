//! Finding the one voice in a recording. It goes through the engine and a tracker as a stream's
//! audio does, but is no stream: no client sees it, and nothing of it is saved.

use crate::{
    audio::{Recording, Resampler},
    diarize::{Millis, Samples, Settings, Timeline, Tracker},
    engine::{Due, Engine, Priority, Windower},
    protocol::{Code, Problem},
};

/// Less speech than this gives an embedding that depends more on the words than on the person.
const MIN_SPEECH: Millis = Millis(3_000);
/// A voice is settled after a minute. This much is 38 MB of samples.
const MAX_LENGTH: Samples = Samples::from_millis(600_000);
/// Other speakers count from this much speech, and from a twentieth of the main one's. Less is a
/// cough or a "mm", which the tracker has kept out of the voice anyway.
const OTHERS_COUNT_FROM: Millis = Millis(1_500);

/// Refuses to make a voice from `speech` this short.
pub fn check_enough_speech(speech: Millis) -> Result<(), Problem> {
    if speech >= MIN_SPEECH { Ok(()) } else { Err(too_little(speech)) }
}

fn too_little(speech: Millis) -> Problem {
    let message = format!(
        "too little speech to remember a voice: {:.1} s was heard, and it takes {} s of one person \
         speaking alone; 10 s or more is best",
        (speech.seconds() * 10.0).floor() / 10.0,
        MIN_SPEECH.seconds()
    );
    Problem::new(Code::TooLittleSpeech, message)
}

/// An audio file's samples, cut into hops. Blocks while it decodes.
pub fn decode(file: Vec<u8>) -> Result<Windower, Problem> {
    let unreadable = |error: anyhow::Error| Problem::bad_request(format!("{error:#}"));
    let mut recording = Recording::from_bytes(file).map_err(unreadable)?;
    let mut resampler = Resampler::new(recording.sample_rate());
    let mut windower = Windower::new(Settings::default().hop(), Samples(0));
    let mut samples = Vec::new();
    while let Some(more) = recording.read().map_err(unreadable)? {
        resampler.push(more, &mut samples);
        windower.push(&samples);
        samples.clear();
        if windower.position() > MAX_LENGTH {
            let minutes = MAX_LENGTH.seconds() / 60.0;
            let message = format!("the recording is over {minutes} minutes long: one is plenty");
            return Err(Problem::new(Code::TooLarge, message));
        }
    }
    resampler.finish(&mut samples);
    windower.push(&samples);
    windower.finish();
    Ok(windower)
}

/// The embedding of the one person who speaks in a decoded recording. Live streams go first.
pub async fn voice_in(recording: Windower, engine: &Engine) -> Result<Vec<f32>, Problem> {
    let (talk, voice) = listen(recording, engine).await?;
    let (&speech, others) = talk.split_first().ok_or_else(|| too_little(Millis(0)))?;
    let others = Millis(others.iter().map(|time| time.0).sum());
    if others >= OTHERS_COUNT_FROM.max(Millis(speech.0 / 20)) {
        let message = format!(
            "{} people speak in the recording, one for {:.1} s and the rest for {:.1} s: \
             send a part with one person alone",
            talk.len(),
            speech.seconds(),
            others.seconds()
        );
        return Err(Problem::new(Code::SeveralSpeakers, message));
    }
    check_enough_speech(speech)?;
    voice.ok_or_else(|| too_little(Millis(0)))
}

/// That of whoever speaks most, however little: good enough for one recording, and not to be stored.
pub async fn main_voice_in(recording: Windower, engine: &Engine) -> Result<Vec<f32>, Problem> {
    let message = "it has too little speech: give 2 to 10 s of one person";
    listen(recording, engine).await?.1.ok_or_else(|| Problem::new(Code::TooLittleSpeech, message))
}

/// How long each speaker talks, the longest first, and that one's embedding.
async fn listen(
    mut recording: Windower,
    engine: &Engine,
) -> Result<(Vec<Millis>, Option<Vec<f32>>), Problem> {
    let ring = engine.ring().ok_or_else(|| {
        let message = "enrolling takes a stream's place, and none is free (limits.streams)";
        Problem::new(Code::Full, format!("{message}; try again later"))
    })?;
    let settings = Settings { parameters: engine.device().parameters(), ..Settings::default() };
    let len = engine.device().description().embedding_len;
    let (mut tracker, mut changes) = (Tracker::new(settings, len), Vec::new());
    while let Some(due) = recording.take(engine.max_hops(settings.hop())) {
        match due {
            Due::Silence(hops) => changes.extend(tracker.silence(hops)),
            Due::Flush(end) => changes.extend(tracker.flush(end)),
            Due::Hops(hops) => {
                let answer = engine.observe(&ring, hops, Priority::Backlog).await;
                let observations =
                    answer.map_err(|_| Problem::engine_failed("it did not answer"))?;
                changes.extend(
                    observations.into_iter().flat_map(|seen| tracker.observe(&[Some(seen)])),
                );
            }
        }
    }
    changes.extend(tracker.finish(recording.position()));
    let mut timeline = Timeline::new(usize::MAX);
    changes.iter().for_each(|change| timeline.apply(change));

    let mut talk = Vec::from_iter(timeline.talk_time(tracker.labelled()));
    talk.sort_by_key(|&(_, time)| std::cmp::Reverse(time));
    let main = talk.first().map(|&(speaker, _)| speaker);
    let learnt = tracker.take_learnt(false).speakers.into_iter();
    let speaker = learnt.filter(|&(id, _)| Some(id) == main).find_map(|(_, speaker)| speaker);
    Ok((talk.into_iter().map(|(_, time)| time).collect(), speaker.map(|it| it.centroid)))
}
