//! A small patch can revisit a large value many times, so its work is counted.

use warren_meta::{Result, Status};

/// A step is about one value visited. One pass over the largest request takes under half of this.
const MAX_STEPS: usize = 5_000_000;

#[derive(Default)]
pub struct Budget {
    steps: usize,
}

impl Budget {
    pub fn spend(&mut self, steps: usize) -> Result<()> {
        self.steps += steps;
        if self.steps > MAX_STEPS {
            return Err(Status::too_large(format_args!("the patch exceeds the work limit of {MAX_STEPS} steps")));
        }
        Ok(())
    }
}
