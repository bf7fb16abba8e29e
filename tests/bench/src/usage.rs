//! What processes use, from Linux's `/proc`.

use std::fs;
use std::time::Duration;

use anyhow::{Context, Result};
use rustix::param::{clock_ticks_per_second, page_size};

#[derive(Clone, Copy, Default)]
pub struct Usage {
    /// User and system time of all threads. It advances in ticks, usually of 10 ms.
    pub cpu: Duration,
    pub resident_bytes: f64,
}

impl Usage {
    pub fn of(pids: &[u32]) -> Result<Self> {
        let mut sum = Self::default();
        for pid in pids {
            let path = format!("/proc/{pid}/stat");
            let stat = fs::read_to_string(&path).with_context(|| format!("reading {path}"))?;
            let (ticks, pages) = parse(&stat).with_context(|| format!("{path} has an unknown format"))?;
            sum.cpu += Duration::from_secs_f64(ticks / clock_ticks_per_second() as f64);
            sum.resident_bytes += pages * page_size() as f64;
        }
        Ok(sum)
    }
}

/// CPU ticks and resident pages. Fields are numbered as in proc(5); the second, the name, may hold anything.
fn parse(stat: &str) -> Option<(f64, f64)> {
    let fields: Vec<&str> = stat.rsplit_once(')')?.1.split_whitespace().collect();
    let field = |number: usize| fields.get(number - 3)?.parse::<f64>().ok();
    Some((field(14)? + field(15)?, field(24)?))
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_odd_name_does_not_shift_the_fields() {
        assert_eq!(
            super::parse("1 (a) b) S 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25"),
            Some((29.0, 24.0))
        );
    }
}
