//! Accepts connections, and bounds those that have not become a WebSocket. A socket counts among
//! the streams or the subscribers instead.

use std::{collections::VecDeque, sync::Arc, time::Duration};

use axum::serve::Listener;
use hyper::server::conn::http1;
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use tokio::{net::TcpListener, task::AbortHandle};

use super::{App, router};

/// How long a connection may take to send a request's headers, or be idle between requests.
const HEADERS_WITHIN: Duration = Duration::from_secs(30);
/// A request's line and headers. On localhost, a browser adds the cookies of every other program.
const HEADER_BYTES: usize = 64 << 10;

/// Serves every route, until it is dropped.
pub async fn serve(mut listener: TcpListener, app: Arc<App>) {
    let limit = app.config.limits.connections.get();
    let service = TowerToHyperService::new(router(app));
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(HEADERS_WITHIN).max_header_size(HEADER_BYTES);
    let mut open = VecDeque::<AbortHandle>::new();
    loop {
        let (connection, _) = Listener::accept(&mut listener).await;
        // An event is a small write that must not wait for the last one's acknowledgement.
        let _ = connection.set_nodelay(true);
        // Clearing out only when the queue would grow keeps a connection cheap, below the limit.
        if open.len() == limit.min(open.capacity()) {
            open.retain(|task| !task.is_finished());
        }
        // The oldest goes: refusing the newest would let idle connections keep senders from coming back.
        if open.len() == limit {
            open.pop_front().inspect(AbortHandle::abort);
        }
        let served = http.serve_connection(TokioIo::new(connection), service.clone());
        open.push_back(tokio::spawn(served.with_upgrades()).abort_handle());
    }
}
