//! A queue of work on the device, and what can be put on it.

use std::ffi::c_void;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use cudarc::driver::result::{self, event, graph, stream};
use cudarc::driver::sys::{self, CUevent_flags};

use super::{Context, Function, Memory, OrFault};
use crate::Fault;

/// How long a wait may poll: enough for a network on one window.
const POLL: Duration = Duration::from_millis(2);

/// A kernel with all that it takes to run it.
pub struct Launch {
    pub function: Function,
    pub grid: [usize; 2],
    pub threads: usize,
    pub shared_bytes: usize,
    /// The parameters, laid out as in a C struct.
    pub parameters: Vec<u8>,
}

/// A CUDA stream, which is no stream of audio.
pub struct Stream {
    context: Arc<Context>,
    handle: sys::CUstream,
    done: Event,
}

impl Stream {
    pub fn new(context: &Arc<Context>) -> Result<Self, Fault> {
        let done = Event::new(context, CUevent_flags::CU_EVENT_BLOCKING_SYNC)?;
        let handle = stream::create(stream::StreamKind::NonBlocking).or_fault("make a queue")?;
        Ok(Self { context: Arc::clone(context), handle, done })
    }

    /// Queues a copy to the start of `to`.
    ///
    /// # Safety
    /// `from` must stay as it is until [`Stream::wait`] has returned.
    pub unsafe fn upload(&self, from: &[u32], to: &Memory) -> Result<(), Fault> {
        assert!(size_of_val(from) <= to.bytes);
        // SAFETY: it fits, and the caller keeps `from`.
        unsafe { result::memcpy_htod_async(to.address, from, self.handle) }
            .or_fault("take its input")
    }

    /// Copies from `offset` bytes into `from`, once all that is queued is done, and waits for that.
    pub fn download(&self, from: &Memory, offset: usize, to: &mut [u32]) -> Result<(), Fault> {
        assert!(offset + size_of_val(to) <= from.bytes);
        // SAFETY: it fits, and `to` stays borrowed until the copy is over.
        unsafe { result::memcpy_dtoh_async(to, from.address + offset as u64, self.handle) }
            .or_fault("return its results")?;
        self.wait()
    }

    /// Queues a copy of the first half of `memory` to its second half.
    pub fn copy_half(&self, memory: &Memory) -> Result<(), Fault> {
        let half = memory.bytes / 2;
        // SAFETY: both halves are inside, and apart.
        unsafe {
            result::memcpy_dtod_async(
                memory.address + half as u64,
                memory.address,
                half,
                self.handle,
            )
        }
        .or_fault("copy")
    }

    /// # Safety
    /// The parameters must be the kernel's, and all that it touches must be live device memory.
    pub unsafe fn launch(&self, launch: &Launch) -> Result<(), Fault> {
        let Launch { function, grid: [x, y], threads, shared_bytes, parameters } = launch;
        let mut bytes = parameters.len();
        let tag = |tag: u32| ptr::without_provenance_mut::<c_void>(tag as usize);
        let mut extra = [
            tag(sys::CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT),
            parameters.as_ptr().cast_mut().cast(),
            tag(sys::CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT),
            (&raw mut bytes).cast(),
            tag(sys::CU_LAUNCH_PARAM_END_AS_INT),
        ];
        let [x, y, threads, shared] = [x, y, threads, shared_bytes].map(|&size| size as u32);
        // SAFETY: the driver copies the parameters during the call; the rest is the caller's promise.
        unsafe {
            sys::cuLaunchKernel(
                function.0,
                x,
                y,
                1,
                threads,
                1,
                1,
                shared,
                self.handle,
                ptr::null_mut(),
                extra.as_mut_ptr(),
            )
        }
        .result()
        .or_fault("launch a kernel")
    }

    /// Records launches without running them.
    pub fn capture(&self, launches: &[Launch]) -> Result<Graph, Fault> {
        const ACTION: &str = "capture a graph";
        // SAFETY: the queue is ours, nothing runs during a capture, and `recorded` is freed once, after its last use.
        unsafe {
            stream::begin_capture(
                self.handle,
                sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED,
            )
            .or_fault(ACTION)?;
            let launched = launches.iter().try_for_each(|launch| self.launch(launch));
            let recorded = stream::end_capture(self.handle).or_fault(ACTION);
            let recorded = launched.and(recorded)?;
            let handle = graph::instantiate(recorded, sys::CUgraphInstantiate_flags(0));
            graph::destroy(recorded).or_fault(ACTION)?;
            let graph =
                Graph { context: Arc::clone(&self.context), handle: handle.or_fault(ACTION)? };
            // Otherwise the first replay would do this, in the middle of someone's hop.
            graph::upload(graph.handle, self.handle).or_fault(ACTION)?;
            Ok(graph)
        }
    }

    /// # Safety
    /// As for [`Stream::launch`], for each of the graph's launches.
    pub unsafe fn replay(&self, graph: &Graph) -> Result<(), Fault> {
        // SAFETY: the caller's promise.
        unsafe { graph::launch(graph.handle, self.handle) }.or_fault("launch a graph")
    }

    /// Waits until all that is queued is done.
    ///
    /// A thread that sleeps on the GPU wakes 0.1 ms late, and one that polls takes a core. So a wait
    /// polls only while it is short and the only one: few streams get their labels sooner, and many
    /// cost no core.
    pub fn wait(&self) -> Result<(), Fault> {
        let (done, waiting, began) = (self.done.handle, &self.context.waiting, Instant::now());
        waiting.fetch_add(1, Relaxed);
        let waited = loop {
            if waiting.load(Relaxed) > 1 || began.elapsed() > POLL {
                // SAFETY: the queue and the event are live.
                break unsafe {
                    event::record(done, self.handle).and_then(|()| event::synchronize(done))
                };
            }
            // SAFETY: the queue is live.
            match unsafe { sys::cuStreamQuery(self.handle) } {
                sys::CUresult::CUDA_ERROR_NOT_READY => {}
                outcome => break outcome.result(),
            }
        };
        waiting.fetch_sub(1, Relaxed);
        waited.or_fault("finish its work")
    }

    /// Queues a reading of the device's clock.
    pub fn mark(&self) -> Result<Event, Fault> {
        let mark = Event::new(&self.context, CUevent_flags::CU_EVENT_DEFAULT)?;
        // SAFETY: both are live.
        unsafe { event::record(mark.handle, self.handle) }.or_fault("read its clock")?;
        Ok(mark)
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // SAFETY: this is its only owner.
        self.context.release(|| unsafe { stream::destroy(self.handle) });
    }
}

/// Launches that are replayed with one call.
pub struct Graph {
    context: Arc<Context>,
    handle: sys::CUgraphExec,
}

impl Drop for Graph {
    fn drop(&mut self) {
        // SAFETY: this is its only owner.
        self.context.release(|| unsafe { graph::exec_destroy(self.handle) });
    }
}

/// A point in a queue.
pub struct Event {
    context: Arc<Context>,
    handle: sys::CUevent,
}

impl Event {
    fn new(context: &Arc<Context>, flags: CUevent_flags) -> Result<Self, Fault> {
        Ok(Self {
            context: Arc::clone(context),
            handle: event::create(flags).or_fault("make an event")?,
        })
    }

    /// The time between two marks that the queue has passed.
    pub fn seconds_since(&self, earlier: &Event) -> Result<f64, Fault> {
        // SAFETY: both are live.
        let millis =
            unsafe { event::elapsed(earlier.handle, self.handle) }.or_fault("read its clock")?;
        Ok(f64::from(millis) / 1e3)
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: this is its only owner.
        self.context.release(|| unsafe { event::destroy(self.handle) });
    }
}
