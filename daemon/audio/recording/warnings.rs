//! What is wrong with a file that can still be read.

/// A badly damaged file would otherwise bury the result.
const MOST_WARNINGS: usize = 10;

/// One file's warnings. Each is logged as it is added.
pub struct Warnings {
    pub file: String,
    pub given: Vec<String>,
}

impl Warnings {
    pub fn add(&mut self, seconds: f64, what: &str) {
        let warning = match self.given.len() {
            ..MOST_WARNINGS => format!("{}, at {seconds:.1} s: {what}", self.file),
            MOST_WARNINGS => format!("{} has more faults, which are not listed", self.file),
            _ => return,
        };
        tracing::warn!("{warning}");
        self.given.push(warning);
    }
}
