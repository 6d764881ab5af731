use crate::harness::*;

#[test]
fn the_same_talk_gets_the_same_labels_at_any_rate_channel_count_and_level() {
    let daemon = Daemon::start();
    let formats = [(16_000, 1, 0), (8_000, 1, 0), (44_100, 2, 0), (48_000, 2, -30)];
    let [usual, others @ ..] = formats.map(|(rate, channels, decibels)| {
        let options = format!("-af volume={decibels}dB -ar {rate} -ac {channels} -f s16le");
        let path = format!("{rate}/audio?sample_rate={rate}&channels={channels}");
        final_turns(&daemon.label(&path, &call_as(6.5..30.0, &options)))
    });
    assert_eq!(speakers(&usual).len(), 2);
    for (turns, format) in others.iter().zip(&formats[1..]) {
        let difference = der(&usual, turns);
        assert!(
            speakers(turns) == speakers(&usual) && difference < 12.0,
            "{format:?}: {difference}"
        );
    }
}
