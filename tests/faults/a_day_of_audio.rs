//! A day on the stream's clock, most of it skipped. `benches/soak.py` sends a whole day of talk.

use super::helpers::*;
use crate::harness::*;

#[test]
fn work_and_memory_are_the_same_at_night_as_in_the_morning() {
    let daemon = Daemon::configured("limits.turns = 2");
    let (mut sender, speech) = (daemon.socket("day/audio"), &first_voice()[..2 * SECOND]);
    let mut readings = Vec::new();
    for hour in [4.0, 8.0, 12.0, 16.0, 20.0, 24.0] {
        sender.send(speech);
        sender.skip(4.0 * 3_600.0 - 2.0);
        sender.until_labelled(hour * 3_600.0 - 0.5);
        readings.push((hops(&daemon), memory(&daemon, "VmRSS")));
    }
    let ((first_hops, _), (_, early), (all_hops, late)) = (readings[0], readings[1], readings[5]);
    assert!(all_hops == 6 * first_hops && late < early + (4 << 20), "{readings:?}");

    let all = final_turns(&sender.end());
    let kept = daemon.get("/v1/streams/day/turns").json();
    assert!(all.len() >= 6 && number(&kept["kept_from"]) > 12.0 * 3_600.0, "{kept}");
    assert_eq!(turns_of(&kept), all[all.len() - 2..]);
    assert_eq!(speaking_at(&all, 20 * 3_600_000 + 1_000), ["S1"]);
}
