//! Two daemons behind HAProxy, with the shipped configuration.

use std::{
    fs,
    net::{TcpListener, TcpStream},
    os::fd::OwnedFd,
    process::Command,
    sync::Arc,
};

use rustls::pki_types::{CertificateDer, pem::PemObject};
use tempfile::TempDir;
use tokio_tungstenite::tungstenite::{self, Connector, Message, WebSocket, stream::MaybeTlsStream};

use super::{helpers::*, player::*};
use crate::harness::*;

type Tls = WebSocket<MaybeTlsStream<TcpStream>>;

struct Proxy {
    haproxy: Running,
    port: u16,
    folder: TempDir,
}

impl Proxy {
    fn start(daemons: &[Daemon; 2]) -> Self {
        let folder = TempDir::new().unwrap();
        let certificate = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost \
            -addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE -out tls.pem -keyout tls.pem.key";
        succeeds(Command::new("openssl").args(certificate.split_whitespace()).current_dir(&folder));

        // Only addresses, paths, and what takes root are changed.
        let mut config = fs::read_to_string(checkout("config/haproxy.cfg")).unwrap();
        for (shipped, ours) in [
            ("log /dev/log", "log stdout format raw"),
            ("user haproxy\n    group haproxy", ""),
            ("maxconn 50000", "maxconn 200"),
            ("bind :7443", "bind fd@0"),
            ("/etc/haproxy/diarized.pem", "tls.pem"),
            ("127.0.0.1:7010", &daemons[0].address),
            ("127.0.0.1:7011", &daemons[1].address),
        ] {
            assert!(config.contains(shipped), "{shipped}");
            config = config.replace(shipped, ours);
        }
        fs::write(folder.path().join("haproxy.cfg"), config).unwrap();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        let mut haproxy = Command::new("haproxy");
        haproxy
            .env("PATH", std::env::var("PATH").unwrap() + ":/usr/sbin")
            .args(["-db", "-f", "haproxy.cfg"])
            .current_dir(&folder)
            .stdin(OwnedFd::from(listener));
        Self { haproxy: Running::start(&mut haproxy), port, folder }
    }

    fn socket(&self, rest: &str) -> Option<Tls> {
        let mut roots = rustls::RootCertStore::empty();
        roots
            .add(CertificateDer::from_pem_file(self.folder.path().join("tls.pem")).unwrap())
            .unwrap();
        #[expect(deprecated, reason = "the daemon's choice of provider")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let tls = rustls::ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .unwrap();
        let tls =
            Connector::Rustls(Arc::new(tls.with_root_certificates(roots).with_no_client_auth()));
        let tcp = TcpStream::connect(("127.0.0.1", self.port)).unwrap();
        tcp.set_read_timeout(Some(PATIENCE)).unwrap();
        let url = format!("wss://localhost:{}/v1/streams/{rest}", self.port);
        Some(tungstenite::client_tls_with_config(url, tcp, None, Some(tls)).ok()?.0)
    }
}

/// The events up to one of this type, or up to the socket's end.
fn until(socket: &mut Tls, kind: &str) -> Vec<Value> {
    let mut events = Vec::<Value>::new();
    while events.last().is_none_or(|event| event["type"] != kind)
        && let Ok(message) = socket.read()
    {
        events.extend(message.to_text().ok().and_then(|text| serde_json::from_str(text).ok()));
    }
    events
}

#[test]
fn clients_of_one_id_meet_and_a_daemons_death_touches_only_its_own_streams() {
    let mut daemons = [Daemon::start(), Daemon::start()];
    let proxy = Proxy::start(&daemons);
    let has = |daemon: &Daemon, id: &str| daemon.get(&format!("/v1/streams/{id}")).status == 200;
    let mut homes = [Vec::new(), Vec::new()];
    for id in (0..12).map(|index| format!("room-{index}")) {
        // However the id is written in the path.
        let mut subscriber =
            proxy.socket(&format!("{}/events?token=sesame", id.replace('-', "%2D"))).unwrap();
        let mut sender = proxy.socket(&format!("{id}/audio")).unwrap();
        assert_eq!(until(&mut subscriber, "snapshot"), until(&mut sender, "snapshot"));
        homes[usize::from(has(&daemons[1], &id))].push((id, sender, subscriber));
    }
    let [mut survivors, mut victims] = homes;
    assert!(!survivors.is_empty() && !victims.is_empty());
    let audio = &first_voice()[..2 * SECOND];
    survivors[0].1.send(Message::binary(audio[..SECOND].to_vec())).unwrap();

    daemons[1].signal("KILL");
    let (moved, sender, _) = &mut victims[0];
    assert_eq!(until(sender, "ended"), [Value::Null; 0]);
    // It is dropped in the end, and the id can be begun on the other.
    let mut sender = eventually("another daemon", || proxy.socket(&format!("{moved}/audio")));
    let snapshot = until(&mut sender, "snapshot");
    assert!(has(&daemons[0], moved));
    daemons[1].restart();
    eventually("its return", || proxy.haproxy.output().contains("gpu1 is UP").then_some(()));
    let mut subscriber = proxy.socket(&format!("{moved}/events")).unwrap();
    sender.send(Message::text(r#"{"type":"end"}"#)).unwrap();
    let events = until(&mut subscriber, "ended");
    assert_eq!(
        (&events[0]["options"], &events.last().unwrap()["reason"]),
        (&snapshot[0]["options"], &json!("end"))
    );

    survivors[0].1.send(Message::binary(audio[SECOND..].to_vec())).unwrap();
    let ends = survivors.iter_mut().map(|(_, sender, subscriber)| {
        sender.send(Message::text(r#"{"type":"end"}"#)).unwrap();
        let events = numbered(&until(subscriber, "ended"));
        assert_eq!(events.last().unwrap()["reason"], "end");
        events
    });
    let ends: Vec<_> = ends.collect();

    let (to, certificate) =
        (format!("https://localhost:{}", proxy.port), proxy.folder.path().join("tls.pem"));
    let mut player = Player::start(&to, "undisturbed", audio, |send| {
        fast(send).env("SSL_CERT_FILE", certificate)
    });
    assert_eq!(numbered(&player.finish()), ends[0]);
    assert!(
        proxy.haproxy.output().contains("/events") && !proxy.haproxy.output().contains("sesame")
    );
}
