//! How long an archive may take to arrive.

use std::time::Duration;

use tokio::time::{Instant, timeout_at};
use warren_meta::{Result, Status};

const MAX_UPLOAD_TIME: Duration = Duration::from_secs(30 * 60);
const MAX_UPLOAD_PAUSE: Duration = Duration::from_secs(60);

pub struct Upload {
    deadline: Instant,
}

impl Upload {
    pub fn begin() -> Self {
        Self { deadline: Instant::now() + MAX_UPLOAD_TIME }
    }

    /// Waits for the next piece.
    pub async fn wait_for<T>(&self, piece: impl Future<Output = T>) -> Result<T> {
        timeout_at(self.deadline.min(Instant::now() + MAX_UPLOAD_PAUSE), piece).await.map_err(|_| {
            let limits = format!("in {MAX_UPLOAD_TIME:?}, with pauses of {MAX_UPLOAD_PAUSE:?} at most");
            Status::timeout(format_args!("an archive must arrive {limits}"))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Also returns the seconds that passed on the paused clock.
    async fn send(pieces: usize, pause_seconds: u64) -> (Result<()>, u64) {
        let upload = Upload::begin();
        let start = Instant::now();
        for _ in 0..pieces {
            if let Err(refusal) = upload.wait_for(tokio::time::sleep(Duration::from_secs(pause_seconds))).await {
                return (Err(refusal), start.elapsed().as_secs());
            }
        }
        (Ok(()), start.elapsed().as_secs())
    }

    #[tokio::test(start_paused = true)]
    async fn an_upload_may_take_30_minutes() {
        assert_eq!(send(35, 51).await, (Ok(()), 1785));
        let (outcome, seconds) = send(10_000, 51).await;
        let message = outcome.unwrap_err().message;
        assert!(message.contains("must arrive in 1800s"), "{message}");
        assert_eq!(seconds, 1800);
    }

    #[tokio::test(start_paused = true)]
    async fn an_upload_may_pause_for_60_seconds() {
        assert_eq!(send(2, 59).await, (Ok(()), 118));
        let (outcome, seconds) = send(1, 86_400).await;
        let message = outcome.unwrap_err().message;
        assert!(message.contains("pauses of 60s at most"), "{message}");
        assert_eq!(seconds, 60);
    }
}
