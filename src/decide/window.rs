//! Recurring time windows, for restart windows and Argo CD's sync windows. Each has a cron schedule, a duration and a
//! time zone.

use croner::Cron;
use croner::parser::CronParser;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

use crate::config::parse_duration;

#[derive(Clone, Debug)]
pub struct Window {
    schedule: Cron,
    length: SignedDuration,
    zone: TimeZone,
}

impl Window {
    /// An empty zone is UTC.
    pub fn new(schedule: &str, length: &str, zone: &str) -> Result<Self, String> {
        // Argo CD and Kubernetes accept `0/15` for `0-59/15`.
        let parser = CronParser::builder().sloppy_ranges(true).build();
        let window = Window {
            schedule: parser.parse(schedule).map_err(|error| format!("{schedule:?} is not a cron line: {error}"))?,
            length: parse_duration(length).map_err(|error| format!("{length:?} is not a length: {error}"))?,
            zone: match zone {
                "" => TimeZone::UTC,
                zone => TimeZone::get(zone).map_err(|_| format!("{zone:?} is not a time zone such as Europe/Oslo"))?,
            },
        };
        if window.length.is_zero() {
            return Err("a window of no length never opens".into());
        }
        window.opening_after(Timestamp::UNIX_EPOCH).ok_or_else(|| format!("{schedule:?} names no date that exists"))?;
        Ok(window)
    }

    /// `CRON DURATION [ZONE]`, such as `0 2 * * 1-5 2h Europe/Oslo`. Semicolons or bars may separate the parts.
    pub fn parse(text: &str) -> Result<Self, String> {
        let words: Vec<&str> = text.split([' ', '\t', '\n', ';', '|']).filter(|word| !word.is_empty()).collect();
        let cron_words = if text.trim_start().starts_with('@') { 1 } else { 5 };
        match words.split_at_checked(cron_words) {
            Some((schedule, [length])) => Self::new(&schedule.join(" "), length, ""),
            Some((schedule, [length, zone])) => Self::new(&schedule.join(" "), length, zone),
            _ => {
                Err("expected five cron fields, a duration and optionally a time zone: \"0 2 * * * 2h Europe/Oslo\""
                    .into())
            }
        }
    }

    /// Returns `now` if the window is open, and otherwise the time at which it next opens.
    pub fn next_open(&self, now: Timestamp) -> Option<Timestamp> {
        Some(self.opening_after(now.checked_sub(self.length).ok()?)?.max(now))
    }

    fn opening_after(&self, time: Timestamp) -> Option<Timestamp> {
        let whole_second = Timestamp::from_second(time.as_second()).ok()?.to_zoned_datetime(self.zone.clone());
        Some(self.schedule.find_next_occurrence(&whole_second, false).ok()?.timestamp())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn next(window: &str, now: &str) -> String {
        Window::parse(window).unwrap().next_open(now.parse().unwrap()).unwrap().to_string()
    }

    #[test]
    fn a_window_opens_in_its_time_zone_and_closes_after_its_length() {
        let window = "0 2 * * * 2h Europe/Oslo";
        assert_eq!(next(window, "2026-01-10T00:59:59.5Z"), "2026-01-10T01:00:00Z");
        assert_eq!(next(window, "2026-01-10T02:59:00Z"), "2026-01-10T02:59:00Z");
        assert_eq!(next(window, "2026-01-10T03:00:00Z"), "2026-01-11T01:00:00Z");
        assert_eq!(next(window, "2026-07-10T12:00:00Z"), "2026-07-11T00:00:00Z");
        assert_eq!(next("0/15 * * * * 1m", "2026-01-10T12:02:00Z"), "2026-01-10T12:15:00Z");
        assert_eq!(next("@daily; 1h", "2026-01-10T12:00:00Z"), "2026-01-11T00:00:00Z");
    }

    #[test]
    fn the_error_names_the_invalid_part() {
        for (text, part) in [
            ("61 2 * * * 1h", "cron"),
            ("0 2 * * * 1d", "length"),
            ("0 2 * * * 1h Mars/Base", "zone"),
            ("nightly", "five"),
            ("0 0 30 2 * 1h", "no date"),
        ] {
            assert!(Window::parse(text).unwrap_err().contains(part), "{text}");
        }
    }
}
