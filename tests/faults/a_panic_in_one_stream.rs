use std::sync::Arc;

use diarized::{
    config::{Labels, Limits},
    diarize::Speaker,
    engine::Engine,
    protocol::{Code, Name, Requested},
    stream::{Recogniser, Request, Streams},
};

use super::{helpers::*, rig::*};
use crate::harness::*;

#[test]
fn a_panic_on_the_engines_thread_ends_that_stream_alone() {
    let state = tempfile::tempdir().unwrap();
    let rig =
        Rig::start(
            state.path(),
            |audio| if mark_of(audio) == 0.75 { Deed::Garble } else { Deed::Compute },
        );
    let (mut bystander, mut unlucky) = (rig.socket("m/audio"), rig.socket("unlucky/audio"));
    bystander.send(&first_voice()[..SECOND]);
    unlucky.send(&marked_hop(0.75));
    unlucky.refusal("fault", 1011);
    assert_eq!(rig.socket("unlucky/audio?resume=true").until("ended")["reason"], "fault");

    bystander.send(&first_voice()[SECOND..]);
    assert_eq!(speaking_at(&final_turns(&bystander.end()), 3_000), ["S1"]);
    assert_eq!(rig.get("/readyz").unwrap().status, 200);
}

struct Panics;

impl Recogniser for Panics {
    fn cosine(&self, _: &Speaker, _: &Name) -> Option<f32> {
        None
    }

    fn recognise(&self, _: &Speaker, _: Option<&Name>) -> Option<Name> {
        panic!("as this test wants")
    }
}

#[tokio::test]
async fn a_panic_in_a_streams_task_ends_it_and_frees_its_place() {
    let engine = Engine::start(cpu(1), Arc::default()).unwrap();
    let streams = Streams::new(
        engine,
        Labels::default(),
        Limits::default(),
        Arc::default(),
        Some(Arc::new(Panics)),
    );
    // Only speech makes a speaker to recognise.
    for (id, audio, outcome) in
        [("speech", first_voice(), Err(Code::Fault)), ("silence", vec![0; SECOND], Ok(()))]
    {
        let request = Request::new(id.parse().unwrap(), Requested::default());
        let (sender, subscription) = streams.attach(request).await.unwrap();
        let _ = (sender.bytes(audio.into()).await, sender.end().await);
        let close = loop {
            if let Some(close) = subscription.next().await.close {
                break close;
            }
        };
        assert_eq!(close.map_err(|problem| problem.code), outcome);
        assert!(subscription.stream().has_ended());
    }
}
