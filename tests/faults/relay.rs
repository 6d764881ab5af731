//! A network between clients and a daemon, whose connections a test can cut.

use std::{
    io::{Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    thread,
};

use parking_lot::Mutex;

struct Link {
    client: TcpStream,
    daemon: TcpStream,
    /// The daemon is not told that the client has gone.
    half_open: AtomicBool,
    closed: AtomicBool,
}

pub struct Relay {
    pub address: String,
    links: Arc<Mutex<Vec<Arc<Link>>>>,
    /// Has the next connection cut, half open, between the upgrade and the daemon's first frame.
    pub lose_snapshot: Arc<AtomicBool>,
}

impl Relay {
    pub fn to(daemon: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let relay = Self { address, links: Arc::default(), lose_snapshot: Arc::default() };
        let (daemon, links, lose_snapshot) =
            (daemon.to_owned(), Arc::downgrade(&relay.links), relay.lose_snapshot.clone());
        thread::spawn(move || {
            while let (Ok((client, _)), Some(links)) = (listener.accept(), links.upgrade()) {
                let Ok(daemon) = TcpStream::connect(&daemon) else { continue };
                let link = Arc::new(Link {
                    client,
                    daemon,
                    half_open: false.into(),
                    closed: false.into(),
                });
                links.lock().push(link.clone());
                let (other, lose_snapshot) = (link.clone(), lose_snapshot.swap(false, Relaxed));
                thread::spawn(move || link.pump(&link.client, &link.daemon));
                thread::spawn(move || match lose_snapshot {
                    true => other.pass_the_upgrade(),
                    false => other.pump(&other.daemon, &other.client),
                });
            }
        });
        relay
    }

    /// Cuts the open connection that `choice` picks, if there is one.
    pub fn cut(&self, choice: usize, half_open: bool) {
        let links = self.links.lock();
        let open: Vec<_> = links.iter().filter(|link| !link.closed.load(Relaxed)).collect();
        if let Some(link) = open.get(choice % open.len().max(1)) {
            link.half_open.store(half_open, Relaxed);
            link.close();
        }
    }
}

impl Link {
    fn pump(&self, mut from: &TcpStream, mut to: &TcpStream) {
        let mut buffer = [0; 16 << 10];
        while let Ok(count @ 1..) = from.read(&mut buffer)
            && !self.closed.load(Relaxed)
            && to.write_all(&buffer[..count]).is_ok()
        {}
        self.close();
    }

    /// Passes the answer to the upgrade, and cuts the client off as the first frame comes.
    fn pass_the_upgrade(&self) {
        let (mut answer, mut byte) = (Vec::new(), [0]);
        while (&self.daemon).read_exact(&mut byte).is_ok() && !answer.ends_with(b"\r\n\r\n") {
            answer.extend(byte);
        }
        let _ = (&self.client).write_all(&answer);
        self.half_open.store(true, Relaxed);
        self.close();
    }

    fn close(&self) {
        self.closed.store(true, Relaxed);
        let _ = self.client.shutdown(Shutdown::Both);
        if !self.half_open.load(Relaxed) {
            let _ = self.daemon.shutdown(Shutdown::Both);
        }
    }
}
