//! The `diarized` program.

fn main() -> std::process::ExitCode {
    diarized::cli::main()
}
