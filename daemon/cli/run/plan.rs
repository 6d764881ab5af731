//! Finds the recordings among files and folders, and gives each the path of its result.

use std::{
    collections::{HashMap, HashSet},
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};

/// What counts as a recording in a folder. Some cannot be read, and are here so that an error says so.
const EXTENSIONS: &str = "3gp aac ac3 aif aifc aiff amr au avi caf flac flv m4a m4b m4v mka mkv mov mp2 mp3 \
                          mp4 mpeg mpg oga ogg ogv opus rf64 sph spx w64 wav wave weba webm wma wmv";

pub struct Job {
    pub recording: PathBuf,
    pub result: PathBuf,
}

#[derive(Default)]
pub struct Plan {
    pub jobs: Vec<Job>,
    /// Recordings whose result is there, and not older than they are.
    pub done: usize,
    /// Files in the folders that are not named like recordings.
    pub others: usize,
    /// Of folders that could not be read.
    pub errors: Vec<anyhow::Error>,
}

/// A result has its recording's name and, within a folder that was given, its place.
pub fn plan(given: &[PathBuf], results: &Path, extension: &str) -> Result<Plan> {
    let mut plan = Plan::default();
    for path in given {
        ensure!(
            path != Path::new("-"),
            "standard input has no name for its result: leave out --output-dir"
        );
        if path.is_dir() {
            plan.search(path, results);
        } else {
            let result = results.join(path.file_name().unwrap_or_default());
            plan.jobs.push(Job { recording: path.clone(), result });
        }
    }
    let mut seen = HashSet::new();
    plan.jobs.retain(|Job { recording, .. }| {
        seen.insert(recording.canonicalize().unwrap_or_else(|_| recording.clone()))
    });
    ensure!(
        !plan.jobs.is_empty() || !plan.errors.is_empty(),
        "found no recordings: of {} file(s), none ends in .wav, .mp3, .m4a or the like. Give such files by name",
        plan.others
    );
    name_results(&mut plan.jobs, extension)?;
    plan.done = plan.jobs.extract_if(.., |job| job.is_done()).count();
    fs::create_dir_all(results).with_context(|| format!("cannot make the folder {results:?}"))?;
    Ok(plan)
}

/// `a.wav` gives `a.txt`, but beside an `a.mp3` it gives `a.wav.txt`.
fn name_results(jobs: &mut [Job], extension: &str) -> Result<()> {
    let mut bearers = HashMap::<_, usize>::new();
    jobs.iter()
        .for_each(|job| *bearers.entry(job.result.with_extension(extension)).or_default() += 1);
    let mut owners = HashMap::new();
    for Job { recording, result } in jobs {
        let short = result.with_extension(extension);
        *result = if bearers[&short] == 1 { short } else { result.with_added_extension(extension) };
        if let Some(other) = owners.insert(result.clone(), recording.clone()) {
            bail!(
                "{other:?} and {recording:?} would both be written to {result:?}: give the folder that holds them both"
            );
        }
    }
    Ok(())
}

impl Job {
    fn is_done(&self) -> bool {
        let changed = |path: &Path| path.metadata().and_then(|file| file.modified()).ok();
        changed(&self.recording)
            .zip(changed(&self.result))
            .is_some_and(|(recording, result)| result >= recording)
    }
}

impl Plan {
    /// Passes over hidden files, such as the `._a.wav` that macOS leaves. A link to a folder is not
    /// followed, as it could lead in a circle.
    fn search(&mut self, folder: &Path, results: &Path) {
        let mut entries =
            match fs::read_dir(folder).and_then(Iterator::collect::<Result<Vec<_>, _>>) {
                Ok(entries) => entries,
                Err(error) => {
                    return self
                        .errors
                        .push(anyhow::anyhow!("cannot read the folder {folder:?}: {error}"));
                }
            };
        entries.retain(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
        entries.sort_by_key(fs::DirEntry::file_name);
        for entry in entries {
            let (recording, result) = (entry.path(), results.join(entry.file_name()));
            let extension = recording.extension().unwrap_or_default();
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                self.search(&recording, &result);
            } else if EXTENSIONS.split(' ').any(|known| extension.eq_ignore_ascii_case(known)) {
                self.jobs.push(Job { recording, result });
            } else {
                self.others += 1;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_recording_gets_a_result_of_its_own() {
        let root = tempfile::tempdir().unwrap();
        let at = |name: &str| root.path().join(name);
        fs::create_dir_all(at("in/may")).unwrap();
        for name in ["a.WAV", "a.mp3", "b.1.opus", "._b.wav", "notes.txt", "may/a.mp3", "../call"] {
            fs::write(at("in").join(name), "").unwrap();
        }
        std::os::unix::fs::symlink(at("in"), at("in/may/up")).unwrap();
        let planned = |given: &[&str]| {
            plan(&Vec::from_iter(given.iter().map(|it| at(it))), &at("out"), "txt")
        };

        let plan = planned(&["in", "call", "in/may/../b.1.opus"]).unwrap();
        let expected = ["a.WAV.txt", "a.mp3.txt", "b.1.txt", "may/a.txt", "call.txt"];
        assert!(
            plan.jobs.into_iter().map(|job| job.result).eq(expected.map(|it| at("out").join(it)))
        );
        assert_eq!(plan.others, 2);
        for (given, cause) in
            [(&["in/a.mp3", "in/may/a.mp3"][..], "would both be"), (&["out"], "no recordings")]
        {
            assert!(planned(given).err().unwrap().to_string().contains(cause), "{cause}");
        }
    }
}
