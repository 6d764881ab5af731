use std::sync::mpsc;

use super::{helpers::*, rig::*};
use crate::harness::*;

const MARK: f32 = 0.75;

/// Has the device meet a marked hop while another stream runs, and returns what its clients are told.
fn fails_with(mut deed: impl FnMut() -> Deed + Send + 'static) -> String {
    let state = tempfile::tempdir().unwrap();
    let rig = Rig::start(
        state.path(),
        move |audio| if mark_of(audio) == MARK { deed() } else { Deed::Compute },
    );
    let (mut subscriber, mut bystander) = (rig.socket("m/events"), rig.socket("m/audio"));
    bystander.send(&first_voice()[..2 * SECOND]);
    bystander.until_labelled(1.5);
    let mut sender = rig.socket("unlucky/audio");
    sender.send(&marked_hop(MARK));

    let message = sender.refusal("fault", 1011);
    assert!(rig.get("/readyz").is_none_or(|reply| reply.status == 503));
    for socket in [&mut bystander, &mut subscriber] {
        assert_eq!(socket.refusal("fault", 1011), message);
    }
    assert_eq!(rig.failure(), message);

    // The restart that follows goes on with the meeting.
    let daemon = eventually("the saved streams to be free", || {
        Some(Daemon::keeping_state_in(state.path(), ""))
            .filter(|daemon| !daemon.log().contains("another daemon"))
    });
    let snapshot = daemon.socket("m/audio?resume=true").until("snapshot");
    assert_eq!(
        (&snapshot["received"], turns_of(&snapshot)),
        (&json!(2.0), final_turns(&bystander.events))
    );
    message
}

#[test]
fn a_fault_is_told_to_every_client_and_stops_the_daemon_with_its_streams_saved() {
    assert!(fails_with(|| Deed::Fail).contains("the GPU fell off the bus"));
}

#[test]
fn so_is_a_hang() {
    let (_until_the_test_ends, never) = mpsc::channel::<()>();
    let message = fails_with(move || never.recv().map_or(Deed::Fail, |()| Deed::Compute));
    assert!(message.contains("has not answered"), "{message}");
}
