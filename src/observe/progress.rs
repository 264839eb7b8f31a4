//! Progress messages that a slow operation shows in the terminal.

pub trait Progress {
    fn set_message(&self, message: &str);
}
