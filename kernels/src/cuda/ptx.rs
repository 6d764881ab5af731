//! The kernels, as `scripts/build-ptx` compiled them.

use super::mode::{Mode, Tier};

const EXACT: &str = include_str!("../../ptx/exact.ptx");

/// The modules that a mode loads. The fast mode borrows some of the exact kernels.
pub fn modules(mode: Mode) -> &'static [&'static str] {
    match mode {
        Mode::Exact => &[EXACT],
        Mode::Fast(Tier::Sm75) => &[EXACT, include_str!("../../ptx/sm_75.ptx")],
        Mode::Fast(Tier::Sm80) => &[EXACT, include_str!("../../ptx/sm_80.ptx")],
        Mode::Fast(Tier::Sm90) => &[EXACT, include_str!("../../ptx/sm_90a.ptx")],
    }
}

/// Each kernel of a module: its name, and its text from the parameters on.
pub fn kernels(module: &'static str) -> impl Iterator<Item = (&'static str, &'static str)> {
    module.split(".visible .entry ").skip(1).filter_map(|kernel| kernel.split_once('('))
}

/// Names this build of the kernels: the hash of their sources.
pub fn build() -> &'static str {
    sources_hash(EXACT)
}

fn sources_hash(module: &str) -> &str {
    module.lines().next().and_then(|line| line.strip_prefix("// sources ")).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::path::{Path, PathBuf};

    use sha2::{Digest, Sha256};

    use super::*;

    fn sources(folder: &Path) -> Vec<PathBuf> {
        let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
        paths
            .flat_map(|path| if path.is_dir() { sources(&path) } else { vec![path] })
            .filter(|path| {
                path.extension().is_some_and(|extension| extension == "cu" || extension == "cuh")
            })
            .collect()
    }

    #[test]
    fn the_ptx_was_compiled_from_the_present_sources() {
        let root = Path::new(env!("CARGO_MANIFEST_DIR"));
        let mut files = sources(&root.join("cu"));
        // By bytes, as the script sorts, rather than by the path's components.
        files.sort_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
        files.push(root.join("../scripts/build-ptx"));
        let digest = Sha256::digest(
            files.iter().flat_map(|file| fs::read(file).unwrap()).collect::<Vec<_>>(),
        );
        let hash: String = digest.iter().map(|byte| format!("{byte:02x}")).collect();
        for module in Mode::ALL.into_iter().flat_map(modules) {
            assert_eq!(sources_hash(module), hash, "the PTX is stale: run scripts/build-ptx");
        }
    }
}
