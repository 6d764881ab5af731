//! What `/metrics` reports. No series has a label per stream, so their number is fixed.

use std::sync::atomic::AtomicU64;

use prometheus_client::{
    encoding::prometheus_text,
    metrics::{
        counter::Counter,
        family::Family,
        gauge::Gauge,
        histogram::{Histogram, exponential_buckets},
    },
    registry::{Metric, Registry},
};

use crate::protocol::Code;

type Label<V> = [(&'static str, V); 1];

/// The daemon's metrics. `new` says what each one means.
pub struct Metrics {
    registry: Registry,
    pub ready: Gauge,
    pub streams: Family<Label<&'static str>, Gauge>,
    pub subscribers: Gauge,
    pub lag: Gauge<f64, AtomicU64>,
    pub capacity: Gauge<f64, AtomicU64>,
    pub batches: Counter,
    pub hops: Counter,
    pub pieces: Counter,
    pub hop_delay: Histogram,
    pub batch_windows: Histogram,
    pub queue_time: Histogram,
    pub segment_time: Histogram,
    pub embed_time: Histogram,
    pub track_time: Histogram,
    pub save_time: Histogram,
    pub saving: Gauge,
    pub capture_gaps: Counter,
    pub capture_gap_seconds: Counter<f64>,
    pub transcriber_time: Histogram,
    pub transcriber_failures: Counter,
    pub untranscribed_seconds: Counter<f64>,
    refusals: Family<Label<String>, Counter>,
}

/// 50 µs to 13 s.
fn seconds() -> Histogram {
    Histogram::new(exponential_buckets(50e-6, 2.0, 19))
}

fn add<M: Metric + Clone>(registry: &mut Registry, name: &str, help: &str, metric: M) -> M {
    registry.register(name, help, metric.clone());
    metric
}

impl Default for Metrics {
    fn default() -> Self {
        let mut registry = Registry::with_prefix("diarized");
        let r = &mut registry;
        let stages = Family::<Label<&'static str>, Histogram>::new_with_constructor(
            seconds as fn() -> Histogram,
        );
        let stages = add(
            r,
            "stage_seconds",
            "Time that a batch or a stream's job spends in each stage",
            stages,
        );
        let stage = |name| stages.get_or_create_owned(&[("stage", name)]);
        let sizes = Histogram::new(exponential_buckets(1.0, 2.0, 10));
        Self {
            ready: add(r, "ready", "1 while the daemon takes streams", Gauge::default()),
            streams: add(r, "streams", "Streams by state", Family::default()),
            subscribers: add(r, "subscribers", "Open events sockets", Gauge::default()),
            lag: add(
                r,
                "lag_seconds",
                "The most audio that an open stream has unlabelled",
                Gauge::default(),
            ),
            capacity: add(
                r,
                "capacity_hops_per_second",
                "What the engine can deliver at present",
                Gauge::default(),
            ),
            batches: add(r, "batches", "Batches that the engine ran", Counter::default()),
            hops: add(r, "hops", "Windows that went through the networks", Counter::default()),
            pieces: add(r, "pieces", "Pieces embedded", Counter::default()),
            hop_delay: add(
                r,
                "hop_delay_seconds",
                "From a live hop going to the engine until its events are queued",
                seconds(),
            ),
            batch_windows: add(r, "batch_windows", "Windows in a batch", sizes),
            queue_time: stage("queue"),
            segment_time: stage("segment"),
            embed_time: stage("embed"),
            track_time: stage("track"),
            save_time: add(
                r,
                "save_seconds",
                "Time that a write of saved streams takes",
                seconds(),
            ),
            saving: add(r, "saving", "1 while streams are being saved", Gauge::default()),
            capture_gaps: add(
                r,
                "capture_gaps",
                "Times that a capture lost audio",
                Counter::default(),
            ),
            capture_gap_seconds: add(
                r,
                "capture_gap_seconds",
                "Audio that captures lost",
                Counter::default(),
            ),
            transcriber_time: add(
                r,
                "transcriber_seconds",
                "Time that a request to the transcriber takes",
                Histogram::new(exponential_buckets(0.05, 2.0, 12)),
            ),
            transcriber_failures: add(
                r,
                "transcriber_failures",
                "Requests to the transcriber that brought no words",
                Counter::default(),
            ),
            untranscribed_seconds: add(
                r,
                "untranscribed_seconds",
                "Speech that was marked as a gap",
                Counter::default(),
            ),
            refusals: add(r, "refusals", "Errors sent to clients, by code", Family::default()),
            registry,
        }
    }
}

impl Metrics {
    /// Counts an error sent to a client.
    pub fn refused(&self, code: Code) {
        self.refusals.get_or_create(&[("code", code.to_string())]).inc();
    }

    /// Prometheus's text format.
    pub fn encode(&self) -> String {
        let mut text = String::new();
        prometheus_text::encode(&mut text, &self.registry)
            .expect("writing to a string cannot fail");
        text
    }
}
