//! Progress messages that a slow operation shows in the terminal.

pub trait Progress {
    fn say(&self, message: &str);
}
