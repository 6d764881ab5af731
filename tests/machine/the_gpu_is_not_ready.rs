use std::time::Duration;

use tempfile::TempDir;

use super::what_systemd_is_told::Manager;
use crate::harness::*;

#[test]
fn the_system_unit_s_command_fails_visibly_and_never_reports_ready() {
    let unit = std::fs::read_to_string(checkout("systemd/diarized.service")).unwrap();
    let start = unit.lines().find_map(|line| line.strip_prefix("ExecStart=diarized ")).unwrap();
    let (manager, folder) = (Manager::new(), TempDir::new().unwrap());
    let mut command = diarized();
    command.args(
        start
            .split(' ')
            .map(|word| word.replace("/etc/diarized", checkout("config").to_str().unwrap())),
    );
    command.env("DIARIZED_LISTEN", "127.0.0.1:0").env("DIARIZED_STATE_DIR", folder.path());
    let log = fails(manager.supervise(&mut command).env("CUDA_VISIBLE_DEVICES", ""));
    assert!(log.contains("NVIDIA driver"), "{log}");
    assert_eq!(manager.hear(Duration::from_millis(1)), None);
}
