//! One run of the daemon, from its start to a crash or a stop.

use std::{sync::Arc, time::Duration};

use tokio::{
    sync::Notify,
    task::JoinHandle,
    time::{Instant, advance, sleep, timeout},
};

use super::{
    World,
    client::Client,
    disk::{Mood, Mounted},
    model::{ENDED_SECONDS, History, IDLE_SECONDS, IDS, RETURN_SECONDS, View, seconds},
};
use crate::{
    config::Labels,
    diarize::Millis,
    engine::{Device, Engine},
    protocol::{EndReason, Event, MaxSpeakers, Problem, Requested, StreamId, Warning, WarningCode},
    stream::{Request, Sender, Stream, Streams, Subscription, saved::writer::Writer},
};

/// On a disk that has been well for this many seconds, a slow write is over and every stream has
/// had its turn.
const SETTLED: f64 = 7.0;
/// What a freeze may count for: part of one tick of the daemon's clock.
const FREEZE_COUNTS: f64 = 0.15;

pub struct Life<'a> {
    pub(super) world: &'a mut World,
    pub streams: Arc<Streams>,
    clients: [Option<Client>; IDS],
    sockets: [Option<(Sender, Subscription)>; IDS],
    timekeeper: JoinHandle<()>,
    /// Told when no task has anything left to do.
    quiet: Arc<Notify>,
    looked_at: Instant,
    well_since: f64,
}

/// Streams that need no network, and a runtime on a paused clock that says when it is quiet.
pub fn daemon(limits: &str) -> (Arc<Streams>, tokio::runtime::Runtime, Arc<Notify>) {
    let limits = toml::from_str(&format!("refuse_when_busy = false\n{limits}")).unwrap();
    let engine = Engine::start(Device::for_silence(&limits), Arc::default()).unwrap();
    let quiet = Arc::new(Notify::new());
    let parked = quiet.clone();
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    runtime.enable_time().start_paused(true).on_thread_park(move || parked.notify_waiters());
    let streams = Streams::new(engine, Labels::default(), limits, Arc::default(), None);
    (streams, runtime.build().unwrap(), quiet)
}

pub fn stream_id(id: usize) -> StreamId {
    format!("m{id}").parse().unwrap()
}

fn view(stream: &Stream) -> View {
    let turns = stream.turns(Millis(0), Millis::MAX);
    let transcript = stream.transcript(Millis(0), Millis::MAX);
    let words = transcript.words().into_iter().map(|it| (it.start.0 / 60_000, it.word.into()));
    let ledger = stream.ledger.lock();
    let fixed = ledger.corrections.fixed.within(Millis(0), Millis::MAX);
    View {
        generation: ledger.options.max_speakers.unwrap().get(),
        turns: seconds(&turns.turns),
        names: turns.names,
        fixed: fixed.flat_map(|(start, end)| start.0 / 1_000..end.0 / 1_000).collect(),
        words: words.collect(),
        end: ledger.end,
    }
}

fn says_not_saved(warning: &Warning) -> bool {
    warning.code == WarningCode::NotSaved
}

impl<'a> Life<'a> {
    pub fn run(world: &'a mut World) {
        if world.dice.u8(..8) == 0 && world.disk.lock().rival.is_none() {
            world.disk.lock().let_a_rival_in();
            world.tell("another daemon has the directory", "");
        }
        let damaged = (world.dice.u8(..8) == 0).then(|| world.disk.lock().damage());
        if let Some(how) = damaged.flatten() {
            world.tell("the file is damaged", how);
        }
        if world.disk.lock().is_damaged {
            world.model.ids.iter_mut().for_each(History::may_be_lost);
        }
        world.tell("start", "");
        let (streams, runtime, quiet) = daemon(&format!(
            "idle_seconds = {IDLE_SECONDS}\nreturn_seconds = {RETURN_SECONDS}\n\
             ended_seconds = {ENDED_SECONDS}"
        ));
        // Dropping the runtime drops every task where it stands, as a crash does.
        let time_was_saved = runtime.block_on(async {
            tokio::spawn(Writer::new(&streams, Mounted::new(&world.disk)).run());
            let keeper = streams.clone();
            let timekeeper = tokio::spawn(async move { keeper.keep_time().await });
            let ((clients, sockets), looked_at) = (Default::default(), Instant::now());
            let well_since = world.model.now;
            Life { world, streams, clients, sockets, timekeeper, quiet, looked_at, well_since }
                .live()
                .await
        });
        world.model.ids.iter_mut().for_each(|history| history.restart(time_was_saved));
    }

    /// Returns whether it ended with a save.
    async fn live(mut self) -> bool {
        loop {
            self.look().await;
            if self.world.disk.lock().has_crashed {
                self.world.tell("a crash in a write", "");
                self.world.disk.lock().mood = Mood::Well;
                return false;
            } else if self.world.steps_left == 0 {
                return false;
            }
            self.world.steps_left -= 1;
            let id = self.world.dice.usize(..IDS);
            match self.world.dice.u8(..100) {
                0..30 => self.send(id).await,
                30..50 => match self.correct(id).await {
                    Some(()) => {}
                    None => self.send(id).await,
                },
                50..55 => self.end(id).await,
                55..61 => self.delete(id).await,
                61..65 => self.drop_socket(id),
                65..79 => self.pause().await,
                79..82 => self.freeze().await,
                82..91 => self.change_the_disk(),
                91..93 => self.destroy_the_file(),
                93..97 => {
                    self.world.tell("kill -9", "");
                    return false;
                }
                _ => return self.stop().await,
            }
        }
    }

    /// Checks everything that the daemon holds and says.
    async fn look(&mut self) {
        self.quiet.notified().await;
        let before = self.world.model.now;
        let now = before + self.looked_at.elapsed().as_secs_f64();
        (self.world.model.now, self.looked_at) = (now, Instant::now());
        let disk = self.world.disk.lock();
        if !disk.is_well() {
            self.well_since = now;
        }
        assert!(!disk.refused_last || self.streams.saving().is_err(), "its status hides a failure");
        if now - self.well_since > SETTLED {
            assert_eq!(self.streams.saving(), Ok(true));
        }
        for (id, history) in self.world.model.ids.iter_mut().enumerate() {
            let stream = self.streams.get(&stream_id(id)).ok();
            history.check(stream.as_deref().map(view), disk.was_read, before, now);
            if let Some(ledger) = stream.as_ref().map(|stream| stream.ledger.lock()) {
                history.acknowledge_audio(ledger.saved(), ledger.received());
            }
            if now - self.well_since.max(history.changed_at) > SETTLED {
                history.acknowledge();
            }
            let client = self.clients[id].take();
            self.clients[id] = stream.and_then(|stream| Client::follow(client, &stream));
            self.sockets[id].take_if(|(sender, _)| sender.is_gone());
        }
    }

    pub fn history(&mut self, id: usize) -> (&mut History, f64) {
        (&mut self.world.model.ids[id], self.world.model.now)
    }

    /// Takes a reply's word on whether its change is on disk.
    pub fn reply(&mut self, what: &'static str, id: usize, saved: bool, then: fn(&mut History)) {
        self.world.tell(what, format!("m{id}, saved: {saved}"));
        let settled = self.world.model.now - self.well_since > SETTLED;
        assert!(saved || !settled, "it was not saved, although the disk is well");
        if saved {
            then(self.history(id).0);
        }
    }

    /// Connects if there is no socket. Otherwise sends some seconds, and revises the labels.
    async fn send(&mut self, id: usize) {
        let Some((sender, subscription)) = &self.sockets[id] else { return self.connect(id).await };
        let stream = subscription.stream().clone();
        sender.skip(16_000 * self.world.dice.u64(2..5)).await.unwrap();
        self.quiet.notified().await;

        self.revise(id, &stream);
        let (history, now) = self.history(id);
        history.allow(now, IDLE_SECONDS);
    }

    async fn connect(&mut self, id: usize) {
        let has_read = self.world.disk.lock().was_read;
        let (history, now) = self.history(id);
        let resume = history.view().is_some_and(|view| view.end.is_none());
        if !resume {
            history.begin(now);
        }
        history.allow(now, IDLE_SECONDS);
        let max_speakers = Some(MaxSpeakers::new(history.view().unwrap().generation));
        let options = Requested { resume, max_speakers, ..Requested::default() };
        let socket = self.streams.attach(Request::new(stream_id(id), options)).await.unwrap();
        let warned = socket.1.stream().report().warnings.iter().any(says_not_saved);
        self.sockets[id] = Some(socket);
        match resume {
            true => self.world.tell("come back", format!("m{id}")),
            false => self.reply("begin", id, has_read && !warned, History::acknowledge_erasures),
        }
    }

    async fn end(&mut self, id: usize) {
        let Some((sender, subscription)) = self.sockets[id].take() else { return };
        let (history, now) = self.history(id);
        history.change(now, |view| view.end = Some(EndReason::End));
        history.allow(now, ENDED_SECONDS);
        sender.end().await.unwrap();
        let events = loop {
            let delivery = subscription.next().await;
            if delivery.close.is_some() {
                break delivery.events;
            }
        };
        let before_ended = events.iter().nth_back(1).map(|event| &**event);
        let warned = matches!(before_ended, Some(Event::Warning(it)) if says_not_saved(it));
        self.reply("end", id, !warned, History::acknowledge);
    }

    async fn delete(&mut self, id: usize) {
        let Ok(stream) = self.streams.get(&stream_id(id)) else { return };
        let (history, now) = self.history(id);
        history.forget(now);
        let erased = self.streams.delete(&stream).await;
        self.reply("delete", id, erased, History::acknowledge);
    }

    fn drop_socket(&mut self, id: usize) {
        if self.sockets[id].take().is_some() {
            let (history, now) = self.history(id);
            history.allow(now, RETURN_SECONDS);
            self.world.tell("a socket drops", format!("m{id}"));
        }
    }

    async fn pause(&mut self) {
        let millis =
            self.world.dice.choice([10, 100, 500, 500, 1_000, 3_000, 8_000, 20_000]).unwrap();
        self.world.tell("pause", format!("{millis} ms"));
        for _ in 0..u64::div_ceil(millis, 1_000) {
            sleep(Duration::from_millis(millis.min(1_000))).await;
            self.look().await;
        }
    }

    /// The clock jumps, as for a process that was stopped.
    async fn freeze(&mut self) {
        let seconds = self.world.dice.choice([5, 40, 100_000]).unwrap();
        self.world.tell("freeze", format!("{seconds} s"));
        advance(Duration::from_secs(seconds)).await;
        self.looked_at = Instant::now() - Duration::from_secs_f64(FREEZE_COUNTS);
    }

    fn change_the_disk(&mut self) {
        let troubles = [Mood::Full, Mood::Full, Mood::Slow, Mood::Unsure, Mood::Fatal, Mood::Fatal];
        let trouble = self.world.dice.choice(troubles).filter(|_| self.world.disk.lock().is_well());
        let mood = trouble.unwrap_or(Mood::Well);
        self.world.tell("the disk changes", format!("{mood:?}"));
        let mut disk = self.world.disk.lock();
        disk.mood = mood;
        disk.let_the_rival_go();
    }

    fn destroy_the_file(&mut self) {
        let Some(how) = self.world.disk.lock().destroy() else { return };
        self.world.model.ids.iter_mut().for_each(History::may_be_lost);
        self.well_since = self.world.model.now;
        self.world.tell("the file is destroyed", how);
    }

    async fn stop(mut self) -> bool {
        self.timekeeper.abort();
        let stop = self.streams.stop(Problem::restarting());
        let in_time = timeout(Duration::from_millis(3_500), stop).await.is_ok();
        let saved = in_time && self.streams.saving() == Ok(true);
        let erased = self.streams.check_all_erased().is_ok();
        self.world.tell("stop", format!("saved: {saved}, erased: {erased}"));
        assert!(saved || self.world.model.now - self.well_since <= SETTLED, "its last save failed");
        // The clock stood still meanwhile.
        self.looked_at = Instant::now();
        self.look().await;
        let has_read = self.world.disk.lock().was_read;
        for history in &mut self.world.model.ids {
            if saved {
                history.acknowledge();
            } else if erased && has_read {
                history.acknowledge_erasures();
            }
        }
        saved
    }
}
