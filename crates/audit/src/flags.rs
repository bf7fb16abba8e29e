//! The `--audit-*` flags.

use std::num::NonZeroU32;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::{ArgAction, Args};
use warren_client::Webhook;
use warren_meta::parse_duration;

use crate::backups::Rotation;
use crate::file::LogFile;
use crate::sink::{Batching, Destination, Mode, Sink};
use crate::{Auditor, Policy};

const DAY: Duration = Duration::from_secs(24 * 3600);

#[derive(Debug, Args)]
#[command(next_help_heading = "Audit")]
pub struct AuditFlags {
    /// A Policy of audit.k8s.io/v1, which says what is recorded. Without one, nothing is
    #[arg(long, value_name = "FILE")]
    audit_policy_file: Option<PathBuf>,
    /// Write events to this file; - is standard output
    #[arg(long, value_name = "FILE")]
    audit_log_path: Option<PathBuf>,
    /// The form of a line
    #[arg(long, value_name = "FORMAT", default_value = "json", value_parser = ["json"])]
    audit_log_format: String,
    /// Rotate the file at this size; 0 means 100
    #[arg(long, value_name = "MEGABYTES", default_value_t = 100)]
    audit_log_maxsize: u32,
    /// Rotated files to keep; 0 keeps all
    #[arg(long, value_name = "COUNT", default_value_t = 0)]
    audit_log_maxbackup: usize,
    /// Delete rotated files of this age; 0 never does
    #[arg(long, value_name = "DAYS", default_value_t = 0)]
    audit_log_maxage: u32,
    /// Compress rotated files with gzip
    #[arg(long, value_name = "BOOL", default_value_t = false, action = ArgAction::Set, num_args = 0..=1)]
    #[arg(require_equals = true, default_missing_value = "true")]
    audit_log_compress: bool,
    /// Whether requests wait for the log
    #[arg(long, value_name = "MODE", default_value = "blocking")]
    audit_log_mode: Mode,
    /// Events that may wait for the log
    #[arg(long, value_name = "COUNT", default_value = "10000")]
    audit_log_batch_buffer_size: NonZeroU32,
    /// Events in one batch
    #[arg(long, value_name = "COUNT", default_value = "1")]
    audit_log_batch_max_size: NonZeroU32,
    /// How long a batch waits to fill
    #[arg(long, value_name = "DURATION", default_value = "0", value_parser = parse_duration)]
    audit_log_batch_max_wait: Duration,
    /// Limit the rate of batches
    #[arg(long, value_name = "BOOL", default_value_t = false, action = ArgAction::Set, num_args = 0..=1)]
    #[arg(require_equals = true, default_missing_value = "true")]
    audit_log_batch_throttle_enable: bool,
    /// Batches a second
    #[arg(long, value_name = "RATE", default_value_t = 10.0)]
    audit_log_batch_throttle_qps: f64,
    /// Batches that may come at once
    #[arg(long, value_name = "COUNT", default_value_t = 15)]
    audit_log_batch_throttle_burst: u32,
    /// A kubeconfig for a server that is sent the events
    #[arg(long, value_name = "FILE")]
    audit_webhook_config_file: Option<PathBuf>,
    /// The wait before a failed batch is first sent again
    #[arg(long, value_name = "DURATION", default_value = "10s", value_parser = parse_duration)]
    audit_webhook_initial_backoff: Duration,
    /// Whether requests wait for the webhook
    #[arg(long, value_name = "MODE", default_value = "batch")]
    audit_webhook_mode: Mode,
    /// Events that may wait for the webhook
    #[arg(long, value_name = "COUNT", default_value = "10000")]
    audit_webhook_batch_buffer_size: NonZeroU32,
    /// Events in one batch
    #[arg(long, value_name = "COUNT", default_value = "400")]
    audit_webhook_batch_max_size: NonZeroU32,
    /// How long a batch waits to fill
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = parse_duration)]
    audit_webhook_batch_max_wait: Duration,
    /// Limit the rate of batches
    #[arg(long, value_name = "BOOL", default_value_t = true, action = ArgAction::Set, num_args = 0..=1)]
    #[arg(require_equals = true, default_missing_value = "true")]
    audit_webhook_batch_throttle_enable: bool,
    /// Batches a second
    #[arg(long, value_name = "RATE", default_value_t = 10.0)]
    audit_webhook_batch_throttle_qps: f64,
    /// Batches that may come at once
    #[arg(long, value_name = "COUNT", default_value_t = 15)]
    audit_webhook_batch_throttle_burst: u32,
}

impl AuditFlags {
    /// `None` unless there is both a policy and a place for its events.
    pub fn start(&self) -> Result<Option<Auditor>> {
        let mut sinks = Vec::new();
        if let Some(path) = &self.audit_log_path {
            let file =
                LogFile::open(path, self.rotation()).with_context(|| format!("--audit-log-path {}", path.display()))?;
            sinks.push(Sink::start(Destination::File(file.into()), self.log_batching()?));
        }
        if let Some(path) = &self.audit_webhook_config_file {
            let webhook = Webhook::from_kubeconfig(path)
                .with_context(|| format!("--audit-webhook-config-file {}", path.display()))?;
            sinks.push(Sink::start(
                Destination::Webhook(webhook, self.audit_webhook_initial_backoff),
                self.webhook_batching()?,
            ));
        }
        let read = |path: &PathBuf| {
            let parse = || Policy::parse(&std::fs::read(path)?);
            parse().with_context(|| format!("--audit-policy-file {}", path.display()))
        };
        let policy = self.audit_policy_file.as_ref().map(read).transpose()?;
        if policy.is_none() != sinks.is_empty() {
            tracing::warn!(
                "nothing is audited: that takes --audit-policy-file, and --audit-log-path or --audit-webhook-config-file"
            );
        }
        Ok(policy.filter(|_| !sinks.is_empty()).map(|policy| Auditor { policy, sinks }))
    }

    fn rotation(&self) -> Rotation {
        Rotation {
            max_bytes: u64::from(NonZeroU32::new(self.audit_log_maxsize).map_or(100, NonZeroU32::get)) << 20,
            max_backups: self.audit_log_maxbackup,
            max_age: (self.audit_log_maxage > 0).then(|| DAY * self.audit_log_maxage),
            compresses: self.audit_log_compress,
        }
    }

    fn log_batching(&self) -> Result<Batching> {
        Ok(Batching {
            mode: self.audit_log_mode,
            buffer_size: self.audit_log_batch_buffer_size.get() as usize,
            max_size: self.audit_log_batch_max_size.get() as usize,
            max_wait: self.audit_log_batch_max_wait,
            throttle: throttle(
                self.audit_log_batch_throttle_enable,
                self.audit_log_batch_throttle_qps,
                self.audit_log_batch_throttle_burst,
            )
            .context("--audit-log-batch-throttle-qps must be above 0")?,
        })
    }

    fn webhook_batching(&self) -> Result<Batching> {
        Ok(Batching {
            mode: self.audit_webhook_mode,
            buffer_size: self.audit_webhook_batch_buffer_size.get() as usize,
            max_size: self.audit_webhook_batch_max_size.get() as usize,
            max_wait: self.audit_webhook_batch_max_wait,
            throttle: throttle(
                self.audit_webhook_batch_throttle_enable,
                self.audit_webhook_batch_throttle_qps,
                self.audit_webhook_batch_throttle_burst,
            )
            .context("--audit-webhook-batch-throttle-qps must be above 0")?,
        })
    }
}

fn throttle(is_enabled: bool, rate: f64, burst: u32) -> Result<Option<(Duration, u32)>> {
    Ok(if is_enabled { Some((Duration::try_from_secs_f64(rate.recip())?, burst)) } else { None })
}
