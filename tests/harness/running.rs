//! A program that runs beside the test.

use std::{
    fs::{self, File},
    process::{Child, Command},
};

use tempfile::NamedTempFile;

use super::eventually;

/// Killed when dropped. If the test failed, what it wrote is printed.
pub struct Running {
    pub child: Child,
    output: NamedTempFile,
    log: NamedTempFile,
}

impl Running {
    pub fn start(command: &mut Command) -> Self {
        let [output, log] = [(); 2].map(|()| NamedTempFile::new().unwrap());
        command.stdout(File::create(&output).unwrap()).stderr(File::create(&log).unwrap());
        let child = command.spawn().unwrap_or_else(|error| panic!("{command:?}: {error}"));
        Self { child, output, log }
    }

    pub fn output(&self) -> String {
        fs::read_to_string(&self.output).unwrap()
    }

    pub fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap()
    }

    pub fn has_exited(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    /// Waits for something that must happen while it runs.
    pub fn until(&mut self, what: &str, check: impl Fn(&Self) -> bool) {
        eventually(what, || {
            assert!(!self.has_exited(), "it exited before {what}");
            check(self).then_some(())
        });
    }

    /// Waits for it to exit, and checks how.
    #[track_caller]
    pub fn exits(&mut self, code: i32) -> &Self {
        let status = eventually("it to exit", || self.child.try_wait().unwrap());
        assert_eq!(status.code(), Some(code));
        self
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
        if std::thread::panicking() {
            eprintln!("a program's output:\n{}\nand its log:\n{}", self.output(), self.log());
        }
    }
}
