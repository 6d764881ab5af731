use std::{io::Write, thread};

use crate::harness::*;

fn has_gpu() -> bool {
    let Err(error) = kernels::cuda::gpus() else { return true };
    assert!(std::env::var("DIARIZED_REQUIRE_GPU").as_deref() != Ok("1"), "{error}");
    // Written past the test runner, which hides what a passing test prints.
    let note = format!("skipped, for want of a GPU: {}\n", thread::current().name().unwrap());
    std::io::stderr().write_all(note.as_bytes()).unwrap();
    false
}

#[test]
fn streams_that_share_batches_get_the_cpus_labels_with_the_driver_alone() {
    if !has_gpu() {
        return;
    }
    let excerpts = [0.0, 3.3, 6.1, 9.7].map(|start| s16le(&call(start..30.0)));
    let label_all = |daemon: &Daemon| {
        thread::scope(|scope| {
            let label = |(index, audio): (usize, &Vec<u8>)| {
                final_turns(&daemon.label(&format!("{index}/audio"), audio))
            };
            let senders: Vec<_> =
                excerpts.iter().enumerate().map(|each| scope.spawn(move || label(each))).collect();
            senders.into_iter().map(|sender| sender.join().unwrap()).collect::<Vec<_>>()
        })
    };
    let on_cpu = label_all(&Daemon::start());

    for (precision, tolerance) in [("fp32", 0.2), ("fp16", 1.0)] {
        let daemon = Daemon::with("", |command| {
            command.args(["--device", "cuda", "--precision", precision])
        });
        let engine = &daemon.get("/v1/status").json()["engine"];
        assert_eq!(
            (&engine["device"], &engine["precision"]),
            (&json!("cuda:0"), &json!(precision))
        );
        for (expected, found) in on_cpu.iter().zip(label_all(&daemon)) {
            assert!(
                der(expected, &found) <= tolerance,
                "{precision}: {found:?} against {expected:?}"
            );
        }

        let Ok(loaded) = std::fs::read_to_string(format!("/proc/{}/maps", daemon.pid())) else {
            eprintln!("SKIPPED: only root may see which libraries the daemon has loaded");
            continue;
        };
        assert!(loaded.contains("libcuda.so"));
        for library in ["cublas", "cudnn", "nvrtc", "cudart"] {
            assert!(!loaded.contains(library), "{library} is loaded");
        }
    }
}

#[test]
fn the_builtin_embedder_gives_the_cpus_labels_beside_a_gpu_that_only_segments() {
    if !has_gpu() {
        return;
    }
    let [on_cpu, on_gpu] = ["cpu", "cuda"].map(|device| {
        let flags = ["--embedder=builtin", "--precision=fp32", "--device", device];
        let daemon = Daemon::with("", |command| command.args(flags));
        final_turns(&daemon.label("a/audio", &s16le(&call(0.0..30.0))))
    });
    assert!(der(&on_cpu, &on_gpu) <= 1.0, "{on_gpu:?} against {on_cpu:?}");
}

#[test]
fn a_gpu_that_is_not_there_or_too_small_is_an_error() {
    if !has_gpu() {
        return;
    }
    let serve =
        |flags: [&str; 2]| fails(diarized().args(["serve", "--listen", "127.0.0.1:0"]).args(flags));
    let error = serve(["--device=cuda:99", "--max-streams=1"]);
    assert!(error.contains("99"), "{error}");
    // Rings for that many streams take 98 GiB.
    if kernels::cuda::gpus().unwrap()[0].memory < 98 << 30 {
        let error = serve(["--device=cuda", "--max-streams=100000"]);
        assert!(error.contains("memory"), "{error}");
    }
}
