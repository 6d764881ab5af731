use std::fs;

use crate::harness::*;

/// The turns that `run` finds in a stereo file, whose channels it calls Left and Right.
fn turns(file: Vec<u8>) -> Vec<Turn> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("stereo");
    fs::write(&path, file).unwrap();
    let flags = ["--multichannel", "--channel-names=Left,Right", "--format=rttm", "--rttm-names"];
    parse_rttm(&succeeds(diarized().arg("run").arg(path).args(flags)))
}

#[test]
fn a_voice_that_both_channels_hold_is_one_speaker() {
    for (options, own) in [
        ("-ac 2 -f mp3", "Left"),
        ("-af pan=stereo|c0=0.3*c0|c1=c0 -f flac", "Right"),
        ("-af pan=stereo|c0=0.2*c0|c1=c0,adelay=120|0 -f flac", "Right"),
    ] {
        let turns = turns(call_as(DIANE, options));
        assert_eq!(Vec::from_iter(speakers(&turns)), [own], "{options}: {turns:?}");
        assert!(turns.iter().map(|turn| turn.end - turn.start).sum::<u64>() > 2_800, "{turns:?}");
    }
}
