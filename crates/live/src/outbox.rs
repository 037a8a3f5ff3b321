//! Records on their way to a receiver that may be slow, away or choosy.

use std::{
    collections::VecDeque,
    sync::{Arc, Condvar, Mutex, PoisonError},
    thread,
    time::Duration,
};

use crate::queue::lock;

const MOST_RECORDS: usize = 10_000;
const MOST_BYTES: usize = 32 << 20;
const FIRST_RETRY: Duration = Duration::from_millis(100);
const LONGEST_RETRY: Duration = Duration::from_secs(10);
const TEND_EVERY: Duration = Duration::from_secs(1);
/// A record that fails this often while the receiver is there is sent in brief, and after that many given up.
const FAILURES: (u32, u32) = (3, 10);

/// Why a record was not delivered.
pub(crate) enum Failure {
    /// The receiver is away or busy. The record waits for as long as that lasts.
    Away(String),
    /// The receiver is there, and the record itself may be the cause.
    Failed(String),
    /// The receiver will never take this record as it is.
    Refused(String),
}

/// A way to a receiver.
pub(crate) trait Courier: Send + 'static {
    fn deliver(&mut self, record: &str) -> Result<(), Failure>;

    /// Keeps an idle connection alive.
    fn tend(&mut self) {}
}

/// Gives a shorter form of a record that a receiver would not take.
pub type Shorten = fn(&str) -> String;

/// Delivers records in order and at least once, on a thread of its own. It holds 10,000, and then drops the oldest.
#[derive(Debug)]
pub struct Outbox(Arc<Shared>);

#[derive(Debug, Default)]
struct Shared {
    contents: Mutex<Contents>,
    changed: Condvar,
}

#[derive(Debug, Default)]
struct Contents {
    records: VecDeque<Arc<str>>,
    bytes: usize,
    given_up: u64,
    troubles: Vec<String>,
    is_closed: bool,
}

impl Contents {
    fn pop(&mut self) {
        self.bytes -= self.records.pop_front().map_or(0, |record| record.len());
    }

    fn give_up(&mut self, cause: &str) {
        self.given_up += 1;
        if self.given_up <= 10 || self.given_up.is_power_of_two() {
            self.troubles.push(format!("gave up a record, {} so far: {cause}", self.given_up));
        }
    }
}

impl Outbox {
    pub(crate) fn start(courier: impl Courier, shorten: Shorten) -> Self {
        let shared = Arc::<Shared>::default();
        let outbox = Self(shared.clone());
        thread::spawn(move || shared.run(courier, shorten));
        outbox
    }

    /// Queues a record and returns at once.
    pub fn send(&self, record: &str) {
        let mut contents = lock(&self.0.contents);
        while !contents.records.is_empty()
            && (contents.records.len() >= MOST_RECORDS || contents.bytes + record.len() > MOST_BYTES)
        {
            contents.pop();
            contents.give_up("too many are waiting");
        }
        contents.bytes += record.len();
        contents.records.push_back(record.into());
        self.0.changed.notify_all();
    }

    /// Waits up to `timeout` for everything to be delivered, and returns how many records are not.
    pub fn flush(&self, timeout: Duration) -> usize {
        let is_waiting = |contents: &mut Contents| !contents.records.is_empty();
        let waited = self.0.changed.wait_timeout_while(lock(&self.0.contents), timeout, is_waiting);
        waited.unwrap_or_else(PoisonError::into_inner).0.records.len()
    }

    /// The records that the receiver has not yet acknowledged.
    pub fn undelivered(&self) -> Vec<String> {
        lock(&self.0.contents).records.iter().map(ToString::to_string).collect()
    }

    /// How many records will never be delivered.
    pub fn given_up(&self) -> u64 {
        lock(&self.0.contents).given_up
    }

    /// What has gone wrong, or right again, since the last call.
    pub fn take_troubles(&self) -> Vec<String> {
        std::mem::take(&mut lock(&self.0.contents).troubles)
    }
}

impl Drop for Outbox {
    fn drop(&mut self) {
        lock(&self.0.contents).is_closed = true;
    }
}

impl Shared {
    fn run(&self, mut courier: impl Courier, shorten: Shorten) {
        while !lock(&self.contents).is_closed {
            let is_idle = |contents: &mut Contents| contents.records.is_empty();
            let waited = self.changed.wait_timeout_while(lock(&self.contents), TEND_EVERY, is_idle);
            let first = waited.unwrap_or_else(PoisonError::into_inner).0.records.front().cloned();
            match first {
                Some(record) => self.see_off(&record, &mut courier, shorten),
                None => courier.tend(),
            }
        }
    }

    /// Tries until the record is delivered or given up.
    fn see_off(&self, record: &Arc<str>, courier: &mut impl Courier, shorten: Shorten) {
        let (mut brief, mut failures, mut retry, mut was_away) = (None::<String>, 0, FIRST_RETRY, false);
        let is_first =
            |contents: &Contents| contents.records.front().is_some_and(|first| Arc::ptr_eq(first, record));
        let trouble = |message: String| lock(&self.contents).troubles.push(message);
        let refusal = loop {
            let (cause, is_final) = match courier.deliver(brief.as_deref().unwrap_or(record)) {
                Ok(()) => break None,
                Err(Failure::Away(cause)) => {
                    if !std::mem::replace(&mut was_away, true) {
                        trouble(format!("records are waiting: {cause}"));
                    }
                    (cause, false)
                }
                Err(Failure::Failed(cause)) => {
                    failures += 1;
                    (cause, failures >= if brief.is_some() { FAILURES.1 } else { FAILURES.0 })
                }
                Err(Failure::Refused(cause)) => {
                    failures = FAILURES.1;
                    (cause, true)
                }
            };
            match (is_final, &brief) {
                (true, Some(_)) => break Some(cause),
                (true, None) => brief = Some(shorten(record)),
                (false, _) => thread::sleep(retry),
            }
            retry = (2 * retry).min(LONGEST_RETRY);
            if Some(lock(&self.contents)).is_some_and(|contents| contents.is_closed || !is_first(&contents)) {
                return;
            }
        };
        let mut contents = lock(&self.contents);
        match refusal {
            Some(cause) => contents.give_up(&cause),
            None if brief.is_some_and(|brief| brief.len() < record.len()) => {
                contents.troubles.push(format!("a record of {} bytes was taken only in brief", record.len()));
            }
            None if was_away => contents.troubles.push("records are getting through again".into()),
            None => {}
        }
        if is_first(&contents) {
            contents.pop();
        }
        self.changed.notify_all();
    }
}
