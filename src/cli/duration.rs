//! Durations in flags, written as for kubectl: `90s`, `1m30s`, or a number of seconds.

use std::time::Duration;

use jiff::SignedDuration;

/// A deadline further off than this could overflow the clock.
const YEAR: Duration = Duration::from_secs(365 * 24 * 3600);

/// How old something is. Zero means zero.
pub fn age(text: &str) -> Result<SignedDuration, String> {
    let parsed = text.parse().map(SignedDuration::from_secs).or_else(|_| text.parse::<SignedDuration>());
    match parsed {
        Ok(duration) if !duration.is_negative() => Ok(duration),
        _ => Err("expected a duration such as 30s, 2m or 1m30s".into()),
    }
}

/// How long to wait. Zero means not at all.
pub fn wait(text: &str) -> Result<Duration, String> {
    Ok(age(text)?.unsigned_abs().min(YEAR))
}

/// When to give up. As in kubectl, zero means never, for which a year stands.
pub fn timeout(text: &str) -> Result<Duration, String> {
    let duration = wait(text)?;
    Ok(if duration.is_zero() { YEAR } else { duration })
}
