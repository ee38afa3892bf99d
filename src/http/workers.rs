//! Runs jobs on a bounded number of threads, since commands wait for the recorder and the disk.

use std::sync::Arc;
use std::time::Duration;

use http::header::RETRY_AFTER;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot};

use super::problem::{Kind, Problem};
use super::routes::Job;
use super::{Response, download};

const ANSWERS: usize = 4;
const DOWNLOADS: usize = 4;
const WAITING_DOWNLOADS: usize = 16;

pub(super) type Reply = oneshot::Sender<Result<Response, Problem>>;

/// Downloads have places of their own, so that they never keep an operator from a stop.
#[derive(Clone, Debug)]
pub(super) struct Workers {
    answers: Arc<Semaphore>,
    downloads: Arc<Semaphore>,
    queue: Arc<Semaphore>,
}

impl Workers {
    pub(super) fn new() -> Self {
        let [answers, downloads, queue] =
            [ANSWERS, DOWNLOADS, WAITING_DOWNLOADS].map(|places| Arc::new(Semaphore::new(places)));
        Self { answers, downloads, queue }
    }

    pub(super) async fn run(&self, job: Job, timeout: Duration) -> Result<Response, Problem> {
        let (reply, response) = oneshot::channel();
        match job {
            Job::Answer(answer) => {
                spawn(place_among(&self.answers).await?, || _ = reply.send(answer()))?;
            }
            Job::Download(command) => {
                let place = match self.downloads.clone().try_acquire_owned() {
                    Ok(place) => place,
                    Err(_) => {
                        let _waiting = self.queue.try_acquire().map_err(|_| busy())?;
                        place_among(&self.downloads).await?
                    }
                };
                let queue = self.queue.clone();
                let is_crowded = move || queue.available_permits() < WAITING_DOWNLOADS;
                spawn(place, move || download::send(*command, reply, timeout, &is_crowded))?;
            }
        }
        response.await.map_err(|_| Problem::new(Kind::Failed, "the command panicked"))?
    }
}

async fn place_among(places: &Arc<Semaphore>) -> Result<OwnedSemaphorePermit, Problem> {
    places.clone().acquire_owned().await.map_err(|_| busy())
}

fn spawn(place: OwnedSemaphorePermit, work: impl FnOnce() + Send + 'static) -> Result<(), Problem> {
    let spawned = jfr_core::spawn("jfr-http-job", move || {
        work();
        drop(place);
    });
    spawned
        .map(drop)
        .map_err(|cause| Problem::new(Kind::Busy, format!("no thread starts: {cause}")))
}

fn busy() -> Problem {
    let message =
        format!("{DOWNLOADS} downloads run and {WAITING_DOWNLOADS} wait: try again later");
    Problem::new(Kind::Busy, message).with_header(RETRY_AFTER, "5")
}
