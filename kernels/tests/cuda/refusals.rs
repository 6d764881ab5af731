//! What a person reads when the GPU cannot be used. A stub stands in for the driver, in a process
//! of its own, since a process loads its driver once. These need no GPU.

use std::env;
use std::process::Command;
use std::sync::Arc;

use kernels::cuda::{self, Options, Precision, Tier};

use crate::CAMPPLUS;

const NAME: &str = "refusals::each_refusal_names_its_cause_and_a_remedy";

#[test]
fn each_refusal_names_its_cause_and_a_remedy() {
    if env::var_os("STUB").is_some() {
        return check_refusals();
    }
    let folder = tempfile::tempdir().unwrap();
    let source = folder.path().join("stub_driver.c");
    std::fs::write(&source, include_str!("stub_driver.c")).unwrap();
    let library = folder.path().join("libcuda.so");
    assert!(
        Command::new("cc")
            .args(["-shared", "-fPIC", "-o"])
            .args([&library, &source])
            .status()
            .unwrap()
            .success()
    );
    let mut child = Command::new(env::current_exe().unwrap());
    let output = child
        .args(["--exact", NAME])
        .env("LD_LIBRARY_PATH", folder.path())
        .env("STUB", "")
        .output()
        .unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(report.contains("1 passed"), "{report}");
}

fn check_refusals() {
    let any = Options::default;
    let fp16 = Options { precision: Some(Precision::Fp16), ..any() };
    let sm_80 = Options { tier: Some(Tier::Sm80), ..any() };
    for (stub, options, absent, phrases) in [
        ("34", any(), true, ["no NVIDIA driver", "Install driver 470"]),
        ("100", any(), true, ["sees no GPU", "nvidia-smi"]),
        ("0 11040 0", any(), true, ["sees no GPU", "CUDA_VISIBLE_DEVICES"]),
        ("803", any(), false, ["the driver's words (CUDA error 803)", "reboot"]),
        ("0 11020 1 86", any(), false, ["it has CUDA 11.2", "Install driver 470"]),
        (
            "0 11040 2 86",
            Options { ordinal: 2, ..any() },
            false,
            ["no GPU cuda:2; the last is cuda:1", "diarized devices"],
        ),
        ("0 11040 1 52", any(), false, ["capability 5.2, and 6.0 is needed", "--device cpu"]),
        ("0 11040 1 61", fp16, false, ["capability 6.1, and 7.5 is needed", "unset"]),
        ("0 13000 1 75", sm_80, false, ["capability 7.5, and 8.0 is needed", "unset"]),
        ("0 13000 1 86 2", any(), false, ["could not be opened", "Stop another program"]),
        ("0 13000 1 61 0 100", any(), false, ["and 100 MiB are free", "Lower the stream limit"]),
    ] {
        // SAFETY: this process runs this one test, and no other thread reads the environment.
        unsafe { env::set_var("STUB", stub) };
        let error = cuda::open(Arc::clone(&CAMPPLUS), options).err().expect(stub);
        assert!(phrases.iter().all(|phrase| error.to_string().contains(phrase)), "{stub}: {error}");
        assert_eq!(error.is_absent(), absent, "{stub}");
    }
}
