use crate::harness::*;

const TOKEN: &str = "k3y+with/base64=";

fn socket_status(daemon: &Daemon, path: &str, headers: &[(&'static str, &str)]) -> u16 {
    Socket::open(&daemon.address, path, headers).err().unwrap_or(101)
}

#[test]
fn the_token_guards_all_but_the_probes_and_the_page_and_is_never_logged() {
    let daemon = Daemon::with("", |command| {
        command.env("DIARIZED_TOKEN", TOKEN).env("DIARIZED_LOG", "trace")
    });
    let bearer = format!("Bearer {TOKEN}");
    for open in ["/", "/healthz", "/readyz"] {
        assert_eq!(daemon.get(open).status, 200, "{open}");
    }
    for (method, path) in [
        ("GET", "/v1/status"),
        ("GET", "/metrics"),
        ("GET", "/v1/streams"),
        ("GET", "/v1/streams/a"),
        ("DELETE", "/v1/streams/a"),
        ("GET", "/v1/streams/a/turns"),
        ("POST", "/v1/streams/a/words"),
        ("PATCH", "/v1/streams/a/speakers/S1"),
        ("GET", "/v1/voices"),
        ("GET", "/v1/voices/a"),
        ("PUT", "/v1/voices/a"),
        ("DELETE", "/v1/voices/a"),
    ] {
        daemon.request(method, path, &[], b"").refusal(401, "unauthorized");
        daemon
            .request(method, path, &[("authorization", "Bearer k3y")], b"")
            .refusal(401, "unauthorized");
        assert_ne!(
            daemon.request(method, path, &[("authorization", &bearer)], b"").status,
            401,
            "{path}"
        );
    }
    for query in [TOKEN, "k3y%2Bwith%2Fbase64%3D"] {
        assert_eq!(daemon.get(&format!("/v1/streams?token={query}")).status, 200, "{query}");
    }
    for socket in ["/v1/streams/a/audio", "/v1/streams/a/events"] {
        assert_eq!(socket_status(&daemon, socket, &[]), 401);
        assert_eq!(socket_status(&daemon, &format!("{socket}?token="), &[]), 401);
    }
    daemon.label(&format!("a/audio?latency=2&token={TOKEN}"), &[]);
    assert!(
        daemon.log().contains("stream ended") && !daemon.log().contains("k3y"),
        "{}",
        daemon.log()
    );
}

#[test]
fn the_token_comes_from_a_file_or_a_systemd_credential() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("token");
    std::fs::write(&file, format!("\u{feff}{TOKEN}\r\n")).unwrap();
    let daemons = [
        Daemon::with("", |command| {
            command.arg("--token-file").arg(&file).env("DIARIZED_TOKEN", "outranked")
        }),
        Daemon::configured(&format!("server.token_file = {file:?}")),
        Daemon::with("", |command| command.env("CREDENTIALS_DIRECTORY", folder.path())),
    ];
    for daemon in daemons {
        assert_eq!(daemon.get("/v1/streams?token=outranked").status, 401);
        assert_eq!(daemon.get(&format!("/v1/streams?token={TOKEN}")).status, 200);
    }

    std::fs::write(&file, "\n").unwrap();
    assert!(fails(diarized().args(["serve", "--token-file"]).arg(&file)).contains("is empty"));
}

#[test]
fn listening_beyond_loopback_takes_a_token_or_saying_so() {
    let refusal = fails(diarized().args(["serve", "--listen", "0.0.0.0:0"]));
    assert!(
        refusal.contains("without a token") && refusal.contains("--allow-network-without-token"),
        "{refusal}"
    );

    let open = Daemon::with("", |command| {
        command.args(["--listen", "0.0.0.0:0", "--allow-network-without-token"])
    });
    assert!(open.log().contains("without a token"));
    let guarded = Daemon::with("", |command| {
        command.args(["--listen", "0.0.0.0:0"]).env("DIARIZED_TOKEN", TOKEN)
    });
    assert_eq!(guarded.get("/v1/streams").status, 401);
}

#[test]
fn other_origins_and_host_names_are_refused_unless_allowed() {
    let daemon = Daemon::configured(
        r#"server = { allowed_origins = ["https://Notes.example.com:443/"], allowed_hosts = ["Studio.example.com"] }"#,
    );
    let get = |name, value| daemon.request("GET", "/v1/streams", &[(name, value)], b"");
    for host in ["localhost:7007", "[::1]:7007", "studio.example.com", "STUDIO.example.com.:80"] {
        assert_eq!(get("host", host).status, 200, "{host}");
    }
    for host in ["other.example.com", "localhost.example.com", "127.0.0.1.example.com"] {
        assert!(get("host", host).refusal(403, "forbidden").contains("allowed_hosts"));
    }

    let own = format!("http://{}", daemon.address);
    assert_eq!(socket_status(&daemon, "/v1/streams/a/events", &[("origin", &own)]), 101);
    for origin in
        ["https://other.example.com", "http://notes.example.com", "http://127.0.0.1:1", "null"]
    {
        assert!(get("origin", origin).refusal(403, "forbidden").contains("allowed_origins"));
        assert_eq!(socket_status(&daemon, "/v1/streams/a/audio", &[("origin", origin)]), 403);
    }

    let allowed = [("origin", "https://notes.example.com")];
    assert_eq!(socket_status(&daemon, "/v1/streams/a/events", &allowed), 101);
    for method in ["GET", "OPTIONS"] {
        let reply = daemon.request(method, "/v1/streams", &allowed, b"");
        assert!(reply.status < 300, "{reply:?}");
        assert_eq!(reply.headers["access-control-allow-origin"], allowed[0].1);
    }
}
