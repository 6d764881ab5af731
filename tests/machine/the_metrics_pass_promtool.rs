use std::{
    io::{Seek, Write},
    process::Command,
};

use crate::harness::*;

#[test]
fn promtool_finds_no_fault_and_no_series_names_a_stream() {
    let daemon = Daemon::start();
    daemon.label("board-meeting/audio", &s16le(&call(11.0..13.0)));
    daemon.get("/v1/streams/unknown").refusal(404, "not_found");
    let metrics = daemon.get("/metrics").text;
    for name in [
        "streams{",
        "lag_seconds ",
        "batch_windows_bucket{",
        "stage_seconds_sum{",
        "refusals_total{",
        "capture_gaps_total ",
    ] {
        assert!(metrics.contains(&format!("\ndiarized_{name}")), "{name} is not in {metrics}");
    }
    assert!(!metrics.contains("board-meeting"));
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(metrics.as_bytes()).and_then(|()| file.rewind()).unwrap();
    succeeds(Command::new(fetched("bin/promtool")).args(["check", "metrics"]).stdin(file));
}
