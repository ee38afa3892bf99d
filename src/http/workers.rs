//! Runs jobs on a bounded number of threads, since commands wait for the recorder and the disk.

use std::sync::Arc;
use std::time::Duration;

use http::header::RETRY_AFTER;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot};

use super::problem::{Problem, ProblemKind};
use super::routes::RequestJob;
use super::{Response, download};

const MAX_ANSWERS: usize = 4;
const MAX_DOWNLOADS: usize = 4;
const MAX_WAITING_DOWNLOADS: usize = 16;

pub(super) type ResponseSender = oneshot::Sender<Result<Response, Problem>>;

/// The permits for threads. Downloads have their own, so that they never keep an operator from
/// stopping a recording.
#[derive(Clone, Debug)]
pub(super) struct HttpWorkers {
    answers: Arc<Semaphore>,
    downloads: Arc<Semaphore>,
    queue: Arc<Semaphore>,
}

impl HttpWorkers {
    pub(super) fn new() -> Self {
        let [answers, downloads, queue] = [MAX_ANSWERS, MAX_DOWNLOADS, MAX_WAITING_DOWNLOADS]
            .map(|permits| Arc::new(Semaphore::new(permits)));
        Self { answers, downloads, queue }
    }

    pub(super) async fn run(
        &self,
        job: RequestJob,
        timeout: Duration,
    ) -> Result<Response, Problem> {
        let (reply, response) = oneshot::channel();
        match job {
            RequestJob::Answer(answer) => {
                let permit = acquire(&self.answers).await?;
                spawn(permit, || {
                    _ = reply.send(answer());
                })?;
            }
            RequestJob::Download(command) => {
                let permit = match self.downloads.clone().try_acquire_owned() {
                    Ok(permit) => permit,
                    Err(_) => {
                        let _waiting = self.queue.try_acquire().map_err(|_| busy())?;
                        acquire(&self.downloads).await?
                    }
                };
                let queue = self.queue.clone();
                let is_another_waiting = move || queue.available_permits() < MAX_WAITING_DOWNLOADS;
                spawn(permit, move || {
                    download::send(*command, reply, timeout, &is_another_waiting)
                })?;
            }
        }
        response.await.map_err(|_| Problem::new(ProblemKind::Failed, "the command panicked"))?
    }
}

async fn acquire(permits: &Arc<Semaphore>) -> Result<OwnedSemaphorePermit, Problem> {
    permits.clone().acquire_owned().await.map_err(|_| busy())
}

fn spawn(
    permit: OwnedSemaphorePermit,
    work: impl FnOnce() + Send + 'static,
) -> Result<(), Problem> {
    let spawned = jfr_core::descriptors::spawn_for_programs_code("jfr-http-job", move || {
        work();
        drop(permit);
    });
    spawned
        .map(drop)
        .map_err(|cause| Problem::new(ProblemKind::Busy, format!("no thread starts: {cause}")))
}

fn busy() -> Problem {
    let message =
        format!("{MAX_DOWNLOADS} downloads run and {MAX_WAITING_DOWNLOADS} wait: try again later");
    Problem::new(ProblemKind::Busy, message).with_header(RETRY_AFTER, "5")
}
