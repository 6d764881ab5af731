//! A back end whose networks run in another program.
//!
//! A request on its input is a byte and then 32-bit little-endian floats: `S` and a window, or `E`
//! and CAM++'s features of a piece. It answers on its output with that network's floats.

use std::{
    io::{self, Read, Write},
    process::{ChildStdin, ChildStdout, Command, Stdio},
};

use diarized::database::{from_blob, to_blob};
use kernels::{
    Backend, CLASSES, Description, FRAMES, Fault, Piece, WINDOW, Window, Worker, cpu::Bank,
    networks::povey,
};

pub struct Peer {
    /// The program and its arguments.
    pub command: Vec<String>,
    /// That of the back end in whose place it runs.
    pub description: Description,
}

impl Backend for Peer {
    fn description(&self) -> &Description {
        &self.description
    }

    fn workers(&self) -> usize {
        1
    }

    fn worker(&self) -> Result<Box<dyn Worker>, Fault> {
        let mut command = Command::new(&self.command[0]);
        command.args(&self.command[1..]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let child = command.spawn().map_err(fault)?;
        Ok(Box::new(PeerWorker {
            pipes: child.stdin.zip(child.stdout).expect("both are piped"),
            bank: Bank::of(povey()),
            piece_len: self.description.parts * self.description.embedding_len,
            window: vec![0.0; WINDOW],
            results: Vec::new(),
        }))
    }
}

/// For one stream. The program ends when its input is closed.
struct PeerWorker {
    pipes: (ChildStdin, ChildStdout),
    bank: Bank,
    piece_len: usize,
    window: Vec<f32>,
    results: Vec<f32>,
}

impl PeerWorker {
    /// Adds the answer, of `len` numbers, to the results.
    fn ask(&mut self, network: u8, input: &[u8], len: usize) -> Result<(), Fault> {
        let mut answer = vec![0; len * size_of::<f32>()];
        self.pipes.0.write_all(&[&[network], input].concat()).map_err(fault)?;
        self.pipes.1.read_exact(&mut answer).map_err(fault)?;
        self.results.extend(from_blob(&answer));
        Ok(())
    }
}

impl Worker for PeerWorker {
    fn max_windows(&self) -> usize {
        1
    }

    fn segment_and_release(
        &mut self,
        windows: &[Window<'_>],
        _release: &mut dyn FnMut(),
    ) -> Result<&[f32], Fault> {
        let Window { fresh, heard, .. } = windows[0];
        self.window.drain(..fresh.len());
        self.window.extend(fresh);
        self.window[..WINDOW - heard].fill(0.0);
        self.results.clear();
        self.ask(b'S', &to_blob(&self.window), FRAMES * CLASSES)?;
        Ok(&self.results)
    }

    fn embed(&mut self, pieces: &[Piece<'_>]) -> Result<&[f32], Fault> {
        self.results.clear();
        for piece in pieces {
            let features = self.bank.input(&self.window, piece.frames);
            self.ask(b'E', &to_blob(&features), self.piece_len)?;
        }
        Ok(&self.results)
    }
}

fn fault(error: io::Error) -> Fault {
    Fault(format!("the peer failed: {error}"))
}
