use std::os::unix::process::ExitStatusExt;

use rlimit::{Resource, prlimit};

use crate::harness::*;

/// A kernel that pipes dumps to a program ignores the limit, as if it had been raised.
#[test]
fn whatever_the_limit_on_dumps_is() {
    let folder = tempfile::tempdir().unwrap();
    let mut daemon = Daemon::listening("", |serve| serve.current_dir(&folder));
    let highest = Resource::CORE.get_hard().unwrap();
    prlimit(daemon.pid() as i32, Resource::CORE, Some((highest, highest)), None).unwrap();
    daemon.signal("ABRT");
    let status = daemon.exit();
    assert_eq!((status.signal(), status.core_dumped()), (Some(6), false));
}
