//! A queue bounded in bytes, which a channel, bounded in items, is not.

use std::{
    collections::VecDeque,
    sync::{Condvar, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use crate::{FeedEvent, Result};

/// What an entry costs besides its text.
const ENTRY_BYTES: usize = 96;

/// Every change under these locks leaves the data sound, so a panic elsewhere does not matter.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[derive(Debug)]
pub(crate) struct Queue {
    capacity: usize,
    state: Mutex<QueueContents>,
    changed: Condvar,
}

#[derive(Debug, Default)]
struct QueueContents {
    events: VecDeque<Result<FeedEvent>>,
    bytes: usize,
    /// No more will be put in.
    is_closed: bool,
}

impl QueueContents {
    fn push(&mut self, event: Result<FeedEvent>) {
        self.bytes += cost(&event);
        self.events.push_back(event);
    }
}

fn cost(event: &Result<FeedEvent>) -> usize {
    match event {
        Ok(FeedEvent::Lines(batch)) => ENTRY_BYTES + batch.bytes.len(),
        Ok(FeedEvent::Packet(packet)) => ENTRY_BYTES + packet.record.len(),
        _ => ENTRY_BYTES,
    }
}

impl Queue {
    pub fn new(capacity: usize) -> Self {
        Self { capacity, state: Mutex::default(), changed: Condvar::new() }
    }

    /// Waits for room. False if the queue has been closed, and the event is not in it.
    pub fn put(&self, event: Result<FeedEvent>) -> bool {
        let is_full = |state: &mut QueueContents| state.bytes >= self.capacity && !state.is_closed;
        let mut state =
            self.changed.wait_while(lock(&self.state), is_full).unwrap_or_else(PoisonError::into_inner);
        if !state.is_closed {
            state.push(event);
            self.changed.notify_all();
        }
        !state.is_closed
    }

    /// For the rare events that must not wait.
    pub fn announce(&self, event: FeedEvent) {
        lock(&self.state).push(Ok(event));
        self.changed.notify_all();
    }

    pub fn take(&self, timeout: Duration) -> Result<FeedEvent> {
        let is_idle = |state: &mut QueueContents| state.events.is_empty() && !state.is_closed;
        let waited = self.changed.wait_timeout_while(lock(&self.state), timeout, is_idle);
        let (mut state, _) = waited.unwrap_or_else(PoisonError::into_inner);
        let Some(event) = state.events.pop_front() else {
            return Ok(if state.is_closed { FeedEvent::End } else { FeedEvent::Idle });
        };
        if state.bytes >= self.capacity {
            self.changed.notify_all();
        }
        state.bytes -= cost(&event);
        event
    }

    pub fn bytes(&self) -> usize {
        lock(&self.state).bytes
    }

    pub fn close(&self) {
        lock(&self.state).is_closed = true;
        self.changed.notify_all();
    }

    pub fn is_closed(&self) -> bool {
        lock(&self.state).is_closed
    }
}
