use crate::harness::*;

#[test]
fn the_benchmarks_own_voice_keeps_both_networks_busy() {
    let report = succeeds(diarized().args([
        "bench",
        "--seconds",
        "0.3",
        "--max-streams",
        "2",
        "--format",
        "json",
    ]));
    let report: Value = serde_json::from_str(&report).unwrap();
    let rounds = report["rounds"].as_array().unwrap();
    assert_eq!(
        rounds.iter().map(|round| round["streams"].as_u64().unwrap()).collect::<Vec<_>>(),
        [1, 2]
    );
    assert!(rounds.iter().all(|round| round["pieces_per_hop"].as_f64() >= Some(0.9)), "{report}");
    assert_eq!(report["live_streams"], (report["hops_per_second"].as_f64().unwrap() / 2.0) as u64);
}
