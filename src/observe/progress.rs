//! Lets a slow read tell the terminal what it is doing.

pub trait Progress {
    fn say(&self, doing: &str);
}
