//! The daemon's life: listen, get ready, serve, and stop without losing what was received.

use std::{
    net::{Ipv4Addr, SocketAddr},
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, ensure};
use tokio::{
    net::{TcpListener, TcpSocket},
    sync::oneshot,
    time::timeout,
};
use tracing::{error, info, warn};

use crate::{
    captures,
    config::{Config, Token, validate_captures},
    engine::{Device, Engine},
    models::Progress,
    notify,
    protocol::{Code, Problem},
    server::{self, App, Phase},
    stream::Streams,
};

/// How long a stopping daemon waits for its streams, and then for its clients to answer the close
/// and its last files. Together they stay under the 5 s that it promises.
const STREAMS_STOP: Duration = Duration::from_millis(3_500);
const SOCKETS_CLOSE: Duration = Duration::from_secs(1);

/// A daemon that has its address, and does not serve yet.
pub struct Service {
    app: Arc<App>,
    listener: TcpListener,
}

impl Service {
    /// Takes the configured address, unless that would expose the daemon unasked.
    pub fn bind(config: Config, token: Option<Token>) -> anyhow::Result<Self> {
        validate_captures(&config.capture)?;
        let address = config.server.listen.0;
        if !address.ip().to_canonical().is_loopback() && token.is_none() {
            ensure!(
                config.server.allow_network_without_token,
                "refusing to listen on {address} without a token: anyone on the network could see who speaks when\n  \
                 Give one with --token-file or DIARIZED_TOKEN, or say --allow-network-without-token."
            );
            warn!("listening on {address} without a token");
        }
        let listener = listen(address).with_context(|| {
            format!("cannot listen on {address} (--listen picks another address)")
        })?;
        Ok(Self { app: App::new(config, token)?, listener })
    }

    /// Where a browser on this machine finds the daemon.
    pub fn address(&self) -> anyhow::Result<SocketAddr> {
        let mut address = self.listener.local_addr()?;
        if address.ip().is_unspecified() {
            address.set_ip(Ipv4Addr::LOCALHOST.into());
        }
        Ok(address)
    }

    /// Serves on the device that `open` gives, until `stop` returns or the engine fails.
    pub async fn run(
        self,
        open: impl FnOnce(&Config, &Progress) -> anyhow::Result<Device> + Send + 'static,
        stop: impl Future<Output = ()>,
    ) -> anyhow::Result<()> {
        let (address, app) = (self.address()?, self.app);
        info!("status page: http://{address}/");
        let http = tokio::spawn(server::serve(self.listener, app.clone()));

        let mut stop = std::pin::pin!(stop);
        let streams = tokio::select! {
            streams = get_ready(&app, open) => streams?,
            () = &mut stop => return Ok(()),
        };
        app.phase.send_replace(Phase::Ready(streams.clone()));
        let description = streams.engine().device().description();
        let ready = format!(
            "ready on {} ({}, {})",
            description.device, description.name, description.precision
        );
        info!("{ready}");
        notify::ready(&ready);

        let outcome = tokio::select! {
            () = stop => Ok(()),
            fault = streams.engine().health().watch() => Err(Problem::engine_failed(fault)),
            never = streams.keep_time() => never,
            never = streams.keep_filing() => never,
            never = app.voices.follow() => never,
            error = captures::run(&streams, &app.metrics, &app.config.capture) => {
                Err(Problem::new(Code::Fault, format!("cannot capture: {error:#}")))
            }
            never = notify::feed_watchdog(streams.engine().health()) => never,
        };
        info!("stopping");
        notify::stopping();
        let problem = outcome.clone().err().unwrap_or_else(Problem::restarting);
        app.phase.send_replace(Phase::Stopping(problem.clone()));
        let _ = timeout(STREAMS_STOP, streams.stop(problem)).await;
        app.sockets.close();
        let last = async { tokio::join!(app.sockets.wait(), streams.file_at_the_stop()) };
        let _ = timeout(SOCKETS_CLOSE, last).await;
        http.abort();
        let erased = streams.check_all_erased();
        if let (Err(_), Err(also)) = (&outcome, &erased) {
            error!("{also}");
        }
        outcome?;
        erased
    }
}

fn listen(address: SocketAddr) -> std::io::Result<TcpListener> {
    /// After a restart all senders come back at once.
    const BACKLOG: u32 = 4_096;
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

/// On a thread that nothing waits for, so that a stop need not wait for a download.
async fn get_ready(
    app: &Arc<App>,
    open: impl FnOnce(&Config, &Progress) -> anyhow::Result<Device> + Send + 'static,
) -> anyhow::Result<Arc<Streams>> {
    let (done, engine) = oneshot::channel();
    let starting = app.clone();
    std::thread::spawn(move || {
        let engine = open(&starting.config, &starting.download).and_then(|device| {
            starting.phase.send_replace(Phase::Starting("warming up the networks"));
            let recogniser = starting.voices.recogniser(&device);
            Ok((Engine::start(device, starting.metrics.clone())?, recogniser))
        });
        let _ = done.send(engine);
    });
    let (engine, recogniser) = engine.await.context("starting the engine panicked")??;
    let Config { labels, limits, .. } = app.config.clone();
    let streams = Streams::new(engine, labels, limits, app.metrics.clone(), recogniser);
    streams.file_meetings_in(&app.config.meetings);
    streams.transcribe_with(app.transcriber.clone());
    streams.restore(&app.config.state).await?;
    Ok(streams)
}
